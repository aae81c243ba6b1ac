#include "analysis/code/stalls.h"

#include "base/number.h"

enum {
    MOST_THREADS = 8192
};

static int64_t sane_us(int64_t time_us)
{
    return jg_known(time_us) ? jg_clamp(time_us, 0, JG_LARGEST_STACK_NUMBER) : JG_UNKNOWN;
}

static void take_stall(struct jg_stalls *stalls, struct jg_cursor payload)
{
    struct jg_recorded_stall *latest = &stalls->latest;
    struct jg_stall stall;
    jg_fields_get(payload, jg_stall_fields, &stall);
    stall.since_us = jg_or(sane_us(stall.since_us), 0);
    stall.time_us = jg_max(sane_us(stall.time_us), stall.since_us);
    stall.ended_us = sane_us(stall.ended_us);
    stall.resumed_us = sane_us(stall.resumed_us);
    bool is_same = latest->exists && latest->stall.since_us == stall.since_us;
    if (!is_same && !jg_known(stall.threads))
        return;
    if (!is_same && latest->stall.overdue == 1) {
        jg_buffer_free(&stalls->overdue.threads);
        stalls->overdue = *latest;
        latest->threads = (struct jg_buffer){0};
    }
    if (!is_same || stall.threads > 0)
        jg_buffer_clear(&latest->threads);
    latest->exists = true;
    latest->stall = stall;
}

void jg_stalls_take_record(struct jg_stalls *stalls, const struct jg_stack_decoder *decoder,
                           const struct jg_record *record)
{
    struct jg_buffer *threads = &stalls->latest.threads;
    if (record->type == JG_RECORD_STALL) {
        take_stall(stalls, record->payload);
    } else if (record->type == JG_RECORD_STALLED_THREAD &&
               JG_ITEM_COUNT(threads, struct jg_stalled_thread) < MOST_THREADS) {
        struct jg_stalled_thread thread = {0};
        jg_fields_get(record->payload, jg_stalled_thread_fields, &thread);
        thread.stack = jg_stack_decode(decoder, thread.stack);
        thread.count = jg_clamp(thread.count, 1, INT32_MAX);
        thread.rank = thread.rank < 0 ? JG_UNKNOWN : thread.rank;
        jg_buffer_add(threads, &thread, sizeof thread);
    }
}

void jg_stalls_free(struct jg_stalls *stalls)
{
    jg_buffer_free(&stalls->latest.threads);
    jg_buffer_free(&stalls->overdue.threads);
}
