/* The collector of the job's cgroup, and of the ancestor that is nearest to its memory limit. */
#include "collect/collector.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/allocation/allocation.h"
#include "collect/cgroup/memory.h"
#include "collect/procfs.h"

#define READ_ALL_EVERY_US JG_SECOND

enum {
    /* Between those readings memory.stat is read only if a level's total has moved by this part of
     * its limit, or is so near it that dropped cache could hide growth. */
    NOTABLE_PARTS = 500,
    NEAR_PERCENT = 90,
    IDLE_PARTS = 100, /* of a core */
    PRESSURES = 3,
};

struct level {
    int total_fd;
    int stat_fd;
    int64_t total_bytes;
    int64_t limit_bytes;
};

struct watch {
    const struct jg_cgroup_limits *limits;
    struct jg_buffer text;
    int64_t read_all_us;
    bool is_idle;
    struct level levels[JG_MOST_MEMORY_LEVELS];
    bool job_is_level; /* the first, so that one reading serves both */
    int stat_fd, swap_fd, cpu_time_fd, quota_fd, pressure_fds[PRESSURES];
    int64_t first[JG_METRIC_COUNT]; /* of counters, which are recorded from 0 */
    int series[JG_METRIC_COUNT];
    int used_series, limit_series;
};

static void close_watch(void *state)
{
    struct watch *watch = state;
    for (int i = 0; i < watch->limits->level_count; i++) {
        jg_close(&watch->levels[i].total_fd);
        jg_close(&watch->levels[i].stat_fd);
    }
    int *fds[] = {&watch->stat_fd, &watch->swap_fd, &watch->cpu_time_fd, &watch->quota_fd};
    for (size_t i = 0; i < JG_COUNT(fds); i++)
        jg_close(fds[i]);
    for (int i = 0; i < PRESSURES; i++)
        jg_close(&watch->pressure_fds[i]);
    jg_buffer_free(&watch->text);
    free(watch);
}

static void *open_watch(const struct jg_target *target, struct jg_frame *frame,
                        struct jg_error *error)
{
    struct watch *watch = calloc(1, sizeof *watch);
    if (!watch) {
        jg_fail(error, ENOMEM, "cannot start");
        return NULL;
    }
    const struct jg_cgroup_limits *limits = watch->limits = &target->resources->cgroups;
    for (int i = 0; i < limits->level_count; i++) {
        const struct jg_cgroup *group = &limits->levels[i].group;
        watch->levels[i].limit_bytes = limits->levels[i].limit_bytes;
        watch->levels[i].total_fd =
            jg_cgroup_open(group, "memory.usage_in_bytes", "memory.current");
        watch->levels[i].stat_fd = jg_cgroup_open(group, "memory.stat", "memory.stat");
    }
    const struct jg_cgroup *memory = &limits->job[JG_MEMORY_CONTROLLER];
    watch->job_is_level =
        limits->level_count > 0 && strcmp(memory->folder, limits->levels[0].group.folder) == 0;
    watch->stat_fd =
        watch->job_is_level ? -1 : jg_cgroup_open(memory, "memory.stat", "memory.stat");
    watch->swap_fd = jg_cgroup_open(memory, NULL, "memory.swap.current");
    watch->cpu_time_fd =
        jg_cgroup_open(&limits->job[JG_CPU_TIME_CONTROLLER], "cpuacct.usage", "cpu.stat");
    watch->quota_fd = jg_cgroup_open(&limits->quota_group, "cpu.stat", "cpu.stat");
    static const char *const pressures[PRESSURES] = {"cpu.pressure", "memory.pressure",
                                                     "io.pressure"};
    for (int i = 0; i < PRESSURES; i++)
        watch->pressure_fds[i] =
            jg_cgroup_open(&limits->job[JG_PRESSURE_CONTROLLER], NULL, pressures[i]);

    for (int i = 0; i < JG_METRIC_COUNT; i++) {
        watch->first[i] = target->keeps_totals ? 0 : JG_UNKNOWN;
        watch->series[i] = -1;
    }
    watch->used_series = limits->level_count ? jg_frame_add(frame, JG_MEMORY, JG_ALLOCATION) : -1;
    watch->limit_series =
        limits->level_count ? jg_frame_add(frame, JG_MEMORY_LIMIT, JG_ALLOCATION) : -1;
    return watch;
}

