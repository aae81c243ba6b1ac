#include "cli/neighbours.h"

#include <unistd.h>

#include "analysis/job/submission.h"
#include "base/clock.h"
#include "base/thread.h"

/* The watcher waits 1.4 s for the summary. After a signal, asking Slurm why may take 0.6 s of it.
 */
#define PATIENCE_US (800 * JG_MILLISECOND)
#define PATIENCE_AFTER_SIGNAL_US (300 * JG_MILLISECOND)
/* The ranks of an MPI job end within moments of each other. */
#define OTHER_RANKS_END_US (40 * JG_MILLISECOND)
#define CLOCK_SKEW_US (120 * JG_SECOND)
#define LONGEST_UNKNOWN_JOB_US (24 * 3600 * JG_SECOND)

enum {
    /* A loop of brief commands must not read all the earlier ones each time. */
    RECORDINGS_AT_LEAST = 64,
    RECORDINGS_AT_MOST = 256, /* and between those, one more for each second of the command */
    /* Every task of an array would read every other. */
    MOST_ARRAY_TASKS = 64,
    MOST_READINGS = 4,
};

struct reading {
    struct jg_job own; /* a shallow copy, since the caller may go on without waiting */
    struct jg_recent choice;
    struct jg_catalog catalog;
    struct jg_submission submission;
};

static int64_t submission_began_us(const struct jg_job *own)
{
    const struct jg_allocation *allocation = &own->lead->allocation;
    int64_t started_us = own->details.start->unix_us;
    if (allocation->array_id[0] || allocation->restarts > 0)
        return JG_UNKNOWN;
    if (!allocation->scheduler[0])
        return started_us - CLOCK_SKEW_US;
    return jg_or(allocation->job_unix_us,
                 started_us - jg_or(allocation->time_us, LONGEST_UNKNOWN_JOB_US)) -
           CLOCK_SKEW_US;
}

static void *read_neighbours(void *context)
{
    struct reading *reading = context;
    const struct jg_job *own = &reading->own;
    struct jg_identity member = jg_identity_of_job(own);
    bool is_whole = jg_catalog_add_neighbours(&reading->catalog, own->lead->path, reading->choice);
    jg_catalog_add_known(&reading->catalog, own->lead->path, &member);
    jg_catalog_group(&reading->catalog);
    int64_t last_try_us = jg_now_us() + MOST_READINGS * OTHER_RANKS_END_US;
    while (jg_submission_read(&reading->submission, &reading->catalog, &member, own) &&
           own->outcome.kind == JG_OUTCOME_SUCCESS &&
           jg_has_running_ranks(&reading->submission, own) && jg_now_us() < last_try_us) {
        jg_submission_free(&reading->submission);
        usleep(OTHER_RANKS_END_US);
    }
    reading->submission.is_cut_short |= !is_whole;
    return NULL;
}

bool jg_join_neighbours(struct jg_job *own)
{
    static struct reading reading;
    static struct jg_submission unread = {.is_cut_short = true, .may_go_on = true};
    if (!jg_job_may_be_a_part(own))
        return true;
    const struct jg_allocation *allocation = &own->lead->allocation;
    reading.own = *own;
    reading.choice = (struct jg_recent){
        submission_began_us(own),
        (size_t)jg_smaller(RECORDINGS_AT_LEAST + own->totals.wall_seconds, RECORDINGS_AT_MOST)};
    pthread_t thread;
    struct timespec deadline =
        jg_timespec(jg_clock_us(CLOCK_REALTIME) +
                    (jg_known(own->outcome.stopped_us) ? PATIENCE_AFTER_SIGNAL_US : PATIENCE_US));
    /* Once its script has ended, Slurm kills the command at any moment. */
    bool has_started = own->outcome.stop_reason != JG_STOP_SCRIPT_ENDED &&
                       allocation->array_tasks <= MOST_ARRAY_TASKS &&
                       allocation->ranks <= RECORDINGS_AT_MOST &&
                       jg_thread_start(&thread, JG_SMALL_STACK_BYTES, read_neighbours, &reading);
    bool has_read = has_started && pthread_timedjoin_np(thread, NULL, &deadline) == 0;
    if (has_read)
        reading.submission.may_go_on = true;
    jg_job_join(own, has_read ? &reading.submission : &unread);
    return has_read || !has_started;
}
