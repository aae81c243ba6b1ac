/* The likely size of processes that ended between two readings.
 *
 * What is left of them is their page faults, which the kernel adds to their parent's, and the
 * greatest resident size among them all, which we learn only when the job's own children end. */
#pragma once

#include "collect/memory/estimate/shared.h"

/* A process that may turn out to have been the largest. Sizes are KiB. */
struct jg_exited_candidate {
    struct jg_process_reading last; /* zeroed for one that was never read */
    int64_t level;                  /* of the job then, with this one */
    struct jg_parts parts;
    int64_t charge;
    int64_t small_kib; /* its last faults, as small pages */
    int64_t reach;     /* the resident size that they allow for */
    struct jg_climb climb;
    int64_t taken; /* after its last reading, once it has turned out to be the largest */
};

/* A bound that left out what ended processes can have taken beyond the largest size known then. */
struct jg_cut_bound {
    int64_t kib, oversize, count, largest_resident;
};

struct jg_exited {
    int64_t largest_resident;             /* that is accounted for */
    struct jg_exited_candidate likeliest; /* going by how it grew */
    struct jg_exited_candidate widest;    /* going by the most that faults can bring */
    /* The gap in which such processes probably took the job highest. */
    int64_t others, together, count;
    struct jg_parts parts;
    struct jg_cut_bound cut;
};

void jg_exited_consider(struct jg_exited_candidate *kept,
                        const struct jg_exited_candidate *candidate);
/* `count` processes probably held `together` at once, beside `others`. Returns the job's total. */
int64_t jg_exited_add(struct jg_exited *exited, int64_t others, int64_t together, int64_t count,
                      struct jg_parts parts);
/* The highest such total. Faults can exceed a size, so none counts as larger than the largest. */
int64_t jg_exited_total(const struct jg_exited *exited);
/* Keeps the cut bound that could rise highest. Returns it as far as larger sizes have raised it. */
int64_t jg_exited_bound(struct jg_exited *exited, struct jg_cut_bound latest);
/* Takes the greatest resident size among the reaped. Returns whether that is a new maximum, and
 * then sets whose it probably was. */
bool jg_exited_take_largest(struct jg_exited *exited, int64_t resident,
                            struct jg_exited_candidate *largest);
