/* What the sampler and the stacks' thread share. Nothing that can block is done under its lock. */
#pragma once

#include <pthread.h>

#include "base/clock.h"
#include "collect/stacks/walk.h"
#include "recorder/plan.h"
#include "recorder/stacks/access.h"
#include "recorder/stacks/pace.h"
#include "recorder/stacks/state.h"

struct jg_stacks_shared {
    const struct jg_plan *plan; /* these two never change */
    int64_t started_us;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct jg_stack_state state;
    struct jg_stack_pace pace;
    struct jg_handovers handovers;
    bool has_watcher;
    bool is_refused;   /* we may not open the memory of processes ourselves */
    bool is_copying;   /* forks have lately been copying their parents' pages */
    bool is_woken;     /* the next round is wanted now */
    char problem[400]; /* why some stacks cannot be read, for a note */
    int readers;       /* threads, with those that are stuck in a read */
    int started_readers;
    int current_reader; /* the serial of the one that is to go on; or 0 */
    int64_t visit_us;   /* when its present visit to a process began; or unknown */
};

/* A thread's own means of reading. */
struct jg_stack_reader {
    struct jg_stacks_shared *shared;
    int serial;
    int yama_scope;
    struct jg_buffer wanted; /* of pid_t, whose memory the watcher is to open */
    struct jg_python_finder finder;
    struct jg_walk walk;
    struct jg_buffer text, addresses;
    struct jg_remote remote;
};

static inline int64_t jg_stacks_age_us(const struct jg_stacks_shared *shared)
{
    return jg_now_us() - shared->started_us;
}

static inline pthread_mutex_t *jg_stacks_lock(pthread_mutex_t *lock)
{
    pthread_mutex_lock(lock);
    return lock;
}

static inline void jg_stacks_unlock(pthread_mutex_t **lock)
{
    pthread_mutex_unlock(*lock);
}

/* Holds the lock until the end of the block. */
#define JG_HOLD_STACKS(shared)                                                 \
    __attribute__((cleanup(jg_stacks_unlock), unused)) pthread_mutex_t *held = \
        jg_stacks_lock(&(shared)->lock)
