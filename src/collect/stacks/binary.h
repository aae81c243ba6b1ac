/* What an ELF file says about the CPython in it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Addresses as the file has them, before it is loaded; 0 if absent. */
struct jg_python_binary {
    uint64_t runtime; /* _PyRuntime */
    uint64_t version; /* Py_Version, from 3.11 */
    uint64_t bss, bss_bytes;
    uint64_t mapped_at; /* of the page at the offset that was asked for */
    bool is_unmarked;   /* it has a CPython from before 3.10, and no symbol for its runtime */
};

/* False unless it is a 64-bit ELF file with a segment at that offset. Reading may block. */
bool jg_python_binary_read(struct jg_python_binary *binary, int fd, uint64_t offset);
