#include "cli/monitor/gauges.h"

#include <stdio.h>

#include "base/clock.h"
#include "collect/cores.h"

#define PER_MIB (1.0 / JG_MIB)

/* clang-format off */
const struct jg_gauge jg_gauges[] = {
    {"cpu_util", "fraction", "Use of each of the job's CPUs; for job, of its whole allocation",
     true, JG_FROM_CORES, JG_CPU_TIME, JG_CGROUP, 1},
    {"ram_util", "fraction", "Use of the allocation's memory, without page cache",
     true, JG_FROM_SHARE, JG_MEMORY, JG_ALLOCATION, 1},
    {"ram_used", "MiB", "Memory in use, without page cache",
     false, JG_FROM_LEVEL, JG_MEMORY, JG_ALLOCATION, PER_MIB},
    {"ram_total", "MiB", "The limit that it counts against",
     false, JG_FROM_LEVEL, JG_MEMORY_LIMIT, JG_ALLOCATION, PER_MIB},
    {"ram_cache", "MiB", "The cgroup's page cache",
     false, JG_FROM_LEVEL, JG_MEMORY_CACHE, JG_CGROUP, PER_MIB},
    {"ram_shared", "MiB", "The cgroup's shared memory and /dev/shm",
     false, JG_FROM_LEVEL, JG_MEMORY_SHARED, JG_CGROUP, PER_MIB},
    {"cpu_throttled", "cores", "CPU time lost to the quota",
     false, JG_FROM_RATE, JG_CPU_THROTTLED_TIME, JG_CGROUP, 1},
    {"cpu_pressure", "fraction", "Time that some task waited for a CPU",
     false, JG_FROM_RATE, JG_CPU_PRESSURE, JG_CGROUP, 1},
    {"ram_pressure", "fraction", "Time that some task waited for memory",
     false, JG_FROM_RATE, JG_MEMORY_PRESSURE, JG_CGROUP, 1},
    {"io_pressure", "fraction", "Time that some task waited for storage",
     false, JG_FROM_RATE, JG_IO_PRESSURE, JG_CGROUP, 1},
    {"gpu_util", "fraction", NULL, true, JG_FROM_LEVEL, JG_GPU_UTIL, JG_GPU, 1},
    {"mem_util", "fraction", NULL, true, JG_FROM_LEVEL, JG_GPU_MEMORY_UTIL, JG_GPU, 1},
    {"power", "W", NULL, false, JG_FROM_LEVEL, JG_GPU_POWER, JG_GPU, 1},
    {"power_limit", "W", NULL, false, JG_FROM_LEVEL, JG_GPU_POWER_LIMIT, JG_GPU, 1},
    {"energy", "J", NULL, false, JG_FROM_LEVEL, JG_GPU_ENERGY, JG_GPU, 1},
    {"gpu_temp", "C", NULL, false, JG_FROM_LEVEL, JG_GPU_TEMPERATURE, JG_GPU, 1},
    {"mem_temp", "C", NULL, false, JG_FROM_LEVEL, JG_GPU_MEMORY_TEMPERATURE, JG_GPU, 1},
    {"sm_clock", "MHz", NULL, false, JG_FROM_LEVEL, JG_GPU_SM_CLOCK, JG_GPU, 1},
    {"mem_clock", "MHz", NULL, false, JG_FROM_LEVEL, JG_GPU_MEMORY_CLOCK, JG_GPU, 1},
    {"gpu_throttled", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_THROTTLED, JG_GPU, 1},
    {"gr_engine_active", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_ENGINE_ACTIVE, JG_GPU, 1},
    {"sm_active", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_SM_ACTIVE, JG_GPU, 1},
    {"sm_occupancy", "fraction", NULL, true, JG_FROM_LEVEL, JG_GPU_SM_OCCUPANCY, JG_GPU, 1},
    {"tensor_active", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_TENSOR_ACTIVE, JG_GPU, 1},
    {"dram_active", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_DRAM_ACTIVE, JG_GPU, 1},
    {"fp64_active", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_FP64_ACTIVE, JG_GPU, 1},
    {"fp32_active", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_FP32_ACTIVE, JG_GPU, 1},
    {"fp16_active", "fraction", NULL, false, JG_FROM_LEVEL, JG_GPU_FP16_ACTIVE, JG_GPU, 1},
    {"pcie_tx_bytes", "B/s", NULL, false, JG_FROM_LEVEL, JG_GPU_PCIE_TX, JG_GPU, 1},
    {"pcie_rx_bytes", "B/s", NULL, false, JG_FROM_LEVEL, JG_GPU_PCIE_RX, JG_GPU, 1},
    {"nvlink_tx_bytes", "B/s", NULL, false, JG_FROM_LEVEL, JG_GPU_NVLINK_TX, JG_GPU, 1},
    {"nvlink_rx_bytes", "B/s", NULL, false, JG_FROM_LEVEL, JG_GPU_NVLINK_RX, JG_GPU, 1},
    {"fb_total", "MiB", "GPU memory", false, JG_FROM_LEVEL, JG_MEMORY_TOTAL, JG_GPU, PER_MIB},
    {"fb_used", "MiB", "GPU memory in use", false, JG_FROM_LEVEL, JG_MEMORY, JG_GPU, PER_MIB},
    {"fb_free", "MiB", "GPU memory that is free", false, JG_FROM_ROOM, JG_MEMORY, JG_GPU, PER_MIB},
    {0},
};
/* clang-format on */

