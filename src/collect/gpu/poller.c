#include "collect/gpu/poller.h"

#include <dlfcn.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/thread.h"
#include "collect/gpu/choice.h"
#include "collect/gpu/owners.h"

/* Those that are not the job's are looked at only to see whether they have become so. */
#define LIST_OTHERS_EVERY_US (400 * JG_MILLISECOND)
#define LEAST_LEAD_US (3 * JG_MILLISECOND)

enum {
    STACK_BYTES = 2 << 20
};

static struct {
    int timer;
    _Atomic bool is_needed;
    _Atomic int64_t busy_since_us;
    _Atomic int64_t lead_us;

    pthread_mutex_t lock; /* guards this group */
    pthread_cond_t polled;
    int64_t asked, answered; /* thorough polls */
    struct jg_buffer tree;
    bool has_new_tree, has_result;
    struct jg_gpu_poll_result result;

    struct jg_gpu_inventory inventory; /* this group is the thread's own */
    int64_t list_others_at_us;
    struct jg_gpu *order[JG_MOST_GPUS];
    int adopted;
} poller = {.timer = -1, .lock = PTHREAD_MUTEX_INITIALIZER};

static void poll_gpu(struct jg_gpu *gpu)
{
    struct jg_gpu_inventory *inventory = &poller.inventory;
    if (!gpu->is_lost) {
        gpu->backend->list_processes(inventory, gpu);
        jg_gpu_find_owners(inventory, gpu);
    }
    if (!jg_gpu_is_the_jobs(gpu))
        return;
    int place = 0;
    while (place < poller.adopted && poller.order[place] != gpu)
        place++;
    if (place == poller.adopted)
        poller.order[poller.adopted++] = gpu;
    gpu->backend->read(inventory, gpu);
    /* Of a GPU that is lost, only the error that came with that still holds. */
    int64_t xids = gpu->state.figures[JG_GPU_XIDS];
    if (gpu->is_lost)
        jg_gpu_forget_figures(gpu);
    else
        jg_gpu_set_job_share(inventory, gpu);
    gpu->state.figures[JG_GPU_XIDS] = xids;
}

static void poll_all(void)
{
    struct jg_gpu_inventory *inventory = &poller.inventory;
    bool may_adopt = inventory->target->main_pid != 0 && !inventory->target->gpus.list;
    bool others_too =
        may_adopt && (inventory->thorough || inventory->now_us >= poller.list_others_at_us);
    if (others_too)
        poller.list_others_at_us = inventory->now_us + LIST_OTHERS_EVERY_US;
    for (int i = 0; i < inventory->count; i++) {
        if (others_too || jg_gpu_is_the_jobs(inventory->gpus[i]))
            poll_gpu(inventory->gpus[i]);
    }
}

/* Returns which request it answers. */
static int64_t take_requests(void)
{
    struct jg_gpu_inventory *inventory = &poller.inventory;
    pthread_mutex_lock(&poller.lock);
    int64_t asked = poller.asked;
    inventory->thorough = asked > poller.answered;
    if (poller.has_new_tree) {
        jg_buffer_clear(&inventory->tree);
        jg_buffer_add(&inventory->tree, poller.tree.data, poller.tree.size);
    }
    poller.has_new_tree = false;
    pthread_mutex_unlock(&poller.lock);
    poller.busy_since_us = inventory->now_us = jg_now_us();
    return asked;
}

