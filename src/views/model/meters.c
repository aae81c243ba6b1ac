#include "views/model/meters.h"

#include <stdio.h>

#include "views/model/gpu_meters.h"
#include "views/model/memory_meters.h"
#include "views/model/network_meters.h"

/* An allocation that began this long before its recording has spent its time on something else. */
#define LATE_SECONDS 60
/* Reads from the page cache and from pipes are usual up to this much. */
#define USUAL_IO_RATIO 2
#define USUAL_IO_BYTES (64.0 * JG_MIB)

static void add_ranks(struct jg_buffer *meters, const struct jg_job *job)
{
    if (job->rank_count < 2 || job->launch_count > 1)
        return;
    struct jg_meter meter = jg_meter_of(jg_known(job->lead->ranks) ? "Ranks" : "Workers", "",
                                        jg_format_count((double)job->rank_count), JG_HUE_OTHER);
    snprintf(meter.limit, sizeof meter.limit, "on %zu host%s", job->host_count,
             job->host_count == 1 ? "" : "s");
    meter.prominence = JG_METER_FOOTNOTE;
    jg_meters_add(meters, &meter);
}

static void add_cpu(struct jg_buffer *meters, const struct jg_job *job, enum jg_period period)
{
    const struct jg_totals *totals = &job->totals;
    double cores = period == JG_NOW ? NAN : totals->tree.mean_cores, given = job->limits.cores;
    JG_EACH_ITEM (host, &job->hosts, const struct jg_host)
        cores = period == JG_NOW ? jg_sum(cores, host->now.cores) : cores;
    struct jg_meter meter = jg_meter_of("CPU", "", jg_format_cores(cores), JG_HUE_CPU);
    meter.metric = JG_CPU_CORES;
    if (!isnan(cores) && given > 0) {
        snprintf(meter.limit, sizeof meter.limit, "of %s", jg_format_allocated_cores(given).text);
        meter.share = cores / given;
        meter.peak_share = totals->peak_cores / given;
    } else if (!isnan(cores)) {
        strcpy(meter.limit, "cores");
    }
    if (!isnan(totals->tree.mean_cores))
        jg_meter_add_detail(
            &meter, "%s %s", period == JG_NOW ? "mean" : "peak",
            jg_format_cores(period == JG_NOW ? totals->tree.mean_cores : totals->peak_cores).text);
    if (!isnan(totals->tree.cpu_seconds))
        jg_meter_add_detail(&meter, "%s in all", jg_format_duration(totals->tree.cpu_seconds).text);
    jg_meters_add(meters, &meter);
}

bool jg_io_exceeds_disk(double io_bytes, double disk_bytes)
{
    return io_bytes > USUAL_IO_RATIO * disk_bytes + USUAL_IO_BYTES;
}

static struct jg_meter meter_of_traffic(const char *label, double read, double written)
{
    struct jg_meter meter = jg_meter_of(label, "read", jg_format_size(read), JG_HUE_OTHER);
    jg_meter_add_detail(&meter, "wrote %s", jg_format_size(written).text);
    return meter;
}

static void add_io(struct jg_buffer *meters, const struct jg_use *use,
                   const struct jg_meter_choice *choice)
{
    if (isnan(use->disk_read_bytes))
        return;
    struct jg_meter meter = meter_of_traffic("Disk", use->disk_read_bytes, use->disk_written_bytes);
    if (choice->period == JG_NOW && !isnan(choice->read_rate)) {
        meter = jg_meter_of("Disk", "reading", jg_format_rate(choice->read_rate), JG_HUE_OTHER);
        jg_meter_add_detail(&meter, "writing %s", jg_format_rate(choice->write_rate).text);
        jg_meter_add_detail(&meter, "%s read and %s written so far",
                            jg_format_size(use->disk_read_bytes).text,
                            jg_format_size(use->disk_written_bytes).text);
    }
    jg_meters_add(meters, &meter);
    if (!jg_io_exceeds_disk(use->io_read_bytes + use->io_written_bytes,
                            use->disk_read_bytes + use->disk_written_bytes))
        return;
    meter = meter_of_traffic("All I/O", use->io_read_bytes, use->io_written_bytes);
    jg_meter_add_detail(&meter, "with cache, pipes and network files");
    meter.prominence = JG_METER_MINOR;
    jg_meters_add(meters, &meter);
}

static void add_time(struct jg_buffer *meters, const struct jg_job *job, enum jg_period period)
{
    const struct jg_limit_use *time = &job->time;
    if (!time->rank || isnan(time->used))
        return;
    /* A scheduler's limit is for the whole job, and a --time-limit for one rank. */
    bool is_of_rank = time->rank->allocation.time_kind == JG_LIMIT_GIVEN;
    double wall = is_of_rank ? time->rank->totals.run_seconds : job->totals.run_seconds;
    double used = jg_larger(time->used, wall);
    bool is_late = used > wall + LATE_SECONDS;
    struct jg_meter meter =
        jg_meter_of("Time", "", jg_format_duration(is_late ? used : wall), JG_HUE_OTHER);
    jg_meter_set_limit(&meter, used, time->limit, jg_format_duration);
    if (period == JG_NOW && used < time->limit)
        jg_meter_add_detail(&meter, "%s left", jg_format_duration(time->limit - used).text);
    if (is_late)
        jg_meter_add_detail(&meter, "of which %s passed before this command began",
                            jg_format_duration(used - wall).text);
    if (is_of_rank && job->rank_count > 1 && jg_known(time->rank->rank))
        jg_meter_add_detail(&meter, "in rank %lld", (long long)time->rank->rank);
    jg_meters_add(meters, &meter);
}

static void add_sources_of_limits(struct jg_buffer *meters, const struct jg_job *job)
{
    const struct jg_limits *limits = &job->fullest_host->limits;
    const struct {
        const char *what, *source;
        size_t parts;
    } rows[] = {
        {"memory", jg_limits_memory(limits) ? limits->memory_source : "", limits->memory_parts},
        {"cores", strcmp(limits->cores_source, "machine") ? limits->cores_source : "",
         limits->core_parts},
        {"time", job->time.rank ? job->time.rank->allocation.time_source : limits->time_source, 1},
    };
    const char *label = "Limits";
    for (size_t i = 0; i < JG_COUNT(rows); i++) {
        if (!rows[i].source[0])
            continue;
        struct jg_meter meter = jg_meter_of(label, "", (struct jg_label){""}, JG_HUE_OTHER);
        jg_meter_add_detail(&meter, "%s from %s", rows[i].what, rows[i].source);
        if (rows[i].parts > 1)
            jg_meter_add_detail(&meter, "%zu separate limits added up%s", rows[i].parts,
                                job->host_count > 1 ? " on a host" : "");
        meter.prominence = JG_METER_FOOTNOTE;
        jg_meters_add(meters, &meter);
        label = "";
    }
}

void jg_meters_make(struct jg_buffer *meters, const struct jg_job *job,
                    const struct jg_meter_choice *choice)
{
    add_ranks(meters, job);
    jg_memory_meters_make(meters, job, choice->period);
    add_cpu(meters, job, choice->period);
    jg_gpu_meters_make(meters, job, choice->period, choice->most_gpus);
    add_io(meters, &job->totals.tree, choice);
    jg_network_meters_make(meters, job);
    add_time(meters, job, choice->period);
    add_sources_of_limits(meters, job);
}
