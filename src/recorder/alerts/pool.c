#include "recorder/alerts/pool.h"

#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/units.h"

/* Each rise of a trend must be this part of an even share of the whole. */
#define LEAST_SHARE 0.3
#define SHORTEST_CELL_US (400 * JG_MILLISECOND)
#define LEAST_JUMP_BYTES (100.0 * JG_MIB)
#define LEAST_GROWTH_BYTES (16.0 * JG_MIB)
#define FRAGMENTED_FOR_US (10 * JG_SECOND)
/* Growth is no alarm if this share of it fills a heap or a buffer that was reserved before. */
#define FILLED_SHARE 0.6
#define UNFRAGMENTED_SHARE 0.75 /* of the threshold, below which that alert ends */

enum {
    HYSTERESIS_POINTS = 5,
    /* Most jobs climb steeply while they load, so a forecast needs the pool to be this full, and
     * looks no further ahead than a few times as long as the growth has lasted. */
    FORECAST_FROM_PERCENT = 50,
    FORECAST_REACH = 4,
    /* The rest are divisors. A low threshold gets a hysteresis of this part of itself. */
    HYSTERESIS_PARTS = 10,
    FORECAST_RESET_PARTS = 20, /* of the limit, freed before the forecast may be repeated */
    JUMP_PARTS = 10,           /* of the limit: the default threshold of memory-jump */
    GROWTH_PARTS = 50,         /* of the memory in use: less growth is noise */
    LEVEL_PARTS = 8,           /* of that least growth: memory that rose less has levelled off */
};

struct growth {
    double amount; /* 0 unless it is steady */
    double seconds;
};

static void add_to_trend(struct jg_trend *trend, int64_t now_us, double value)
{
    int last = trend->count - 1;
    if (last >= 0 && now_us - trend->cells[last].from_us < jg_pause_for_period(trend->cell_us)) {
        trend->cells[last].low = jg_smaller(trend->cells[last].low, value);
        return;
    }
    if (trend->count > JG_TREND_CELLS)
        memmove(trend->cells, trend->cells + 1, (size_t)--trend->count * sizeof trend->cells[0]);
    trend->cells[trend->count].from_us = now_us;
    trend->cells[trend->count++].low = value;
}

static struct growth steady_growth(const struct jg_trend *trend)
{
    if (trend->count <= JG_TREND_CELLS)
        return (struct growth){0};
    const int last = JG_TREND_CELLS - 1;
    struct growth growth = {trend->cells[last].low - trend->cells[0].low,
                            jg_seconds(trend->cells[last].from_us - trend->cells[0].from_us)};
    /* The open stretch too, so that growth which has just ended is not carried on. */
    for (int i = 1; i <= JG_TREND_CELLS; i++) {
        if (trend->cells[i].low - trend->cells[i - 1].low <= LEAST_SHARE * growth.amount / last)
            return (struct growth){0};
    }
    return growth.amount > 0 ? growth : (struct growth){0};
}

/* The lowest value in the open stretch and the two before it. */
static double recent_low(const struct jg_trend *trend)
{
    double low = NAN;
    for (int i = (int)jg_max(trend->count - 3, 0); i < trend->count; i++)
        low = jg_smaller(low, trend->cells[i].low);
    return low;
}

void jg_pool_init(struct jg_pool *pool, const char *device, bool is_host,
                  const struct jg_alert_settings *settings)
{
    *pool = (struct jg_pool){
        .device = device, .is_host = is_host, .short_run = {.cell_us = SHORTEST_CELL_US}};
    for (int i = 0; i < JG_POOL_SCALES; i++)
        pool->scales[i].cell_us = pool->others_scales[i].cell_us = SHORTEST_CELL_US << i;
    pool->long_run.cell_us = pool->filled.cell_us =
        (int64_t)(settings->thresholds[JG_MEMORY_GROWTH] * JG_SECOND / JG_TREND_CELLS);
}

static double others_of(const struct jg_pool_reading *reading)
{
    return jg_larger(reading->used - reading->own, 0);
}

/* A job that holds less than half may still be what has taken the last of the room. */
bool jg_pool_is_filled_by_job(const struct jg_pool *pool, const struct jg_pool_reading *reading)
{
    return reading->is_of_ranks || reading->own >= reading->used / 2 ||
           (reading->own >= reading->used / 4 &&
            reading->own >= others_of(reading) - pool->first_others);
}

