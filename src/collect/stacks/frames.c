#include "collect/stacks/frames.h"

#include "collect/stacks/opcodes.h"

enum {
    HEAD_BYTES = JG_LARGEST_FRAME_HEAD,
    TAG_BITS = 3,
    MOST_BYTECODES = 1 << 16,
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
        /* Its generator comes just before the position. */
        frame.function = u64_at(head, layout->frame_position - 8);
        frame.is_generator = frame.function != 0;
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
    jg_remote_stagger(remote);
    return jg_remote_peek(remote, address, head, layout->frame_values)
               ? parse(layout, address, head)
               : (struct jg_python_frame){.address = address};
}

void jg_frame_forget(struct jg_remote *remote, uint64_t address)
{
    jg_remote_stagger(remote);
    /* Its values come after its variables, so they may be on the next page. */
    jg_remote_forget(remote, address);
    jg_remote_forget(remote, address + JG_REMOTE_PAGE_BYTES / 4);
}

bool jg_frame_is_same_call(const struct jg_python_frame *frame, const struct jg_python_frame *later)
{
    return later->is_live && later->code == frame->code && later->caller == frame->caller;
}

bool jg_frame_is_same_instruction(const struct jg_python_frame *frame,
                                  const struct jg_python_frame *later)
{
    return jg_frame_is_same_call(frame, later) && later->position == frame->position &&
           later->is_paused == frame->is_paused && later->is_handed_over == frame->is_handed_over;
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

bool jg_frame_is_under_way(struct jg_interpreter *interpreter, struct jg_remote *remote,
                           const struct jg_python_frame *frame)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    if (!frame->is_live || layout->minor <= 10)
        return frame->is_live && !frame->is_paused;
    struct jg_python_code code;
    int64_t offset;
    bool is_under_way =
        jg_python_read_code(interpreter, remote, frame->code, &code) &&
        jg_frame_find_offset(layout, remote, frame, &code, &offset) &&
        (offset < 0 ||
         jg_python_instruction(layout->minor, jg_remote_u8(remote, frame->position)) != JG_RETURNS);
    is_under_way &= !remote->failed;
    remote->failed = false;
    return is_under_way;
}
