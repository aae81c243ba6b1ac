/* A process's size as a list of steps: so much grew at this stack, or at none that we know. */
#pragma once

#include "recording/stack_table.h"

enum {
    JG_GROWTH_STEPS = 24,
    JG_REMEMBERED_FREERS = 6,
};

struct jg_growth_step {
    jg_stack stack; /* 0 if the samples do not show it */
    int32_t visits; /* to its place that added to it; without a place, the readings that did */
    bool is_repeat; /* what its place took on an earlier visit was freed */
    int64_t kib;
    int64_t since_us, at_us; /* when it first and last grew */
};

/* Zeroed, it is empty. */
struct jg_steps {
    struct jg_growth_step all[JG_GROWTH_STEPS]; /* the oldest first */
    int count;
    jg_stack freers[JG_REMEMBERED_FREERS]; /* places whose memory was freed, the latest first */
};

static inline bool jg_is_same_place(const struct jg_stack_table *table, jg_stack one,
                                    jg_stack other)
{
    return jg_stack_place(table, one) == jg_stack_place(table, other);
}

static inline struct jg_growth_step *jg_steps_top(struct jg_steps *steps)
{
    return steps->count > 0 ? &steps->all[steps->count - 1] : NULL;
}

/* Adds an empty step. In a full list, the smallest gives way. */
struct jg_growth_step *jg_steps_push(struct jg_steps *steps, const struct jg_stack_table *table,
                                     jg_stack stack, int64_t time_us);
int64_t jg_steps_at_place(const struct jg_steps *steps, const struct jg_stack_table *table,
                          jg_stack stack);
/* Takes a fall from the latest steps. `has_left` says that the thread has left the last's place. */
void jg_steps_free_latest(struct jg_steps *steps, const struct jg_stack_table *table, int64_t kib,
                          bool has_left);
/* Takes a fall from the places whose sizes add up to it. Any that may or may not have been freed
 * become unknown. `is_prompt` says that it began as the thread left the last step's place. */
void jg_steps_free(struct jg_steps *steps, const struct jg_stack_table *table, int64_t kib,
                   bool is_prompt);
