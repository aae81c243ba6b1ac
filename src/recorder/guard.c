#include "recorder/guard.h"

#include "base/clock.h"

#define LIST_CHANGES_EVERY_US JG_SECOND
#define LIST_EVERY_US (30 * JG_SECOND)
/* About what one core can touch. */
#define FASTEST_GROWTH_KIB_PER_SECOND (2.0 * JG_MIB)

/* Between samples while memory is short, and at least while it is not. */
#define SHORT_GAP_SECONDS 0.05
#define LEAST_GAP_SECONDS 0.1

enum {
    /* Memory is short from this part of the limit, or when its growth would reach the limit this
     * soon. Growth counts only from the third, since most jobs climb steeply while they load. */
    SHORT_PERCENT = 80,
    SHORT_SECONDS = 5,
    GROWTH_COUNTS_PERCENT = 25,
    SAMPLES_BEFORE_LIMIT = 20,
    /* The largest processes are listed again when memory has moved by 1%, and by this much. */
    RELIST_PARTS = 100,
    RELIST_KIB = 256,
};

/* What other ranks on this host would call the subject of an alert, if they can have it too. */
static const char *shared_name(const struct jg_plan *plan, enum jg_rule rule, const char *device)
{
    const struct jg_allocation *allocation = &plan->setting.allocation;
    JG_EACH_ITEM (gpu, &plan->gpus, const struct jg_gpu_record) {
        if (strcmp(gpu->device, device) == 0)
            return gpu->uuid;
    }
    bool is_shared = allocation->owns_cgroup == 1 || rule == JG_CPU_THROTTLED ||
                     (allocation->memory_kind == JG_LIMIT_ENFORCED && rule != JG_TIME_LIMIT);
    return is_shared ? allocation->cgroup : NULL;
}

/* Whether a GPU is the job's only by a guess: no process of the job was seen on it, and nothing
 * gave it to the job beyond doubt. */
static bool is_doubtful_gpu(const struct jg_plan *plan, const char *device)
{
    JG_EACH_ITEM (gpu, &plan->gpus, const struct jg_gpu_record) {
        if (strcmp(gpu->device, device) == 0)
            return gpu->is_used != 1 && (gpu->is_allocated != 1 || gpu->is_guessed == 1);
    }
    return false;
}

static void raise_alert(void *context, enum jg_rule rule, const struct jg_alert *raised)
{
    struct jg_guard *guard = context;

    struct jg_alert alert = *raised;
    alert.signal = JG_UNKNOWN;
    alert.spares_job |= rule == JG_GPU_IDLE && is_doubtful_gpu(guard->plan, alert.device);
    jg_actions_take(&guard->actions, rule, &alert, guard->frame,
                    shared_name(guard->plan, rule, alert.device));
    jg_writer_add_fields(guard->writer, JG_RECORD_ALERT, jg_alert_fields, &alert);
    if (guard->plan->take_alert)
        guard->plan->take_alert(guard->plan->alert_context, &alert);
    if (strcmp(alert.level, "info") == 0 && !alert.actions[0])
        return;
    guard->in_trouble = true;
    if (!guard->plan->settings->quiet)
        jg_buffer_add_string(guard->remarks, "%s: %s%s%s%s", alert.name, alert.message,
                             alert.actions[0] ? " jobgauge " : "", alert.actions,
                             alert.actions[0] ? "." : "");
}

static void clear_alert(void *context, enum jg_rule rule, const char *device)
{
    jg_actions_end_episode(&((struct jg_guard *)context)->actions, rule, device);
}

void jg_guard_open(struct jg_guard *guard)
{
    const struct jg_plan *plan = guard->plan;
    guard->engine.judge = (struct jg_judge){.settings = &plan->settings->alerts,
                                            .allocation = &plan->setting.allocation,
                                            .sink = {guard, raise_alert, clear_alert}};
    guard->engine.started_unix_us = plan->start.unix_us;
    guard->actions =
        (struct jg_actions){.plan = plan, .tree = guard->tree, .remarks = guard->remarks};
    /* A job may live at its limit for a month: 1 MiB at once, and 2.5 MiB more in that time. */
    guard->detail_bytes = (struct jg_budget){.most = JG_MIB, .us_per_unit = JG_SECOND};
    guard->used = jg_frame_find(guard->frame, JG_MEMORY, JG_ALLOCATION);
    guard->limit = jg_frame_find(guard->frame, JG_MEMORY_LIMIT, JG_ALLOCATION);
    guard->seconds_to_limit = INFINITY;
    guard->used_kib = JG_UNKNOWN;
    jg_kills_open(&guard->kills, &plan->setting, guard->frame);
}

static double percent_used(const struct jg_guard *guard)
{
    return 100 * jg_real(guard->used_kib) / jg_real(jg_frame_get(guard->frame, guard->limit));
}

