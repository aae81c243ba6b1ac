/* How much of the job's memory went into room that it had reserved before: a JVM's -Xms heap, an
 * empty array, a buffer pool. Such growth has a bound, while a leak keeps reserving more. */
#pragma once

#include "collect/memory/estimate/process.h"
#include "collect/memory/sources/objects.h"

/* Takes a member that has just been read. Costs nothing unless its size has moved. */
void jg_filling_follow_process(struct jg_process *process, const struct jg_member *member,
                               int64_t now_us, struct jg_buffer *text);
/* The same for all shared segments together, of which `held_kib` are in memory. */
void jg_filling_follow_segments(struct jg_filling *filling, const struct jg_objects *objects,
                                int64_t held_kib);
