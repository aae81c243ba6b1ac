#include "collect/native/elf.h"

#include <unistd.h>

enum {
    LARGEST_PIECE_BYTES = 16 << 20,
    MOST_HEADERS = 512,
    SYMBOLS_PER_READ = 2048,
    /* PyTorch's largest library has a third of this. */
    MOST_SYMBOLS = 2 << 20,
};

bool jg_elf_load(const struct jg_elf *elf, uint64_t offset, uint64_t size, struct jg_buffer *bytes)
{
    jg_buffer_clear(bytes);
    if (size > LARGEST_PIECE_BYTES || offset > INT64_MAX / 2 || !jg_buffer_reserve(bytes, size) ||
        pread(elf->fd, bytes->data, size, (off_t)offset) != (ssize_t)size)
        return false;
    bytes->size = size;
    bytes->data[size] = '\0';
    return true;
}

static const Elf64_Shdr *section_at(const struct jg_elf *elf, size_t index)
{
    return index < JG_ITEM_COUNT(&elf->sections, Elf64_Shdr)
               ? &JG_ITEMS(&elf->sections, Elf64_Shdr)[index]
               : NULL;
}

bool jg_elf_open(struct jg_elf *elf, int fd)
{
    elf->fd = fd;
    Elf64_Ehdr head;
    if (pread(fd, &head, sizeof head, 0) != sizeof head ||
        memcmp(head.e_ident, ELFMAG, SELFMAG) != 0 || head.e_ident[EI_CLASS] != ELFCLASS64 ||
        head.e_ident[EI_DATA] != ELFDATA2LSB || head.e_phnum > MOST_HEADERS ||
        !jg_elf_load(elf, head.e_phoff, head.e_phnum * sizeof(Elf64_Phdr), &elf->segments))
        return false;
    if (head.e_shnum <= MOST_HEADERS)
        jg_elf_load(elf, head.e_shoff, head.e_shnum * sizeof(Elf64_Shdr), &elf->sections);
    const Elf64_Shdr *names = section_at(elf, head.e_shstrndx);
    if (names)
        jg_elf_load(elf, names->sh_offset, names->sh_size, &elf->section_names);
    return true;
}

void jg_elf_free(struct jg_elf *elf)
{
    jg_buffer_free(&elf->segments);
    jg_buffer_free(&elf->sections);
    jg_buffer_free(&elf->section_names);
}

uint64_t jg_elf_address_at(const struct jg_elf *elf, uint64_t offset)
{
    JG_EACH_ITEM (segment, &elf->segments, const Elf64_Phdr) {
        if (segment->p_type == PT_LOAD && offset - segment->p_offset < segment->p_filesz)
            return segment->p_vaddr + (offset - segment->p_offset);
    }
    return 0;
}

uint64_t jg_elf_offset_of(const struct jg_elf *elf, uint64_t address)
{
    JG_EACH_ITEM (segment, &elf->segments, const Elf64_Phdr) {
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment->p_offset + (address - segment->p_vaddr);
    }
    return 0;
}

const Elf64_Shdr *jg_elf_section(const struct jg_elf *elf, const char *name)
{
    JG_EACH_ITEM (section, &elf->sections, const Elf64_Shdr) {
        if (section->sh_name < elf->section_names.size && !(section->sh_flags & SHF_COMPRESSED) &&
            strcmp(elf->section_names.data + section->sh_name, name) == 0)
            return section;
    }
    return NULL;
}

static bool copy_name(const struct jg_elf *elf, const Elf64_Shdr *names, uint32_t offset,
                      char *name, size_t capacity)
{
    ssize_t got = names && offset < names->sh_size && names->sh_offset < INT64_MAX / 2
                      ? pread(elf->fd, name, capacity - 1, (off_t)(names->sh_offset + offset))
                      : 0;
    name[got > 0 ? got : 0] = '\0';
    return name[0];
}

static bool search_symbols(const struct jg_elf *elf, const Elf64_Shdr *table, uint64_t address,
                           char *name, size_t capacity)
{
    JG_AUTO_BUFFER symbols = {0};
    uint64_t count = table ? table->sh_size / sizeof(Elf64_Sym) : 0;
    for (uint64_t at = 0; at < count && at < MOST_SYMBOLS; at += SYMBOLS_PER_READ) {
        uint64_t some = count - at < SYMBOLS_PER_READ ? count - at : SYMBOLS_PER_READ;
        if (!jg_elf_load(elf, table->sh_offset + at * sizeof(Elf64_Sym), some * sizeof(Elf64_Sym),
                         &symbols))
            return false;
        JG_EACH_ITEM (symbol, &symbols, const Elf64_Sym) {
            if (ELF64_ST_TYPE(symbol->st_info) == STT_FUNC &&
                address - symbol->st_value < symbol->st_size)
                return copy_name(elf, section_at(elf, table->sh_link), symbol->st_name, name,
                                 capacity);
        }
    }
    return false;
}

bool jg_elf_name_function(const struct jg_elf *elf, uint64_t address, char *name, size_t capacity)
{
    return search_symbols(elf, jg_elf_section(elf, ".dynsym"), address, name, capacity) ||
           search_symbols(elf, jg_elf_section(elf, ".symtab"), address, name, capacity);
}

struct jg_cursor jg_dwarf_take(struct jg_cursor *cursor, uint64_t size)
{
    cursor->failed |= size > (uint64_t)(cursor->end - cursor->at);
    if (cursor->failed)
        return *cursor;
    cursor->at += size;
    return (struct jg_cursor){cursor->at - size, cursor->at, false};
}

uint64_t jg_dwarf_fixed(struct jg_cursor *cursor, size_t size)
{
    struct jg_cursor bytes = jg_dwarf_take(cursor, size);
    uint64_t value = 0;
    if (!bytes.failed)
        memcpy(&value, bytes.at, size < sizeof value ? size : sizeof value);
    return value;
}

int64_t jg_dwarf_signed(struct jg_cursor *cursor)
{
    const unsigned char *first = cursor->at;
    uint64_t value = jg_get_unsigned(cursor), bits = 7 * (uint64_t)(cursor->at - first);
    if (!cursor->failed && bits < 64 && cursor->at[-1] & 0x40)
        value |= UINT64_MAX << bits;
    return (int64_t)value;
}

const char *jg_dwarf_string(struct jg_cursor *cursor)
{
    const unsigned char *end = jg_cursor_has_more(cursor)
                                   ? memchr(cursor->at, '\0', (size_t)(cursor->end - cursor->at))
                                   : NULL;
    cursor->failed |= !end;
    return end ? (const char *)jg_dwarf_take(cursor, (uint64_t)(end - cursor->at) + 1).at : "";
}
