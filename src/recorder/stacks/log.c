#include "recorder/stacks/log.h"

#include "base/clock.h"
#include "base/text.h"

#define SHORTEST_WINDOW_US (100 * JG_MILLISECOND)
#define SHORTEST_LATEST_PAUSE_US (500 * JG_MILLISECOND)
#define SHORTEST_RANKS_PAUSE_US (2 * JG_SECOND)
/* Stacks that have not changed are written again, to show that they still hold. */
#define UNCHANGED_PAUSE_US (10 * JG_SECOND)
/* Those that stand still for so long may be of a hang, and are written at once. */
#define SETTLED_US (3 * JG_SECOND)
#define STILL_GROWING_US (5 * JG_SECOND)
#define OVERDRAFT_BYTES JG_MIB

enum {
    WINDOWS_PER_AGE = 512,
    RANK_WINDOWS_PER_AGE = 32,
    WHOLE_ROWS = 128,
    /* A record of this size is followed by a pause as long as the job's age. So each kind takes
     * this much whenever that age grows by a factor of e, of which a month has 17 at most. */
    WINDOW_BYTES_PER_AGE = 256 << 10,
    LATEST_BYTES_PER_AGE = 512 << 10,
    PEAK_BYTES_PER_AGE = 64 << 10,
    RANKS_BYTES_PER_AGE = 64 << 10,
    /* The latest stacks always get this much: 5 MiB in a month. */
    LATEST_BYTES_PER_SECOND = 2,
    LARGEST_LATEST_BYTES = 128 << 10,
    MOST_THREAD_ROWS = 64,
    MOST_UNWRITTEN_ENDS = 128,
    /* A line took memory to its peak if it added this part of it, and this much. */
    NOTABLE_PARTS = 20,
    NOTABLE_KIB = 2 << 10,
};

void jg_stack_log_open(struct jg_stack_log *log, const struct jg_stack_state *state,
                       struct jg_writer *writer)
{
    /* 1 MiB at once, and 2.5 MiB more in a month. */
    *log = (struct jg_stack_log){.encoder = {.table = &state->table, .writer = writer},
                                 .urgent_bytes = {.most = JG_MIB, .us_per_unit = JG_SECOND}};
}

/* Returns the size of the record with its definitions, given the recording's size before those. */
static int64_t finish_record(struct jg_stack_log *log, enum jg_record_type type,
                             int64_t bytes_before)
{
    jg_stack_encoder_flush(&log->encoder);
    if (!log->payload.failed)
        jg_writer_add_record(log->encoder.writer, type, &log->payload);
    return log->encoder.writer->total_bytes - bytes_before;
}

static int64_t begin_record(struct jg_stack_log *log, int64_t time_us)
{
    jg_buffer_clear(&log->payload);
    jg_put_unsigned(&log->payload, (uint64_t)time_us);
    return log->encoder.writer->total_bytes;
}

static int64_t pause_after(int64_t bytes, int64_t bytes_per_age, int64_t now_us)
{
    return (int64_t)((double)bytes / (double)bytes_per_age * (double)now_us);
}

static void write_window(struct jg_stack_log *log, struct jg_stack_state *state, int64_t now_us)
{
    jg_stack_state_count_all(state);
    jg_stack_times_drain(&state->times, &state->table, WHOLE_ROWS, &log->rows);
    if (log->rows.size == 0 && state->processes.size == 0)
        log->window_us = now_us;
    if (log->rows.size == 0)
        return;
    int64_t before = begin_record(log, log->window_us);
    jg_put_unsigned(&log->payload, (uint64_t)(now_us - log->window_us));
    JG_EACH_ITEM (row, &log->rows, const struct jg_time_row)
        jg_time_row_put(&log->payload, &log->encoder, row);
    int64_t bytes = finish_record(log, JG_RECORD_STACK_TIMES, before);
    log->window_us = now_us;
    log->window_due_us =
        now_us + jg_max(jg_pause_for_period(jg_max(SHORTEST_WINDOW_US, now_us / WINDOWS_PER_AGE)),
                        pause_after(bytes, WINDOW_BYTES_PER_AGE, now_us));
}

static void write_rank_times(struct jg_stack_log *log, struct jg_stack_state *state, int64_t now_us)
{
    struct jg_rank_times *times = &state->rank_times;
    int64_t from_us = times->from_us, bytes = 0;
    times->from_us = now_us;
    if (times->rows.items.size > 0) {
        int64_t before = begin_record(log, from_us);
        jg_rank_times_put(times, &log->payload, &log->encoder);
        bytes = finish_record(log, JG_RECORD_RANK_TIMES, before);
    }
    log->ranks_due_us =
        bytes ? now_us + jg_max(jg_max(SHORTEST_RANKS_PAUSE_US, now_us / RANK_WINDOWS_PER_AGE),
                                pause_after(bytes, RANKS_BYTES_PER_AGE, now_us))
              : 0;
}

