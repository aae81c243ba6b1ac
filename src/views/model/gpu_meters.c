#include "views/model/gpu_meters.h"

#include <stdio.h>

/* Less would be shown as 0.00 Wh. */
#define LEAST_JOULES 18.0

size_t jg_gpu_number(const struct jg_job *job, const struct jg_gpu_use *gpu)
{
    const char *digits = gpu->record.device + strcspn(gpu->record.device, "0123456789");
    int64_t number = jg_parse_count(digits);
    return job->rank_count == 1 && jg_known(number)
               ? (size_t)number
               : (size_t)(gpu - JG_ITEMS(&job->gpus, struct jg_gpu_use));
}

struct jg_gpu_now jg_gpu_figures(const struct jg_gpu_use *gpu, enum jg_period period)
{
    return period == JG_NOW ? gpu->now
                            : (struct jg_gpu_now){.util_percent = jg_gpu_mean_util_percent(gpu),
                                                  .occupancy_percent = gpu->occupancy_percent,
                                                  .throttled_percent = gpu->throttled_percent,
                                                  .bytes = gpu->peak_bytes,
                                                  .watts = gpu->mean_watts,
                                                  .celsius = gpu->peak_celsius};
}

static void add_busy(struct jg_buffer *meters, const char *label, const struct jg_gpu_use *gpus,
                     size_t count, enum jg_period period)
{
    double sum = 0, known = 0, least = NAN, most = NAN;
    size_t unused = 0;
    for (const struct jg_gpu_use *gpu = gpus; gpu < gpus + count; gpu++) {
        double percent = jg_gpu_figures(gpu, period).util_percent;
        sum += jg_larger(percent, 0);
        known += isnan(percent) ? 0 : 1;
        least = jg_smaller(least, percent);
        most = jg_larger(most, percent);
        unused += jg_gpu_was_unused(gpu);
    }
    double mean = known > 0 ? sum / known : NAN;
    struct jg_meter meter = jg_meter_of(label, "busy", jg_format_percent(mean), JG_HUE_GPU);
    meter.share = mean / 100;
    if (count > 1 && known > 1)
        jg_meter_add_detail(&meter, "from %s to %s", jg_format_percent(least).text,
                            jg_format_percent(most).text);
    if (count > 1 && unused > 0)
        jg_meter_add_detail(&meter, "%zu not used", unused);
    if (count == 1 &&
        (gpus->record.has_others_work == 1 || (isnan(gpus->util_percent) && known > 0)))
        meter.statistic = "whole device busy";
    double occupancy = jg_gpu_figures(gpus, period).occupancy_percent;
    if (count == 1 && !isnan(occupancy))
        jg_meter_add_detail(&meter, "SM occupancy %s", jg_format_percent(occupancy).text);
    if (count == 1 && gpus->tensor_percent >= 1 && period == JG_WHOLE_RUN)
        jg_meter_add_detail(&meter, "tensor %s", jg_format_percent(gpus->tensor_percent).text);
    jg_meters_add(meters, &meter);
}

static void add_memory(struct jg_buffer *meters, const struct jg_gpu_use *gpus, size_t count,
                       enum jg_period period)
{
    const struct jg_gpu_use *fullest = gpus;
    double bytes = NAN;
    for (const struct jg_gpu_use *gpu = gpus; gpu < gpus + count; gpu++) {
        double own = jg_gpu_figures(gpu, period).bytes;
        fullest = isnan(bytes) || own > bytes ? gpu : fullest;
        bytes = jg_larger(bytes, own);
    }
    const char *statistic =
        period == JG_NOW ? (count > 1 ? "fullest" : "") : (count > 1 ? "highest peak" : "peak");
    struct jg_meter meter =
        jg_meter_of("GPU memory", statistic, jg_format_size(bytes), JG_HUE_MEMORY);
    jg_meter_set_limit(&meter, bytes, fullest->total_bytes, jg_format_size);
    meter.peak_share = period == JG_NOW ? fullest->peak_bytes / fullest->total_bytes : NAN;
    meter.continues = true;
    size_t used = strlen(meter.limit);
    if (fullest->memory_is_device_wide)
        snprintf(meter.limit + used, sizeof meter.limit - used, "%s(whole device)",
                 used ? " " : "");
    jg_meters_add(meters, &meter);
}

static void add_energy(struct jg_buffer *meters, const struct jg_gpu_use *gpus, size_t count)
{
    double joules = NAN;
    for (size_t i = 0; i < count; i++)
        joules = jg_sum(joules, gpus[i].energy_joules);
    struct jg_meter meter = jg_meter_of("GPU energy", "", jg_format_energy(joules), JG_HUE_GPU);
    meter.continues = true;
    meter.prominence = JG_METER_FOOTNOTE;
    if (joules >= LEAST_JOULES)
        jg_meters_add(meters, &meter);
}

static void add_allocators(struct jg_buffer *meters, const struct jg_job *job)
{
    const char *label = "Tensors";
    JG_EACH_ITEM (use, &job->details.allocators, const struct jg_allocator_use) {
        struct jg_meter meter =
            jg_meter_of(label, "peak", jg_format_size(use->peak_allocated_bytes), JG_HUE_MEMORY);
        snprintf(meter.limit, sizeof meter.limit, "on %.40s", use->device);
        if (job->rank_count > 1 && jg_known(job->lead->rank))
            jg_meter_add_detail(&meter, "in rank %lld", (long long)job->lead->rank);
        if (use->idle_cache_bytes >= JG_MIB)
            jg_meter_add_detail(&meter, "%s of idle cache",
                                jg_format_size(use->idle_cache_bytes).text);
        if (use->hidden_bytes >= JG_MIB)
            jg_meter_add_detail(&meter, "%s of context and libraries",
                                jg_format_size(use->hidden_bytes).text);
        meter.prominence = JG_METER_FOOTNOTE;
        jg_meters_add(meters, &meter);
        label = "";
    }
}

void jg_gpu_meters_make(struct jg_buffer *meters, const struct jg_job *job, enum jg_period period,
                        size_t most_gpus)
{
    const struct jg_gpu_use *gpus = JG_ITEMS(&job->gpus, struct jg_gpu_use);
    size_t count = JG_ITEM_COUNT(&job->gpus, struct jg_gpu_use);
    size_t each = count > most_gpus ? count : 1;
    for (size_t i = 0; i < count; i += each) {
        char label[32];
        snprintf(label, sizeof label, each > 1 ? "%zu GPUs" : "GPU %zu",
                 each > 1 ? count : jg_gpu_number(job, &gpus[i]));
        if (each == 1 && jg_gpu_was_unused(&gpus[i])) {
            struct jg_meter meter =
                jg_meter_of(label, "", (struct jg_label){"not used"}, JG_HUE_GPU);
            jg_meters_add(meters, &meter);
            continue;
        }
        add_busy(meters, label, &gpus[i], each, period);
        add_memory(meters, &gpus[i], each, period);
        add_energy(meters, &gpus[i], each);
    }
    add_allocators(meters, job);
}
