/* The memory, utilisation, power and temperature of each of a job's GPUs. NAN where unknown. */
#pragma once

#include "base/number.h"
#include "recording/records.h"

struct jg_digest;

/* In the latest sample of a recording that is still running. */
struct jg_gpu_now {
    double util_percent, occupancy_percent, throttled_percent, bytes, watts, celsius;
};

struct jg_gpu_use {
    struct jg_gpu_record record;
    char host[72];
    bool memory_is_device_wide; /* the driver does not report the job's own share */
    double total_bytes;
    double peak_bytes;
    double main_peak_bytes, descendants_peak_bytes, device_peak_bytes;
    double util_percent; /* the job's own share, where the driver reports it */
    double device_util_percent;
    double occupancy_percent, sm_active_percent, tensor_percent, throttled_percent;
    double mean_watts, energy_joules, peak_celsius, xids;
    struct jg_gpu_now now;
};

static inline bool jg_gpu_was_unused(const struct jg_gpu_use *use)
{
    return use->record.is_used != 1 && !use->memory_is_device_wide && !(use->util_percent > 0);
}

/* The job's own where the driver reports it, and else the whole device's. */
static inline double jg_gpu_mean_util_percent(const struct jg_gpu_use *use)
{
    return isnan(use->util_percent) ? use->device_util_percent : use->util_percent;
}

/* Whether the utilisation may include the work of other processes. */
static inline bool jg_gpu_util_is_device_wide(const struct jg_gpu_use *use)
{
    return use->record.has_others_work == 1 || use->memory_is_device_wide;
}

/* Appends a struct jg_gpu_use for each GPU, in the order of their names. */
void jg_gpu_uses_find(struct jg_buffer *uses, const struct jg_digest *digest);
