#include "collect/stacks/frames.h"

enum {
    HEAD_BYTES = JG_LARGEST_FRAME_HEAD,
    TAG_BITS = 3,
    MOST_BYTECODES = 1 << 16,
    /* What a frame calls is among the first values on its stack. Before 3.11 each costs a read. */
    SEARCHED_VALUES = 8,
    /* From 3.11 a generator's frame begins so far into it, by version and build. */
    NEAREST_GENERATOR = 72,
    FARTHEST_GENERATOR = 96,
    /* Before 3.11: a frame's pointer to its values, and a generator's to its frame. */
    OLD_FRAME_VALUES = 64,
    OLD_GENERATOR_FRAME = 16,
};

/* The range of a frame's states in 3.10, short of "cleared". */
enum {
    STATE_CREATED = -2,
    STATE_RAISED = 3,
};

/* Who owns a frame, from 3.11. */
enum {
    OWNER_THREAD,
    OWNER_GENERATOR,
    OWNER_FRAME_OBJECT, /* it has ended */
    OWNER_ENTRY,
    LAST_OWNER = 4,
};

static uint64_t u64_at(const unsigned char *head, uint32_t offset)
{
    uint64_t value;
    memcpy(&value, head + offset, sizeof value);
    return value;
}

static int32_t i32_at(const unsigned char *head, uint32_t offset)
{
    int32_t value;
    memcpy(&value, head + offset, sizeof value);
    return value;
}

static uint64_t untagged(uint64_t pointer)
{
    return pointer & ~(uint64_t)TAG_BITS;
}

static struct jg_python_frame parse(const struct jg_python_layout *layout, uint64_t address,
                                    const unsigned char *head)
{
    struct jg_python_frame frame = {.address = address,
                                    .caller = u64_at(head, layout->frame_caller),
                                    .code = untagged(u64_at(head, layout->frame_code))};
    uint8_t state = head[layout->frame_state];
    if (layout->minor <= 10) {
        frame.position = (uint64_t)(int64_t)i32_at(head, layout->frame_position);
        frame.is_paused = state != (layout->minor == 9); /* f_executing, or FRAME_EXECUTING */
        frame.is_live =
            !frame.is_paused || (layout->minor == 10 && (int8_t)state >= STATE_CREATED &&
                                 (int8_t)state <= STATE_RAISED);
        frame.may_be_root = true;
        return frame;
    }
    frame.function = untagged(u64_at(head, layout->frame_function));
    frame.position = u64_at(head, layout->frame_position);
    frame.bytecode_index = layout->frame_bytecode ? i32_at(head, layout->frame_bytecode) : 0;
    frame.is_entry = layout->minor >= 12 && state >= OWNER_ENTRY && state <= LAST_OWNER;
    frame.is_generator = state == OWNER_GENERATOR;
    frame.is_live = frame.is_entry || (state <= OWNER_GENERATOR && frame.code);
    /* A frame that is being made has no caller yet, and a generator that has yielded has none. In
     * 3.11 the byte before the owner says that C has called it. */
    frame.may_be_root = layout->minor == 11 ? head[layout->frame_state - 1] : frame.is_entry;
    /* The height of its stack follows the position, and is -1 while the interpreter holds it. */
    frame.is_handed_over =
        layout->minor <= 13 && i32_at(head, layout->frame_position + sizeof(uint64_t)) >= 0;
    return frame;
}

struct jg_python_frame jg_frame_read(const struct jg_python_layout *layout,
                                     struct jg_remote *remote, uint64_t address)
{
    unsigned char head[HEAD_BYTES];
    remote->failed = false;
    jg_remote_read(remote, address, head, layout->frame_values);
    bool is_read = !remote->failed;
    remote->failed = false;
    return is_read ? parse(layout, address, head) : (struct jg_python_frame){.address = address};
}

struct jg_python_frame jg_frame_peek(const struct jg_python_layout *layout,
                                     struct jg_remote *remote, uint64_t address)
{
    unsigned char head[HEAD_BYTES];
    return jg_remote_peek(remote, address, head, layout->frame_values)
               ? parse(layout, address, head)
               : (struct jg_python_frame){.address = address};
}

void jg_frame_forget(struct jg_remote *remote, uint64_t address)
{
    /* Its values come after its variables, so they may be on the next page. */
    jg_remote_forget(remote, address);
    jg_remote_forget(remote, address + JG_REMOTE_PAGE_BYTES / 4);
}

bool jg_frame_is_same_call(const struct jg_python_frame *frame, const struct jg_python_frame *later)
{
    return later->is_live && later->code == frame->code && later->caller == frame->caller;
}