static void publish(int64_t asked)
{
    struct jg_gpu_inventory *inventory = &poller.inventory;
    poller.lead_us = LEAST_LEAD_US + (poller.lead_us + jg_now_us() - inventory->now_us) / 2;
    pthread_mutex_lock(&poller.lock);
    jg_buffer_clear(&poller.result.gpus);
    jg_buffer_clear(&poller.result.processes);
    poller.result.has_all_processes = true;
    for (int i = 0; i < poller.adopted; i++) {
        const struct jg_gpu *gpu = poller.order[i];
        jg_buffer_add(&poller.result.gpus, &gpu->state, sizeof gpu->state);
        if (jg_known(gpu->state.figures[JG_GPU_JOB_MEMORY]))
            jg_buffer_add(&poller.result.processes, gpu->processes.data, gpu->processes.size);
        else
            poller.result.has_all_processes &= !jg_known(gpu->state.figures[JG_MEMORY]);
    }
    jg_buffer_add(&poller.result.warnings, inventory->warnings.data, inventory->warnings.size);
    jg_buffer_clear(&inventory->warnings);
    poller.result.from_us = inventory->now_us;
    poller.result.to_us = jg_now_us();
    poller.has_result = true;
    poller.answered = asked;
    poller.is_needed = inventory->count > 0;
    poller.busy_since_us = 0;
    pthread_cond_broadcast(&poller.polled);
    pthread_mutex_unlock(&poller.lock);
}

static void *run_poller(void *unused)
{
    jg_nvml_backend.open(&poller.inventory);
    jg_drm_backend.open(&poller.inventory);
    /* The C library keeps the text of a failed dlopen() until it has been asked for twice. */
    while (dlerror())
        continue;
    jg_gpus_choose(&poller.inventory);
    poller.inventory.is_in_container = poller.inventory.count > 0 && jg_is_in_pid_namespace();
    uint64_t expirations;
    do {
        int64_t asked = take_requests();
        poll_all();
        publish(asked);
    } while (poller.inventory.count > 0 &&
             read(poller.timer, &expirations, sizeof expirations) > 0);
    return unused;
}

void jg_gpu_poller_start(const struct jg_target *target)
{
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&poller.polled, &clock);
    poller.inventory.target = target;
    poller.timer = jg_fd_above_stdio(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    poller.busy_since_us = jg_now_us();
    poller.is_needed = true;

    pthread_t thread;
    if (poller.timer >= 0 && jg_thread_start(&thread, STACK_BYTES, run_poller, NULL)) {
        pthread_detach(thread);
    } else {
        poller.is_needed = false;
        poller.busy_since_us = 0;
    }
}

bool jg_gpu_poller_is_needed(void)
{
    return poller.is_needed;
}

static void set_timer(int64_t at_us)
{
    struct itimerspec timer = {.it_value = jg_timespec(jg_max(at_us, 1))};
    timerfd_settime(poller.timer, TFD_TIMER_ABSTIME, &timer, NULL);
}

void jg_gpu_poller_plan(const struct jg_buffer *pids, int64_t ready_at_us)
{
    pthread_mutex_lock(&poller.lock);
    jg_buffer_clear(&poller.tree);
    jg_buffer_add(&poller.tree, pids->data, pids->size);
    poller.has_new_tree = true;
    pthread_mutex_unlock(&poller.lock);
    /* A driver so slow that it would be polled without pause gets as long again to rest. */
    set_timer(jg_max(ready_at_us - poller.lead_us, jg_now_us() + poller.lead_us / 2));
}

void jg_gpu_poller_catch_up(int64_t patience_us)
{
    struct timespec deadline = jg_timespec(jg_now_us() + patience_us);
    pthread_mutex_lock(&poller.lock);
    int64_t asked = ++poller.asked;
    set_timer(0);
    while (poller.is_needed && poller.answered < asked &&
           pthread_cond_timedwait(&poller.polled, &poller.lock, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&poller.lock);
}

bool jg_gpu_poller_take(struct jg_gpu_poll_result *result)
{
    pthread_mutex_lock(&poller.lock);
    bool has_result = poller.has_result;
    if (has_result) {
        struct jg_gpu_poll_result spare = *result;
        *result = poller.result;
        poller.result = spare;
        jg_buffer_clear(&poller.result.warnings);
    }
    poller.has_result = false;
    pthread_mutex_unlock(&poller.lock);
    return has_result;
}

int64_t jg_gpu_poller_busy_us(void)
{
    int64_t since_us = poller.busy_since_us;
    return since_us ? jg_max(jg_now_us() - since_us, 1) : 0;
}
