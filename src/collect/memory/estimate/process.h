/* What the estimator remembers of one address space. Sizes are KiB. */
#pragma once

#include "collect/memory/estimate/step.h"

/* An amount that cannot be measured. */
struct jg_guess {
    int64_t likely, most;
};

/* See sources/filling.h. */
struct jg_filling {
    int64_t held, room; /* at the latest reading: in use, and reserved beyond that */
    int64_t filled;     /* the part of `held` that went into such room */
    int64_t declared;   /* see sources/runtime.h */
    int64_t read_us;
};

struct jg_process {
    struct jg_process_reading now;
    int64_t read_us; /* when that was taken */
    struct jg_climb climb;
    int64_t began_with; /* its anonymous memory as the latest gap began */
    int64_t top;        /* the most anonymous memory that it can have held in its latest gap */
    int64_t charge;     /* the anonymous memory that it surely adds to its elders' */
    int64_t peak;       /* of that and its shared memory */
    struct jg_filling filling;

    /* See families.h. */
    int64_t family;    /* from 1; or 0 if it shares with nobody */
    int64_t parent;    /* the id that it was forked from */
    int64_t inherited; /* the most that it has in common with its elders */
    int64_t common;    /* and with anyone */
    int64_t gone;      /* what it had let go of by the end of a look */
    int64_t changed;   /* what it may have copied or let go of in its latest gap */
    int64_t doubt;     /* and since the last look */
    int64_t copies;    /* the part of that which page faults suggest */
    int64_t copied;    /* what looks have shown that it did copy */
    int64_t
        early_copies; /* what the last showed beyond its faults, which may have come during it */
    int64_t unborn;   /* of `inherited`, what its origin may have taken only after the fork */
    int64_t looked_anonymous, let_go; /* at the last look, and the fall since the one before */
    bool is_closed;                   /* its page tables are, to us */
    struct jg_guess alone;            /* the pages that only it holds */

    /* See lazy.h. */
    int64_t lazy, private_lazy; /* at the last rollup */
    int64_t freed;              /* the part of its charge that nobody needs */
    bool may_have_freed;        /* since the last rollup */
    bool seems_to_have_freed;   /* in its latest gap, and then stopped */
    int64_t unchecked_us;       /* for how long it has run since, other than to take pages */
    bool is_calm;               /* unlikely to call mmap in the next milliseconds */
};

/* `processes` is a buffer of them, in the order of their ids. Returns NULL for an unknown one. */
static inline struct jg_process *jg_process_find(const struct jg_buffer *processes, int64_t id)
{
    struct jg_process *all = JG_ITEMS(processes, struct jg_process);
    for (size_t low = 0, high = JG_ITEM_COUNT(processes, struct jg_process); low < high;) {
        size_t middle = (low + high) / 2;
        if (all[middle].now.id == id)
            return &all[middle];
        if (all[middle].now.id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}
