#include "collect/stacks/signs.h"

#include "collect/stacks/opcodes.h"

enum {
    TAG_BITS = 3,
    /* What a frame calls is among the first values on its stack. Before 3.11 each costs a read. */
    SEARCHED_VALUES = 8,
    /* From 3.11 a generator's frame begins so far into it, by version and build. */
    NEAREST_GENERATOR = 72,
    FARTHEST_GENERATOR = 96,
    /* Before 3.11: a frame's pointer to its values, its table of blocks, which its variables
     * follow, and a code object's pointer to its bytecode. */
    OLD_FRAME_VALUES = 64,
    OLD_BLOCKS_BYTES = 240,
    OLD_CODE_BYTECODE = 48,
};

static uint64_t read_value(struct jg_remote *remote, uint64_t address)
{
    return jg_remote_u64(remote, address) & ~(uint64_t)TAG_BITS;
}

static enum jg_instruction find_instruction(const struct jg_python_layout *layout,
                                            struct jg_remote *remote,
                                            const struct jg_python_frame *frame)
{
    uint64_t opcode = frame->position;
    if (layout->minor <= 10) {
        if ((int64_t)frame->position < 0)
            return JG_OTHER_INSTRUCTION;
        opcode = jg_remote_u64(remote, frame->code + OLD_CODE_BYTECODE) + layout->bytes_data +
                 frame->position * (layout->minor == 10 ? 2 : 1);
    } else if (opcode < frame->code + layout->code_bytecode && frame->bytecode_index == 0) {
        return JG_OTHER_INSTRUCTION;
    } else if (layout->minor <= 12 && frame->is_handed_over) {
        /* It points at the instruction's last cache entry, and those that resume have one. */
        enum jg_instruction before =
            jg_python_instruction(layout->minor, jg_remote_u8(remote, opcode - 2));
        return layout->minor == 12 && before == JG_RESUMES ? JG_RESUMES : JG_CALLS;
    }
    return jg_python_instruction(layout->minor, jg_remote_u8(remote, opcode));
}

struct values {
    uint64_t start, end;
};

/* The first of a frame's stack of values, which is the last thing in it. */
static struct values find_values(const struct jg_python_layout *layout, struct jg_remote *remote,
                                 const struct jg_python_frame *frame)
{
    /* The count of variables comes after the code's first line. The stack's size comes before it,
     * until 3.10 with the flags in between. */
    uint64_t line = frame->code + layout->code_first_line;
    uint64_t start = layout->minor <= 10
                         ? jg_remote_u64(remote, frame->address + OLD_FRAME_VALUES)
                         : frame->address + layout->frame_values +
                               8 * (uint64_t)(uint32_t)jg_remote_i32(remote, line + 4);
    uint32_t count = (uint32_t)jg_remote_i32(remote, line - (layout->minor <= 10 ? 8 : 4));
    return (struct values){
        start, start + 8 * (uint64_t)(count < SEARCHED_VALUES ? count : SEARCHED_VALUES)};
}

static bool holds_function(const struct jg_python_layout *layout, struct jg_remote *remote,
                           struct values values, const struct jg_python_frame *callee)
{
    for (uint64_t at = values.start; at < values.end; at += 8) {
        uint64_t value = read_value(remote, at);
        if (layout->minor >= 11 ? value == callee->function : value == callee->code)
            return true;
        if (layout->minor <= 10 && value &&
            jg_remote_u64(remote, value + layout->function_code) == callee->code)
            return true;
        remote->failed = false; /* a value may be stale */
    }
    return false;
}

static bool holds(struct jg_remote *remote, struct values values, uint64_t object)
{
    for (uint64_t at = values.start; object && at < values.end; at += 8) {
        if (read_value(remote, at) == object)
            return true;
    }
    return false;
}

/* Before 3.11, for a call that C code has made: the first argument is an operand, or it is a new
 * object, whose class was called. */
static enum jg_sign find_argument(const struct jg_python_layout *layout, struct jg_remote *remote,
                                  enum jg_instruction instruction, struct values values,
                                  const struct jg_python_frame *callee)
{
    uint64_t first = read_value(remote, callee->address + layout->frame_values + OLD_BLOCKS_BYTES);
    char name[sizeof "__init__"];
    jg_remote_read(
        remote, jg_remote_u64(remote, callee->code + layout->code_name) + layout->text_ascii_data,
        name, sizeof name);
    if (memcmp(name, "__init__", sizeof name) != 0)
        return holds(remote, values, first) ? JG_HINT : JG_NO_SIGN;
    return instruction == JG_CALLS &&
                   holds(remote, values, jg_remote_u64(remote, first + layout->object_type))
               ? JG_PROOF
               : JG_NO_SIGN;
}

/* Values above the top of a stack are left over from earlier calls, and the top is not known. So a
 * generator proves nothing if another lies below it. */
static bool lies_on_its_kind(const struct jg_python_layout *layout, struct jg_remote *remote,
                             uint64_t start, uint64_t at)
{
    uint64_t object = read_value(remote, at);
    for (; start < at; start += 8) {
        uint64_t lower = read_value(remote, start);
        if (lower && lower != object &&
            jg_remote_u64(remote, lower + layout->object_type) ==
                jg_remote_u64(remote, object + layout->object_type) &&
            !remote->failed)
            return true;
        remote->failed = false;
    }
    return false;
}

/* Returns the address of its slot, or 0. */
static uint64_t find_generator(const struct jg_python_layout *layout, struct jg_remote *remote,
                               struct values values, const struct jg_python_frame *callee)
{
    for (uint64_t at = values.start; at < values.end; at += 8) {
        uint64_t value = read_value(remote, at);
        if (layout->minor <= 10 ? value == callee->function
                                : callee->address - value >= NEAREST_GENERATOR &&
                                      callee->address - value <= FARTHEST_GENERATOR)
            return lies_on_its_kind(layout, remote, values.start, at) ? 0 : at;
    }
    return 0;
}

struct jg_call_sign jg_find_sign(struct jg_interpreter *interpreter, struct jg_remote *remote,
                                 const struct jg_python_frame *caller,
                                 const struct jg_python_frame *callee)
{
    static const enum jg_sign when_held[] = {
        [JG_CALLS] = JG_HOLDS_AT_CALL, [JG_ITERATES] = JG_HOLDS_AT_LOOP, [JG_RESUMES] = JG_PROOF};
    const struct jg_python_layout *layout = &interpreter->layout;
    /* Unless it calls or iterates, its values may be those of the frame that was there before. */
    enum jg_instruction instruction = find_instruction(layout, remote, caller);
    struct values values = find_values(layout, remote, caller);
    struct jg_call_sign sign = {JG_NO_SIGN, 0};
    if (callee->is_generator) {
        uint64_t slot = when_held[instruction] ? find_generator(layout, remote, values, callee) : 0;
        sign.kind = slot ? when_held[instruction] : instruction > JG_CALLS ? JG_HINT : JG_NO_SIGN;
        sign.beneath = slot > values.start ? read_value(remote, slot - 8) : 0;
    } else if (instruction == JG_CALLS && holds_function(layout, remote, values, callee)) {
        sign.kind = JG_PROOF;
    } else if (layout->minor <= 10) {
        sign.kind = find_argument(layout, remote, instruction, values, callee);
    }
    sign.kind = remote->failed ? JG_NO_SIGN : sign.kind;
    remote->failed = false;
    return sign;
}
