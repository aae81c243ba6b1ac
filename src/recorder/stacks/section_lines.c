#include "recorder/stacks/section_lines.h"

#include "recorder/stacks/rounds.h"

enum {
    /* Less is mostly an interpreter that starts. */
    LEAST_ADDED_KIB = 4 << 10,
    /* A line is named if it has added this part. A level that is short by as much is the peak's. */
    NOTABLE_PARTS = 10,
    MOST_LINES = 3,
};

void jg_section_lines_begin(struct jg_section_lines *lines, struct jg_stacks_shared *shared,
                            struct jg_members *members)
{
    jg_section_lines_free(lines);
    if (!shared)
        return;
    JG_HOLD_STACKS(shared);
    JG_EACH_PYTHON_PROCESS (process, &shared->state) {
        const struct jg_member *member = jg_members_find(members, process->pid);
        if (process->has_ended || !member || member->section.role != JG_INSIDER)
            continue;
        int64_t kib = member->memory.anonymous + member->memory.shared;
        jg_peak_stacks_move(&shared->state.peak, kib - process->growth.last.kib);
        process->growth =
            (struct jg_growth){.last = {jg_stacks_age_us(shared), member->clock_us, .kib = kib}};
    }
    jg_stack_pace_start_anew(&shared->pace);
}

static void put_place(struct jg_json *json, const struct jg_stack_table *table, jg_stack stack,
                      int64_t kib)
{
    struct jg_code_frame frame = jg_stack_top(table, jg_stack_place(table, stack));
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "file", frame.file);
    jg_json_integer(json, "line", frame.line);
    jg_json_string(json, "function", frame.function);
    jg_json_integer(json, "bytes", kib * JG_KIB);
    jg_json_close(json, '}');
}

static void take_builders(struct jg_section_lines *lines, const struct jg_stack_state *state,
                          const struct jg_members *members, int64_t added_kib)
{
    JG_AUTO_BUFFER steps = {0};
    JG_AUTO_BUFFER builders = {0};
    JG_EACH_PYTHON_PROCESS (process, state) {
        const struct jg_member *member = jg_members_find(members, process->pid);
        if (!process->has_ended && member && member->section.role == JG_INSIDER)
            jg_steps_add(&steps, &process->growth, &state->table, process->pid);
    }
    jg_steps_choose(&steps, &state->table, LEAST_ADDED_KIB, &builders);
    int64_t placed_kib = 0;
    JG_EACH_ITEM (row, &builders, const struct jg_growth_row)
        placed_kib += row->kib;
    /* The stacks' thread may be behind the readings, or have seen the fall already. */
    if (placed_kib <= lines->placed_kib)
        return;
    lines->placed_kib = placed_kib;
    lines->builders_for_kib = added_kib;
    jg_buffer_clear(&lines->builders);
    struct jg_json json = {.out = &lines->builders};
    int count = 0;
    jg_json_open(&json, NULL, '[');
    JG_EACH_ITEM (row, &builders, const struct jg_growth_row) {
        if (row->kib >= added_kib / NOTABLE_PARTS && count++ < MOST_LINES)
            put_place(&json, &state->table, row->stack, jg_min(row->kib, added_kib));
    }
    jg_json_close(&json, ']');
}

/* Its stack still holds if the process has not run since that was read. */
static void take_waiting(struct jg_section_lines *lines, const struct jg_stack_state *state,
                         const struct jg_members *members, int64_t added_kib)
{
    const struct jg_member *main = jg_members_find(members, members->target->main_pid);
    const struct jg_python_process *process = main ? jg_stack_state_find(state, main->pid) : NULL;
    if (!process || process->seen_cpu_us != main->clock_us || main->stat.state == 'R')
        return;
    JG_EACH_ITEM (thread, &process->threads, const struct jg_python_thread) {
        if (!thread->doing.is_main || !jg_stack_is_of_user(&state->table, thread->doing.stack))
            continue;
        lines->waiting_for_kib = added_kib;
        jg_buffer_clear(&lines->waiting);
        put_place(&(struct jg_json){.out = &lines->waiting}, &state->table, thread->doing.stack, 0);
    }
}

void jg_section_lines_read(struct jg_section_lines *lines, struct jg_stacks_shared *shared,
                           struct jg_members *members, const struct jg_section *section)
{
    int64_t added_kib = section->peak_kib - section->start_kib;
    int64_t slack_kib = added_kib / NOTABLE_PARTS;
    if (!shared || added_kib < LEAST_ADDED_KIB)
        return;
    /* What was found for a peak under half as high says little of this one. */
    if (added_kib > 2 * lines->builders_for_kib) {
        jg_buffer_clear(&lines->builders);
        lines->placed_kib = 0;
    }
    if (added_kib > 2 * lines->waiting_for_kib)
        jg_buffer_clear(&lines->waiting);
    bool has_risen = section->peak_kib > lines->peak_kib;
    lines->peak_kib = section->peak_kib;
    if (!has_risen && section->kib < section->peak_kib - slack_kib)
        return;
    JG_HOLD_STACKS(shared);
    take_builders(lines, &shared->state, members, added_kib);
    if (has_risen)
        take_waiting(lines, &shared->state, members, added_kib);
    /* Only a full round reads a process that does not grow. */
    if (added_kib > lines->round_kib + lines->round_kib / 2) {
        lines->round_kib = added_kib;
        shared->pace.full_due_us = 0;
        jg_rounds_wake(shared);
    }
}

void jg_section_lines_free(struct jg_section_lines *lines)
{
    jg_buffer_free(&lines->builders);
    jg_buffer_free(&lines->waiting);
    *lines = (struct jg_section_lines){0};
}
