#include "collect/native/unwind.h"

#include <unistd.h>

#include "base/files.h"

enum {
    WORD = sizeof(uint64_t),
    MOST_FRAMES = 1024,
    MOST_RULES = 16 << 10,
    LONGEST_CALL = 7,
    /* Instructions. */
    CALL_RELATIVE = 0xe8,
    INDIRECT = 0xff,
    CALL_THROUGH_MEMORY = 0x15,
    JUMP_THROUGH_MEMORY = 0x25,
    BOUND_PREFIX = 0xf2,
};

struct known_rule {
    struct rule_key {
        uint64_t identity, offset;
    } key;
    struct jg_frame_rule rule;
};

static bool peek(int memory_fd, uint64_t address, void *bytes, size_t size)
{
    return address <= INT64_MAX / 2 &&
           pread(memory_fd, bytes, size, (off_t)address) == (ssize_t)size;
}

bool jg_stack_copy_read(struct jg_stack_copy *copy, int memory_fd, uint64_t start, uint64_t end)
{
    jg_buffer_clear(&copy->bytes);
    copy->start = start;
    if (end <= start || !jg_buffer_reserve(&copy->bytes, end - start) ||
        !peek(memory_fd, start, copy->bytes.data, end - start))
        return false;
    copy->bytes.size = end - start;
    return true;
}

uint64_t jg_stack_copy_word(const struct jg_stack_copy *copy, uint64_t slot)
{
    uint64_t word = 0;
    if (copy->bytes.size >= WORD && slot - copy->start <= copy->bytes.size - WORD)
        memcpy(&word, copy->bytes.data + (slot - copy->start), WORD);
    return word;
}

static uint64_t plus_4_bytes(uint64_t address, const unsigned char *bytes)
{
    int32_t distance;
    memcpy(&distance, bytes, sizeof distance);
    return address + (uint64_t)(int64_t)distance;
}

static uint64_t read_pointer(const struct jg_unwinder *unwinder, uint64_t address)
{
    uint64_t pointer;
    return peek(unwinder->memory_fd, address, &pointer, sizeof pointer) ? pointer : 0;
}

static uint64_t skip_stub(const struct jg_unwinder *unwinder, uint64_t address)
{
    static const unsigned char landing[] = {0xf3, 0x0f, 0x1e, 0xfa};
    unsigned char stub[sizeof landing + 7];
    if (!peek(unwinder->memory_fd, address, stub, sizeof stub))
        return address;
    size_t at = memcmp(stub, landing, sizeof landing) == 0 ? sizeof landing : 0;
    at += stub[at] == BOUND_PREFIX;
    return stub[at] == INDIRECT && stub[at + 1] == JUMP_THROUGH_MEMORY
               ? read_pointer(unwinder, plus_4_bytes(address + at + 6, stub + at + 2))
               : address;
}

/* The length of an indirect call that begins with these two bytes, or 0. */
static int length_of_indirect_call(const unsigned char *bytes)
{
    int mode = bytes[1] >> 6, base = bytes[1] & 7;
    if (bytes[0] != INDIRECT || (bytes[1] >> 3 & 7) != 2)
        return 0;
    return mode == 3 ? 2 : 2 + (base == 4) + (mode == 1 ? 1 : mode == 2 ? 4 : 0);
}

bool jg_follows_call(const struct jg_unwinder *unwinder, uint64_t address, uint64_t *target)
{
    unsigned char code[LONGEST_CALL];
    const unsigned char *end = code + LONGEST_CALL;
    *target = 0;
    if (!jg_module_at(unwinder->modules, address - 1) ||
        !peek(unwinder->memory_fd, address - LONGEST_CALL, code, sizeof code))
        return false;
    uint64_t operand = plus_4_bytes(address, end - 4);
    if (end[-5] == CALL_RELATIVE && jg_module_at(unwinder->modules, operand)) {
        *target = skip_stub(unwinder, operand);
        return true;
    }
    if (end[-6] == INDIRECT && end[-5] == CALL_THROUGH_MEMORY) {
        *target = read_pointer(unwinder, operand);
        return true;
    }
    for (int length = 2; length <= LONGEST_CALL; length++) {
        if (length_of_indirect_call(end - length) == length)
            return true;
    }
    return false;
}

