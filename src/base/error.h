/* An error code with its message, which is returned to a caller that can print it. Library code
 * never prints or exits. */
#pragma once

#define JG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define JG_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

struct jg_error {
    int code; /* an errno value */
    char text[512];
};

/* Records "<message>: <strerror(code)>" and returns -code. */
int jg_fail(struct jg_error *error, int code, const char *format, ...) JG_PRINTF(3);

/* Records a message about bad input, which needs no errno text, and returns -EINVAL. */
int jg_refuse(struct jg_error *error, const char *format, ...) JG_PRINTF(2);
