/* Reads pieces of a 64-bit ELF file, which may hold anything. Any read may block. Addresses are the
 * file's own, before it is loaded. */
#pragma once

#include <elf.h>

#include "recording/wire.h"

struct jg_elf {
    int fd; /* borrowed */
    struct jg_buffer segments, sections, section_names;
};

#define JG_AUTO_ELF __attribute__((cleanup(jg_elf_free))) struct jg_elf

/* Takes a zeroed one. False if the file is of another kind. */
bool jg_elf_open(struct jg_elf *elf, int fd);
void jg_elf_free(struct jg_elf *elf);

/* Replaces `bytes` with a piece of the file, of 16 MiB at most. */
bool jg_elf_load(const struct jg_elf *elf, uint64_t offset, uint64_t size, struct jg_buffer *bytes);
/* Both give 0 for a place that is not loaded. */
uint64_t jg_elf_address_at(const struct jg_elf *elf, uint64_t offset);
uint64_t jg_elf_offset_of(const struct jg_elf *elf, uint64_t address);
/* NULL if there is none, or if it is compressed. */
const Elf64_Shdr *jg_elf_section(const struct jg_elf *elf, const char *name);
/* Copies the name of the function that holds an address. False if no symbol covers it. */
bool jg_elf_name_function(const struct jg_elf *elf, uint64_t address, char *name, size_t capacity);

/* The numbers of DWARF, beside jg_get_unsigned(): of up to 8 bytes, and signed of any length. */
uint64_t jg_dwarf_fixed(struct jg_cursor *cursor, size_t size);
int64_t jg_dwarf_signed(struct jg_cursor *cursor);
/* Takes so many bytes, or fails both cursors. */
struct jg_cursor jg_dwarf_take(struct jg_cursor *cursor, uint64_t size);
/* Never NULL. */
const char *jg_dwarf_string(struct jg_cursor *cursor);
