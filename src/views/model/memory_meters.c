#include "views/model/memory_meters.h"

#include <stdio.h>

/* Files are not worth a line below a tenth of the peak, or below what libraries alone map. */
#define NOTABLE_SHARE 0.1
#define NOTABLE_FILE_BYTES (32.0 * JG_MIB)

/* `now` is NAN to show the peak. `whose` may be empty. */
static struct jg_meter meter_of(const char *label, double now, double peak, double limit,
                                const char *whose)
{
    double bytes = isnan(now) ? peak : now;
    struct jg_meter meter =
        jg_meter_of(label, isnan(now) ? "peak" : "", jg_format_size(bytes), JG_HUE_MEMORY);
    jg_meter_set_limit(&meter, bytes, limit, jg_format_size);
    meter.shows_percent = true;
    jg_meter_add_detail(&meter, "%s", whose);
    if (!isnan(now)) {
        meter.peak_share = peak / limit;
        jg_meter_add_detail(&meter, "peak %s", jg_format_size(peak).text);
    }
    return meter;
}

static void add_whole(struct jg_buffer *meters, const struct jg_job *job, double now)
{
    double peak = job->totals.tree.peak_bytes;
    bool is_limited = jg_limits_memory(&job->limits);
    bool is_part = job->rank_count == 1 && job->lead->allocation.local_ranks > 1 && is_limited &&
                   job->limits.memory_kind != JG_LIMIT_GIVEN && !isnan(peak);
    const char *whose = is_part               ? "a limit that the node's ranks share"
                        : job->host_count > 1 ? "on all hosts together"
                                              : "";
    struct jg_meter meter = meter_of("Memory", now, peak, job->limits.memory_bytes, whose);
    meter.limit_is_for_scale = !is_limited;
    meter.shows_percent = !is_part;
    meter.metric = JG_MEMORY;
    jg_meters_add(meters, &meter);
}

static void add_fullest_host(struct jg_buffer *meters, const struct jg_host *host,
                             enum jg_period period)
{
    char whose[96];
    snprintf(whose, sizeof whose, "on host %s", host->name);
    struct jg_meter meter =
        meter_of("Fullest", period == JG_NOW ? host->now.bytes : NAN, host->totals.tree.peak_bytes,
                 host->limits.memory_bytes, whose);
    meter.limit_is_for_scale = !jg_limits_memory(&host->limits);
    jg_meters_add(meters, &meter);
}

/* A sum of separate limits does not show that one of them is nearly reached. */
static void add_fullest_rank(struct jg_buffer *meters, const struct jg_limit_use *use,
                             enum jg_period period)
{
    const char *noun = jg_known(use->rank->rank) ? "rank" : "pid";
    long long number = jg_or(use->rank->rank, jg_or(use->rank->pid, 0));
    char whose[96];
    if (use->rank_count == 1)
        snprintf(whose, sizeof whose, "%s %lld's own limit", noun, number);
    else
        snprintf(whose, sizeof whose, "the limit of %s %lld and %zu more", noun, number,
                 use->rank_count - 1);
    double now = period == JG_NOW && use->rank_count == 1 ? use->rank->now.bytes : NAN;
    struct jg_meter meter = meter_of("Fullest", now, use->used, use->limit, whose);
    if (use->rank->step && use->rank->step[0])
        jg_meter_add_detail(&meter, "in step %s", use->rank->step);
    jg_meters_add(meters, &meter);
}

static void add_parts(struct jg_buffer *meters, const struct jg_totals *totals,
                      enum jg_period period)
{
    struct jg_meter meter = jg_meter_of("", "", (struct jg_label){""}, JG_HUE_MEMORY);
    struct jg_parts_label parts = jg_describe_peak_parts(&totals->peak_parts);
    jg_meter_add_detail(&meter, "%s %s", period == JG_NOW ? "the peak includes" : "of which",
                        parts.text);
    meter.prominence = JG_METER_MINOR;
    if (parts.text[0])
        jg_meters_add(meters, &meter);
}

static void add_files(struct jg_buffer *meters, const char *label, double bytes, const char *remark,
                      const struct jg_totals *totals)
{
    struct jg_meter meter = jg_meter_of(label, "", jg_format_size(bytes), JG_HUE_MEMORY);
    strcpy(meter.limit, "of files");
    jg_meter_add_detail(&meter, "%s", remark);
    meter.prominence = JG_METER_MINOR;
    if (bytes > jg_larger(totals->tree.peak_bytes * NOTABLE_SHARE, NOTABLE_FILE_BYTES))
        jg_meters_add(meters, &meter);
}

static void add_swap(struct jg_buffer *meters, double now, double peak)
{
    struct jg_meter meter = meter_of("Swap", now, peak, NAN, "");
    meter.prominence = JG_METER_MINOR;
    meter.metric = JG_SWAP;
    if (peak >= JG_MIB)
        jg_meters_add(meters, &meter);
}

void jg_memory_meters_make(struct jg_buffer *meters, const struct jg_job *job,
                           enum jg_period period)
{
    const struct jg_totals *totals = &job->totals;
    double now = NAN, swap_now = NAN;
    JG_EACH_ITEM (host, &job->hosts, const struct jg_host) {
        now = period == JG_NOW ? jg_sum(now, host->now.bytes) : NAN;
        swap_now = period == JG_NOW ? jg_sum(swap_now, host->now.swap_bytes) : NAN;
    }
    add_whole(meters, job, now);
    add_parts(meters, totals, period);
    if (job->host_count > 1)
        add_fullest_host(meters, job->fullest_host, period);
    if (job->own_memory.rank)
        add_fullest_rank(meters, &job->own_memory, period);
    add_files(meters, "Mapped", totals->mapped_file_peak_bytes, "which the kernel can drop",
              totals);
    add_files(meters, "/dev/shm", totals->uncounted_shm_bytes, "which count as memory", totals);
    add_swap(meters, swap_now, totals->tree.swap_peak_bytes);
}
