#include "collect/stacks/walk.h"

#include "collect/stacks/lines.h"

enum {
    /* Twice the default limit on recursion. */
    MOST_WALKED = 2048,
    /* Of a stack that is too deep to keep. The user's code is often at its outer end. */
    OUTERMOST_KEPT = 63,
    INNERMOST_KEPT = JG_DEEPEST_STACK - OUTERMOST_KEPT - 1,
    /* A brief call has often ended by the time that its frame is read, and in a loop it soon comes
     * again. Taking its caller in its place would give the caller its time. */
    TRIES_PER_TOP = 4,
    TOPS = 2,
    TAG_BITS = 3,
    MOST_BYTECODES = 1 << 16,
};

/* Who owns a frame, from 3.11. */
enum {
    OWNER_THREAD,
    OWNER_GENERATOR,
    OWNER_FRAME_OBJECT, /* it has ended */
    OWNER_ENTRY,        /* from here on: it marks where C has called Python */
    LAST_OWNER = 4,
};

static uint64_t read_top(const struct jg_python_layout *layout, struct jg_remote *remote,
                         uint64_t thread)
{
    uint64_t top = jg_remote_u64(remote, thread + layout->thread_frame);
    bool has_cframe = layout->minor == 11 || layout->minor == 12;
    return has_cframe && top ? jg_remote_u64(remote, top + layout->cframe_frame) : top;
}

static uint64_t read_code_address(const struct jg_python_layout *layout, struct jg_remote *remote,
                                  uint64_t frame)
{
    return jg_remote_u64(remote, frame + layout->frame_code) & ~(uint64_t)TAG_BITS;
}

static bool is_live(const struct jg_python_layout *layout, uint8_t state)
{
    if (layout->minor <= 10)
        return state == (layout->minor == 9); /* f_executing, or FRAME_EXECUTING */
    return state <= OWNER_GENERATOR ||
           (layout->minor >= 12 && state >= OWNER_ENTRY && state <= LAST_OWNER);
}

static struct jg_walked_frame read_frame(const struct jg_python_layout *layout,
                                         struct jg_remote *remote, uint64_t address)
{
    uint64_t position = address + layout->frame_position;
    return (struct jg_walked_frame){
        .address = address,
        .caller = jg_remote_u64(remote, address + layout->frame_caller),
        .code.address = read_code_address(layout, remote, address),
        .position = layout->minor >= 11 ? jg_remote_u64(remote, position)
                                        : (uint64_t)(int64_t)jg_remote_i32(remote, position),
        .bytecode_index =
            layout->frame_bytecode ? jg_remote_i32(remote, address + layout->frame_bytecode) : 0};
}

/* The frames alone, so that they are read as near to one moment as can be. */
static bool follow_callers(struct jg_walk *walk, const struct jg_python_layout *layout,
                           struct jg_remote *remote, uint64_t address)
{
    uint8_t state = 0;
    uint64_t landmark = 0;
    for (int count = 1; address && count <= MOST_WALKED; count++) {
        state = jg_remote_u8(remote, address + layout->frame_state);
        if (!is_live(layout, state) || address == landmark)
            return false;
        landmark = (count & (count - 1)) == 0 ? address : landmark; /* finds any circle */
        struct jg_walked_frame frame = read_frame(layout, remote, address);
        if (layout->minor <= 11 || state < OWNER_ENTRY)
            jg_buffer_add(&walk->frames, &frame, sizeof frame);
        address = frame.caller;
    }
    walk->is_cut = address != 0;
    /* A generator that has yielded has no caller. */
    bool has_root = layout->minor >= 12   ? state >= OWNER_ENTRY
                    : layout->minor == 11 ? state == OWNER_THREAD
                                          : true;
    return (has_root || walk->is_cut) && !remote->failed && !walk->frames.failed;
}

/* Sets the offset of its instruction in bytes, which is negative before the first. Returns false
 * if that is outside the code, or a return: a frame stays in memory after its call has ended. */
static bool find_offset(const struct jg_python_layout *layout, struct jg_remote *remote,
                        const struct jg_walked_frame *frame, int64_t *offset)
{
    if (layout->minor <= 10) {
        *offset = (int64_t)frame->position * (layout->minor == 10 ? 2 : 1);
        return true;
    }
    uint64_t bytecode = frame->code.address + layout->code_bytecode;
    if (frame->bytecode_index < 0 || frame->bytecode_index > MOST_BYTECODES)
        return false;
    if (frame->bytecode_index > 0) {
        uint64_t copies = jg_remote_u64(remote, frame->code.address + layout->code_bytecodes);
        bytecode = jg_remote_u64(remote, copies + 8 + 8 * (uint64_t)frame->bytecode_index);
    }
    *offset = (int64_t)(frame->position - bytecode);
    if (*offset < 0 || *offset >= frame->code.bytecode_bytes)
        return *offset == -2;
    uint8_t opcode = jg_remote_u8(remote, frame->position);
    return opcode != layout->return_opcodes[0] && opcode != layout->return_opcodes[1];
}

static bool read_name(struct jg_walk *walk, struct jg_interpreter *interpreter,
                      struct jg_remote *remote, uint64_t address, size_t capacity, uint32_t *name)
{
    *name = (uint32_t)walk->names.size;
    return jg_python_read_name(interpreter, remote, address, capacity, &walk->names);
}

