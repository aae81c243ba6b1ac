#include "recorder/alerts/engine.h"

#include "base/clock.h"
#include "base/units.h"
#include "recorder/alerts/pool.h"

#define RATE_WINDOW_US (2 * JG_SECOND)
/* By default the time limit is announced when this part of it is left, or five minutes. */
#define TIME_WARNING_PARTS 10
#define LONGEST_TIME_WARNING_SECONDS 300.0
#define IDLE_BELOW 0.05

enum {
    LEAST_PERIODS = 5,
    IDLE_CELLS = 20,
    /* Others are to blame if the cgroup used this many times the job's CPU time. It is over 2 since
     * the cgroup is read once a second, so its part of a window can be off by half. */
    OTHERS_CPU_FACTOR = 3,
};

/* A window that slides a cell at a time. Zeroed, it is empty. */
struct idle_watch {
    struct {
        double busy_seconds, seconds;
    } cells[IDLE_CELLS + 1]; /* the first is still open */
    int64_t judged_us;
    struct jg_episode episode;
};

/* The rule for a GPU that the job holds and hardly uses. `busy` is a fraction, or NAN. */
static void judge_idle(struct idle_watch *watch, const struct jg_alert_context *judge,
                       const char *device, double busy)
{
    double window = judge->settings->thresholds[JG_GPU_IDLE];
    double step = watch->judged_us ? jg_seconds(judge->now_us - watch->judged_us) : 0;
    watch->judged_us = judge->now_us;
    /* A GPU that we cannot see is not idle, and nobody's job is stopped for it. */
    if (isnan(busy)) {
        memset(watch->cells, 0, sizeof watch->cells);
        return;
    }
    if (watch->cells[0].seconds >= window / IDLE_CELLS) {
        memmove(watch->cells + 1, watch->cells, IDLE_CELLS * sizeof watch->cells[0]);
        memset(watch->cells, 0, sizeof watch->cells[0]);
    }
    watch->cells[0].busy_seconds += busy * step;
    watch->cells[0].seconds += step;

    double busy_seconds = 0;
    double seconds = 0;
    for (int i = 0; i <= IDLE_CELLS && seconds < window; i++) {
        busy_seconds += watch->cells[i].busy_seconds;
        seconds += watch->cells[i].seconds;
    }
    bool is_idle = seconds >= window && busy_seconds < IDLE_BELOW * seconds;
    bool is_busy = busy_seconds > 2 * IDLE_BELOW * seconds;
    struct jg_alert_condition condition = {JG_GPU_IDLE, device, is_idle, is_busy, false};
    if (jg_episode_begins(&watch->episode, judge, condition))
        jg_episode_raise(&watch->episode, judge, "The job kept %s busy for %.1f%% of the last %s.",
                         device, 100 * busy_seconds / seconds, jg_format_duration(window).text);
}

enum {
    OWN,
    BUSY,
    USED,
    LIMIT,
    ALLOCATED,
    RESERVED,
    SPLIT,
    FILLED,
    POOL_SERIES
};

struct pool_slot {
    int series[POOL_SERIES];
    struct jg_pool pool;
    struct idle_watch idle;
};

/* The allocation is a pool, and so is each GPU, and any other device that an allocator tells of. */
static void find_pools(struct jg_alert_engine *engine, const struct jg_frame *frame)
{
    static const enum jg_metric metrics[POOL_SERIES] = {
        JG_GPU_JOB_MEMORY,      JG_GPU_JOB_UTIL,       JG_MEMORY,          JG_MEMORY_LIMIT,
        JG_ALLOCATOR_ALLOCATED, JG_ALLOCATOR_RESERVED, JG_ALLOCATOR_SPLIT, JG_MEMORY_FILLED};
    for (; engine->known_series < frame->count; engine->known_series++) {
        const struct jg_series *series = &frame->series[engine->known_series];
        bool is_known = series->scope != JG_ALLOCATION && series->scope != JG_GPU &&
                        series->metric != JG_ALLOCATOR_ALLOCATED;
        JG_EACH_ITEM (slot, &engine->pools, const struct pool_slot)
            is_known |= strcmp(slot->pool.device, series->device) == 0;
        if (is_known)
            continue;
        struct pool_slot slot = {0};
        jg_pool_init(&slot.pool, series->device, series->scope == JG_ALLOCATION,
                     engine->judge.settings);
        jg_buffer_add(&engine->pools, &slot, sizeof slot);
    }
    JG_EACH_ITEM (slot, &engine->pools, struct pool_slot) {
        for (int figure = 0; figure < POOL_SERIES; figure++)
            slot->series[figure] = jg_frame_find_on(frame, metrics[figure], slot->pool.device);
        if (slot->pool.is_host) {
            slot->series[OWN] = jg_frame_find(frame, JG_MEMORY, JG_TREE);
            slot->series[FILLED] = jg_frame_find(frame, JG_MEMORY_FILLED, JG_TREE);
        }
    }
}

