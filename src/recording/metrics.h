/* Every metric, declared once. Recordings, exports and the docs derive from this table. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum jg_metric {
    JG_CPU_TIME,
    JG_CPU_SYSTEM_TIME,
    JG_CPU_CORES,
    JG_MEMORY,
    JG_MEMORY_PEAK,
    JG_MEMORY_POSSIBLE_PEAK,
    JG_MEMORY_LARGEST_PROCESS,
    JG_MEMORY_SHARED,
    JG_MEMORY_MAPPED_FILES,
    JG_MEMORY_COPIED,
    JG_MEMORY_FILLED,
    JG_MEMORY_FREED_BY_EXITS,
    JG_MAPPED_REREAD,
    JG_MEMORY_TOTAL,
    JG_SWAP,
    JG_MINOR_FAULTS,
    JG_MAJOR_FAULTS,
    JG_DISK_READ,
    JG_DISK_WRITTEN,
    JG_IO_READ,
    JG_IO_WRITTEN,
    JG_THREADS,
    JG_THREADS_RUNNABLE,
    JG_THREADS_BLOCKED,
    JG_CPUS_ALLOWED,
    JG_PROCESSES,
    JG_SAMPLES,
    JG_MEMORY_LIMIT,
    JG_MEMORY_CACHE,
    JG_MEMORY_DIRTY,
    JG_MEMORY_SLAB,
    JG_REFAULTS,
    JG_RECENT_REFAULTS,
    JG_OOM_KILLS,
    JG_SHM_USED,
    JG_SHM_SIZE,
    JG_CPU_PERIODS,
    JG_CPU_THROTTLED_PERIODS,
    JG_CPU_THROTTLED_TIME,
    JG_CPU_PRESSURE,
    JG_CPU_FULL_PRESSURE,
    JG_MEMORY_PRESSURE,
    JG_MEMORY_FULL_PRESSURE,
    JG_IO_PRESSURE,
    JG_IO_FULL_PRESSURE,
    JG_NETWORK_RECEIVED,
    JG_NETWORK_SENT,
    JG_NETWORK_LOOPBACK,
    JG_INFINIBAND_RECEIVED,
    JG_INFINIBAND_SENT,
    JG_SPACE_FREE,
    JG_SPACE_SIZE,
    JG_SPACE_QUOTA,
    JG_INODES_FREE,
    JG_ALLOCATOR_ALLOCATED,
    JG_ALLOCATOR_RESERVED,
    JG_ALLOCATOR_SPLIT,
    JG_ALLOCATOR_ACTIVE,
    JG_ALLOCATOR_PEAK,
    JG_GPU_JOB_MEMORY,
    JG_GPU_MAIN_MEMORY,
    JG_GPU_DESCENDANTS_MEMORY,
    JG_GPU_JOB_UTIL,
    JG_GPU_UTIL,
    JG_GPU_MEMORY_UTIL,
    JG_GPU_POWER,
    JG_GPU_POWER_LIMIT,
    JG_GPU_ENERGY,
    JG_GPU_TEMPERATURE,
    JG_GPU_MEMORY_TEMPERATURE,
    JG_GPU_SM_CLOCK,
    JG_GPU_MEMORY_CLOCK,
    JG_GPU_THROTTLED,
    JG_GPU_THROTTLE_REASONS,
    JG_GPU_XIDS,
    JG_GPU_ENGINE_ACTIVE,
    JG_GPU_SM_ACTIVE,
    JG_GPU_SM_OCCUPANCY,
    JG_GPU_TENSOR_ACTIVE,
    JG_GPU_DRAM_ACTIVE,
    JG_GPU_FP64_ACTIVE,
    JG_GPU_FP32_ACTIVE,
    JG_GPU_FP16_ACTIVE,
    JG_GPU_PCIE_TX,
    JG_GPU_PCIE_RX,
    JG_GPU_NVLINK_TX,
    JG_GPU_NVLINK_RX,
    JG_GPU_COUNTED_TIME,
    JG_GPU_SM_ACTIVE_TIME,
    JG_GPU_SM_OCCUPANCY_TIME,
    JG_GPU_TENSOR_ACTIVE_TIME,
    JG_METRIC_COUNT,
};

/* One percent, in the stored unit of a fraction. */
#define JG_PERCENT INT64_C(1000)

/* What a figure is about. The name is the "device" of an export. */
enum jg_scope {
    JG_TREE,
    JG_MAIN,
    JG_DESCENDANTS,
    JG_HOST,
    JG_RECORDER,
    JG_CGROUP,     /* the group that holds the job */
    JG_ALLOCATION, /* all that counts against the nearest limit */
    JG_POD,        /* a network namespace other than the machine's own */
    JG_FILESYSTEM, /* its devices are mount points, such as /scratch */
    JG_OWN_GAUGE,  /* the job's own, under names that it chose */
    JG_GPU,        /* its devices are gpu0, gpu1 and so on */
    JG_SCOPE_COUNT,
};

enum jg_kind {
    JG_GAUGE,   /* a level: coarse records keep its minimum and maximum */
    JG_COUNTER, /* never falls, so its latest value says it all */
};

/* A stored integer times `multiplier` over `divisor` is the value in `name`s. */
struct jg_unit {
    const char *name;
    int64_t multiplier;
    int64_t divisor;
};

struct jg_metric_info {
    const char *name;
    const struct jg_unit *unit;
    enum jg_kind kind;
    bool is_peak; /* a counter, since it never falls, but one that has no rate */
    const char *help;
};

extern const struct jg_metric_info jg_metrics[];
extern const char *const jg_scope_names[];

/* JG_METRIC_COUNT and JG_SCOPE_COUNT stand for names that this version does not know. */
enum jg_metric jg_metric_named(const char *name);
enum jg_scope jg_scope_named(const char *name);
