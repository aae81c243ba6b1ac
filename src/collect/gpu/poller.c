#include "collect/gpu/poller.h"

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/thread.h"
#include "collect/gpu/choice.h"
#include "collect/gpu/owners.h"

/* Those that are not the job's are looked at only to see whether they have become so. */
#define SURVEY_OTHERS_EVERY_US (400 * JG_MILLISECOND)
#define LEAST_LEAD_US (3 * JG_MILLISECOND)

enum {
    STACK_BYTES = 2 << 20
};

static const struct jg_gpu_backend *const backends[] = {&jg_nvml_backend, &jg_drm_backend};

static struct {
    int timer;
    _Atomic bool is_needed;
    _Atomic int64_t busy_since_us;
    _Atomic int64_t lead_us;

    pthread_mutex_t lock; /* guards this group */
    pthread_cond_t polled;
    int64_t asked, answered; /* thorough polls */
    struct jg_buffer tree;
    bool has_new_tree, has_news;
    struct jg_gpu_news news;

    struct jg_gpu_board board; /* this group is the thread's own */
    int64_t survey_others_at_us;
    struct jg_gpu *order[JG_MOST_GPUS];
    int adopted;
} poller = {.timer = -1, .lock = PTHREAD_MUTEX_INITIALIZER};

static void poll_gpu(struct jg_gpu *gpu)
{
    struct jg_gpu_board *board = &poller.board;
    if (!gpu->is_lost) {
        gpu->backend->survey(board, gpu);
        jg_gpu_find_owners(board, gpu);
    }
    if (!jg_gpu_is_the_jobs(gpu))
        return;
    int place = 0;
    while (place < poller.adopted && poller.order[place] != gpu)
        place++;
    if (place == poller.adopted)
        poller.order[poller.adopted++] = gpu;
    gpu->backend->read(board, gpu);
    /* Of a GPU that is lost, only the error that came with that is still news. */
    int64_t xids = gpu->state.figures[JG_GPU_XIDS];
    if (gpu->is_lost)
        jg_gpu_forget_figures(gpu);
    else
        jg_gpu_share_out(board, gpu);
    gpu->state.figures[JG_GPU_XIDS] = xids;
}

static void poll_all(void)
{
    struct jg_gpu_board *board = &poller.board;
    bool may_adopt = board->target->main_pid != 0 && !board->target->gpus.list;
    bool others_too = may_adopt && (board->thorough || board->now_us >= poller.survey_others_at_us);
    if (others_too)
        poller.survey_others_at_us = board->now_us + SURVEY_OTHERS_EVERY_US;
    for (int i = 0; i < board->count; i++) {
        if (others_too || jg_gpu_is_the_jobs(board->gpus[i]))
            poll_gpu(board->gpus[i]);
    }
}

/* Returns which request it answers. */
static int64_t take_orders(void)
{
    struct jg_gpu_board *board = &poller.board;
    pthread_mutex_lock(&poller.lock);
    int64_t asked = poller.asked;
    board->thorough = asked > poller.answered;
    if (poller.has_new_tree) {
        jg_buffer_clear(&board->tree);
        jg_buffer_add(&board->tree, poller.tree.data, poller.tree.size);
    }
    poller.has_new_tree = false;
    pthread_mutex_unlock(&poller.lock);
    poller.busy_since_us = board->now_us = jg_now_us();
    return asked;
}

static void publish(int64_t asked)
{
    struct jg_gpu_board *board = &poller.board;
    poller.lead_us = LEAST_LEAD_US + (poller.lead_us + jg_now_us() - board->now_us) / 2;
    pthread_mutex_lock(&poller.lock);
    jg_buffer_clear(&poller.news.gpus);
    for (int i = 0; i < poller.adopted; i++)
        jg_buffer_add(&poller.news.gpus, &poller.order[i]->state, sizeof(struct jg_gpu_state));
    jg_buffer_add(&poller.news.warnings, board->warnings.data, board->warnings.size);
    jg_buffer_clear(&board->warnings);
    poller.news.from_us = board->now_us;
    poller.news.to_us = jg_now_us();
    poller.has_news = true;
    poller.answered = asked;
    poller.is_needed = board->count > 0;
    poller.busy_since_us = 0;
    pthread_cond_broadcast(&poller.polled);
    pthread_mutex_unlock(&poller.lock);
}

static void *serve(void *unused)
{
    for (size_t i = 0; i < JG_COUNT(backends); i++)
        backends[i]->open(&poller.board);
    /* The C library keeps the text of a failed dlopen() until it has been asked for twice. */
    while (dlerror())
        continue;
    jg_gpus_choose(&poller.board);
    poller.board.is_in_container = poller.board.count > 0 && jg_is_in_pid_namespace();
    uint64_t expirations;
    do {
        int64_t asked = take_orders();
        poll_all();
        publish(asked);
    } while (poller.board.count > 0 && read(poller.timer, &expirations, sizeof expirations) > 0);
    return unused;
}

void jg_gpu_poller_start(const struct jg_target *target)
{
    pthread_condattr_t clock;
    pthread_condattr_init(&clock);
    pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
    pthread_cond_init(&poller.polled, &clock);
    poller.board.target = target;
    poller.timer = jg_fd_above_stdio(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
    poller.busy_since_us = jg_now_us();
    poller.is_needed = true;

    pthread_t thread;
    if (poller.timer >= 0 && jg_thread_start(&thread, STACK_BYTES, serve, NULL)) {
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

void jg_gpu_poller_plan(int64_t ready_at_us)
{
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

void jg_gpu_poller_set_tree(const struct jg_buffer *pids)
{
    pthread_mutex_lock(&poller.lock);
    jg_buffer_clear(&poller.tree);
    jg_buffer_add(&poller.tree, pids->data, pids->size);
    poller.has_new_tree = true;
    pthread_mutex_unlock(&poller.lock);
}

bool jg_gpu_poller_take(struct jg_gpu_news *news)
{
    pthread_mutex_lock(&poller.lock);
    bool has_news = poller.has_news;
    if (has_news) {
        struct jg_gpu_news spare = *news;
        *news = poller.news;
        poller.news = spare;
        jg_buffer_clear(&poller.news.warnings);
    }
    poller.has_news = false;
    pthread_mutex_unlock(&poller.lock);
    return has_news;
}

int64_t jg_gpu_poller_busy_us(void)
{
    int64_t since_us = poller.busy_since_us;
    return since_us ? jg_max(jg_now_us() - since_us, 1) : 0;
}
