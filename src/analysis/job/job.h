/* A job: one recording, or those of its ranks and workers merged. */
#ifndef JG_ANALYSIS_JOB_JOB_H
#define JG_ANALYSIS_JOB_JOB_H

#include "analysis/catalog/catalog.h"
#include "analysis/job/lists.h"
#include "analysis/job/rank.h"

enum jg_spread_figure {
    JG_SPREAD_WALL,
    JG_SPREAD_CPU,
    JG_SPREAD_MEMORY,
    JG_SPREADS
};

struct jg_spread {
    double low, median, high;
    const struct jg_rank *highest;
};

struct jg_straggler {
    const struct jg_rank *rank;
    double seconds, usual_seconds;
    bool is_in_phase; /* else in all */
    char message[320];
};

struct jg_job {
    /* That of the lead, with the whole job's totals and lists put in. */
    struct jg_summary summary;
    /* The recording that explains the outcome: the first to fail, else the lowest rank. */
    const struct jg_rank *lead;
    struct jg_buffer ranks; /* of struct jg_rank */
    size_t outer_count;     /* they come first, and only they count in totals */
    size_t damaged_count;   /* of those */
    size_t host_count;
    double cpus; /* that it was given, on all hosts */
    bool is_of_folder;
    double node_peak_bytes; /* of the node that had the most */
    double cgroup_figures[JG_CGROUP_FIGURES];
    struct jg_spread spreads[JG_SPREADS];
    struct jg_buffer stragglers; /* of struct jg_straggler */
    struct jg_buffer missing;    /* of int64_t: the first of the ranks that left no recording */
    int64_t missing_count;
    struct jg_buffer complaints; /* about recordings that cannot be read, each followed by a NUL */

    struct jg_digest *digest;
    struct jg_lists lists;
};

/* Fails if none can be read. The entries must outlive the job, which must stay in place. */
int jg_job_read(struct jg_job *job, const struct jg_catalog_entry *entries, size_t count,
                struct jg_error *error);
/* The same for a digest, which it borrows. Returns false without memory. */
bool jg_job_of_one(struct jg_job *job, const struct jg_digest *digest, const char *path);
/* The same for digests that it borrows, one for each entry. NULL ones are left out; false if all
 * are. */
bool jg_job_of_digests(struct jg_job *job, const struct jg_catalog_entry *entries,
                       const struct jg_digest *const *digests, size_t count);
void jg_job_free(struct jg_job *job);
#define JG_AUTO_JOB __attribute__((cleanup(jg_job_free))) struct jg_job

/* Whether it is one of several ranks that share a node's limits. */
static inline bool jg_job_is_part_of_node(const struct jg_job *job)
{
    return job->outer_count == 1 && job->summary.digest->allocation.local_ranks > 1;
}

/* Appends "1-2, 6" for `count` rising numbers, which are the first of `total`. */
void jg_describe_ranks(struct jg_buffer *out, const int64_t *ranks, size_t count, int64_t total);

/* The steps of merging, in totals.c and spread.c. */
void jg_job_add_up(struct jg_job *job);
void jg_job_compare_ranks(struct jg_job *job);

#endif