static struct jg_growth_row latest_growth(const struct jg_stack_state *state,
                                          const struct jg_python_process *process)
{
    const struct jg_growth *growth = &process->growth;
    const struct jg_steps *all = &growth->steps;
    if (all->count == 0 || process->seen_us - all->all[all->count - 1].at_us > STILL_GROWING_US)
        return (struct jg_growth_row){0};
    JG_AUTO_BUFFER steps = {0};
    jg_steps_add(&steps, growth, &state->table, process->pid);
    struct jg_growth_row row = jg_steps_choose(
        &steps, &state->table, jg_max(growth->last.kib / NOTABLE_PARTS, NOTABLE_KIB), NULL);
    /* They are sorted now, the latest first. */
    return row.stack &&
                   JG_ITEMS(&steps, struct jg_growth_row)->seen_us - row.seen_us <= STILL_GROWING_US
               ? row
               : (struct jg_growth_row){0};
}

static void put_process(struct jg_stack_log *log, const struct jg_stack_state *state,
                        const struct jg_python_process *process)
{
    JG_AUTO_MAP rows = {0};
    const struct jg_python_thread *threads = JG_ITEMS(&process->threads, struct jg_python_thread);
    for (size_t i = JG_ITEM_COUNT(&process->threads, struct jg_python_thread); i-- > 0;) {
        bool has_room = JG_ITEM_COUNT(&rows.items, struct jg_thread_row) < MOST_THREAD_ROWS;
        struct jg_thread_row *row =
            !threads[i].doing.stack ? NULL
            : has_room              ? JG_MAP_GET(&rows, struct jg_thread_row, &threads[i].doing)
                                    : JG_MAP_FIND(&rows, struct jg_thread_row, &threads[i].doing);
        if (row)
            row->count++;
    }
    struct jg_process_stacks_row head = {
        .pid = process->pid,
        .has_ended = process->has_ended,
        .seen_us = process->seen_us,
        .growth = latest_growth(state, process),
        .thread_rows = (int64_t)JG_ITEM_COUNT(&rows.items, struct jg_thread_row)};
    if (head.thread_rows == 0)
        return;
    jg_text_copy(head.name, sizeof head.name, process->name);
    jg_process_stacks_row_put(&log->payload, &log->encoder, &head);
    JG_EACH_ITEM (row, &rows.items, const struct jg_thread_row)
        jg_thread_row_put(&log->payload, &log->encoder, row);
}

static bool has_ended(const struct jg_python_process *process)
{
    return process->has_ended;
}

static int64_t write_latest(struct jg_stack_log *log, struct jg_stack_state *state, int64_t now_us)
{
    int64_t before = begin_record(log, now_us);
    size_t empty_size = log->payload.size;
    JG_EACH_PYTHON_PROCESS (process, state) {
        if (log->payload.size < LARGEST_LATEST_BYTES)
            put_process(log, state, process);
    }
    jg_stack_state_forget(state, has_ended);
    if (log->payload.size == empty_size && log->latest_us == 0)
        return 0;
    log->latest_us = now_us;
    return finish_record(log, JG_RECORD_LATEST_STACKS, before);
}

static bool can_afford(struct jg_stack_log *log, int64_t now_us, enum jg_stack_urgency urgency)
{
    return urgency == JG_STACKS_LAST || jg_budget_left(&log->urgent_bytes, now_us) >
                                            (urgency == JG_STACKS_NOW ? -OVERDRAFT_BYTES : 0);
}

/* Many brief processes may end in the pause between two records. */
static void forget_oldest_ends(struct jg_stack_state *state)
{
    size_t ends = 0;
    JG_EACH_PYTHON_PROCESS (process, state)
        ends += process->has_ended;
    struct jg_python_process **all = JG_ITEMS(&state->processes, struct jg_python_process *);
    for (; ends > MOST_UNWRITTEN_ENDS; ends--) {
        struct jg_python_process **oldest = NULL;
        for (size_t i = 0; i < JG_ITEM_COUNT(&state->processes, struct jg_python_process *); i++) {
            if (all[i]->has_ended && !all[i]->is_visited &&
                (!oldest || all[i]->seen_us < (*oldest)->seen_us))
                oldest = &all[i];
        }
        if (!oldest)
            return;
        jg_python_process_free(*oldest);
        jg_buffer_remove(&state->processes, oldest, sizeof(struct jg_python_process *));
    }
}

