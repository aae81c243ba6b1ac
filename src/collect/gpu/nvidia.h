/* An NVIDIA GPU's state, and the table of precise metrics (NVIDIA's profiling metrics, such as SM
 * occupancy), which the files of the NVIDIA back end share. */
#pragma once

#include "collect/gpu/inventory.h"
#include "collect/gpu/nvml_api.h"

enum {
    JG_PRECISE_METRICS = 12
};

enum jg_counter_source {
    JG_COUNTERS_UNTRIED,
    JG_COUNTERS_GPM,
    JG_COUNTERS_DCGM,
    JG_COUNTERS_NONE
};

/* The `handle` of an NVIDIA GPU. */
struct jg_nvidia {
    void *device;
    void *parent; /* the whole card: itself, unless it is a MIG instance */
    bool unsupported[JG_METRIC_COUNT];
    bool has_only_v1_memory;
    int last_code;
    bool has_warned;
    bool is_watched; /* for Xids */
    int64_t xids;
    struct jg_periodic_task slow, process_utilization, counters;
    struct jg_buffer busy_processes; /* of struct jg_gpu_process, with `busy` */
    unsigned long long newest_sample_us;

    int64_t energy_reading_mj, energy_mj;
    double unmetered_mj; /* from power, since that reading */
    int64_t power_read_us;

    enum jg_counter_source source;
    void *samples[2];
    int64_t sampled_us; /* 0 unless samples[0] holds one */
    unsigned dcgm_id;
    struct {
        int64_t theirs_us, ours_us;
    } dcgm_times[JG_PRECISE_METRICS]; /* of the latest change */
};

/* Returns whether a call succeeded, and takes note of a GPU that is lost. */
bool jg_nvidia_check(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu, int code);

struct jg_precise_metric {
    enum jg_metric metric;
    unsigned gpm_id;           /* percent, or MiB/s */
    unsigned short dcgm_field; /* a fraction, or bytes a second */
    bool is_rate;
};

extern const struct jg_precise_metric jg_precise_metrics[JG_PRECISE_METRICS];
/* Takes a fraction or bytes a second. Nonsense, as either source can give, is unknown. */
void jg_precise_metric_set(struct jg_gpu *gpu, const struct jg_precise_metric *precise,
                           double value);

/* The sources, which only nvml.c calls: nvml_processes.c, nvml_errors.c, gpm.c and dcgm.c. */
void jg_nvidia_list_processes(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
/* Sets `busy` in the GPU's processes. */
void jg_nvidia_read_process_utilization(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
void jg_nvidia_watch_errors(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
/* Returns whether this GPU has them. */
bool jg_gpm_start(struct jg_gpu *gpu);
void jg_gpm_read(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
/* Returns whether an engine serves this GPU. */
bool jg_dcgm_start(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
void jg_dcgm_read(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
