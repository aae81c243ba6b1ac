#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int jg_fail(struct jg_error *error, int code, const char *format, ...)
{
    char message[sizeof error->text - 100];
    char cause[96];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    snprintf(error->text, sizeof error->text, "%s: %.95s", message,
             strerror_r(code, cause, sizeof cause));
    error->code = code;
    return -code;
}

int jg_refuse(struct jg_error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->text, sizeof error->text, format, arguments);
    va_end(arguments);
    error->code = EINVAL;
    return -EINVAL;
}