static struct jg_frame_rule rule_at(const struct jg_unwinder *unwinder, uint64_t address)
{
    const struct jg_module *module = jg_module_at(unwinder->modules, address);
    if (!module || !module->identity)
        return (struct jg_frame_rule){0};
    struct rule_key key = {module->identity, address - module->start + module->offset};
    struct known_rule *known = JG_MAP_FIND(unwinder->rules, struct known_rule, &key);
    if (known)
        return known->rule;
    JG_AUTO_CLOSE fd = jg_module_open(unwinder->modules, module);
    JG_AUTO_ELF elf = {0};
    struct jg_frame_rule rule = {0};
    if (jg_elf_open(&elf, fd))
        rule = jg_frame_rule_find(&elf, jg_module_address(module, &elf, address));
    if (JG_ITEM_COUNT(&unwinder->rules->items, struct known_rule) >= MOST_RULES)
        jg_map_clear(unwinder->rules);
    if ((known = JG_MAP_GET(unwinder->rules, struct known_rule, &key)))
        known->rule = rule;
    return rule;
}

static bool holds_return_address(const struct jg_unwinder *unwinder,
                                 const struct jg_stack_copy *copy, uint64_t slot)
{
    uint64_t target;
    return jg_follows_call(unwinder, jg_stack_copy_word(copy, slot), &target);
}

/* The slot of a frame's own return address, or 0. */
static uint64_t find_return_slot(const struct jg_unwinder *unwinder,
                                 const struct jg_stack_copy *copy,
                                 const struct jg_native_frame *frame,
                                 const struct jg_frame_rule *rule, uint64_t frame_pointer)
{
    if (rule->base == JG_BASE_FROM_STACK_POINTER) {
        uint64_t slot = frame->slot + (uint64_t)rule->base_offset;
        return slot > frame->slot && holds_return_address(unwinder, copy, slot) ? slot : 0;
    }
    /* A callee that has a frame pointer too has pushed its caller's first. */
    uint64_t pointers[] = {frame_pointer, jg_stack_copy_word(copy, frame->slot - WORD)};
    for (size_t i = 0; i < JG_COUNT(pointers) && rule->base == JG_BASE_FROM_FRAME_POINTER; i++) {
        uint64_t slot = pointers[i] + (uint64_t)rule->base_offset - WORD;
        if (slot > frame->slot && holds_return_address(unwinder, copy, slot))
            return slot;
    }
    for (uint64_t slot = frame->slot + WORD; slot < jg_stack_copy_end(copy); slot += WORD) {
        if (holds_return_address(unwinder, copy, slot))
            return slot;
    }
    return 0;
}

bool jg_unwind(const struct jg_unwinder *unwinder, const struct jg_stack_copy *copy,
               struct jg_native_frame first, struct jg_buffer *frames)
{
    jg_buffer_clear(frames);
    struct jg_native_frame frame = first;
    uint64_t frame_pointer = 0;
    for (int i = 0; i < MOST_FRAMES; i++) {
        struct jg_frame_rule rule = rule_at(unwinder, frame.address - 1);
        uint64_t slot = rule.base == JG_NO_CALLER
                            ? 0
                            : find_return_slot(unwinder, copy, &frame, &rule, frame_pointer);
        for (int saved = 0; saved < JG_SAVED_REGISTERS && slot; saved++)
            frame.saved_at[saved] =
                rule.saved_at[saved] ? slot + WORD + (uint64_t)rule.saved_at[saved] : 0;
        if (!jg_buffer_push(frames, &frame, sizeof frame) || !slot)
            return !frames->failed && i > 0 &&
                   (rule.base == JG_NO_CALLER || rule.base == JG_BASE_UNKNOWN);
        if (frame.saved_at[JG_SAVED_FRAME_POINTER])
            frame_pointer = jg_stack_copy_word(copy, frame.saved_at[JG_SAVED_FRAME_POINTER]);
        frame = (struct jg_native_frame){.address = jg_stack_copy_word(copy, slot), .slot = slot};
    }
    return false;
}
