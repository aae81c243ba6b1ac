/* A process that has sent us its region of shared memory, and what we last read there. Nothing in
 * it is trusted: counts are clamped, texts are copied before use, and sums cannot overflow. */
#pragma once

#include "collect/tree/tree.h"
#include "marks/wire.h"

/* What we last read of a slot. */
struct jg_known_slot {
    int64_t changes;
    int64_t ring_counts[2];
    int64_t reaped_ns;
    int32_t thread;
    int64_t thread_cpu_ns;   /* as /proc last told it */
    struct jg_buffer totals; /* of a slot's totals, by the process's names */
};

struct jg_marks_process {
    pid_t pid;
    const struct jg_region *region;
    size_t mapped_bytes, file_bytes;
    bool is_older; /* than the recording, and not read yet: what it holds is not ours to count */
    bool has_ended;
    struct jg_process_view view, view_before;
    bool was_seen;
    bool was_read; /* in an earlier tick; a recorder that was held up learns of it late */

    struct jg_buffer slots;   /* of struct jg_known_slot */
    struct jg_buffer indices; /* of int16_t: the table's index of each of its names */
    int64_t lost_phases;
    struct jg_buffer gauges; /* the gauge reader's */
    int64_t allocator_peaks[JG_MOST_ALLOCATORS];
};

/* Returns false if the descriptor is no region, or cannot be mapped. */
bool jg_marks_process_open(struct jg_marks_process *process, pid_t pid, int fd);
/* Maps the slots that were added, and returns how many there are. It may move the region. */
int jg_marks_process_count_slots(struct jg_marks_process *process);
const struct jg_slot *jg_marks_process_slot(const struct jg_marks_process *process, int index);
/* Asks how the process fares. Call it before reading, so that the last reading is complete. */
void jg_marks_process_update(struct jg_marks_process *process, struct jg_tree *tree);
void jg_marks_process_close(struct jg_marks_process *process);

int jg_untrusted_count(const jg_shared *word, int most);
/* Within 2^56 of 0, which is two years in nanoseconds. */
int64_t jg_untrusted_difference(int64_t now, int64_t before);
int64_t jg_saturated_sum(int64_t total, int64_t more);
/* Of a CPU time from /proc, which a sandbox may make up. Unknown gives 0. */
int64_t jg_saturated_ns(int64_t microseconds);
/* `capacity` is that of both. */
void jg_untrusted_copy(char *to, const char *from, size_t capacity);
