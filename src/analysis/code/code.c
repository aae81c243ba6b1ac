#include "analysis/code/code.h"

#include "base/clock.h"

/* A scheduler's warning may come long before the signal that ends the job. */
#define SAME_STOP_US (2 * JG_SECOND)

enum {
    MOST_LIVE = 4096,
    MOST_ENDED = 256,
    MOST_THREAD_ROWS = 64,
    MOST_BUILDERS = 64,
    MOST_RANK_TIMES = 256 << 10,
};

static void take_times(struct jg_code *code, struct jg_cursor payload)
{
    int64_t from_us = jg_stack_record_get_number(&payload),
            to_us = from_us + jg_stack_record_get_number(&payload);
    struct jg_time_row row;
    while (jg_cursor_has_more(&payload) && jg_time_row_get(&payload, &code->decoder, &row)) {
        struct jg_profile_cell cell = {{row.key, 0},
                                       row.pid,
                                       jg_seconds(row.wall_us),
                                       jg_seconds(row.cpu_us),
                                       jg_seconds(row.gpu_idle_us)};
        if (row.key.stack)
            jg_profile_add(&code->profile, cell, from_us, to_us);
    }
}

void jg_code_add_rank_time(struct jg_code *code, const struct jg_rank_time *time)
{
    struct jg_map *all = &code->rank_times;
    struct jg_rank_time *sum = JG_ITEM_COUNT(&all->items, struct jg_rank_time) < MOST_RANK_TIMES
                                   ? jg_map_get(all, time, JG_RANK_TIME_KEY_BYTES, sizeof *time)
                                   : jg_map_find(all, time, JG_RANK_TIME_KEY_BYTES, sizeof *time);
    if (sum && sum->row.wall_us == 0)
        *sum = *time;
    else if (sum)
        sum->row.wall_us = jg_min(sum->row.wall_us + time->row.wall_us, JG_LARGEST_STACK_NUMBER);
}

static void take_rank_times(struct jg_code *code, struct jg_cursor payload)
{
    struct jg_rank_time time = {.from_us = jg_stack_record_get_number(&payload)};
    while (jg_cursor_has_more(&payload) &&
           jg_rank_time_row_get(&payload, &code->decoder, &time.row))
        jg_code_add_rank_time(code, &time);
}

static void take_peak(struct jg_code *code, struct jg_cursor payload)
{
    struct jg_code_peak *peak = &code->peak;
    peak->time_us = jg_stack_record_get_number(&payload);
    peak->bytes = (double)jg_stack_record_get_number(&payload) * JG_KIB;
    jg_growth_row_get(&payload, &code->decoder, &peak->place);
    jg_buffer_clear(&peak->builders);
    struct jg_growth_row row;
    for (int i = 0; i < MOST_BUILDERS && jg_cursor_has_more(&payload); i++) {
        if (jg_growth_row_get(&payload, &code->decoder, &row) && row.stack)
            jg_buffer_add(&peak->builders, &row, sizeof row);
    }
}

static void free_processes(struct jg_buffer *processes)
{
    JG_EACH_ITEM (process, processes, struct jg_last_stacks)
        jg_buffer_free(&process->threads);
    jg_buffer_free(processes);
}

struct jg_last_stacks *jg_last_stacks_copy(struct jg_buffer *list,
                                           const struct jg_last_stacks *process)
{
    struct jg_last_stacks *copy = jg_buffer_push(list, process, sizeof *process);
    if (copy) {
        copy->threads = (struct jg_buffer){0};
        jg_buffer_add(&copy->threads, process->threads.data, process->threads.size);
    }
    return copy;
}

static bool get_process(struct jg_code *code, struct jg_cursor *payload,
                        struct jg_last_stacks *process)
{
    jg_process_stacks_row_get(payload, &code->decoder, &process->row);
    struct jg_thread_row row;
    for (int64_t i = 0;
         i < process->row.thread_rows && jg_thread_row_get(payload, &code->decoder, &row); i++) {
        if (row.key.stack && i < MOST_THREAD_ROWS)
            jg_buffer_add(&process->threads, &row, sizeof row);
    }
    return !payload->failed;
}