/* Ranks that share their job's limit are not each other's neighbours: all must save together. */
static bool is_limit_of_ranks(const struct jg_allocation *allocation, double limit)
{
    return jg_allocation_is_shared_by_ranks(allocation) &&
           (allocation->memory_kind == JG_LIMIT_ENFORCED ||
            allocation->memory_kind == JG_LIMIT_REQUESTED) &&
           jg_real(allocation->memory_bytes) > limit - JG_MIB;
}

static struct jg_pool_reading read_pool(const struct jg_alert_engine *engine,
                                        const struct pool_slot *slot, const struct jg_frame *frame)
{
    struct jg_pool_reading reading = {
        .own = jg_frame_value(frame, slot->series[OWN]),
        .used = jg_frame_value(frame, slot->series[USED]),
        .limit = jg_frame_value(frame, slot->series[LIMIT]),
        .allocated = jg_frame_value(frame, slot->series[ALLOCATED]),
        .reserved = jg_frame_value(frame, slot->series[RESERVED]),
        .split = jg_frame_value(frame, slot->series[SPLIT]),
        .filled = jg_frame_value(frame, slot->series[FILLED]),
    };
    /* Where a driver hides the job's part, its allocator may tell. */
    if (isnan(reading.own) && !slot->pool.is_host)
        reading.own = isnan(reading.reserved) ? reading.allocated : reading.reserved;
    reading.is_of_ranks =
        slot->pool.is_host && is_limit_of_ranks(engine->judge.allocation, reading.limit);
    return reading;
}

static void judge_pools(struct jg_alert_engine *engine, const struct jg_frame *frame)
{
    if (engine->known_series < frame->count)
        find_pools(engine, frame);
    JG_EACH_ITEM (slot, &engine->pools, struct pool_slot) {
        struct jg_pool_reading reading = read_pool(engine, slot, frame);
        jg_pool_judge(&slot->pool, &engine->judge, &reading);
        if (slot->series[BUSY] >= 0)
            judge_idle(&slot->idle, &engine->judge, slot->pool.device,
                       jg_frame_value(frame, slot->series[BUSY]));
    }
}

static bool begins(struct jg_alert_engine *engine, enum jg_rule rule, bool has_begun,
                   bool has_ended, bool is_others)
{
    return jg_episode_begins(&engine->episodes[rule], &engine->judge,
                             (struct jg_alert_condition){rule, jg_scope_names[JG_ALLOCATION],
                                                         has_begun, has_ended, is_others});
}

static double gain(int64_t now, int64_t before)
{
    return jg_real(now) - jg_real(before);
}

static void judge_throttling(struct jg_alert_engine *engine, const struct jg_rate_window *now)
{
    double threshold = engine->judge.settings->thresholds[JG_CPU_THROTTLED];
    double periods = gain(now->periods, engine->window.periods);
    double throttled = gain(now->throttled_periods, engine->window.throttled_periods);
    double percent = periods >= LEAST_PERIODS ? 100 * throttled / periods : 0;
    const struct jg_allocation *allocation = engine->judge.allocation;
    double own_us = gain(now->own_cpu_us, engine->window.own_cpu_us);
    bool is_others =
        !jg_allocation_is_shared_by_ranks(allocation) &&
        OTHERS_CPU_FACTOR * own_us < gain(now->group_cpu_us, engine->window.group_cpu_us);
    if (begins(engine, JG_CPU_THROTTLED, percent >= threshold, percent < threshold / 2, is_others))
        jg_episode_raise(&engine->episodes[JG_CPU_THROTTLED], &engine->judge,
                         "%s CPU quota of %g cores in %.0f%% of the kernel's scheduling periods.",
                         is_others ? "Others in the job's cgroup used up its"
                                   : "The job ran into its",
                         jg_real(allocation->centicores) / 100, percent);
}

