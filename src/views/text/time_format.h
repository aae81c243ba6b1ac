/* GNU time's output: its formats, and what their specifiers stand for. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

struct jg_time_figures {
    char *const *command; /* ends with NULL */
    int wait_status;
    int64_t elapsed_us, user_us, system_us;
    int64_t peak_kib;
    int64_t major_faults, minor_faults;
    int64_t voluntary_switches, involuntary_switches;
    int64_t blocks_read, blocks_written; /* of 512 bytes */
};

extern const char jg_time_default_format[], jg_time_portable_format[], jg_time_verbose_format[];

/* Appends a line if the command failed or was killed. */
void jg_time_add_ending(struct jg_buffer *out, int wait_status);
/* Appends the format with its specifiers and escapes replaced. Any format is valid. */
void jg_time_add_figures(struct jg_buffer *out, const char *format,
                         const struct jg_time_figures *figures);
