/* When the stacks' thread does what, within its share of a core. It reads nothing itself. */
#pragma once

#include "base/budget.h"

enum jg_round_kind {
    JG_ROUND_HURRIED, /* reads only the processes that are growing fast */
    JG_ROUND_LOOK,    /* also looks at the size of all the others */
    JG_ROUND_FULL,    /* reads the stacks of all that have run */
};

struct jg_stack_pace {
    int64_t began_us; /* when the first stack was read; or unknown */
    int64_t busy_us;  /* when the job last used notable CPU time */
    int64_t full_due_us, look_due_us;
    int64_t full_period_us;
    int64_t full_cost_us, look_cost_us;
    int64_t record_kib, record_us; /* the highest level of memory, in notable steps */
    struct jg_budget hurry_budget, vigil_budget, examining_budget;
    int64_t round_us; /* when the latest began */
    bool is_in_vigil, is_at_brink;
    uint64_t random;
};

/* What a round did. */
struct jg_round {
    enum jg_round_kind kind;
    int64_t time_us;
    int64_t cost_us, examining_us; /* of CPU time; the first is without the second */
    int threads;                   /* whose stacks were read */
    int all_threads,
        runners;   /* of the processes visited; and those of them that had a running one */
    bool is_woken; /* by the sampler, so it looks at every size */
    bool is_busy;
    bool wants_vigil; /* some process is to be watched closely, to catch it growing */
    int64_t hurry_us; /* the shortest gap that a process calls for */
};

void jg_stack_pace_init(struct jg_stack_pace *pace);
/* Refills the budgets, and takes any growth from here on for a record. */
void jg_stack_pace_start_anew(struct jg_stack_pace *pace);
enum jg_round_kind jg_stack_pace_kind(const struct jg_stack_pace *pace, int64_t now_us);
/* The change in size that is worth a stack, in a job that holds this much. */
int64_t jg_notable_growth_kib(int64_t level_kib);
/* Whether a stack may be read out of turn, while the job holds this much. */
bool jg_stack_pace_may_hurry(struct jg_stack_pace *pace, int64_t now_us, int64_t level_kib);
bool jg_stack_pace_may_examine(struct jg_stack_pace *pace, int64_t now_us, bool is_likely);
/* Says that a job which slept has begun to run. Returns whether a round is wanted for it now. */
bool jg_stack_pace_take_wake(struct jg_stack_pace *pace, int64_t now_us);
/* See `is_at_brink` in struct jg_frame. */
void jg_stack_pace_set_brink(struct jg_stack_pace *pace, bool is_at_brink);
/* No round may begin before this, whoever asks for it. */
int64_t jg_stack_pace_earliest_us(const struct jg_stack_pace *pace);
/* Returns when the next round is due. */
int64_t jg_stack_pace_take_round(struct jg_stack_pace *pace, const struct jg_round *round,
                                 int64_t level_kib);
