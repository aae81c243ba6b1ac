#include "collect/errand.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"

struct jg_errand {
    void (*run)(void *data);
    int64_t started_us;

    pthread_mutex_t lock; /* guards this group */
    pthread_cond_t done;
    bool is_done, is_dropped;

    max_align_t data[];
};

static atomic_bool are_held;

static void destroy(struct jg_errand *errand)
{
    pthread_cond_destroy(&errand->done);
    pthread_mutex_destroy(&errand->lock);
    free(errand);
}

static void *run_thread(void *context)
{
    struct jg_errand *errand = context;
    errand->run(errand->data);
    pthread_mutex_lock(&errand->lock);
    errand->is_done = true;
    bool is_dropped = errand->is_dropped;
    pthread_cond_signal(&errand->done);
    pthread_mutex_unlock(&errand->lock);
    if (is_dropped)
        destroy(errand);
    return NULL;
}

struct jg_errand *jg_errand_start(void (*run)(void *data), const void *data, size_t size)
{
    struct jg_errand *errand = are_held ? NULL : malloc(sizeof *errand + size);
    if (!errand)
        return NULL;
    *errand = (struct jg_errand){
        .run = run, .started_us = jg_now_us(), .lock = PTHREAD_MUTEX_INITIALIZER};
    memcpy(errand->data, data, size);
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&errand->done, &attributes);
    pthread_condattr_destroy(&attributes);

    pthread_t thread;
    if (!jg_thread_start(&thread, JG_SMALL_STACK_BYTES, run_thread, errand)) {
        destroy(errand);
        return NULL;
    }
    pthread_detach(thread);
    return errand;
}

void *jg_errand_await(struct jg_errand *errand, int64_t deadline_us)
{
    if (!errand)
        return NULL;
    struct timespec deadline = jg_timespec(deadline_us);
    pthread_mutex_lock(&errand->lock);
    while (!errand->is_done && jg_now_us() < deadline_us)
        pthread_cond_timedwait(&errand->done, &errand->lock, &deadline);
    bool is_done = errand->is_done;
    pthread_mutex_unlock(&errand->lock);
    return is_done ? errand->data : NULL;
}

int64_t jg_errand_started_us(const struct jg_errand *errand)
{
    return errand->started_us;
}

void jg_errand_drop(struct jg_errand **errand)
{
    if (!*errand)
        return;
    pthread_mutex_lock(&(*errand)->lock);
    (*errand)->is_dropped = true;
    bool is_done = (*errand)->is_done;
    pthread_mutex_unlock(&(*errand)->lock);
    if (is_done)
        destroy(*errand);
    *errand = NULL;
}

void jg_errands_hold(bool holds)
{
    are_held = holds;
}

bool jg_errands_are_held(void)
{
    return are_held;
}
