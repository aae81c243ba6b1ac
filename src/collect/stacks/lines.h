/* Decodes CPython's three kinds of line table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The line of the instruction that begins `position` bytes into the bytecode; or 0 if the table
 * ends before. An instruction without a line gets that of the one before. */
int32_t jg_python_line(int minor, const unsigned char *table, size_t size, int32_t first_line,
                       int64_t position);
