#include "views/model/last_processes.h"

#include "base/clock.h"

/* Processes that were last seen so close together ended together. Samples get rarer with age. */
#define TOGETHER_SHARE_OF_AGE 0.05
#define LEAST_TOGETHER_SECONDS 0.25
#define MOST_TOGETHER_SECONDS 2.0

struct rank_state {
    bool has_stacks;
    bool has_living;
    bool is_recent; /* it, or another rank of its step, was there last */
    int64_t last_seen_us;
};

static bool is_running(const struct jg_rank *rank)
{
    return rank->outcome.kind == JG_OUTCOME_RUNNING;
}

static double end_of(const struct jg_rank *rank)
{
    return is_running(rank) ? INFINITY : rank->started_at + rank->totals.wall_seconds;
}

/* A rank that ends before the rest of its step may be why they hang. A worker is just done. */
static void find_recent_ranks(struct rank_state *states, const struct jg_job *job)
{
    const struct jg_rank *ranks = JG_ITEMS(&job->ranks, struct jg_rank);
    double last = NAN;
    for (size_t i = 0; i < job->rank_count; i++)
        last = states[i].has_stacks ? jg_larger(last, end_of(&ranks[i])) : last;
    for (size_t i = 0; i < job->rank_count; i++)
        states[i].is_recent = !(end_of(&ranks[i]) < last - MOST_TOGETHER_SECONDS) ||
                              (&ranks[i] == job->lead && !isnan(job->lead->failed_after));
    JG_EACH_ITEM (step, &job->steps, const struct jg_step) {
        bool is_recent = false;
        for (size_t i = 0; i < step->ranks.count; i++)
            is_recent |= states[step->ranks.ranks[i] - ranks].is_recent;
        for (size_t i = 0; i < step->ranks.count; i++)
            states[step->ranks.ranks[i] - ranks].is_recent |=
                is_recent && jg_known(step->ranks.ranks[i]->ranks);
    }
}

static bool was_there_last(const struct jg_job *job, const struct jg_last_process *process,
                           const struct rank_state *state)
{
    const struct jg_process_stacks_row *row = &process->stacks->row;
    if (!state->is_recent || !row->has_ended)
        return state->is_recent;
    if (process->rank == job->lead && row->pid == job->outcome.where.place.pid)
        return true;
    if (is_running(process->rank) && state->has_living)
        return false;
    double together = jg_smaller(
        jg_larger(TOGETHER_SHARE_OF_AGE * jg_seconds(state->last_seen_us), LEAST_TOGETHER_SECONDS),
        MOST_TOGETHER_SECONDS);
    return row->pid == process->rank->pid ||
           jg_seconds(state->last_seen_us - row->seen_us) <= together;
}

/* A running job's last sample may be old, as when its node hangs. Our clock shows that. */
static double age_of(const struct jg_last_stacks *stacks, const struct jg_rank *rank, double now)
{
    double by_clock = now - rank->started_at - jg_seconds(stacks->row.seen_us);
    return jg_larger(stacks->age_seconds, is_running(rank) ? by_clock : NAN);
}

size_t jg_list_last_processes(struct jg_buffer *processes, const struct jg_job *job, bool takes_all)
{
    JG_AUTO_BUFFER storage = {0};
    for (size_t i = 0; i < job->rank_count; i++)
        jg_buffer_add(&storage, &(struct rank_state){0}, sizeof(struct rank_state));
    struct rank_state *states = JG_ITEMS(&storage, struct rank_state);
    if (!states || storage.failed)
        return 0;
    JG_EACH_ITEM (stacks, &job->code.processes, const struct jg_last_stacks) {
        struct rank_state *state = &states[stacks->rank];
        state->has_stacks = true;
        state->has_living |= !stacks->row.has_ended;
        state->last_seen_us = jg_max(state->last_seen_us, stacks->row.seen_us);
    }
    find_recent_ranks(states, job);
    double now = jg_seconds(jg_clock_us(CLOCK_REALTIME));
    size_t left_out = 0;
    JG_EACH_ITEM (stacks, &job->code.processes, const struct jg_last_stacks) {
        const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[stacks->rank];
        struct jg_last_process process = {stacks, rank, stacks->row.has_ended || !is_running(rank),
                                          age_of(stacks, rank, now)};
        if (takes_all || was_there_last(job, &process, &states[stacks->rank]))
            jg_buffer_add(processes, &process, sizeof process);
        else
            left_out++;
    }
    return left_out;
}
