/* A scope is a process that phases of `jobgauge mark` were begun under, with its descendants. Each
 * has a tick of its own, which says of it what the job's tick says of the job. */
#pragma once

#include "collect/tree/branch.h"
#include "recorder/marks/table.h"

struct jg_marked_scope {
    struct jg_branch branch;
    struct jg_tick tick;
    struct jg_spikes spikes;
    bool is_whole;      /* the job's first process, whose tick is the job's */
    bool has_jobs_gpus; /* the driver names no processes, so the tick has the whole job's figure */
    int users;          /* it is kept while it has any, or its process lives */
};

/* Zero it, and set `tree` and `frame`. */
struct jg_scopes {
    struct jg_tree *tree; /* or NULL */
    const struct jg_frame *frame;
    struct jg_buffer all;       /* of struct jg_marked_scope * */
    struct jg_marked_scope job; /* for marks from outside its tree, or beyond the most scopes */
};

/* Never NULL. A new one has figures after the next reading. */
struct jg_marked_scope *jg_scopes_find(struct jg_scopes *scopes, struct jg_process_id root);
/* NULL if there is none. */
struct jg_marked_scope *jg_scopes_look_up(const struct jg_scopes *scopes,
                                          struct jg_process_id root);
/* Whether the job's tree has this process. */
bool jg_scopes_can_follow(const struct jg_scopes *scopes, struct jg_process_id root);
/* Reads those that it has not read for this tick. */
void jg_scopes_read(struct jg_scopes *scopes, const struct jg_tick *tick);
/* Frees those that are no longer needed. */
void jg_scopes_sweep(struct jg_scopes *scopes);
void jg_scopes_free(struct jg_scopes *scopes);