bool jg_frame_find_offset(const struct jg_python_layout *layout, struct jg_remote *remote,
                          const struct jg_python_frame *frame, const struct jg_python_code *code,
                          int64_t *offset)
{
    if (layout->minor <= 10) {
        *offset = (int64_t)frame->position * (layout->minor == 10 ? 2 : 1);
        return true;
    }
    uint64_t bytecode = code->address + layout->code_bytecode;
    if (frame->bytecode_index < 0 || frame->bytecode_index > MOST_BYTECODES)
        return false;
    if (frame->bytecode_index > 0) {
        uint64_t copies = jg_remote_u64(remote, code->address + layout->code_bytecodes);
        bytecode = jg_remote_u64(remote, copies + 8 + 8 * (uint64_t)frame->bytecode_index);
    }
    *offset = (int64_t)(frame->position - bytecode);
    return *offset >= -2 && *offset < code->bytecode_bytes;
}

/* Ends a question that may have followed a wild pointer. */
static bool answer(struct jg_remote *remote, bool is_so)
{
    is_so &= !remote->failed;
    remote->failed = false;
    return is_so;
}

bool jg_frame_is_under_way(struct jg_interpreter *interpreter, struct jg_remote *remote,
                           const struct jg_python_frame *frame)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    if (!frame->is_live || layout->minor <= 10)
        return frame->is_live && !frame->is_paused;
    struct jg_python_code code;
    int64_t offset;
    if (!jg_python_read_code(interpreter, remote, frame->code, &code) ||
        !jg_frame_find_offset(layout, remote, frame, &code, &offset))
        return answer(remote, false);
    uint8_t opcode = offset < 0 ? 0 : jg_remote_u8(remote, frame->position);
    return answer(remote,
                  opcode != layout->return_opcodes[0] && opcode != layout->return_opcodes[1]);
}

struct values {
    uint64_t start, end;
};

/* A frame's stack of values, which is the last thing in it. */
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
    return (struct values){start, start + 8 * (uint64_t)count};
}

bool jg_frame_is_innermost(struct jg_interpreter *interpreter, struct jg_remote *remote,
                           const struct jg_python_frame *frame)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    if (frame->is_handed_over || !jg_frame_is_under_way(interpreter, remote, frame))
        return false;
    if (layout->minor <= 13 || frame->is_generator)
        return true;
    /* 3.14 clears the code of a frame that ends, so the next one on the stack tells. */
    struct jg_python_frame next =
        jg_frame_read(layout, remote, find_values(layout, remote, frame).end);
    return !next.is_live || next.caller != frame->address;
}

static bool is_called_for(const struct jg_python_layout *layout, struct jg_remote *remote,
                          uint64_t value, const struct jg_python_frame *callee)
{
    if (callee->is_generator)
        return callee->address - value >= NEAREST_GENERATOR &&
               callee->address - value <= FARTHEST_GENERATOR;
    if (layout->minor >= 11)
        return value == callee->function;
    return answer(remote,
                  value == callee->code ||
                      jg_remote_u64(remote, value + OLD_GENERATOR_FRAME) == callee->address ||
                      jg_remote_u64(remote, value + layout->function_code) == callee->code);
}

/* Values above the top of a stack are left over from earlier calls, and the top is not known. So a
 * generator proves nothing if another lies below it. */
static bool lies_on_its_kind(const struct jg_python_layout *layout, struct jg_remote *remote,
                             uint64_t start, uint64_t at)
{
    uint64_t object = untagged(jg_remote_u64(remote, at));
    for (; start < at; start += 8) {
        uint64_t lower = untagged(jg_remote_u64(remote, start));
        if (lower && lower != object &&
            answer(remote, jg_remote_u64(remote, lower + layout->object_type) ==
                               jg_remote_u64(remote, object + layout->object_type)))
            return true;
    }
    return false;
}

bool jg_frame_shows_call(struct jg_interpreter *interpreter, struct jg_remote *remote,
                         const struct jg_python_frame *caller, const struct jg_python_frame *callee)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    if (!jg_frame_is_under_way(interpreter, remote, caller))
        return false;
    struct values values = find_values(layout, remote, caller);
    uint64_t at = values.start;
    for (int i = 0; i < SEARCHED_VALUES && at < values.end && !remote->failed; i++, at += 8) {
        uint64_t value = untagged(jg_remote_u64(remote, at));
        if (value && is_called_for(layout, remote, value, callee))
            return answer(remote, !callee->is_generator ||
                                      !lies_on_its_kind(layout, remote, values.start, at));
    }
    return answer(remote, false);
}