static void consider_latest(struct jg_stack_log *log, struct jg_stack_state *state, int64_t now_us,
                            enum jg_stack_urgency urgency)
{
    bool has_news = state->changed_us >= log->latest_us;
    bool is_urgent =
        urgency >= JG_STACKS_NOW ||
        (has_news && (urgency == JG_STACKS_IN_TROUBLE || now_us - state->changed_us >= SETTLED_US));
    if (state->processes.size == 0)
        return;
    if (now_us >= log->latest_due_us &&
        (has_news || now_us - log->latest_us >= UNCHANGED_PAUSE_US)) {
        int64_t bytes = write_latest(log, state, now_us);
        int64_t pause_us = jg_min(pause_after(bytes, LATEST_BYTES_PER_AGE, now_us),
                                  bytes * JG_SECOND / LATEST_BYTES_PER_SECOND);
        log->latest_due_us = now_us + (bytes ? jg_max(pause_us, SHORTEST_LATEST_PAUSE_US) : 0);
    } else if (is_urgent && can_afford(log, now_us, urgency)) {
        log->urgent_bytes.spent += write_latest(log, state, now_us);
    } else {
        forget_oldest_ends(state);
    }
}

static int64_t write_peak(struct jg_stack_log *log, struct jg_stack_state *state)
{
    struct jg_peak_stacks *peak = &state->peak;
    struct jg_growth_row chosen =
        jg_steps_choose(&peak->best, &state->table,
                        jg_max(peak->best_kib / NOTABLE_PARTS, NOTABLE_KIB), &log->rows);
    log->peak_changes = peak->changes;
    if (log->rows.size == 0 && log->peak_kib == 0)
        return 0;
    log->peak_kib = peak->best_kib;
    /* Processes that map the same pages each count them. */
    int64_t all_kib = 0;
    JG_EACH_ITEM (step, &peak->best, const struct jg_growth_row)
        all_kib += step->kib;
    double scale = jg_smaller((double)peak->best_kib / (double)jg_max(all_kib, 1), 1);
    chosen.kib = (int64_t)(scale * (double)chosen.kib);
    JG_EACH_ITEM (row, &log->rows, struct jg_growth_row)
        row->kib = (int64_t)(scale * (double)row->kib);
    int64_t before = begin_record(log, peak->best_us);
    jg_put_unsigned(&log->payload, (uint64_t)peak->best_kib);
    jg_growth_row_put(&log->payload, &log->encoder, &chosen);
    JG_EACH_ITEM (row, &log->rows, const struct jg_growth_row)
        jg_growth_row_put(&log->payload, &log->encoder, row);
    return finish_record(log, JG_RECORD_PEAK_STACKS, before);
}

static void consider_peak(struct jg_stack_log *log, struct jg_stack_state *state, int64_t now_us,
                          enum jg_stack_urgency urgency)
{
    if (state->peak.changes == log->peak_changes)
        return;
    if (state->peak.best_kib > log->peak_kib + log->peak_kib / NOTABLE_PARTS &&
        urgency < JG_STACKS_NOW)
        urgency = JG_STACKS_NOW;
    if (now_us >= log->peak_due_us)
        log->peak_due_us = now_us + pause_after(write_peak(log, state), PEAK_BYTES_PER_AGE, now_us);
    else if (urgency > JG_STACKS_IF_DUE && can_afford(log, now_us, urgency))
        log->urgent_bytes.spent += write_peak(log, state);
}

void jg_stack_log_write(struct jg_stack_log *log, struct jg_stack_state *state, int64_t now_us,
                        enum jg_stack_urgency urgency)
{
    if (now_us >= log->window_due_us || urgency == JG_STACKS_LAST)
        write_window(log, state, now_us);
    consider_peak(log, state, now_us, urgency);
    consider_latest(log, state, now_us, urgency);
    if (now_us >= log->ranks_due_us || urgency == JG_STACKS_LAST || jg_stack_state_is_large(state))
        write_rank_times(log, state, now_us);
    if (jg_stack_state_compact(state))
        jg_stack_encoder_forget(&log->encoder);
}

int64_t jg_stack_log_define(struct jg_stack_log *log, jg_stack stack, int64_t now_us)
{
    int64_t before = log->encoder.writer->total_bytes;
    int64_t number =
        can_afford(log, now_us, JG_STACKS_NOW) ? jg_stack_encode(&log->encoder, stack) : 0;
    jg_stack_encoder_flush(&log->encoder);
    log->urgent_bytes.spent += log->encoder.writer->total_bytes - before;
    return number;
}

void jg_stack_log_close(struct jg_stack_log *log)
{
    jg_stack_encoder_forget(&log->encoder);
    jg_buffer_free(&log->payload);
    jg_buffer_free(&log->rows);
}