void jg_gauge_reader_sample(struct jg_gauge_reader *reader, int64_t patience_us)
{
    const struct jg_frame *frame = &reader->survey->frame;
    reader->before_us = frame->time_us;
    reader->before_count = frame->count;
    memcpy(reader->before, frame->values, (size_t)frame->count * sizeof frame->values[0]);
    jg_cores_read(&reader->cores, &reader->survey->resources.cpus);
    jg_survey_sample(reader->survey, patience_us);
}

static double rate_of(const struct jg_gauge_reader *reader, int index)
{
    const struct jg_frame *frame = &reader->survey->frame;
    if (index < 0 || index >= reader->before_count)
        return NAN;
    return (jg_frame_value(frame, index) -
            jg_series_scale(&frame->series[index], reader->before[index])) /
           jg_seconds(frame->time_us - reader->before_us);
}

static void read_cores(const struct jg_gauge_reader *reader, const struct jg_gauge *gauge,
                       jg_gauge_taker take, void *context)
{
    for (size_t i = 0; i < JG_ITEM_COUNT(&reader->cores, struct jg_core); i++) {
        char device[24];
        snprintf(device, sizeof device, "cpu%zu", i);
        take(context, gauge, device, JG_ITEMS(&reader->cores, struct jg_core)[i].busy_share);
    }
    const struct jg_resources *resources = &reader->survey->resources;
    double cores =
        rate_of(reader, jg_frame_find(&reader->survey->frame, gauge->metric, gauge->scope));
    double share = cores / (jg_real(resources->allocation.centicores) / 100);
    bool is_job = resources->cgroups.is_scheduled || resources->cgroups.level_count > 0 ||
                  resources->cgroups.quota_group.version;
    if (is_job && !isnan(share))
        take(context, gauge, "job", jg_smaller(share, 1));
}

void jg_gauge_read(const struct jg_gauge_reader *reader, const struct jg_gauge *gauge,
                   jg_gauge_taker take, void *context)
{
    const struct jg_frame *frame = &reader->survey->frame;
    if (gauge->source == JG_FROM_CORES) {
        read_cores(reader, gauge, take, context);
        return;
    }
    for (int i = 0; i < frame->count; i++) {
        const struct jg_series *series = &frame->series[i];
        if (series->metric != gauge->metric || series->scope != gauge->scope)
            continue;
        double value =
            gauge->source == JG_FROM_RATE ? rate_of(reader, i) : jg_frame_value(frame, i);
        if (gauge->source == JG_FROM_SHARE)
            value /= jg_survey_value(reader->survey, JG_MEMORY_LIMIT, series->device);
        if (gauge->source == JG_FROM_ROOM)
            value = jg_survey_value(reader->survey, JG_MEMORY_LIMIT, series->device) - value;
        if (!isnan(value))
            take(context, gauge, series->scope == JG_GPU ? series->device : "system",
                 value * gauge->factor);
    }
}
