#include "recorder/health.h"

#include "base/clock.h"

#define LIST_CHANGES_EVERY_US JG_SECOND
#define LIST_EVERY_US (30 * JG_SECOND)
/* An alert about growth names a line only if that grew so lately. */
#define RECENT_JUMP_US (3 * JG_SECOND)
#define RECENT_GROWTH_US (600 * JG_SECOND)
/* About what one core can touch. */
#define FASTEST_GROWTH_KIB_PER_SECOND (2.0 * JG_MIB)

/* Between samples while memory is short, and at least while it is not. */
#define NEAR_GAP_SECONDS 0.05
#define LEAST_GAP_SECONDS 0.1
/* Two of the quickest probes. */
#define BRINK_SECONDS 0.02

enum {
    /* Memory is short from this part of the limit, or when its growth would reach the limit this
     * soon. Growth counts only from the third, since most jobs climb steeply while they load. */
    NEAR_PERCENT = 80,
    NEAR_SECONDS = 5,
    GROWTH_COUNTS_PERCENT = 25,
    SAMPLES_BEFORE_LIMIT = 20,
    BRINK_KIB = 4 << 10,
    /* The largest processes are listed again when memory has moved by 1%, and by this much. */
    RELIST_PARTS = 100,
    RELIST_KIB = 256,
};

static const struct jg_gpu_record *find_gpu(const struct jg_plan *plan, const char *device)
{
    JG_EACH_ITEM (gpu, &plan->gpus, const struct jg_gpu_record) {
        if (strcmp(gpu->device, device) == 0)
            return gpu;
    }
    return NULL;
}

/* What other ranks on this host would call the allocation, if they can have its alert too. */
static const char *shared_name(const struct jg_allocation *allocation, enum jg_rule rule)
{
    bool is_shared = allocation->owns_cgroup == 1 || rule == JG_CPU_THROTTLED ||
                     (allocation->memory_kind == JG_LIMIT_ENFORCED && rule != JG_TIME_LIMIT);
    return is_shared ? allocation->cgroup : NULL;
}

static void raise_alert(void *context, enum jg_rule rule, const struct jg_alert *raised)
{
    struct jg_health *health = context;

    struct jg_alert alert = *raised;
    alert.signal = alert.stack = alert.pid = JG_UNKNOWN;
    alert.time_us = health->frame->time_us;
    bool is_of_host = !alert.device[0] || jg_scope_named(alert.device) == JG_ALLOCATION;
    bool is_of_level = rule == JG_MEMORY_WARNING || rule == JG_MEMORY_CRITICAL;
    bool is_of_growth =
        rule == JG_MEMORY_FORECAST || rule == JG_MEMORY_JUMP || rule == JG_MEMORY_GROWTH;
    if (is_of_host && (is_of_level || is_of_growth) && !alert.spares_job)
        jg_stacks_explain_alert(health->stacks, &alert,
                                is_of_level              ? INT64_MAX
                                : rule == JG_MEMORY_JUMP ? RECENT_JUMP_US
                                                         : RECENT_GROWTH_US);
    const struct jg_gpu_record *gpu = find_gpu(health->plan, alert.device);
    /* A GPU is the job's only by a guess if no process of the job was seen on it, and nothing gave
     * it to the job beyond doubt. */
    if (rule == JG_GPU_IDLE && gpu && gpu->is_used != 1)
        alert.spares_job |= gpu->is_allocated != 1 || gpu->is_guessed == 1;
    jg_actions_take(&health->actions, rule, &alert, health->frame,
                    gpu ? gpu->uuid : shared_name(&health->plan->resources.allocation, rule));
    jg_writer_add_fields(health->writer, JG_RECORD_ALERT, jg_alert_fields, &alert);
    if (health->plan->take_alert)
        health->plan->take_alert(health->plan->alert_context, &alert);
    if (strcmp(alert.level, "info") == 0 && !alert.actions[0])
        return;
    health->in_trouble = true;
    if (!health->plan->settings->quiet)
        jg_buffer_add_string(health->warnings, "%s: %s%s%s%s", alert.name, alert.message,
                             alert.actions[0] ? " jobgauge " : "", alert.actions,
                             alert.actions[0] ? "." : "");
}

static void clear_alert(void *context, enum jg_rule rule, const char *device)
{
    jg_actions_end_episode(&((struct jg_health *)context)->actions, rule, device);
}

void jg_health_open(struct jg_health *health)
{
    const struct jg_plan *plan = health->plan;
    health->engine.judge = (struct jg_alert_context){.settings = &plan->settings->alerts,
                                                     .allocation = &plan->resources.allocation,
                                                     .sink = {health, raise_alert, clear_alert}};
    health->engine.started_unix_us = plan->start.unix_us;
    health->actions =
        (struct jg_actions){.plan = plan, .tree = health->tree, .warnings = health->warnings};
    /* A job may live at its limit for a month: 1 MiB at once, and 2.5 MiB more in that time. */
    health->detail_bytes = (struct jg_budget){.most = JG_MIB, .us_per_unit = JG_SECOND};
    health->seconds_to_limit = INFINITY;
    health->used_kib = JG_UNKNOWN;
    health->stalls = jg_stall_watch_open(health->marks);
    jg_kills_open(&health->kills, &plan->resources, health->frame);
}

static double percent_used(const struct jg_health *health)
{
    return 100 * jg_real(health->used_kib) /
           jg_real(jg_frame_get(health->frame, health->kills.limit));
}

static double left_kib(const struct jg_health *health)
{
    return jg_real(jg_frame_get(health->frame, health->kills.limit)) - jg_real(health->used_kib);
}

