#include "collect/native/source_lines.h"

#include <unistd.h>

#include "base/text.h"

enum {
    MOST_SEARCHED_BYTES = 256 << 20,
    MOST_NAMES = 1 << 16,
};

enum instruction {
    EXTENDED,
    COPY,
    ADVANCE_ADDRESS,
    ADVANCE_LINE,
    SET_FILE,
    ADD_CONSTANT = 8,
    ADVANCE_BY_2_BYTES,
    /* After EXTENDED. */
    END_SEQUENCE = 1,
    SET_ADDRESS,
};

/* How DWARF 5 describes the columns of its tables of folders and files. */
enum {
    COLUMN_PATH = 1,
    COLUMN_FOLDER = 2,
    FORM_2_BYTES = 0x05,
    FORM_STRING = 0x08,
    FORM_1_BYTE = 0x0b,
    FORM_UNSIGNED = 0x0f,
    FORM_16_BYTES = 0x1e,
    FORM_LINE_STRING = 0x1f,
};

/* The lines of one compiled file. */
struct unit {
    uint64_t version, instruction_bytes, line_range, first_special;
    int64_t line_base;
    struct jg_cursor operand_counts, tables, program;
};

struct row {
    uint64_t address, file, line;
};

static struct unit read_unit(struct jg_cursor bytes)
{
    struct unit unit = {.version = jg_dwarf_fixed(&bytes, 2)};
    jg_dwarf_take(&bytes, unit.version >= 5 ? 2 : 0);
    struct jg_cursor head = jg_dwarf_take(&bytes, jg_dwarf_fixed(&bytes, 4));
    unit.instruction_bytes = jg_dwarf_fixed(&head, 1);
    jg_dwarf_take(&head, unit.version >= 4 ? 2 : 1);
    unit.line_base = (int64_t)(jg_dwarf_fixed(&head, 1) ^ 0x80) - 0x80;
    unit.line_range = jg_dwarf_fixed(&head, 1);
    unit.first_special = jg_dwarf_fixed(&head, 1);
    unit.operand_counts = jg_dwarf_take(&head, unit.first_special - 1);
    unit.tables = head;
    unit.program = bytes;
    unit.program.failed |= head.failed || unit.line_range == 0 || unit.version > 5;
    return unit;
}

enum effect {
    NO_ROW,
    ROW,
    LAST_ROW
};

static enum effect step(struct unit *unit, struct row *row)
{
    struct jg_cursor *program = &unit->program;
    uint64_t code = jg_dwarf_fixed(program, 1);
    if (code >= unit->first_special || code == ADD_CONSTANT) {
        uint64_t both = (code < unit->first_special ? UINT8_MAX : code) - unit->first_special;
        row->address += both / unit->line_range * unit->instruction_bytes;
        if (code < unit->first_special)
            return NO_ROW;
        row->line += (uint64_t)unit->line_base + both % unit->line_range;
        return ROW;
    }
    if (code == EXTENDED) {
        struct jg_cursor operands = jg_get_bytes(program);
        code = jg_dwarf_fixed(&operands, 1);
        if (code == SET_ADDRESS)
            row->address = jg_dwarf_fixed(&operands, 8);
        return code == END_SEQUENCE ? LAST_ROW : NO_ROW;
    }
    if (code == ADVANCE_ADDRESS)
        row->address += jg_get_unsigned(program) * unit->instruction_bytes;
    else if (code == ADVANCE_LINE)
        row->line += (uint64_t)jg_dwarf_signed(program);
    else if (code == SET_FILE)
        row->file = jg_get_unsigned(program);
    else if (code == ADVANCE_BY_2_BYTES)
        row->address += jg_dwarf_fixed(program, 2);
    else
        for (int i = 0; i < unit->operand_counts.at[code - 1]; i++)
            jg_get_unsigned(program);
    return code == COPY ? ROW : NO_ROW;
}

/* A row holds from its address to the next row's. The linker moves the rows of functions that it
 * has dropped to address 0. */
static bool find_row(struct unit *unit, uint64_t address, struct row *found)
{
    const struct row first = {0, 1, 1};
    struct row row = first;
    bool is_begun = false, is_dropped = false;
    while (jg_cursor_has_more(&unit->program)) {
        enum effect effect = step(unit, &row);
        if (effect == NO_ROW)
            continue;
        if (is_begun && !is_dropped && found->address <= address && address < row.address)
            return true;
        is_dropped = is_begun ? is_dropped : row.address == 0;
        is_begun = effect == ROW;
        *found = row;
        row = is_begun ? row : first;
    }
    return false;
}

struct name {
    char text[JG_FILE_NAME_BYTES];
    uint64_t folder;
};