static int64_t latest(const struct jg_frame *frame, enum jg_metric metric, enum jg_scope scope)
{
    return jg_frame_get(frame, jg_frame_find(frame, metric, scope));
}

static bool others_fill_memory(const struct jg_alert_engine *engine, const struct jg_frame *frame)
{
    JG_EACH_ITEM (slot, &engine->pools, const struct pool_slot) {
        struct jg_pool_reading reading = read_pool(engine, slot, frame);
        if (slot->pool.is_host)
            return reading.used > reading.limit / 2 &&
                   !jg_pool_is_filled_by_job(&slot->pool, &reading);
    }
    return false;
}

static void judge_rates(struct jg_alert_engine *engine, const struct jg_frame *frame)
{
    if (engine->judge.now_us - engine->window.from_us < RATE_WINDOW_US)
        return;
    struct jg_rate_window now = {
        .from_us = engine->judge.now_us,
        .periods = latest(frame, JG_CPU_PERIODS, JG_CGROUP),
        .throttled_periods = latest(frame, JG_CPU_THROTTLED_PERIODS, JG_CGROUP),
        .own_cpu_us = latest(frame, JG_CPU_TIME, JG_TREE),
        .group_cpu_us = latest(frame, JG_CPU_TIME, JG_CGROUP),
    };
    judge_throttling(engine, &now);
    engine->window = now;
}

static void judge_time(struct jg_alert_engine *engine)
{
    const struct jg_allocation *allocation = engine->judge.allocation;
    double threshold = engine->judge.settings->thresholds[JG_TIME_LIMIT];
    if (isnan(threshold))
        threshold = jg_smaller(jg_seconds(allocation->time_us) / TIME_WARNING_PARTS,
                               LONGEST_TIME_WARNING_SECONDS);
    if (!jg_known(allocation->ends_unix_us))
        return;
    double left = jg_seconds(allocation->ends_unix_us - engine->started_unix_us -
                             engine->judge.now_us - engine->suspended_us);
    if (begins(engine, JG_TIME_LIMIT, left <= threshold, false, false))
        jg_episode_raise(&engine->episodes[JG_TIME_LIMIT], &engine->judge,
                         "The time limit comes in %s (%s).",
                         jg_format_duration(jg_larger(left, 0)).text, allocation->time_source);
}

void jg_alert_engine_judge(struct jg_alert_engine *engine, const struct jg_frame *frame)
{
    engine->judge.now_us = frame->time_us - engine->suspended_us;
    judge_pools(engine, frame);
    if (jg_thrashing_follow(&engine->thrashing, &engine->judge, frame))
        jg_thrashing_judge(&engine->thrashing, &engine->episodes[JG_THRASHING], &engine->judge,
                           frame, others_fill_memory(engine, frame));
    judge_rates(engine, frame);
    judge_time(engine);
    jg_room_judge(&engine->room, &engine->judge, frame);
}

void jg_alert_engine_rearm(struct jg_alert_engine *engine, enum jg_rule rule)
{
    engine->episodes[rule] = (struct jg_episode){0};
    JG_EACH_ITEM (slot, &engine->pools, struct pool_slot)
        slot->pool.episodes[rule] = (struct jg_episode){0};
    if (rule == JG_DISK_FULL)
        jg_room_rearm(&engine->room);
}

void jg_alert_engine_free(struct jg_alert_engine *engine)
{
    jg_buffer_free(&engine->pools);
    jg_buffer_free(&engine->room.watches);
}