struct view {
    struct jg_pool *pool;
    const struct jg_alert_context *judge;
    const struct jg_pool_reading *reading;
    double percent;
    double own; /* or all that is in use, where the job's part is hidden */
    bool is_hidden, is_others;
};

static bool begins(const struct view *view, enum jg_rule rule, bool has_begun, bool has_ended,
                   bool is_others)
{
    return jg_episode_begins(
        &view->pool->episodes[rule], view->judge,
        (struct jg_alert_condition){rule, view->pool->device, has_begun, has_ended, is_others});
}

#define RAISE(view, rule, ...) \
    jg_episode_raise(&(view)->pool->episodes[rule], (view)->judge, __VA_ARGS__)

struct sentence {
    char text[96];
};

/* What is added to an alert about a limit that others share. */
static struct sentence ownership_note(const struct view *view, enum jg_rule rule)
{
    struct sentence sentence = {""};
    if (view->is_hidden)
        strcpy(sentence.text, " The job's part of that is unknown.");
    else if (view->pool->episodes[rule].is_others)
        snprintf(sentence.text, sizeof sentence.text,
                 " Others share that limit: the job itself holds %.24s.",
                 jg_format_size(view->own).text);
    return sentence;
}

static struct jg_label pool_name(const struct view *view)
{
    struct jg_label label = {"Memory"};
    if (!view->pool->is_host)
        snprintf(label.text, sizeof label.text, "Memory of %.24s", view->pool->device);
    return label;
}

static void judge_level(const struct view *view, enum jg_rule rule)
{
    double threshold = view->judge->settings->thresholds[rule];
    double clear = threshold - jg_smaller(HYSTERESIS_POINTS, threshold / HYSTERESIS_PARTS);
    if (!begins(view, rule, view->percent >= threshold, view->percent < clear, view->is_others))
        return;
    const struct jg_allocation *allocation = view->judge->allocation;
    bool is_allocation = jg_real(allocation->memory_bytes) > view->reading->limit - JG_MIB;
    const char *source = !view->pool->is_host ? "the whole device"
                         : is_allocation      ? allocation->memory_source
                                              : "the nearest cgroup limit";
    RAISE(view, rule, "%s is at %d%%: %s of %s (%s).%s", pool_name(view).text,
          (int)jg_smaller(view->percent, INT_MAX), jg_format_size(view->reading->used).text,
          jg_format_size(view->reading->limit).text, source, ownership_note(view, rule).text);
}

static void judge_forecast(const struct view *view)
{
    double threshold = view->judge->settings->thresholds[JG_MEMORY_FORECAST];
    double left_bytes = jg_larger(view->reading->limit - view->reading->used, 0);
    double rate = 0;
    bool is_imminent = false;
    bool is_others = view->is_others;
    bool high = view->percent >= FORECAST_FROM_PERCENT;
    for (int i = 0; high && i < JG_POOL_SCALES; i++) {
        struct growth growth = steady_growth(&view->pool->scales[i]);
        double seconds = growth.amount > 0 ? left_bytes * growth.seconds / growth.amount : INFINITY;
        is_imminent |= seconds <= 2 * threshold;
        if (rate == 0 && seconds <= jg_smaller(threshold, FORECAST_REACH * growth.seconds)) {
            rate = growth.amount / growth.seconds;
            is_others |= !view->reading->is_of_ranks &&
                         steady_growth(&view->pool->others_scales[i]).amount > growth.amount / 2;
        }
    }
    /* A pause in the growth does not end the episode; memory that is given back does. */
    bool fell = view->reading->used <
                view->pool->forecast_bytes - view->reading->limit / FORECAST_RESET_PARTS;
    if (!begins(view, JG_MEMORY_FORECAST, high && rate > 0, fell && !is_imminent, is_others))
        return;
    view->pool->forecast_bytes = view->reading->used;
    RAISE(view, JG_MEMORY_FORECAST,
          "%s grows %s/s, and at that rate reaches its limit of %s in %s.%s", pool_name(view).text,
          jg_format_size(rate).text, jg_format_size(view->reading->limit).text,
          jg_format_duration(left_bytes / rate).text,
          ownership_note(view, JG_MEMORY_FORECAST).text);
}

