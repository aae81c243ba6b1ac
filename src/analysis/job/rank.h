/* What a job keeps of each of its recordings. */
#ifndef JG_ANALYSIS_JOB_RANK_H
#define JG_ANALYSIS_JOB_RANK_H

#include "analysis/summary/summary.h"

enum {
    JG_CGROUP_FIGURES = 11
};
extern const struct jg_cgroup_figure {
    const char *key;
    enum jg_metric metric;
} jg_cgroup_figures[JG_CGROUP_FIGURES];

struct jg_rank {
    const char *path; /* borrowed */
    bool is_nested, is_damaged;
    int64_t rank, ranks;
    bool fills_its_node; /* its advice already counts the others there */
    char host[72];
    char boot_id[sizeof((struct jg_start *)0)->boot_id];
    char cgroup[320];
    double cgroup_room_bytes; /* the most that it can have held; NAN without a limit */
    double started_at;        /* seconds since 1970, by its host's clock */
    double wall_seconds;
    double failed_after; /* seconds; NAN if it did not fail */

    struct jg_outcome outcome; /* with nothing borrowed */
    char phase[JG_PHASE_TEXT_BYTES];
    struct jg_use tree, main, descendants;
    struct jg_whole whole;
    struct jg_advice advice;
    double cgroup_figures[JG_CGROUP_FIGURES];

    struct jg_floors floors;
    struct jg_buffer objects; /* of struct jg_shared_object */
    double most_unshared_bytes, mean_shared_bytes;
    double twice_bytes; /* its share of what the host's ranks count more than once at their peaks */
};

void jg_rank_make(struct jg_rank *rank, const struct jg_summary *summary);
void jg_rank_free(struct jg_rank *rank);
/* How much of the shared memory of its peak `shared_bytes` is, from 0 to 1; 1 if unknown. */
double jg_rank_shared_share(const struct jg_rank *rank, double shared_bytes);
/* Its part in its host's total, when it holds `bytes` of which `shared_bytes` are shared. */
double jg_rank_own_bytes(const struct jg_rank *rank, double bytes, double shared_bytes);
/* "Rank 3 on node7", or for one without a rank "A process on node7". */
struct jg_rank_label {
    char text[112];
} jg_rank_label(const struct jg_rank *rank);

/* The index of the one whose failure came first, or -1. `is_sure` is cleared if clocks that differ
 * may have decided that. */
int jg_find_first_failure(const struct jg_rank *ranks, size_t count, bool *is_sure);

#endif
