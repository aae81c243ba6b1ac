/* Starts helper programs. */
#pragma once

#include "base/buffer.h"

/* Starts a program from the PATH in a process group of its own, with default signals, no input,
 * and our environment plus `variables`, a list of NAME=VALUE. Negative descriptors stand for
 * /dev/null. Returns its pid or -errno. */
int jg_spawn(const char *const *words, const struct jg_buffer *variables, int output_fd,
             int error_fd);