static void judge_jump(const struct view *view)
{
    double threshold = view->judge->settings->thresholds[JG_MEMORY_JUMP];
    if (isnan(threshold))
        threshold = jg_larger(LEAST_JUMP_BYTES, view->reading->limit / JUMP_PARTS);
    double rise = view->own - recent_low(&view->pool->short_run);
    if (begins(view, JG_MEMORY_JUMP, rise >= threshold, rise < threshold / 2, view->is_hidden))
        RAISE(view, JG_MEMORY_JUMP, "%s jumped by %s, to %s.", pool_name(view).text,
              jg_format_size(rise).text, jg_format_size(view->own).text);
}

static void judge_growth(const struct view *view)
{
    struct growth growth = steady_growth(&view->pool->long_run);
    double least = jg_larger(LEAST_GROWTH_BYTES, view->own / GROWTH_PARTS);
    bool level = recent_low(&view->pool->long_run) > view->own - least / LEVEL_PARTS;
    const struct jg_trend *filled = &view->pool->filled;
    bool fills_a_reserve = filled->cells[JG_TREND_CELLS - 1].low - filled->cells[0].low >=
                           FILLED_SHARE * growth.amount;
    if (begins(view, JG_MEMORY_GROWTH, growth.amount >= least && !fills_a_reserve,
               level && growth.amount == 0, view->is_hidden))
        RAISE(view, JG_MEMORY_GROWTH, "%s has grown steadily by %s in %s, to %s.",
              pool_name(view).text, jg_format_size(growth.amount).text,
              jg_format_duration(growth.seconds).text, jg_format_size(view->own).text);
}

/* An idle cache is no fragmentation if the allocator says that it could give it back, nor is the
 * moment after a large free. */
static void judge_fragmentation(const struct view *view)
{
    const struct jg_pool_reading *reading = view->reading;
    double threshold = view->judge->settings->thresholds[JG_FRAGMENTATION];
    double stranded =
        isnan(reading->split) ? reading->reserved - reading->allocated : reading->split;
    double percent = stranded >= LEAST_JUMP_BYTES ? 100 * stranded / reading->reserved : 0;
    if (!(percent >= threshold))
        view->pool->unfragmented_us = view->judge->now_us;
    bool lasts = view->judge->now_us - view->pool->unfragmented_us >= FRAGMENTED_FOR_US;
    if (begins(view, JG_FRAGMENTATION, lasts, percent < threshold * UNFRAGMENTED_SHARE, false))
        RAISE(view, JG_FRAGMENTATION,
              "%s is fragmented: the allocator holds %s, and %s of that is unused.",
              pool_name(view).text, jg_format_size(reading->reserved).text,
              jg_format_size(stranded).text);
}

void jg_pool_judge(struct jg_pool *pool, const struct jg_alert_context *judge,
                   const struct jg_pool_reading *reading)
{
    if (!(reading->used >= 0 && reading->limit > 0))
        return;
    struct view view = {pool,
                        judge,
                        reading,
                        100 * reading->used / reading->limit,
                        .own = isnan(reading->own) ? reading->used : reading->own,
                        .is_hidden = isnan(reading->own)};
    /* Another limit is the nearest now, and its use is another's: that is no growth. */
    if (reading->limit != pool->limit) {
        for (int i = 0; i < JG_POOL_SCALES; i++)
            pool->scales[i].count = pool->others_scales[i].count = 0;
        pool->long_run.count = pool->filled.count = pool->short_run.count = 0;
        pool->first_others = others_of(reading);
    }
    pool->limit = reading->limit;
    for (int i = 0; i < JG_POOL_SCALES; i++) {
        add_to_trend(&pool->scales[i], judge->now_us, reading->used);
        add_to_trend(&pool->others_scales[i], judge->now_us, others_of(reading));
    }
    add_to_trend(&pool->short_run, judge->now_us, view.own);
    add_to_trend(&pool->long_run, judge->now_us, view.own);
    add_to_trend(&pool->filled, judge->now_us, reading->filled);

    /* A GPU that others fill is no danger to a job with nothing on it. */
    if (!pool->is_host && reading->own == 0)
        return;
    view.is_others = !jg_pool_is_filled_by_job(pool, reading);
    judge_jump(&view);
    judge_growth(&view);
    judge_fragmentation(&view);
    judge_forecast(&view);
    judge_level(&view, JG_MEMORY_WARNING);
    judge_level(&view, JG_MEMORY_CRITICAL);
}
