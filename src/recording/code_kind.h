/* Tells the user's Python code from libraries', by the names in a frame. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A stack's place is in the last of these kinds that it has. */
enum jg_code_kind {
    JG_CODE_STANDARD,
    JG_CODE_PACKAGE,
    JG_CODE_WITHOUT_FILE, /* that of `python -c` or exec() */
    JG_CODE_USER,
};

/* A shared library's frames have its name in brackets, and count as standard. */
enum jg_code_kind jg_code_kind_of(const char *file);
/* Whether an outermost frame is in a command that pip wrote for a package, such as torchrun. */
bool jg_is_package_command(const char *file, int32_t line);
/* Whether a worker begins here. The frames before are its parent's, which a fork has copied, or the
 * `python -c` that multiprocessing starts it with. */
bool jg_is_start_of_worker(const char *file, const char *function);
