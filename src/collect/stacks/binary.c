#include "collect/stacks/binary.h"

#include <elf.h>
#include <unistd.h>

#include "base/buffer.h"

enum {
    /* CPython's own symbols take 50 KiB. A program that embeds it may export many more. */
    LARGEST_TABLE_BYTES = 4 << 20,
    MOST_HEADERS = 512,
    /* CPython 3.9 has over 200 KiB of types, and over 130 KiB of zeroed variables. */
    LEAST_DATA_BYTES = 128 << 10,
    LEAST_BSS_BYTES = 64 << 10,
    SEARCHED_PIECE_BYTES = 64 << 10,
};

static bool load(struct jg_buffer *table, int fd, uint64_t offset, uint64_t size)
{
    if (size > LARGEST_TABLE_BYTES || offset > INT64_MAX || !jg_buffer_reserve(table, size) ||
        pread(fd, table->data, size, (off_t)offset) != (ssize_t)size)
        return false;
    table->size = size;
    table->data[size] = '\0';
    return true;
}

static bool load_section(struct jg_buffer *table, int fd, const struct jg_buffer *sections,
                         size_t index)
{
    const Elf64_Shdr *all = JG_ITEMS(sections, Elf64_Shdr);
    return index < JG_ITEM_COUNT(sections, Elf64_Shdr) &&
           load(table, fd, all[index].sh_offset, all[index].sh_size);
}

static bool is_named(const struct jg_buffer *names, uint32_t offset, const char *name)
{
    return offset < names->size && strcmp(names->data + offset, name) == 0;
}

static void read_symbols(struct jg_python_binary *binary, int fd, const struct jg_buffer *sections,
                         const Elf64_Shdr *table)
{
    JG_AUTO_BUFFER names = {0};
    JG_AUTO_BUFFER symbols = {0};
    if (!load_section(&names, fd, sections, table->sh_link) ||
        !memmem(names.data, names.size, "_PyRuntime", sizeof "_PyRuntime") ||
        !load(&symbols, fd, table->sh_offset, table->sh_size))
        return;
    JG_EACH_ITEM (symbol, &symbols, const Elf64_Sym) {
        if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT)
            continue;
        if (is_named(&names, symbol->st_name, "_PyRuntime"))
            binary->runtime = symbol->st_value;
        else if (is_named(&names, symbol->st_name, "Py_Version"))
            binary->version = symbol->st_value;
    }
}

/* The message with which it refuses a bad seed. No program that only starts Python has that. */
static bool has_pythons_text(int fd, const Elf64_Shdr *constants)
{
    static const char text[] = "PYTHONHASHSEED must be";
    JG_AUTO_BUFFER piece = {0};
    for (uint64_t at = 0; at < constants->sh_size && at < LARGEST_TABLE_BYTES;
         at += SEARCHED_PIECE_BYTES - sizeof text) {
        uint64_t rest = constants->sh_size - at;
        if (!load(&piece, fd, constants->sh_offset + at,
                  rest < SEARCHED_PIECE_BYTES ? rest : SEARCHED_PIECE_BYTES))
            return false;
        if (memmem(piece.data, piece.size, text, sizeof text - 1))
            return true;
    }
    return false;
}

static void read_sections(struct jg_python_binary *binary, int fd, const Elf64_Ehdr *head)
{
    JG_AUTO_BUFFER sections = {0};
    JG_AUTO_BUFFER names = {0};
    if (head->e_shnum > MOST_HEADERS ||
        !load(&sections, fd, head->e_shoff, head->e_shnum * sizeof(Elf64_Shdr)) ||
        !load_section(&names, fd, &sections, head->e_shstrndx))
        return;
    const Elf64_Shdr *symbols = NULL, *constants = NULL;
    uint64_t data_bytes = 0;
    JG_EACH_ITEM (section, &sections, const Elf64_Shdr) {
        if (section->sh_type == SHT_DYNSYM) {
            symbols = section;
        } else if (is_named(&names, section->sh_name, ".PyRuntime")) {
            /* From 3.10. It stays in a static build that is stripped of all symbols. */
            binary->runtime = section->sh_addr;
        } else if (is_named(&names, section->sh_name, ".bss")) {
            binary->bss = section->sh_addr;
            binary->bss_bytes = section->sh_size;
        } else if (is_named(&names, section->sh_name, ".data")) {
            data_bytes = section->sh_size;
        } else if (is_named(&names, section->sh_name, ".rodata")) {
            constants = section;
        }
    }
    if (symbols)
        read_symbols(binary, fd, &sections, symbols);
    binary->is_unmarked = !binary->runtime && constants && data_bytes >= LEAST_DATA_BYTES &&
                          binary->bss_bytes >= LEAST_BSS_BYTES && has_pythons_text(fd, constants);
}

bool jg_python_binary_read(struct jg_python_binary *binary, int fd, uint64_t offset)
{
    *binary = (struct jg_python_binary){0};
    Elf64_Ehdr head;
    JG_AUTO_BUFFER segments = {0};
    if (pread(fd, &head, sizeof head, 0) != sizeof head ||
        memcmp(head.e_ident, ELFMAG, SELFMAG) != 0 || head.e_ident[EI_CLASS] != ELFCLASS64 ||
        head.e_ident[EI_DATA] != ELFDATA2LSB || head.e_phnum > MOST_HEADERS ||
        !load(&segments, fd, head.e_phoff, head.e_phnum * sizeof(Elf64_Phdr)))
        return false;
    uint64_t page = (uint64_t)getpagesize();
    JG_EACH_ITEM (segment, &segments, const Elf64_Phdr) {
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
            offset >= segment->p_offset / page * page &&
            offset < segment->p_offset + segment->p_filesz) {
            binary->mapped_at = segment->p_vaddr - segment->p_offset + offset;
            read_sections(binary, fd, &head);
            return true;
        }
    }
    return false;
}
