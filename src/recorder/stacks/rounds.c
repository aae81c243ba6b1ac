#include "recorder/stacks/rounds.h"

#include <stdlib.h>

#include "base/thread.h"
#include "recorder/stacks/examine.h"
#include "recorder/stacks/visit.h"

#define STUCK_US JG_SECOND
/* A round that is so late was stopped or frozen with the job, as was a sleep that ends so late. */
#define FROZEN_US (2 * JG_SECOND)
#define OVERSLEPT_US (250 * JG_MILLISECOND)
/* While a process is on its way to being readable. */
#define STARTING_GAP_US (5 * JG_MILLISECOND)

enum {
    MOST_READERS = 4,
    EAGER_TRIES = 8,
};

static int64_t own_cpu_us(void)
{
    return jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
}

static bool is_current(const struct jg_stack_reader *reader)
{
    return reader->shared->current_reader == reader->serial;
}

static enum jg_process_stage advance(struct jg_stack_reader *reader,
                                     struct jg_python_process *process, enum jg_process_stage stage,
                                     struct jg_round *round)
{
    if (stage < JG_STAGE_READABLE) {
        int64_t before_us = own_cpu_us();
        int tries = process->source.tries;
        stage = jg_examine(reader, process, stage);
        round->examining_us += own_cpu_us() - before_us;
        if (stage != JG_STAGE_NEEDS_ACCESS && stage < JG_STAGE_READABLE &&
            process->source.tries > tries && tries < EAGER_TRIES)
            round->hurry_us = jg_min(round->hurry_us, STARTING_GAP_US);
    }
    if (stage == JG_STAGE_READABLE && !jg_visit(reader, process, round))
        return JG_STAGE_UNEXAMINED;
    return stage;
}

/* Called with the lock, which it lets go of for each visit. Returns whether any process lives. */
static bool take_round(struct jg_stack_reader *reader, struct jg_round *round)
{
    struct jg_stacks_shared *shared = reader->shared;
    const struct jg_buffer *list = &shared->state.processes;
    bool has_work = false;
    for (size_t i = 0; is_current(reader) && i < JG_ITEM_COUNT(list, struct jg_python_process *);
         i++) {
        struct jg_python_process *process = JG_ITEMS(list, struct jg_python_process *)[i];
        enum jg_process_stage stage = process->stage;
        if (process->has_ended || stage > JG_STAGE_READABLE)
            continue;
        has_work = true;
        if (process->is_visited ||
            (stage < JG_STAGE_READABLE &&
             !jg_stack_pace_may_examine(&shared->pace, round->time_us, process->is_likely)))
            continue;
        process->is_visited = true;
        shared->visit_us = jg_stacks_age_us(shared);
        pthread_mutex_unlock(&shared->lock);
        stage = advance(reader, process, stage, round);
        pthread_mutex_lock(&shared->lock);
        if (is_current(reader))
            shared->visit_us = JG_UNKNOWN;
        process->is_visited = false;
        process->stage = stage;
        if (process->is_forgotten)
            jg_python_process_free(process);
        else if (process->has_ended || stage > JG_STAGE_READABLE)
            jg_python_process_close(process);
    }
    return has_work;
}

static void free_reader(struct jg_stack_reader *reader)
{
    jg_walk_free(&reader->walk);
    jg_buffer_free(&reader->wanted);
    jg_buffer_free(&reader->text);
    jg_buffer_free(&reader->addresses);
    free(reader);
}

/* Called with the lock. */
static void wait_until(const struct jg_stack_reader *reader, int64_t due_us)
{
    struct jg_stacks_shared *shared = reader->shared;
    struct timespec due = jg_timespec(shared->started_us + due_us);
    int64_t began_us = jg_stacks_age_us(shared);
    while (is_current(reader) && !shared->is_woken &&
           pthread_cond_timedwait(&shared->wake, &shared->lock, &due) == 0)
        continue;
    int64_t now_us = jg_stacks_age_us(shared);
    if (is_current(reader) &&
        (now_us - due_us > FROZEN_US || now_us - jg_max(due_us, began_us) > OVERSLEPT_US))
        jg_stack_state_skip_time(&shared->state, now_us);
}

static void *run(void *context)
{
    struct jg_stack_reader *reader = context;
    struct jg_stacks_shared *shared = reader->shared;
    reader->yama_scope = jg_yama_scope();
    int64_t cpu_us = own_cpu_us();
    pthread_mutex_lock(&shared->lock);
    while (is_current(reader)) {
        int64_t now_us = jg_stacks_age_us(shared);
        if (now_us < jg_stack_pace_earliest_us(&shared->pace)) {
            shared->is_woken = false;
            wait_until(reader, jg_stack_pace_earliest_us(&shared->pace));
            continue;
        }
        int64_t gained_kib = shared->state.peak.all_gained_kib;
        struct jg_round round = {jg_stack_pace_kind(&shared->pace, now_us), now_us,
                                 .is_woken = shared->is_woken, .hurry_us = INT64_MAX};
        shared->is_woken = false;
        bool has_work = take_round(reader, &round);
        if (!is_current(reader))
            break;
        if (shared->state.peak.all_gained_kib > gained_kib)
            jg_stack_state_offer_peak(&shared->state);
        if (reader->wanted.size > 0)
            shared->plan->ask_for_memory(shared->plan->peer_context, &reader->wanted);
        jg_buffer_clear(&reader->wanted);
        round.cost_us = own_cpu_us() - cpu_us - round.examining_us;
        cpu_us += round.cost_us + round.examining_us;
        int64_t due_us = jg_stack_pace_take_round(&shared->pace, &round,
                                                  jg_peak_stacks_level_kib(&shared->state.peak));
        if (!has_work && !shared->is_woken)
            shared->current_reader = 0;
        wait_until(reader, due_us);
    }
    shared->readers--;
    pthread_cond_broadcast(&shared->wake);
    pthread_mutex_unlock(&shared->lock);
    free_reader(reader);
    return NULL;
}

static void start_reader(struct jg_stacks_shared *shared)
{
    struct jg_stack_reader *reader =
        shared->readers < MOST_READERS ? calloc(1, sizeof *reader) : NULL;
    pthread_t thread;
    if (!reader)
        return;
    reader->shared = shared;
    reader->serial = ++shared->started_readers;
    if (!jg_thread_start(&thread, JG_SMALL_STACK_BYTES, run, reader)) {
        free(reader);
        return;
    }
    pthread_detach(thread);
    shared->readers++;
    shared->current_reader = shared->started_readers;
    shared->visit_us = JG_UNKNOWN;
}

void jg_rounds_wake(struct jg_stacks_shared *shared)
{
    shared->is_woken = true;
    if (shared->current_reader == 0)
        start_reader(shared);
    else
        pthread_cond_broadcast(&shared->wake);
}

void jg_rounds_check(struct jg_stacks_shared *shared, int64_t now_us)
{
    if (!jg_known(shared->visit_us) || now_us - shared->visit_us <= STUCK_US)
        return;
    /* It may only have been stopped with the job, and the next one would count that time. */
    jg_stack_state_skip_time(&shared->state, now_us);
    start_reader(shared);
}
