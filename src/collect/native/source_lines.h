/* The line of source that an instruction came from, in a file that was compiled with -g. */
#pragma once

#include "collect/native/elf.h"
#include "recording/stack_table.h"

struct jg_source_line {
    char file[JG_FILE_NAME_BYTES];
    int32_t line; /* 0 if unknown */
};

/* It reads .debug_line of DWARF 2 to 5 from its start, and gives up after 256 MiB. */
struct jg_source_line jg_source_line_find(const struct jg_elf *elf, uint64_t address);
