/* What a language's runtime tells of its memory, beyond the kernel's counters. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* The size to which Node, R or Go was told to let its heap grow before it collects garbage; or 0.
 * Unlike a JVM, these map that heap only as they fill it. */
int64_t jg_declared_heap_kib(pid_t pid, struct jg_buffer *text);
/* Whether the process is a Python interpreter whose program has ended, and which now frees its
 * objects and unloads its modules. */
bool jg_is_python_exiting(pid_t pid, struct jg_buffer *text);
