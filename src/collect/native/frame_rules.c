#include "collect/native/frame_rules.h"

enum {
    FRAME_POINTER = 6,
    STACK_POINTER = 7,
    RETURN_ADDRESS = 16,
    /* The only encodings that linkers use: 4 bytes, relative to themselves or to the index. */
    RELATIVE_4_BYTES = 0x1b,
    UNSIGNED_4_BYTES = 0x03,
    INDEXED_4_BYTES = 0x3b,
    INDEX_HEAD_BYTES = 12,
    LARGEST_ENTRY_BYTES = 256 << 10,
    MOST_REMEMBERED = 8,
    LARGEST_OFFSET = 1 << 30,
};

enum instruction {
    NOP = 0x00,
    ADVANCE_1 = 0x02,
    ADVANCE_2 = 0x03,
    ADVANCE_4 = 0x04,
    OFFSET_EXTENDED = 0x05,
    RESTORE_EXTENDED = 0x06,
    UNDEFINED = 0x07,
    SAME_VALUE = 0x08,
    REGISTER = 0x09,
    REMEMBER_STATE = 0x0a,
    RESTORE_STATE = 0x0b,
    DEFINE_BASE = 0x0c,
    DEFINE_BASE_REGISTER = 0x0d,
    DEFINE_BASE_OFFSET = 0x0e,
    DEFINE_BASE_EXPRESSION = 0x0f,
    EXPRESSION = 0x10,
    ARGUMENTS_SIZE = 0x2e,
    /* These have an operand in their low bits. */
    ADVANCE = 0x40,
    OFFSET = 0x80,
    RESTORE = 0xc0,
};

struct machine {
    struct jg_frame_rule rule, remembered[MOST_REMEMBERED];
    int depth;
    bool has_no_caller;
    uint64_t address, code_factor;
    int64_t data_factor;
};

static int64_t take_offset(struct jg_cursor *program)
{
    return (int64_t)(jg_get_unsigned(program) % LARGEST_OFFSET);
}

static void save(struct machine *machine, uint64_t number, int64_t offset)
{
    static const uint64_t saved[JG_SAVED_REGISTERS] = {FRAME_POINTER, 3, 12, 13, 14, 15};
    for (int i = 0; i < JG_SAVED_REGISTERS; i++) {
        if (saved[i] == number)
            machine->rule.saved_at[i] = offset * machine->data_factor;
    }
}

static void set_base_register(struct machine *machine, uint64_t number)
{
    machine->rule.base = number == STACK_POINTER   ? JG_BASE_FROM_STACK_POINTER
                         : number == FRAME_POINTER ? JG_BASE_FROM_FRAME_POINTER
                                                   : JG_BASE_UNKNOWN;
}

static bool change_state(struct machine *machine, bool remembers)
{
    if (machine->depth == (remembers ? MOST_REMEMBERED : 0))
        return false;
    if (remembers)
        machine->remembered[machine->depth++] = machine->rule;
    else
        machine->rule = machine->remembered[--machine->depth];
    return true;
}

/* False for an instruction that compilers do not write. */
static bool step(struct machine *machine, struct jg_cursor *program)
{
    uint64_t code = jg_dwarf_fixed(program, 1), operand = code & (ADVANCE - 1);
    code = code >= ADVANCE ? code - operand : code;
    if (code >= OFFSET_EXTENDED && code <= EXPRESSION && code != REMEMBER_STATE &&
        code != RESTORE_STATE)
        operand = jg_get_unsigned(program);
    switch (code) {
    case ADVANCE_1:
    case ADVANCE_2:
    case ADVANCE_4:
        operand = jg_dwarf_fixed(program, (size_t)1 << (code - ADVANCE_1));
        /* fall through */
    case ADVANCE:
        machine->address += operand * machine->code_factor;
        return true;
    case OFFSET:
    case OFFSET_EXTENDED:
        save(machine, operand, take_offset(program));
        return true;
    case EXPRESSION:
        jg_get_bytes(program);
        save(machine, operand, 0);
        return true;
    case REGISTER:
        jg_get_unsigned(program);
        /* fall through */
    case RESTORE:
    case RESTORE_EXTENDED:
    case SAME_VALUE:
    case UNDEFINED:
        machine->has_no_caller |= code == UNDEFINED && operand == RETURN_ADDRESS;
        save(machine, operand, 0);
        return true;
    case REMEMBER_STATE:
    case RESTORE_STATE:
        return change_state(machine, code == REMEMBER_STATE);
    case DEFINE_BASE:
        machine->rule.base_offset = take_offset(program);
        /* fall through */
    case DEFINE_BASE_REGISTER:
        set_base_register(machine, operand);
        return true;
    case DEFINE_BASE_OFFSET:
        machine->rule.base_offset = (int64_t)(operand % LARGEST_OFFSET);
        return true;
    case DEFINE_BASE_EXPRESSION:
        jg_dwarf_take(program, operand);
        machine->rule.base = JG_BASE_UNKNOWN;
        return true;
    case ARGUMENTS_SIZE:
        jg_get_unsigned(program);
        return true;
    default:
        return code == NOP;
    }
}

