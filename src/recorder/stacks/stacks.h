/* The sampler's side of Python stacks: it tells the stacks' thread which processes to read, and
 * writes what that has found. None of these calls waits for a read. Each takes NULL, for no stacks.
 */
#pragma once

#include "collect/tree/tree.h"
#include "recorder/plan.h"
#include "recorder/stacks/log.h"

struct jg_stacks;

/* NULL if they are turned off. `started_us` is when the job's age was 0. */
struct jg_stacks *jg_stacks_open(const struct jg_plan *plan, struct jg_tree *tree,
                                 const struct jg_frame *frame, struct jg_writer *writer,
                                 int64_t started_us);
/* Call after the collectors. */
void jg_stacks_update(struct jg_stacks *stacks);
/* Call whenever the frame's `is_at_brink` may have changed. */
void jg_stacks_set_brink(struct jg_stacks *stacks, bool is_at_brink);
void jg_stacks_write(struct jg_stacks *stacks, enum jg_stack_urgency urgency);
/* Takes a copy of a process's /proc/PID/mem, which someone else has opened for us. */
void jg_stacks_take_memory(struct jg_stacks *stacks, pid_t pid, int fd);
/* Adds to an alert where memory last grew, if that was within this time. */
void jg_stacks_explain_alert(struct jg_stacks *stacks, struct jg_alert *alert, int64_t within_us);
/* Defines a stack of another table for a record, and returns its number; or 0. */
int64_t jg_stacks_define(struct jg_stacks *stacks, const struct jg_stack_table *table,
                         jg_stack stack);
/* For lending.h, whose functions any thread may call. */
struct jg_stacks_shared *jg_stacks_share(struct jg_stacks *stacks);
void jg_stacks_close(struct jg_stacks *stacks);
