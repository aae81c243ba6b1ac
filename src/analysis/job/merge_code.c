#include "analysis/job/merge_code.h"

#include "analysis/code/places.h"
#include "base/clock.h"

/* Stacks explain a peak if they account for this much of it. A higher one had no sample. */
#define EXPLAINED_SHARE 0.9
#define UNEXPLAINED_BYTES (2.0 * JG_MIB)
/* Further apart than this, two ranks' starts are not believed. */
#define FURTHEST_START_SECONDS 1e9

struct copying {
    struct jg_code *to;
    const struct jg_code *from;
    struct jg_buffer copies;
    int64_t shift_us;
};

static void copy_stack(struct copying *copying, jg_stack *stack)
{
    *stack = jg_stack_copy(&copying->to->table, &copying->from->table, *stack, &copying->copies);
}

static void add_profile(struct copying *copying)
{
    const struct jg_profile *profile = &copying->from->profile;
    JG_EACH_ITEM (cell, &profile->cells.items, const struct jg_profile_cell) {
        struct jg_profile_cell copy = *cell;
        copy_stack(copying, &copy.key.doing.stack);
        int64_t from_us = cell->key.bucket * profile->bucket_us + copying->shift_us;
        if (copy.key.doing.stack)
            jg_profile_add(&copying->to->profile, copy, from_us, from_us + profile->bucket_us);
    }
}

static void add_processes(struct copying *copying, size_t rank, int64_t now_us)
{
    JG_EACH_ITEM (process, &copying->from->processes, const struct jg_last_stacks) {
        struct jg_last_stacks *copy = jg_last_stacks_copy(&copying->to->processes, process);
        if (!copy)
            return;
        copy->rank = rank;
        copy->age_seconds = jg_larger(jg_seconds(now_us) - jg_seconds(copy->row.seen_us), 0);
        copy_stack(copying, &copy->row.growth.stack);
        JG_EACH_ITEM (thread, &copy->threads, struct jg_thread_row)
            copy_stack(copying, &thread->key.stack);
    }
}

static void add_rank_times(struct copying *copying, size_t recording, const struct jg_rank *rank)
{
    JG_EACH_ITEM (time, &copying->from->rank_times.items, const struct jg_rank_time) {
        struct jg_rank_time copy = *time;
        copy.recording = recording;
        copy.from_us += copying->shift_us;
        copy.row.rank =
            jg_or(copy.row.rank,
                  jg_allocation_has_other_ranks(&rank->allocation) ? rank->rank : JG_UNKNOWN);
        copy_stack(copying, &copy.row.key.place);
        jg_code_add_rank_time(copying->to, &copy);
    }
}

/* The job's is that of the rank with the highest peak. */
static void add_peak(struct copying *copying, size_t rank, double peak_bytes)
{
    struct jg_code_peak *peak = &copying->to->peak;
    const struct jg_code_peak *own = &copying->from->peak;
    if (!(peak_bytes > peak->bytes))
        return;
    jg_buffer_clear(&peak->builders);
    *peak = (struct jg_code_peak){.bytes = peak_bytes, .builders = peak->builders, .rank = rank};
    if (own->bytes < EXPLAINED_SHARE * peak_bytes - UNEXPLAINED_BYTES)
        return;
    peak->time_us = own->time_us + copying->shift_us;
    peak->place = own->place;
    copy_stack(copying, &peak->place.stack);
    jg_buffer_add(&peak->builders, own->builders.data, own->builders.size);
    JG_EACH_ITEM (builder, &peak->builders, struct jg_growth_row)
        copy_stack(copying, &builder->stack);
}

void jg_merge_code(struct jg_job *job, const struct jg_digest *digest, struct jg_buffer *findings)
{
    size_t index = JG_ITEM_COUNT(&job->ranks, struct jg_rank) - 1;
    const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[index];
    if (index == 0)
        job->code.started_at = rank->started_at;
    double shift = rank->started_at - job->code.started_at;
    struct copying copying = {
        &job->code, &digest->code,
        .shift_us = fabs(shift) < FURTHEST_START_SECONDS ? (int64_t)(shift * 1e6) : 0};
    add_profile(&copying);
    add_processes(&copying, index, jg_digest_wall_us(digest));
    add_rank_times(&copying, index, rank);
    add_peak(&copying, index, rank->totals.tree.peak_bytes);
    JG_EACH_ITEM (finding, findings, struct jg_finding)
        copy_stack(&copying, &finding->place.stack);
    jg_buffer_free(&copying.copies);
}

void jg_merge_code_finish(struct jg_job *job, const struct jg_digest *lead_digest)
{
    struct jg_place *where = &job->outcome.where.place;
    where->stack = jg_stack_copy(&job->code.table, &lead_digest->code.table, where->stack, NULL);
    jg_code_list_places(&job->places, &job->code, -INFINITY, INFINITY);
}