/* `callee` is the frame that was named just before, or NULL. */
static bool name_frame(struct jg_walk *walk, struct jg_interpreter *interpreter,
                       struct jg_remote *remote, struct jg_walked_frame *frame,
                       const struct jg_walked_frame *callee)
{
    struct jg_python_code *code = &frame->code;
    bool is_recursion = callee && callee->code.address == code->address;
    if (callee) {
        frame->file = callee->file;
        frame->function = callee->function;
    }
    if (is_recursion)
        *code = callee->code;
    int64_t offset;
    if ((!is_recursion && !jg_python_read_code(interpreter, remote, code->address, code)) ||
        !find_offset(&interpreter->layout, remote, frame, &offset))
        return false;
    if (!is_recursion &&
        (!jg_python_read_line_table(interpreter, remote, code, &walk->line_table) ||
         !read_name(walk, interpreter, remote, code->name, JG_FUNCTION_NAME_BYTES,
                    &frame->function)))
        return false;
    frame->line = jg_python_line(interpreter->layout.minor, (unsigned char *)walk->line_table.data,
                                 walk->line_table.size, (int32_t)code->first_line, offset);
    return (callee && callee->code.file == code->file) ||
           read_name(walk, interpreter, remote, code->file, JG_FILE_NAME_BYTES, &frame->file);
}

static bool is_kept(const struct jg_walk *walk, size_t index)
{
    size_t count = JG_ITEM_COUNT(&walk->frames, struct jg_walked_frame);
    return index < INNERMOST_KEPT ||
           (!walk->is_cut && (count <= JG_DEEPEST_STACK || index + OUTERMOST_KEPT >= count));
}

/* Whether the names were still those of the frames. A frame that lives on holds its code and that
 * of all its callers, so the first such frame ends the check. */
static bool verify(const struct jg_walk *walk, struct jg_interpreter *interpreter,
                   struct jg_remote *remote)
{
    const struct jg_python_layout *layout = &interpreter->layout;
    jg_remote_begin(remote, remote->fd);
    const struct jg_walked_frame *frames = JG_ITEMS(&walk->frames, struct jg_walked_frame);
    for (size_t i = 0; i < JG_ITEM_COUNT(&walk->frames, struct jg_walked_frame) && is_kept(walk, i);
         i++) {
        struct jg_python_code code;
        if (!jg_python_read_code(interpreter, remote, frames[i].code.address, &code) ||
            memcmp(&code, &frames[i].code, sizeof code) != 0)
            return false;
        struct jg_walked_frame now = read_frame(layout, remote, frames[i].address);
        int64_t offset;
        bool is_same = now.caller == frames[i].caller && now.code.address == code.address;
        now.code = code;
        if (is_same && is_live(layout, jg_remote_u8(remote, now.address + layout->frame_state)) &&
            find_offset(layout, remote, &now, &offset) && !remote->failed)
            return true;
        remote->failed = false;
    }
    return true;
}

static bool try_walk(struct jg_walk *walk, struct jg_interpreter *interpreter,
                     struct jg_remote *remote, uint64_t top)
{
    if (!follow_callers(walk, &interpreter->layout, remote, top))
        return false;
    const struct jg_walked_frame *callee = NULL;
    struct jg_walked_frame *frames = JG_ITEMS(&walk->frames, struct jg_walked_frame);
    for (size_t i = 0; i < JG_ITEM_COUNT(&walk->frames, struct jg_walked_frame); i++) {
        if (!is_kept(walk, i))
            continue;
        if (!name_frame(walk, interpreter, remote, &frames[i], callee))
            return false;
        callee = &frames[i];
    }
    return !remote->failed && !walk->names.failed && verify(walk, interpreter, remote);
}

bool jg_walk_thread(struct jg_walk *walk, struct jg_interpreter *interpreter,
                    struct jg_remote *remote, uint64_t thread)
{
    uint64_t top = 0;
    for (int tries = 0; tries < TOPS * TRIES_PER_TOP; tries++) {
        jg_buffer_clear(&walk->frames);
        jg_buffer_clear(&walk->names);
        walk->is_cut = false;
        if (tries > 0)
            jg_remote_begin(remote, remote->fd);
        if (tries % TRIES_PER_TOP == 0)
            top = read_top(&interpreter->layout, remote, thread);
        if (!top)
            return !remote->failed;
        if (try_walk(walk, interpreter, remote, top))
            return true;
    }
    return false;
}

jg_stack jg_walk_keep(const struct jg_walk *walk, struct jg_stack_table *table)
{
    jg_stack stack = 0;
    uint32_t file = 0, file_at = UINT32_MAX;
    const struct jg_walked_frame *frames = JG_ITEMS(&walk->frames, struct jg_walked_frame);
    for (size_t i = JG_ITEM_COUNT(&walk->frames, struct jg_walked_frame); i-- > 0;) {
        const struct jg_walked_frame *frame = &frames[i];
        /* 3.13 puts a frame of its own, "__init__" in a file of that name, under a constructor. */
        bool is_trampoline = frame->code.file == frame->code.name &&
                             strcmp(walk->names.data + frame->file, "__init__") == 0;
        if (i == INNERMOST_KEPT && !is_kept(walk, i)) {
            uint32_t gap = jg_stack_table_name(table, JG_FRAMES_LEFT_OUT);
            stack = jg_stack_push(table, stack, gap, gap, 0);
        }
        if (!is_kept(walk, i) || is_trampoline)
            continue;
        if (frame->file != file_at)
            file = jg_stack_table_name(table, walk->names.data + (file_at = frame->file));
        stack = jg_stack_push(table, stack, file,
                              jg_stack_table_name(table, walk->names.data + frame->function),
                              frame->line);
        if (!stack)
            return 0;
    }
    return stack;
}

void jg_walk_free(struct jg_walk *walk)
{
    jg_buffer_free(&walk->frames);
    jg_buffer_free(&walk->names);
    jg_buffer_free(&walk->line_table);
}