static bool run(struct machine *machine, struct jg_cursor program, uint64_t address)
{
    while (jg_cursor_has_more(&program) && machine->address <= address) {
        if (!step(machine, &program))
            return false;
    }
    return !program.failed;
}

static int64_t take_4_signed(struct jg_cursor *cursor)
{
    return (int32_t)(uint32_t)jg_dwarf_fixed(cursor, 4);
}

/* An entry begins with its length. */
static bool load_entry(const struct jg_elf *elf, uint64_t address, struct jg_buffer *bytes)
{
    uint64_t offset = jg_elf_offset_of(elf, address);
    if (!offset || !jg_elf_load(elf, offset, 4, bytes))
        return false;
    struct jg_cursor head = jg_cursor_over(bytes);
    uint64_t size = jg_dwarf_fixed(&head, 4);
    return size <= LARGEST_ENTRY_BYTES && jg_elf_load(elf, offset + 4, size, bytes);
}

/* The index has each function's address and that of its entry, in rising order. */
static uint64_t search_index(const struct jg_elf *elf, const Elf64_Phdr *index, uint64_t address)
{
    JG_AUTO_BUFFER bytes = {0};
    const char expected[] = {1, RELATIVE_4_BYTES, UNSIGNED_4_BYTES, INDEXED_4_BYTES};
    if (!jg_elf_load(elf, index->p_offset, INDEX_HEAD_BYTES, &bytes) ||
        memcmp(bytes.data, expected, sizeof expected) != 0)
        return 0;
    struct jg_cursor head = jg_cursor_over(&bytes);
    jg_dwarf_take(&head, INDEX_HEAD_BYTES - 4);
    uint64_t entry = 0;
    for (uint64_t low = 0, high = jg_dwarf_fixed(&head, 4); low < high;) {
        uint64_t middle = (low + high) / 2;
        if (!jg_elf_load(elf, index->p_offset + INDEX_HEAD_BYTES + 8 * middle, 8, &bytes))
            return 0;
        struct jg_cursor row = jg_cursor_over(&bytes);
        if (index->p_vaddr + (uint64_t)take_4_signed(&row) > address) {
            high = middle;
        } else {
            entry = index->p_vaddr + (uint64_t)take_4_signed(&row);
            low = middle + 1;
        }
    }
    return entry;
}

/* What the entries of many functions have in common. Returns the instructions that begin them. */
static struct jg_cursor read_common_entry(struct machine *machine, const struct jg_buffer *bytes)
{
    struct jg_cursor entry = jg_cursor_over(bytes);
    jg_dwarf_take(&entry, 5);
    const char *augmentation = jg_dwarf_string(&entry);
    machine->code_factor = jg_get_unsigned(&entry);
    machine->data_factor = jg_dwarf_signed(&entry) % LARGEST_OFFSET;
    jg_get_unsigned(&entry);
    struct jg_cursor extras = jg_get_bytes(&entry);
    const char *encoding = strchr(augmentation, 'R');
    entry.failed |= augmentation[0] != 'z' || !encoding || encoding[1] ||
                    !jg_cursor_has_more(&extras) || extras.end[-1] != RELATIVE_4_BYTES;
    return entry;
}

struct jg_frame_rule jg_frame_rule_find(const struct jg_elf *elf, uint64_t address)
{
    const struct jg_frame_rule unknown = {0};
    uint64_t entry_at = 0;
    JG_EACH_ITEM (segment, &elf->segments, const Elf64_Phdr) {
        if (segment->p_type == PT_GNU_EH_FRAME && !entry_at)
            entry_at = search_index(elf, segment, address);
    }
    JG_AUTO_BUFFER own = {0};
    JG_AUTO_BUFFER common = {0};
    if (!load_entry(elf, entry_at, &own))
        return unknown;
    struct jg_cursor entry = jg_cursor_over(&own);
    if (!load_entry(elf, entry_at + 4 - jg_dwarf_fixed(&entry, 4), &common))
        return unknown;
    struct machine machine = {.address = entry_at + 8 + (uint64_t)take_4_signed(&entry)};
    bool covers = address - machine.address < jg_dwarf_fixed(&entry, 4);
    jg_get_bytes(&entry);
    if (!covers || !run(&machine, read_common_entry(&machine, &common), address) ||
        !run(&machine, entry, address))
        return unknown;
    if (machine.has_no_caller)
        machine.rule.base = JG_NO_CALLER;
    return machine.rule;
}
