/* A rank: what a job keeps of each of its recordings. A job of one recording has one rank. */
#pragma once

#include "analysis/advice/need.h"
#include "analysis/series/lower_bound.h"
#include "analysis/summary/summary.h"

enum {
    JG_BRIEF_COMMAND_BYTES = 64
};

/* In the latest sample of a recording that is still running; else NAN. */
struct jg_use_now {
    double bytes, shared_bytes, swap_bytes, cores, gpu_percent;
};

/* One of the job's GPUs, and a rank's own name for it. */
struct jg_gpu_link {
    size_t index;
    char device[sizeof((struct jg_gpu_record *)0)->device];
};

struct jg_rank {
    const char *path; /* borrowed; NULL if it could not be stored */
    bool is_nested;   /* in another recording of the job, whose figures include its own */
    bool is_damaged;
    size_t launch;       /* the same for the recordings that the catalog took for one job */
    const char *step;    /* its step's name, if the job has several; else NULL */
    int64_t rank, ranks; /* `ranks` is unknown for workers, which $JOBGAUGE_JOB_ID joins */
    int64_t pid, host_cpus;
    int64_t watcher_pid; /* of `run`, the command's parent; else unknown */
    char id[sizeof((struct jg_start *)0)->id], enclosing_id[sizeof((struct jg_start *)0)->id];
    char command[JG_BRIEF_COMMAND_BYTES]; /* its first words, parted by blanks */
    char host[sizeof((struct jg_start *)0)->host];
    char boot_id[sizeof((struct jg_start *)0)->boot_id];
    struct jg_allocation allocation; /* as it saw that, alone */
    double started_at;               /* seconds since 1970, by its host's clock */
    double from, until;  /* when it may have run beside others: with its whole step, on its host */
    double failed_after; /* seconds; NAN if it did not fail */

    struct jg_outcome outcome; /* with nothing borrowed */
    char phase[JG_PHASE_TEXT_BYTES];
    struct jg_totals totals;
    struct jg_use_now now;
    double gpu_percent;    /* how busy the GPUs that it uses were, on average */
    struct jg_buffer gpus; /* of struct jg_gpu_link */
    struct jg_need need;

    /* For merging its memory with that of other ranks. */
    double cgroup_room_bytes; /* the most that its cgroup can have held; NAN without a limit */
    struct jg_lower_bound lower_bound;
    struct jg_buffer objects; /* of struct jg_shared_object */
    double most_unshared_bytes, mean_shared_bytes;
    double duplicate_bytes; /* its share of what the host's ranks count more than once at their
                               peaks */
};

void jg_rank_make(struct jg_rank *rank, const struct jg_digest *digest,
                  const struct jg_summary *summary, const struct jg_outcome *outcome,
                  const struct jg_buffer *findings);
void jg_rank_free(struct jg_rank *rank);
/* How much of the shared memory of its peak `shared_bytes` is, from 0 to 1; 1 if unknown. */
double jg_rank_shared_share(const struct jg_rank *rank, double shared_bytes);
/* Its part in its host's total, when it holds `bytes` of which `shared_bytes` are shared. */
double jg_rank_own_bytes(const struct jg_rank *rank, double bytes, double shared_bytes);
/* "Rank 3 on node7", or "Process 4121 of step 2 on node7". */
struct jg_rank_label {
    char text[224];
} jg_rank_label(const struct jg_rank *rank);