/* A series appears with its first value, so a file that is missing costs the recording nothing. */
static void publish(struct watch *watch, struct jg_frame *frame, enum jg_metric metric,
                    int64_t value)
{
    if (jg_known(value) && watch->series[metric] < 0)
        watch->series[metric] = jg_frame_add(frame, metric, JG_CGROUP);
    if (jg_known(value) && jg_metrics[metric].kind == JG_COUNTER) {
        watch->first[metric] = jg_or(watch->first[metric], value);
        value = jg_max(value - watch->first[metric], 0);
    }
    jg_frame_set(frame, watch->series[metric], value);
}

static const char *read_text(struct watch *watch, int fd)
{
    return jg_read_piece(fd, &watch->text) < 0 ? "" : jg_buffer_text(&watch->text);
}

static int64_t read_number(struct watch *watch, int fd)
{
    const char *text = read_text(watch, fd);
    return jg_take_integer(&text);
}

/* From the memory.stat that was read last. Only version 2 has it; Linux 5.9 split it in two. */
static int64_t recent_refaults_kib(const struct watch *watch)
{
    static const char *const keys[] = {"workingset_activate ", "workingset_activate_file ",
                                       "workingset_activate_anon "};
    int64_t kib = JG_UNKNOWN;
    for (size_t i = 0; i < JG_COUNT(keys); i++) {
        int64_t pages = jg_keyed_number(jg_buffer_text(&watch->text), keys[i]);
        if (jg_known(pages))
            kib = jg_or(kib, 0) + jg_min(pages, INT64_C(1) << 46) * jg_page_kib();
    }
    return kib;
}

static void publish_memory(struct watch *watch, struct jg_frame *frame,
                           const struct jg_cgroup_memory *memory, bool everything)
{
    int64_t kib = jg_divided(memory->unreclaimable, JG_KIB);
    publish(watch, frame, JG_MEMORY, jg_known(kib) ? kib + frame->huge_kib : JG_UNKNOWN);
    publish(watch, frame, JG_MEMORY_SHARED, jg_divided(memory->shared, JG_KIB));
    if (!everything)
        return;
    publish(watch, frame, JG_MEMORY_CACHE, jg_divided(memory->cache, JG_KIB));
    publish(watch, frame, JG_MEMORY_DIRTY, jg_divided(memory->dirty, JG_KIB));
    publish(watch, frame, JG_MEMORY_SLAB, jg_divided(memory->reclaimable_slab, JG_KIB));
    publish(watch, frame, JG_REFAULTS, jg_divided(memory->refaults, JG_KIB));
    publish(watch, frame, JG_RECENT_REFAULTS, recent_refaults_kib(watch));
    publish(watch, frame, JG_SWAP,
            jg_divided(jg_or(memory->swap, read_number(watch, watch->swap_fd)), JG_KIB));
}

static bool levels_have_moved(struct watch *watch)
{
    for (int i = 0; i < watch->limits->level_count; i++) {
        int64_t limit = watch->levels[i].limit_bytes;
        int64_t total = jg_or(read_number(watch, watch->levels[i].total_fd), limit);
        if (total >= limit / 100 * NEAR_PERCENT ||
            jg_distance(total, watch->levels[i].total_bytes) >= limit / NOTABLE_PARTS) {
            watch->levels[i].total_bytes = total;
            return true;
        }
    }
    return false;
}

/* Kubernetes and `docker update` resize a running job. */
static void read_limits(struct watch *watch)
{
    for (int i = 0; i < watch->limits->level_count; i++) {
        int64_t bytes = jg_cgroup_memory_limit(&watch->limits->levels[i].group);
        if (bytes > 0)
            watch->levels[i].limit_bytes = bytes;
    }
}

static struct jg_cgroup_memory read_stat(struct watch *watch, const struct jg_frame *frame, int fd)
{
    int version = watch->limits->places.of[JG_MEMORY_CONTROLLER].version;
    struct jg_cgroup_memory memory = jg_parse_memory_stat(read_text(watch, fd), version);
    if (jg_known(memory.unreclaimable))
        memory.unreclaimable += jg_min(frame->rewritten_kib * JG_KIB, memory.lazy);
    return memory;
}

