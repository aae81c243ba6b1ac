#include "analysis/digest/traceback.h"

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"

#define FRAME_OPENING "File \""

enum {
    /* A longer traceback has "..." for its middle. Masking may since have moved that a little. */
    CUT_TRACEBACK_BYTES = 11 << 10,
    CUT_DRIFT_BYTES = 512,
    /* Less than the half of a long message that is kept. */
    COMPARED_MESSAGE_BYTES = 400,
};

/* The frames of one exception in a traceback, with their source lines. */
struct block {
    const char *start; /* NULL for no block */
    const char *end;   /* the next line, which names the exception */
    size_t indent;     /* of its frames */
    bool is_cut;       /* its outer frames are lost */
};

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

/* The members of an exception group are behind bars. */
static size_t indent_of(const char *line)
{
    return strspn(line, " |");
}

static jg_stack push(struct jg_stack_table *table, jg_stack caller, const char *file,
                     const char *function, int64_t line)
{
    uint32_t file_name = jg_stack_table_name(table, file);
    return jg_stack_push(table, caller, file_name, jg_stack_table_name(table, function),
                         (int32_t)jg_clamp(line, 0, INT32_MAX));
}

/* `File "train.py", line 6, in load`. A SyntaxError's own has no function, and is a frame only if
 * it is in a file: that of ast.parse() or eval() is not. */
static jg_stack push_line(struct jg_stack_table *table, jg_stack caller, const char *line)
{
    static const char before_number[] = "\", line ", before_function[] = ", in ";
    char text[2 * JG_FILE_NAME_BYTES];
    snprintf(text, sizeof text, "%.*s", (int)strcspn(line, "\n"), line);
    char *end = NULL;
    for (char *at = text; (at = strstr(at, before_number)); at++)
        end = at;
    char *file = text + strlen(FRAME_OPENING);
    if (!jg_text_starts(text, FRAME_OPENING) || !end || end < file)
        return caller;
    *end = '\0';
    const char *after = end + strlen(before_number);
    int64_t number = jg_or(jg_take_integer(&after), 0);
    const char *function = strstr(after, before_function);
    if (!function && file[0] == '<')
        return caller;
    return push(table, caller, file, function ? function + strlen(before_function) : "<module>",
                number);
}

static jg_stack push_block(struct jg_stack_table *table, jg_stack stack, struct block block)
{
    if (block.is_cut)
        stack = push(table, stack, JG_FRAMES_LEFT_OUT, JG_FRAMES_LEFT_OUT, 0);
    for (const char *line = block.start; line && line < block.end; line = next_line(line)) {
        if (indent_of(line) == block.indent)
            stack = push_line(table, stack, line + block.indent);
    }
    return stack;
}

/* The "..." that stands for the middle of a long traceback, or NULL. */
static const char *find_cut(const struct jg_buffer *traceback)
{
    if (traceback->size < CUT_TRACEBACK_BYTES)
        return NULL;
    const char *middle = traceback->data + traceback->size / 2 - 1;
    for (int drift = 0; drift < CUT_DRIFT_BYTES; drift++) {
        if (jg_text_starts(middle + drift, "..."))
            return middle + drift;
        if (jg_text_starts(middle - drift, "..."))
            return middle - drift;
    }
    return NULL;
}

/* The first block from `line` on. The frames before a cut are left out, since the user's last frame
 * may be among those that are lost. */
static struct block next_block(const char *line, const char *cut)
{
    struct block block = {0};
    for (; *line; line = next_line(line)) {
        size_t indent = indent_of(line);
        if (block.start && indent < block.indent) {
            block.end = line;
            return block;
        }
        if (cut && line <= cut && cut < next_line(line)) {
            block = (struct block){.is_cut = true};
        } else if (!block.start && indent > 0 && jg_text_starts(line + indent, FRAME_OPENING)) {
            block.start = line;
            block.indent = indent;
        } else if (!block.start) {
            block.is_cut &= indent > 0;
        }
    }
    return (struct block){0};
}

/* The message in the line that ends a block, if that names this type; or NULL. */
static const char *message_of(struct block block, const char *type)
{
    const char *name = block.end + indent_of(block.end), *end = name + strcspn(name, ": \n");
    size_t length = strlen(type);
    if ((size_t)(end - name) < length || *end == ' ' || memcmp(end - length, type, length) != 0 ||
        (end - length > name && end[-1 - (ptrdiff_t)length] != '.'))
        return NULL;
    return jg_text_starts(end, ": ") ? end + strlen(": ") : "\n";
}

static bool names_failure(struct block block, const struct jg_failure *failure)
{
    const char *message = message_of(block, failure->exception);
    size_t length = strnlen(failure->message, COMPARED_MESSAGE_BYTES);
    bool is_syntax = strcmp(failure->exception, "SyntaxError") == 0 ||
                     strcmp(failure->exception, "IndentationError") == 0 ||
                     strcmp(failure->exception, "TabError") == 0;
    /* In a group the later lines are indented, and a SyntaxError is printed without its place. */
    if (message && (indent_of(block.end) > 0 || is_syntax))
        length = (size_t)jg_min((int64_t)length, (int64_t)strcspn(message, "\n"));
    return message && strncmp(message, failure->message, length) == 0 &&
           (failure->message[length] || length == COMPARED_MESSAGE_BYTES ||
            message[length] == '\n');
}

/* Whether the frames are a worker's, which a pool has made the cause of the next exception. */
static bool is_from_pool(struct block block, struct block next)
{
    static const char seam[] = "\n\"\"\"\n\nThe above exception was the direct cause";
    return block.start && memmem(block.end, (size_t)(next.start - block.end), seam, strlen(seam));
}

/* Whether the message quotes the traceback of a worker of PyTorch's. */
static bool quotes_worker(const struct jg_failure *failure)
{
    return strstr(failure->message, ".\nOriginal Traceback (most recent call last):\n") ||
           strcmp(failure->exception, "ProcessRaisedException") == 0 ||
           strcmp(failure->exception, "ChildFailedError") == 0;
}

static jg_stack stack_of_traceback(struct jg_stack_table *table, const struct jg_failure *failure)
{
    const char *cut = find_cut(&failure->traceback);
    struct block named = {0}, remote = {0}, before = {0};
    for (struct block block = next_block(jg_buffer_text(&failure->traceback), cut); block.start;
         before = block, block = next_block(block.end, cut)) {
        /* Of a chain the last is named, and of a group's members the first. */
        if (names_failure(block, failure) &&
            (!named.start || block.indent < named.indent || indent_of(block.end) == 0)) {
            named = block;
            remote = is_from_pool(before, block) ? before : (struct block){0};
        } else if (named.start && quotes_worker(failure) &&
                   !(remote.start && message_of(remote, failure->exception))) {
            remote = block;
        }
    }
    /* A launcher's own frames say nothing of why its rank failed. */
    if (!remote.start && strcmp(failure->exception, "ChildFailedError") == 0)
        return 0;
    return push_block(table, push_block(table, 0, named), remote);
}

jg_stack jg_stack_of_failure(struct jg_stack_table *table, const struct jg_failure *failure)
{
    if (failure->frames.size == 0)
        return stack_of_traceback(table, failure);
    jg_stack stack = 0;
    for (const char *line = failure->frames.data; *line; line = next_line(line))
        stack = push_line(table, stack, line);
    return stack;
}