static void read_line_string(const struct jg_elf *elf, uint64_t offset, struct name *name)
{
    const Elf64_Shdr *strings = jg_elf_section(elf, ".debug_line_str");
    ssize_t got = strings && offset < strings->sh_size && strings->sh_offset < INT64_MAX / 2
                      ? pread(elf->fd, name->text, sizeof name->text - 1,
                              (off_t)(strings->sh_offset + offset))
                      : 0;
    name->text[got > 0 ? got : 0] = '\0';
}

/* `name` is NULL for a row that is only passed over. */
static void read_column(const struct jg_elf *elf, struct jg_cursor *table,
                        struct jg_cursor *columns, struct name *name)
{
    uint64_t column = jg_get_unsigned(columns), form = jg_get_unsigned(columns), number = 0;
    const char *text = form == FORM_STRING ? jg_dwarf_string(table) : "";
    if (form == FORM_UNSIGNED)
        number = jg_get_unsigned(table);
    else if (form == FORM_1_BYTE || form == FORM_2_BYTES)
        number = jg_dwarf_fixed(table, form == FORM_1_BYTE ? 1 : 2);
    else if (form == FORM_LINE_STRING || form == FORM_16_BYTES)
        number = jg_dwarf_fixed(table, form == FORM_LINE_STRING ? 4 : 16);
    else
        table->failed |= form != FORM_STRING;
    if (name && column == COLUMN_FOLDER)
        name->folder = number;
    else if (name && column == COLUMN_PATH && form == FORM_LINE_STRING)
        read_line_string(elf, number, name);
    else if (name && column == COLUMN_PATH)
        jg_text_copy(name->text, sizeof name->text, text);
}

/* Both move past a whole table, and return one of its rows. */
static struct name read_described_table(const struct jg_elf *elf, struct jg_cursor *table,
                                        uint64_t wanted)
{
    struct name name = {0};
    uint64_t column_count = jg_dwarf_fixed(table, 1);
    const struct jg_cursor first_column = *table;
    for (uint64_t i = 0; i < 2 * column_count; i++)
        jg_get_unsigned(table);
    uint64_t rows = jg_get_unsigned(table);
    for (uint64_t row = 0; row < rows && row < MOST_NAMES && !table->failed; row++) {
        struct jg_cursor columns = first_column;
        for (uint64_t i = 0; i < column_count; i++)
            read_column(elf, table, &columns, row == wanted ? &name : NULL);
    }
    return name;
}

static struct name read_plain_table(struct jg_cursor *table, uint64_t wanted, bool is_of_files)
{
    struct name name = {0};
    const char *text;
    for (uint64_t row = 1; *(text = jg_dwarf_string(table)); row++) {
        uint64_t numbers[3] = {0};
        for (size_t i = 0; is_of_files && i < JG_COUNT(numbers); i++)
            numbers[i] = jg_get_unsigned(table);
        if (row == wanted) {
            jg_text_copy(name.text, sizeof name.text, text);
            name.folder = numbers[0];
        }
    }
    return name;
}

static struct name read_table(const struct jg_elf *elf, const struct unit *unit,
                              struct jg_cursor *table, uint64_t wanted, bool is_of_files)
{
    return unit->version >= 5 ? read_described_table(elf, table, wanted)
                              : read_plain_table(table, wanted, is_of_files);
}

static struct jg_source_line name_row(const struct jg_elf *elf, const struct unit *unit,
                                      struct row row)
{
    struct jg_cursor folders = unit->tables, files = unit->tables;
    read_table(elf, unit, &files, UINT64_MAX, false);
    struct name file = read_table(elf, unit, &files, row.file, true);
    struct name folder = read_table(elf, unit, &folders, file.folder, false);
    JG_AUTO_BUFFER path = {0};
    if (file.text[0] != '/' && folder.text[0])
        jg_buffer_printf(&path, "%s/", folder.text);
    jg_buffer_add_text(&path, file.text);
    struct jg_source_line line = {.line =
                                      file.text[0] && row.line < INT32_MAX ? (int32_t)row.line : 0};
    jg_text_copy(line.file, sizeof line.file, jg_buffer_text(&path));
    return line;
}

struct jg_source_line jg_source_line_find(const struct jg_elf *elf, uint64_t address)
{
    const Elf64_Shdr *section = jg_elf_section(elf, ".debug_line");
    JG_AUTO_BUFFER bytes = {0};
    for (uint64_t at = 0; section && at < section->sh_size && at < MOST_SEARCHED_BYTES;
         at += 4 + bytes.size) {
        if (!jg_elf_load(elf, section->sh_offset + at, 4, &bytes))
            break;
        struct jg_cursor head = jg_cursor_over(&bytes);
        uint64_t size = jg_dwarf_fixed(&head, 4);
        if (size == 0 || !jg_elf_load(elf, section->sh_offset + at + 4, size, &bytes))
            break;
        struct unit unit = read_unit(jg_cursor_over(&bytes));
        struct row row = {0};
        if (find_row(&unit, address, &row))
            return name_row(elf, &unit, row);
    }
    return (struct jg_source_line){0};
}