static void read_memory(struct watch *watch, struct jg_frame *frame, bool everything)
{
    int64_t used = JG_UNKNOWN;
    int64_t limit = watch->levels[0].limit_bytes;
    for (int i = 0; i < watch->limits->level_count; i++) {
        int64_t its_limit = watch->levels[i].limit_bytes;
        struct jg_cgroup_memory memory = read_stat(watch, frame, watch->levels[i].stat_fd);
        if (i == 0 && watch->job_is_level)
            publish_memory(watch, frame, &memory, everything);
        if (jg_known(memory.unreclaimable) &&
            (!jg_known(used) || its_limit - memory.unreclaimable < limit - used)) {
            used = memory.unreclaimable;
            limit = its_limit;
        }
    }
    jg_frame_set(frame, watch->used_series, jg_divided(used, JG_KIB));
    jg_frame_set(frame, watch->limit_series, limit / JG_KIB);
    if (watch->stat_fd >= 0) {
        struct jg_cgroup_memory memory = read_stat(watch, frame, watch->stat_fd);
        publish_memory(watch, frame, &memory, everything);
    }
}

static void read_cpu(struct watch *watch, struct jg_frame *frame)
{
    const char *text = read_text(watch, watch->cpu_time_fd);
    int64_t used_us = jg_keyed_number(text, "usage_usec ");
    publish(watch, frame, JG_CPU_TIME, jg_or(used_us, jg_divided(jg_take_integer(&text), 1000)));

    text = read_text(watch, watch->quota_fd);
    publish(watch, frame, JG_CPU_PERIODS, jg_keyed_number(text, "nr_periods "));
    publish(watch, frame, JG_CPU_THROTTLED_PERIODS, jg_keyed_number(text, "nr_throttled "));
    publish(watch, frame, JG_CPU_THROTTLED_TIME,
            jg_or(jg_keyed_number(text, "throttled_usec "),
                  jg_divided(jg_keyed_number(text, "throttled_time "), 1000)));
}

static void read_pressure(struct watch *watch, struct jg_frame *frame)
{
    static const enum jg_metric metrics[PRESSURES][2] = {
        {JG_CPU_PRESSURE, JG_CPU_FULL_PRESSURE},
        {JG_MEMORY_PRESSURE, JG_MEMORY_FULL_PRESSURE},
        {JG_IO_PRESSURE, JG_IO_FULL_PRESSURE},
    };
    for (int i = 0; i < PRESSURES; i++) {
        const char *at = read_text(watch, watch->pressure_fds[i]);
        for (int line = 0; line < 2 && (at = strstr(at, "total=")); line++) {
            at += strlen("total=");
            publish(watch, frame, metrics[i][line], jg_take_integer(&at));
        }
    }
}

/* With its waits for memory, since a job that memory.high holds back uses next to no CPU time. */
static double busy_us(const struct watch *watch, const struct jg_frame *frame)
{
    return (double)jg_or(jg_frame_get(frame, watch->series[JG_CPU_TIME]), 0) +
           (double)jg_or(jg_frame_get(frame, watch->series[JG_MEMORY_PRESSURE]), 0);
}

static void sample_watch(void *state, struct jg_frame *frame, bool thorough)
{
    struct watch *watch = state;
    /* The job may be the client of work that runs elsewhere in its group. */
    int64_t pause_us = jg_max(READ_ALL_EVERY_US, watch->is_idle ? frame->rest_us : 0);
    bool everything = thorough || (!frame->is_probe && frame->time_us - watch->read_all_us >=
                                                           jg_pause_for_period(pause_us));
    if (everything && frame->time_us > 0)
        read_limits(watch);
    if (everything || levels_have_moved(watch))
        read_memory(watch, frame, everything);
    if (!everything)
        return;
    double earlier_us = busy_us(watch, frame);
    read_cpu(watch, frame);
    read_pressure(watch, frame);
    double used_us = busy_us(watch, frame) - earlier_us;
    watch->is_idle = used_us <= (double)(frame->time_us - watch->read_all_us) / IDLE_PARTS;
    watch->read_all_us = frame->time_us;
}

const struct jg_collector jg_cgroup_collector = {"cgroup", open_watch, sample_watch, close_watch};
