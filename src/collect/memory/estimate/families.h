/* Counts once the anonymous memory that forked processes have in common.
 *
 * A family is a process and its forks, down to any depth, until they call exec. A common page is
 * charged to the eldest that holds it. A fork starts with no charge; page faults and freeing then
 * raise the doubt that it holds pages alone, and a look at the family's page tables settles that.
 *
 * Page tables tell that a page is common, but not to whom. So four processes with a common page at
 * one address may hold one version of it or two. Such extra versions arise only where a parent
 * forks, replaces pages and forks again, which limits them; summed PSS gives them exactly. */
#pragma once

#include "collect/memory/estimate/process.h"

/* Sizes are KiB. */
struct jg_family {
    int64_t size;  /* 0 for a free place */
    int64_t doubt; /* its members', and what those that ended may have left to the others */
    struct jg_guess common;   /* pages with several holders; only a fork adds to them */
    struct jg_guess extra;    /* of those, the ones at an address where there is another */
    struct jg_guess versions; /* of those, the ones that are in no member's charge */
    int64_t sure_versions;
    int64_t anonymous; /* a running sum over its members */
};

struct jg_family *jg_family_of(const struct jg_buffer *families, const struct jg_process *process);
/* Adds a new fork. Its reading is set to what it was probably born with. */
void jg_family_join(struct jg_buffer *families, struct jg_process *fork, struct jg_process *origin,
                    int64_t page_kib);
/* Takes a member's step. */
void jg_family_step(struct jg_buffer *families, struct jg_process *member,
                    const struct jg_step *step);
void jg_family_leave(struct jg_buffer *families, struct jg_buffer *processes,
                     struct jg_process *member);
/* Takes the struct jg_fork_reading of whole families. */
void jg_families_take_looks(struct jg_buffer *families, struct jg_buffer *processes,
                            const struct jg_buffer *looks);
/* Takes the PSS of each family that has a struct jg_rollup_reading for every member. */
void jg_families_check(struct jg_buffer *families, struct jg_buffer *processes,
                       const struct jg_buffer *rollups);

struct jg_family_totals {
    int64_t sure;
    struct jg_guess more; /* in extra versions, and in forks that are closed to us */
    int64_t doubt;
    int64_t gone; /* during a look */
};

/* Sets the charge of every process, in a family or not. */
struct jg_family_totals jg_families_charge(struct jg_buffer *families, struct jg_buffer *processes);
