/* Reads the calling thread's CPU time and memory, from the kernel once a millisecond at most. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct jg_own_memory {
    int64_t anonymous_kib;
    int64_t other_kib; /* mapped files and shared memory */
};

/* Zero it, and set `is_main`. */
struct jg_own_usage {
    bool is_main;
    int64_t read_ns;
    int64_t cpu_ns;    /* of the whole process for its main thread, else of the thread */
    int64_t reaped_ns; /* of the children that the process has waited for */
    int64_t kib;
    int64_t high_water_kib; /* the kernel's, with mapped files */
    int64_t spike_kib;      /* the anonymous part of that, when it last rose */
    int64_t headroom_kib;   /* how far the process is below its high-water mark */
    int64_t faulted_kib;    /* as small pages; of the same threads and children as CPU time */
    int64_t child_kib;      /* the largest that it has waited for, with mapped files */
};

/* Returns whether it has asked the kernel. With `must` it does, however recently it did before. */
bool jg_own_usage_update(struct jg_own_usage *meter, int64_t now_ns, bool must);

/* Between readings the thread counts as busy, since it is making marks. The next reading takes
 * back what was too much, so sums are right. */
static inline int64_t jg_own_usage_cpu_ns(const struct jg_own_usage *meter, int64_t now_ns)
{
    return meter->cpu_ns + now_ns - meter->read_ns;
}

/* Once for a process, before any reading; and the second in the child of a fork. */
void jg_meters_open(void);
void jg_meters_forget(void);
struct jg_own_memory jg_own_usage_read_memory(void);