static void measure_headroom(struct jg_guard *guard)
{
    int64_t used_kib = jg_frame_get(guard->frame, guard->used);
    double grown_kib = jg_real(used_kib) - jg_real(guard->used_kib);
    double seconds = jg_seconds(guard->frame->time_us - guard->used_at_us);
    double left_kib = jg_real(jg_frame_get(guard->frame, guard->limit)) - jg_real(used_kib);
    /* Growth comes in steps, so the estimate fades rather than ends with a tick that has none. */
    guard->seconds_to_limit =
        jg_smaller(2 * guard->seconds_to_limit + seconds,
                   grown_kib > 0 ? jg_larger(left_kib, 0) * seconds / grown_kib : NAN);
    guard->used_kib = used_kib;
    guard->used_at_us = guard->frame->time_us;
}

static void list_largest(struct jg_guard *guard, bool is_short)
{
    int64_t now_us = guard->frame->time_us;
    int64_t kib = jg_or(jg_frame_get(guard->frame, guard->kills.tree_used), 0);
    bool changed =
        jg_distance(kib, guard->listed_kib) > jg_max(guard->listed_kib / RELIST_PARTS, RELIST_KIB);
    int64_t pause_us = !changed ? LIST_EVERY_US : is_short ? 0 : LIST_CHANGES_EVERY_US;
    if (!guard->tree || (guard->listed_at_us > 0 && now_us - guard->listed_at_us < pause_us))
        return;
    guard->listed_kib = kib;
    guard->listed_at_us = now_us;
    jg_buffer_clear(&guard->payload);
    jg_tree_put_largest(guard->tree, &guard->payload);
    jg_flight_add_record(&guard->flight, now_us, JG_RECORD_LARGEST, &guard->payload);
}

static void check_for_kill(struct jg_guard *guard, bool last)
{
    struct jg_kill kill;
    if (!jg_kills_check(&guard->kills, guard->tree, guard->frame, last, &kill))
        return;
    jg_guard_write_detail(guard);
    jg_writer_add_fields(guard->writer, JG_RECORD_KILL, jg_kill_fields, &kill);
    guard->in_trouble = true;
}

bool jg_guard_watch(struct jg_guard *guard, bool last)
{
    if (guard->was_short)
        guard->detail_bytes.spent += guard->writer->total_bytes - guard->written_bytes;
    guard->written_bytes = guard->writer->total_bytes;
    guard->in_trouble = false;
    check_for_kill(guard, last);
    if (last)
        return true;
    jg_alert_engine_judge(&guard->engine, guard->frame);
    jg_actions_follow_up(&guard->actions, guard->frame->time_us);

    measure_headroom(guard);
    double percent = percent_used(guard);
    bool is_short = percent >= SHORT_PERCENT ||
                    (percent >= GROWTH_COUNTS_PERCENT && guard->seconds_to_limit < SHORT_SECONDS);
    list_largest(guard, is_short);
    /* Each step closer to the limit is written whatever was spent, since there can be only so many.
     */
    bool new_high =
        is_short && guard->used_kib - guard->highest_kib > guard->highest_kib / JG_NEW_HIGH_PARTS;
    if (new_high)
        guard->highest_kib = guard->used_kib;
    bool affordable = jg_budget_left(&guard->detail_bytes, guard->frame->time_us) > 0;
    guard->was_short = new_high || ((is_short || guard->in_trouble) && affordable);
    if (guard->was_short)
        jg_guard_write_detail(guard);
    return guard->was_short || guard->in_trouble;
}

void jg_guard_keep_frame(struct jg_guard *guard)
{
    jg_flight_add_frame(&guard->flight, guard->frame);
}

void jg_guard_write_detail(struct jg_guard *guard)
{
    jg_flight_write(&guard->flight, guard->writer);
}

int64_t jg_guard_wanted_us(const struct jg_guard *guard)
{
    double percent = percent_used(guard);
    if (isnan(percent))
        return INT64_MAX;
    double left_kib = jg_real(jg_frame_get(guard->frame, guard->limit)) - jg_real(guard->used_kib);
    double seconds = jg_larger(left_kib / FASTEST_GROWTH_KIB_PER_SECOND, LEAST_GAP_SECONDS);
    if (percent >= SHORT_PERCENT)
        seconds = SHORT_GAP_SECONDS;
    if (percent >= GROWTH_COUNTS_PERCENT)
        seconds = jg_smaller(seconds, guard->seconds_to_limit / SAMPLES_BEFORE_LIMIT);
    /* In steps, so that the timer is seldom set. */
    return ((int64_t)(jg_smaller(seconds, 3600) * 100 + 0.5)) * 10 * JG_MILLISECOND;
}

void jg_guard_close(struct jg_guard *guard)
{
    jg_alert_engine_free(&guard->engine);
    jg_actions_free(&guard->actions);
    jg_kills_close(&guard->kills);
    jg_flight_free(&guard->flight);
    jg_buffer_free(&guard->payload);
}