static void measure_headroom(struct jg_health *health)
{
    int64_t used_kib = jg_frame_get(health->frame, health->kills.used);
    double grown_kib = jg_real(used_kib) - jg_real(health->used_kib);
    double seconds = jg_seconds(health->frame->time_us - health->used_at_us);
    health->used_kib = used_kib;
    health->used_at_us = health->frame->time_us;
    /* Growth comes in steps, so the estimate fades rather than ends with a tick that has none. */
    health->seconds_to_limit =
        jg_smaller(2 * health->seconds_to_limit + seconds,
                   grown_kib > 0 ? jg_larger(left_kib(health), 0) * seconds / grown_kib : NAN);
}

static void list_largest(struct jg_health *health, bool is_near_limit)
{
    int64_t now_us = health->frame->time_us;
    int64_t kib = jg_or(jg_frame_get(health->frame, health->kills.tree_used), 0);
    bool changed = jg_distance(kib, health->listed_kib) >
                   jg_max(health->listed_kib / RELIST_PARTS, RELIST_KIB);
    int64_t pause_us = !changed ? LIST_EVERY_US : is_near_limit ? 0 : LIST_CHANGES_EVERY_US;
    if (!health->tree || (health->listed_at_us > 0 && now_us - health->listed_at_us < pause_us))
        return;
    health->listed_kib = kib;
    health->listed_at_us = now_us;
    jg_buffer_clear(&health->payload);
    jg_tree_put_largest(health->tree, &health->payload);
    jg_flight_add_record(&health->flight, now_us, JG_RECORD_LARGEST, &health->payload);
}

static void check_for_kill(struct jg_health *health, bool last)
{
    struct jg_kill kill;
    if (!jg_kills_check(&health->kills, health->tree, health->frame, last, &kill))
        return;
    jg_flight_write(&health->flight, health->writer);
    jg_writer_add_fields(health->writer, JG_RECORD_KILL, jg_kill_fields, &kill);
    jg_marks_take_death(health->marks, kill.pid);
    health->in_trouble = true;
    health->stack_urgency = JG_STACKS_NOW;
}

bool jg_health_check(struct jg_health *health, bool last)
{
    if (health->was_written)
        health->detail_bytes.spent += health->writer->total_bytes - health->written_bytes;
    health->written_bytes = health->writer->total_bytes;
    health->in_trouble = false;
    health->stack_urgency = JG_STACKS_IF_DUE;
    check_for_kill(health, last);
    if (last) {
        jg_stall_watch_finish(health->stalls);
        return true;
    }
    bool was_suspended =
        health->is_suspended || health->suspended_us != health->checked_suspended_us;
    health->checked_suspended_us = health->suspended_us;
    int64_t run_us =
        jg_max(health->frame->time_us - health->suspended_us, health->engine.judge.now_us);
    if (!health->is_suspended) {
        health->engine.suspended_us = health->frame->time_us - run_us;
        jg_alert_engine_judge(&health->engine, health->frame);
    }
    /* A job that we are stopping may well hang again as it ends. */
    if (health->actions.kill_at_us == 0)
        jg_stall_watch_update(health->stalls, &health->engine.episodes[JG_STALLED],
                              &health->engine.judge, was_suspended);
    jg_actions_follow_up(&health->actions, health->frame->time_us);

    measure_headroom(health);
    double percent = percent_used(health);
    bool is_near_limit = percent >= NEAR_PERCENT || (percent >= GROWTH_COUNTS_PERCENT &&
                                                     health->seconds_to_limit < NEAR_SECONDS);
    list_largest(health, is_near_limit);
    /* Each step closer to the limit is written even over budget, since such steps are few. */
    bool new_high = is_near_limit && health->used_kib - health->highest_kib >
                                         health->highest_kib / JG_NEW_HIGH_PARTS;
    if (new_high)
        health->highest_kib = health->used_kib;
    bool affordable = jg_budget_left(&health->detail_bytes, health->frame->time_us) > 0;
    health->was_written = new_high || ((is_near_limit || health->in_trouble) && affordable);
    if (health->was_written)
        jg_flight_write(&health->flight, health->writer);
    if (health->stack_urgency == JG_STACKS_IF_DUE && (is_near_limit || health->in_trouble))
        health->stack_urgency = new_high ? JG_STACKS_NOW : JG_STACKS_IN_TROUBLE;
    return health->was_written || health->in_trouble;
}

bool jg_health_is_at_brink(const struct jg_health *health)
{
    return health->plan->resources.allocation.memory_kind == JG_LIMIT_ENFORCED &&
           (left_kib(health) < BRINK_KIB || health->seconds_to_limit < BRINK_SECONDS);
}

int64_t jg_health_wanted_us(const struct jg_health *health)
{
    double percent = percent_used(health);
    if (isnan(percent))
        return INT64_MAX;
    double seconds = jg_larger(left_kib(health) / FASTEST_GROWTH_KIB_PER_SECOND, LEAST_GAP_SECONDS);
    if (percent >= NEAR_PERCENT)
        seconds = NEAR_GAP_SECONDS;
    if (percent >= GROWTH_COUNTS_PERCENT)
        seconds = jg_smaller(seconds, health->seconds_to_limit / SAMPLES_BEFORE_LIMIT);
    /* In steps, so that the timer is seldom set. */
    return ((int64_t)(jg_smaller(seconds, 3600) * 100 + 0.5)) * 10 * JG_MILLISECOND;
}

void jg_health_close(struct jg_health *health)
{
    jg_stall_watch_close(health->stalls);
    jg_alert_engine_free(&health->engine);
    jg_actions_free(&health->actions);
    jg_kills_close(&health->kills);
    jg_flight_free(&health->flight);
    jg_buffer_free(&health->payload);
}
