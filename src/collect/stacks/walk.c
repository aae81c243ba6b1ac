#include "collect/stacks/walk.h"

#include "collect/stacks/lines.h"
#include "recording/code_kind.h"

enum {
    /* Of a stack that is too deep to keep. The user's code is often at its outer end. */
    OUTERMOST_KEPT = 63,
    INNERMOST_KEPT = JG_DEEPEST_STACK - OUTERMOST_KEPT - 1,
    TRIES = 4,
    /* Some milliseconds of decoding. The frames further out have no line. */
    MOST_DECODED_BYTES = 4 << 20,
};

static const struct jg_python_frame *frame_at(const struct jg_walk *walk, size_t index)
{
    return &JG_ITEMS(&walk->callers.frames, struct jg_python_frame)[index];
}

static size_t count_of(const struct jg_walk *walk)
{
    return JG_ITEM_COUNT(&walk->callers.frames, struct jg_python_frame);
}

static bool is_kept(const struct jg_walk *walk, size_t index)
{
    size_t count = count_of(walk);
    return index < INNERMOST_KEPT || (!walk->callers.is_cut && (count <= JG_DEEPEST_STACK ||
                                                                index + OUTERMOST_KEPT >= count));
}

static bool read_name(struct jg_walk *walk, struct jg_interpreter *interpreter,
                      struct jg_remote *remote, uint64_t address, size_t capacity, uint32_t *name)
{
    *name = (uint32_t)walk->names.size;
    return jg_python_read_name(interpreter, remote, address, capacity, &walk->names);
}

/* `named` holds the frame that was named just before, whose line table is still loaded. */
static bool name_frame(struct jg_walk *walk, struct jg_interpreter *interpreter,
                       struct jg_remote *remote, const struct jg_python_frame *frame,
                       struct jg_walked_frame *named)
{
    struct jg_python_code *code = &named->code;
    bool has_line = walk->decoded_bytes < MOST_DECODED_BYTES;
    if (!code->address || code->address != frame->code) {
        uint64_t file = code->file;
        if (!jg_python_read_code(interpreter, remote, frame->code, code) ||
            (has_line &&
             !jg_python_read_line_table(interpreter, remote, code, &walk->line_table)) ||
            !read_name(walk, interpreter, remote, code->name, JG_FUNCTION_NAME_BYTES,
                       &named->function) ||
            ((!file || code->file != file) &&
             !read_name(walk, interpreter, remote, code->file, JG_FILE_NAME_BYTES, &named->file)))
            return false;
    }
    int64_t offset;
    if (!jg_frame_find_offset(&interpreter->layout, remote, frame, code, &offset))
        return false;
    /* Nothing marks the end of a table of 3.9, so one that was cut would give its last line. */
    has_line &= interpreter->layout.minor > 9 || walk->line_table.size < JG_LONGEST_LINE_TABLE;
    has_line &= !frame->has_no_line;
    walk->decoded_bytes += walk->line_table.size;
    named->line =
        has_line ? jg_python_line(interpreter->layout.minor, (unsigned char *)walk->line_table.data,
                                  walk->line_table.size, (int32_t)code->first_line, offset)
                 : 0;
    return true;
}

static bool has_name(struct jg_walk *walk, struct jg_interpreter *interpreter,
                     struct jg_remote *remote, uint64_t address, size_t capacity, uint32_t name)
{
    uint32_t again;
    return read_name(walk, interpreter, remote, address, capacity, &again) && !walk->names.failed &&
           strcmp(walk->names.data + name, walk->names.data + again) == 0;
}

/* Whether the names were still those of the frames. A frame that lives on holds its code and that
 * of all its callers, so the first such frame ends the check. Its code is read last. */
static bool verify(struct jg_walk *walk, struct jg_interpreter *interpreter,
                   struct jg_remote *remote)
{
    jg_remote_begin(remote, remote->fd);
    for (size_t i = 0; i < count_of(walk) && is_kept(walk, i); i++) {
        const struct jg_walked_frame *named = &JG_ITEMS(&walk->frames, struct jg_walked_frame)[i];
        const struct jg_python_frame *frame = frame_at(walk, i);
        struct jg_python_frame now = jg_frame_read(&interpreter->layout, remote, frame->address);
        struct jg_python_code code;
        if (!jg_python_read_code(interpreter, remote, frame->code, &code) ||
            memcmp(&code, &named->code, sizeof code) != 0)
            return false;
        bool is_same = jg_frame_is_same_call(frame, &now);
        /* Even a standing frame may be a later call, of new code with all the old addresses. */
        if (!has_name(walk, interpreter, remote, code.name, JG_FUNCTION_NAME_BYTES,
                      named->function) ||
            !has_name(walk, interpreter, remote, code.file, JG_FILE_NAME_BYTES, named->file))
            return false;
        if (is_same && ((walk->callers.stands && now.position == frame->position) ||
                        jg_frame_is_under_way(interpreter, remote, &now)))
            return true;
    }
    return true;
}

/* A caller that fits at several lines is at each for its true share of the time. That is worth
 * having where it is the place, but above the user's own code it only pairs the wrong frames. */
static void drop_lines_in_doubt(struct jg_walk *walk)
{
    struct jg_walked_frame *frames = JG_ITEMS(&walk->frames, struct jg_walked_frame);
    size_t searched = 0;
    for (size_t i = 0; i < count_of(walk) && is_kept(walk, i); i++) {
        if (!frame_at(walk, i)->is_one_of_many)
            continue;
        while (searched < i &&
               jg_code_kind_of(walk->names.data + frames[searched].file) != JG_CODE_USER)
            searched++;
        frames[i].line = searched < i ? 0 : frames[i].line;
    }
}

static bool try_walk(struct jg_walk *walk, struct jg_interpreter *interpreter,
                     struct jg_remote *remote, uint64_t thread)
{
    jg_buffer_clear(&walk->frames);
    jg_buffer_clear(&walk->names);
    walk->decoded_bytes = 0;
    if (!jg_callers_follow(&walk->callers, interpreter, remote, thread))
        return false;
    struct jg_walked_frame named = {0};
    for (size_t i = 0; i < count_of(walk); i++) {
        if (is_kept(walk, i) && !name_frame(walk, interpreter, remote, frame_at(walk, i), &named))
            return false;
        jg_buffer_add(&walk->frames, &named, sizeof named);
    }
    if (remote->failed || walk->names.failed || walk->frames.failed)
        return false;
    drop_lines_in_doubt(walk);
    return verify(walk, interpreter, remote);
}

bool jg_walk_thread(struct jg_walk *walk, struct jg_interpreter *interpreter,
                    struct jg_remote *remote, uint64_t thread)
{
    for (int tries = 0; tries < TRIES; tries++) {
        if (try_walk(walk, interpreter, remote, thread))
            return true;
        jg_remote_begin(remote, remote->fd);
    }
    jg_buffer_clear(&walk->frames);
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
        if (walk->callers.is_cut ? i + 1 == count_of(walk)
                                 : i == INNERMOST_KEPT && !is_kept(walk, i)) {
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
    jg_buffer_free(&walk->callers.frames);
    jg_buffer_free(&walk->names);
    jg_buffer_free(&walk->line_table);
}
