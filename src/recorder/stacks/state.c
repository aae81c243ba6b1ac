#include "recorder/stacks/state.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/number.h"

enum {
    /* The recorder's memory counts against the job's limit. These take about 3 MiB. */
    LARGE_TABLE_STACKS = 32 << 10,
    LARGE_TABLE_TEXT_BYTES = 1 << 20,
    WHOLE_ROWS_AFTER_COMPACTING = 128,
};

struct jg_python_process *jg_stack_state_add(struct jg_stack_state *state, pid_t pid)
{
    struct jg_python_process *process = malloc(sizeof *process);
    if (!process ||
        !jg_buffer_push(&state->processes, &process, sizeof(struct jg_python_process *))) {
        free(process);
        return NULL;
    }
    *process = (struct jg_python_process){
        .pid = pid,
        .rank = JG_UNKNOWN,
        .source = {.memory_fd = -1, .size_fd = -1, .main_thread_fd = -1, .grew_us = JG_UNKNOWN}};
    return process;
}

struct jg_python_process *jg_stack_state_find(const struct jg_stack_state *state, pid_t pid)
{
    JG_EACH_PYTHON_PROCESS (process, state) {
        if (process->pid == pid && !process->has_ended)
            return process;
    }
    return NULL;
}

void jg_python_process_close(struct jg_python_process *process)
{
    jg_close(&process->source.memory_fd);
    jg_close(&process->source.size_fd);
    jg_close(&process->source.main_thread_fd);
    jg_buffer_free(&process->source.ids.pairs);
}

void jg_python_process_free(struct jg_python_process *process)
{
    jg_python_process_close(process);
    jg_buffer_free(&process->threads);
    free(process);
}

void jg_stack_state_forget(struct jg_stack_state *state,
                           bool (*is_done)(const struct jg_python_process *process))
{
    size_t kept = 0;
    JG_EACH_PYTHON_PROCESS (process, state) {
        if (!is_done(process))
            JG_ITEMS(&state->processes, struct jg_python_process *)[kept++] = process;
        else if (process->is_visited)
            process->has_ended = process->is_forgotten = true;
        else
            jg_python_process_free(process);
    }
    state->processes.size = kept * sizeof(struct jg_python_process *);
}

void jg_stack_state_count_thread(struct jg_stack_state *state,
                                 const struct jg_python_process *process,
                                 struct jg_python_thread *thread, int64_t until_us)
{
    if (until_us <= thread->since_us)
        return;
    if (thread->is_timed)
        jg_stack_times_add(&state->times, thread->doing, process->pid, until_us - thread->since_us,
                           0);
    if (thread->is_timed && thread->doing.is_main && process->is_rank)
        jg_rank_times_add(&state->rank_times, &state->table, thread->doing,
                          &(struct jg_rank_time_row){
                              {process->pid, 0, 0}, process->rank, until_us - thread->since_us});
    thread->since_us = until_us;
}

void jg_stack_state_count_all(struct jg_stack_state *state)
{
    JG_EACH_PYTHON_PROCESS (process, state) {
        JG_EACH_ITEM (thread, &process->threads, struct jg_python_thread)
            jg_stack_state_count_thread(state, process, thread, process->seen_us);
    }
}

void jg_stack_state_skip_time(struct jg_stack_state *state, int64_t now_us)
{
    jg_stack_state_count_all(state);
    JG_EACH_PYTHON_PROCESS (process, state) {
        JG_EACH_ITEM (thread, &process->threads, struct jg_python_thread)
            thread->since_us = now_us;
    }
}

void jg_stack_state_list_steps(const struct jg_stack_state *state, struct jg_buffer *steps)
{
    jg_steps_add(steps, &state->others, &state->table, 0);
    JG_EACH_PYTHON_PROCESS (process, state) {
        if (!process->has_ended)
            jg_steps_add(steps, &process->growth, &state->table, process->pid);
    }
}

void jg_stack_state_offer_peak(struct jg_stack_state *state)
{
    if (jg_peak_stacks_begin_candidate(&state->peak))
        jg_stack_state_list_steps(state, &state->peak.candidate);
}

struct move {
    struct jg_stack_table to;
    const struct jg_stack_table *from;
    struct jg_buffer copies;
};

static void move_stack(struct move *move, jg_stack *stack)
{
    *stack = jg_stack_copy(&move->to, move->from, *stack, &move->copies);
}

/* What is in use can be large too, and must not be copied at every call. */
bool jg_stack_state_is_large(const struct jg_stack_state *state)
{
    return jg_stack_table_count(&state->table) >= LARGE_TABLE_STACKS + state->compacted_stacks ||
           state->table.text.size >= LARGE_TABLE_TEXT_BYTES + state->compacted_text_bytes;
}

bool jg_stack_state_compact(struct jg_stack_state *state)
{
    if (!jg_stack_state_is_large(state))
        return false;
    struct move move = {.from = &state->table};
    JG_EACH_PYTHON_PROCESS (process, state) {
        JG_EACH_ITEM (thread, &process->threads, struct jg_python_thread)
            move_stack(&move, &thread->doing.stack);
        move_stack(&move, &process->growth.last.stack);
        struct jg_steps *steps = &process->growth.steps;
        for (int i = 0; i < steps->count; i++)
            move_stack(&move, &steps->all[i].stack);
        for (int i = 0; i < JG_REMEMBERED_FREERS; i++)
            move_stack(&move, &steps->freers[i]);
    }
    JG_EACH_ITEM (step, &state->peak.best, struct jg_growth_row)
        move_stack(&move, &step->stack);
    JG_EACH_ITEM (step, &state->peak.candidate, struct jg_growth_row)
        move_stack(&move, &step->stack);
    JG_AUTO_BUFFER rows = {0};
    jg_stack_times_drain(&state->times, &state->table, WHOLE_ROWS_AFTER_COMPACTING, &rows);
    JG_EACH_ITEM (row, &rows, struct jg_time_row) {
        move_stack(&move, &row->key.stack);
        jg_stack_times_add_row(&state->times, row);
    }
    jg_buffer_free(&move.copies);
    jg_stack_table_free(&state->table);
    state->table = move.to;
    state->compacted_stacks = jg_stack_table_count(&state->table);
    state->compacted_text_bytes = state->table.text.size;
    return true;
}

static bool is_any(const struct jg_python_process *process)
{
    return process != NULL;
}

void jg_stack_state_free(struct jg_stack_state *state)
{
    jg_stack_state_forget(state, is_any);
    jg_buffer_free(&state->processes);
    jg_stack_table_free(&state->table);
    jg_map_free(&state->times.tallies);
    jg_map_free(&state->rank_times.rows);
    jg_peak_stacks_free(&state->peak);
}
