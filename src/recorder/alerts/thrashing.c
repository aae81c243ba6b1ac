#include "recorder/alerts/thrashing.h"

#include "base/clock.h"
#include "base/units.h"

/* A cgroup is read once a second. */
#define WINDOW_US (2 * JG_SECOND)

enum {
    LEAST_WINDOWS = 2
};

static double latest(const struct jg_frame *frame, enum jg_metric metric, enum jg_scope scope)
{
    return jg_frame_value(frame, jg_frame_find(frame, metric, scope));
}

bool jg_thrashing_follow(struct jg_thrashing_watch *watch, const struct jg_alert_context *judge,
                         const struct jg_frame *frame)
{
    watch->blocked_seconds += jg_larger(latest(frame, JG_THREADS_BLOCKED, JG_TREE), 0) *
                              jg_seconds(judge->now_us - watch->sampled_us);
    watch->sampled_us = judge->now_us;
    return judge->now_us - watch->from_us >= WINDOW_US;
}

static struct jg_paging read_totals(const struct jg_allocation *allocation,
                                    const struct jg_frame *frame)
{
    bool is_enforced = allocation->memory_kind == JG_LIMIT_ENFORCED;
    double cache = latest(frame, JG_MEMORY_CACHE, JG_CGROUP);
    double refaults = latest(frame, JG_REFAULTS, JG_CGROUP);
    double disk_read = latest(frame, JG_DISK_READ, JG_TREE);
    double disk_written = latest(frame, JG_DISK_WRITTEN, JG_TREE);
    return (struct jg_paging){
        .limit = latest(frame, JG_MEMORY_LIMIT, JG_ALLOCATION),
        .used = latest(frame, JG_MEMORY, JG_ALLOCATION),
        .cache = is_enforced && cache >= 0 ? cache : latest(frame, JG_MEMORY_MAPPED_FILES, JG_TREE),
        .major_faults = latest(frame, JG_MAJOR_FAULTS, JG_TREE),
        .disk_read = disk_read,
        .disk_written = disk_written,
        .io_read = latest(frame, JG_IO_READ, JG_TREE),
        .cpu_time = latest(frame, JG_CPU_TIME, JG_TREE),
        .system_time = latest(frame, JG_CPU_SYSTEM_TIME, JG_TREE),
        .refaults = refaults,
        .recent_refaults = latest(frame, JG_RECENT_REFAULTS, JG_CGROUP),
        .pressure = is_enforced ? latest(frame, JG_MEMORY_PRESSURE, JG_CGROUP) : NAN,
        .all_read = disk_read,
        .all_written = disk_written,
        .all_refaults = refaults,
        .all_recent_refaults = latest(frame, JG_RECENT_REFAULTS, JG_CGROUP),
        .all_mapped_reread = latest(frame, JG_MAPPED_REREAD, JG_TREE),
        .ranks = jg_real(allocation->local_ranks),
        .is_enforced = is_enforced};
}

static struct jg_paging close_window(struct jg_thrashing_watch *watch, struct jg_paging totals,
                                     int64_t now_us)
{
    double seconds = jg_seconds(now_us - watch->from_us);
    const struct jg_paging *before = &watch->before;
    struct jg_paging rates = totals;
    rates.major_faults = (totals.major_faults - before->major_faults) / seconds;
    rates.disk_read = (totals.disk_read - before->disk_read) / seconds;
    rates.disk_written = (totals.disk_written - before->disk_written) / seconds;
    rates.io_read = (totals.io_read - before->io_read) / seconds;
    rates.cpu_time = (totals.cpu_time - before->cpu_time) / seconds;
    rates.system_time = (totals.system_time - before->system_time) / seconds;
    rates.refaults = (totals.refaults - before->refaults) / seconds;
    rates.recent_refaults = (totals.recent_refaults - before->recent_refaults) / seconds;
    rates.pressure = (totals.pressure - before->pressure) / seconds;
    rates.blocked = watch->blocked_seconds / seconds;
    watch->before = totals;
    watch->from_us = now_us;
    watch->blocked_seconds = 0;
    return rates;
}

void jg_thrashing_judge(struct jg_thrashing_watch *watch, struct jg_episode *episode,
                        const struct jg_alert_context *judge, const struct jg_frame *frame,
                        bool others_fill_memory)
{
    double threshold = judge->settings->thresholds[JG_THRASHING];
    struct jg_paging paging =
        close_window(watch, read_totals(judge->allocation, frame), judge->now_us);
    enum jg_thrashing kind = jg_thrashing_of(&paging, threshold);
    watch->windows = kind != JG_NOT_THRASHING ? watch->windows + 1 : 0;
    bool has_ended = kind == JG_NOT_THRASHING && !(paging.major_faults >= threshold / 2);
    struct jg_alert_condition condition = {JG_THRASHING, jg_scope_names[JG_ALLOCATION],
                                           watch->windows >= LEAST_WINDOWS, has_ended,
                                           others_fill_memory};
    if (!jg_episode_begins(episode, judge, condition))
        return;
#define EVICTING "The job is short of memory, so the kernel keeps evicting pages that it still uses"
    if (kind == JG_THRASHING_BY_FAULTS)
        jg_episode_raise(episode, judge, EVICTING ": it waits for the disk %.0f times a second.",
                         paging.major_faults);
    else if (kind == JG_THRASHING_BY_READS)
        jg_episode_raise(episode, judge, EVICTING ": they are read again at %s.",
                         jg_format_rate(paging.refaults).text);
    else
        jg_episode_raise(episode, judge,
                         "The job is short of memory, so the kernel holds it back %s of the time.",
                         jg_format_percent(100 * jg_smaller(paging.pressure, 1)).text);
}
