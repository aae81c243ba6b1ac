#include "views/export/folded.h"

#include "analysis/code/places.h"
#include "base/text.h"
#include "views/model/frames.h"

/* Readers hold weights as doubles. */
#define MOST_MILLISECONDS 9e15

struct stack_time {
    uint64_t stack;
    double seconds;
};

static int by_stack(const void *a, const void *b)
{
    return JG_COMPARE(((const struct stack_time *)a)->stack, ((const struct stack_time *)b)->stack);
}

/* A semicolon parts frames. Readers trim lines, and some take one with a # first for a comment. */
static void add_name(struct jg_buffer *out, const char *name)
{
    JG_AUTO_BUFFER safe = {0};
    jg_text_add_printable(&safe, name, SIZE_MAX);
    for (const char *at = jg_buffer_text(&safe); *at; at++) {
        if (*at == ';' || (at == safe.data && (*at == '#' || *at == ' ')))
            jg_buffer_printf(out, "\\x%02x", *at);
        else
            jg_buffer_add_byte(out, *at);
    }
}

static void add_stack(struct jg_buffer *out, const struct jg_stack_table *table, jg_stack stack,
                      size_t user_folder_length)
{
    jg_stack frames[JG_DEEPEST_STACK];
    int count = 0;
    for (; stack && count < JG_DEEPEST_STACK; stack = jg_stack_top(table, stack).caller)
        frames[count++] = stack;
    while (count-- > 0) {
        struct jg_code_frame frame = jg_stack_top(table, frames[count]);
        add_name(out, frame.function[0] ? frame.function : "?");
        jg_buffer_add_text(out, " (");
        add_name(out, jg_short_file(frame, user_folder_length));
        if (frame.line > 0)
            jg_buffer_printf(out, ":%d", frame.line);
        jg_buffer_add_text(out, count > 0 ? ");" : ")");
    }
}

void jg_export_folded(struct jg_export *export, const struct jg_job *job)
{
    const struct jg_code *code = &job->code;
    bool has_user_stacks = jg_code_has_user_stacks(code);
    JG_AUTO_MAP times = {0};
    JG_AUTO_BUFFER out = {0};
    JG_EACH_ITEM (cell, &code->profile.cells.items, const struct jg_profile_cell) {
        if (jg_is_idle_thread(code, cell->key.doing, has_user_stacks))
            continue;
        struct stack_time *time =
            JG_MAP_GET(&times, struct stack_time, &(uint64_t){cell->key.doing.stack});
        if (time)
            time->seconds += cell->seconds;
        out.failed |= !time;
    }
    jg_buffer_sort(&times.items, sizeof(struct stack_time), by_stack);
    size_t user_folder_length = jg_user_folder_length(&code->table);
    JG_EACH_ITEM (time, &times.items, const struct stack_time) {
        long long weight = (long long)jg_smaller(1000 * time->seconds + 0.5, MOST_MILLISECONDS);
        if (weight == 0 || export->write_errno)
            continue;
        add_stack(&out, &code->table, (jg_stack)time->stack, user_folder_length);
        jg_buffer_printf(&out, " %lld\n", weight);
        if (out.size > JG_EXPORT_FLUSH_BYTES)
            jg_export_flush(export, &out);
    }
    jg_export_flush(export, &out);
}