/* A record lists all processes that live, and those that have ended since the last. The ended come
 * first in our list, in the order in which they did. */
static void take_latest(struct jg_code *code, struct jg_cursor payload)
{
    int64_t time_us = jg_stack_record_get_number(&payload);
    struct jg_buffer *all = &code->processes;
    JG_AUTO_BUFFER live = {0};
    struct jg_last_stacks *kept = JG_ITEMS(all, struct jg_last_stacks);
    size_t ended = JG_ITEM_COUNT(all, struct jg_last_stacks);
    for (; ended > 0 && !kept[ended - 1].row.has_ended; ended--)
        jg_buffer_free(&kept[ended - 1].threads);
    all->size = ended * sizeof *kept;
    for (int i = 0; i < MOST_LIVE && jg_cursor_has_more(&payload); i++) {
        struct jg_last_stacks process = {.listed_us = time_us};
        if (!get_process(code, &payload, &process) || process.threads.size == 0 ||
            !jg_buffer_push(process.row.has_ended ? all : &live, &process, sizeof process))
            jg_buffer_free(&process.threads);
    }
    size_t excess = JG_ITEM_COUNT(all, struct jg_last_stacks);
    excess = excess > MOST_ENDED ? excess - MOST_ENDED : 0;
    for (size_t i = 0; i < excess; i++)
        jg_buffer_free(&JG_ITEMS(all, struct jg_last_stacks)[i].threads);
    jg_buffer_drop_front(all, excess * sizeof *kept);
    JG_EACH_ITEM (process, &live, struct jg_last_stacks) {
        if (!jg_buffer_push(all, process, sizeof *process))
            jg_buffer_free(&process->threads);
    }
    if (!code->awaits_signalled)
        return;
    code->awaits_signalled = false;
    free_processes(&code->signalled);
    JG_EACH_ITEM (process, all, const struct jg_last_stacks)
        jg_last_stacks_copy(&code->signalled, process);
}

void jg_code_take_record(struct jg_code *code, const struct jg_record *record)
{
    if (record->type == JG_RECORD_STACKS)
        jg_stack_decoder_add(&code->decoder, &code->table, record->payload);
    else if (record->type == JG_RECORD_STACK_TIMES)
        take_times(code, record->payload);
    else if (record->type == JG_RECORD_LATEST_STACKS)
        take_latest(code, record->payload);
    else if (record->type == JG_RECORD_PEAK_STACKS)
        take_peak(code, record->payload);
    else if (record->type == JG_RECORD_RANK_TIMES)
        take_rank_times(code, record->payload);
    else
        jg_stalls_take_record(&code->stalls, &code->decoder, record);
}

void jg_code_take_signal(struct jg_code *code, int64_t time_us)
{
    time_us = jg_clamp(time_us, 0, JG_LARGEST_STACK_NUMBER);
    if (code->signalled.size > 0 && time_us - code->signalled_us < SAME_STOP_US)
        return;
    free_processes(&code->signalled);
    code->signalled_us = time_us;
    code->awaits_signalled = true;
}

void jg_code_free(struct jg_code *code)
{
    jg_stack_table_free(&code->table);
    jg_map_free(&code->profile.cells);
    jg_map_free(&code->rank_times);
    jg_map_free(&code->decoder.definitions);
    jg_buffer_free(&code->peak.builders);
    jg_stalls_free(&code->stalls);
    free_processes(&code->processes);
    free_processes(&code->signalled);
}

jg_stack jg_last_stacks_choose(const struct jg_code *code, const struct jg_last_stacks *process)
{
    jg_stack best = 0;
    int best_rank = -1;
    JG_EACH_ITEM (row, &process->threads, const struct jg_thread_row) {
        int rank = 4 * jg_stack_is_of_user(&code->table, row->key.stack) +
                   2 * (row->key.state != JG_THREAD_WAITING) + row->key.is_main;
        if (rank > best_rank) {
            best = row->key.stack;
            best_rank = rank;
        }
    }
    return best;
}
