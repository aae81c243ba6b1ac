#include "recording/metrics.h"

#include <assert.h>
#include <string.h>

#include "base/error.h"
#include "base/text.h"

static const struct jg_unit microseconds = {"seconds", 1, 1000000};
static const struct jg_unit centicores = {"cores", 1, 100};
static const struct jg_unit kibibytes = {"bytes", 1024, 1};
static const struct jg_unit bytes = {"bytes", 1, 1};
static const struct jg_unit count = {"count", 1, 1};
static const struct jg_unit fraction = {"fraction", 1, 100 * JG_PERCENT};
static const struct jg_unit milliwatts = {"W", 1, 1000};
static const struct jg_unit millijoules = {"J", 1, 1000};
static const struct jg_unit celsius = {"C", 1, 1};
static const struct jg_unit megahertz = {"MHz", 1, 1};
static const struct jg_unit kibibytes_a_second = {"B/s", 1024, 1};

const struct jg_metric_info jg_metrics[] = {
    [JG_CPU_TIME] = {"cpu_time", &microseconds, JG_COUNTER, .help = "CPU time, user and system"},
    [JG_CPU_SYSTEM_TIME] = {"cpu_system_time", &microseconds, JG_COUNTER,
                            .help = "CPU time in the kernel"},
    [JG_CPU_CORES] = {"cpu_cores", &centicores, JG_GAUGE,
                      .help = "Cores kept busy, over a quarter of a second or more"},
    [JG_MEMORY] =
        {"memory", &kibibytes, JG_GAUGE,
         .help = "Memory that cannot be dropped: anonymous, shared and tmpfs, each page once"},
    [JG_MEMORY_PEAK] = {"memory_peak", &kibibytes, JG_COUNTER,
                        .help = "The most memory so far, with spikes between samples",
                        .is_peak = true},
    [JG_MEMORY_POSSIBLE_PEAK] = {"memory_possible_peak", &kibibytes, JG_COUNTER,
                                 .help = "An upper bound on the most memory so far",
                                 .is_peak = true},
    [JG_MEMORY_LARGEST_PROCESS] = {"memory_largest_process", &kibibytes, JG_COUNTER,
                                   .help = "The most memory so far in one process",
                                   .is_peak = true},
    [JG_MEMORY_SHARED] = {"memory_shared", &kibibytes, JG_GAUGE,
                          .help = "The part of memory that is shared memory or tmpfs"},
    [JG_MEMORY_MAPPED_FILES] = {"memory_mapped_files", &kibibytes, JG_GAUGE,
                                .help =
                                    "Resident pages of mapped files, which the kernel can drop"},
    [JG_MEMORY_COPIED] = {"memory_copied", &kibibytes, JG_GAUGE,
                          .help =
                              "The part of memory that forked processes have copied by writing"},
    [JG_MEMORY_FILLED] = {"memory_filled", &kibibytes, JG_GAUGE,
                          .help = "The part of memory that went into space reserved earlier"},
    [JG_MEMORY_FREED_BY_EXITS] = {"memory_freed_by_exits", &kibibytes, JG_COUNTER,
                                  .help = "Memory that processes held until they exited"},
    [JG_MAPPED_REREAD] = {"mapped_reread", &kibibytes, JG_COUNTER,
                          .help = "What page faults fetched beyond the size of all mapped files"},
    [JG_MEMORY_TOTAL] = {"memory_total", &kibibytes, JG_GAUGE, .help = "Installed memory"},
    [JG_SWAP] = {"swap", &kibibytes, JG_GAUGE, .help = "Memory that is swapped out"},
    [JG_MINOR_FAULTS] = {"minor_faults", &count, JG_COUNTER,
                         .help = "Page faults served from memory"},
    [JG_MAJOR_FAULTS] = {"major_faults", &count, JG_COUNTER,
                         .help = "Page faults that waited for storage"},
    [JG_DISK_READ] = {"disk_read", &bytes, JG_COUNTER, .help = "Bytes fetched from storage"},
    [JG_DISK_WRITTEN] = {"disk_written", &bytes, JG_COUNTER, .help = "Bytes sent to storage"},
    [JG_IO_READ] = {"io_read", &bytes, JG_COUNTER,
                    .help = "Bytes through read calls, with pipes and cache hits"},
    [JG_IO_WRITTEN] = {"io_written", &bytes, JG_COUNTER,
                       .help = "Bytes through write calls, with pipes and terminals"},
    [JG_THREADS] = {"threads", &count, JG_GAUGE, .help = "Live threads"},
    [JG_THREADS_RUNNABLE] = {"threads_runnable", &count, JG_GAUGE,
                             .help = "Threads that run, or wait for a CPU"},
    [JG_THREADS_BLOCKED] = {"threads_blocked", &count, JG_GAUGE,
                            .help = "Threads in uninterruptible sleep, mostly for storage"},
    [JG_CPUS_ALLOWED] = {"cpus_allowed", &count, JG_GAUGE,
                         .help = "CPUs that the runnable threads may use, while they are several"},
    [JG_PROCESSES] = {"processes", &count, JG_GAUGE, .help = "Live processes"},
    [JG_SAMPLES] = {"samples", &count, JG_COUNTER, .help = "Samples taken"},
    [JG_MEMORY_LIMIT] = {"memory_limit", &kibibytes, JG_GAUGE,
                         .help = "The limit that memory is nearest to"},
    [JG_MEMORY_CACHE] = {"memory_cache", &kibibytes, JG_GAUGE,
                         .help = "Cached files, which the kernel drops at need"},
    [JG_MEMORY_DIRTY] = {"memory_dirty", &kibibytes, JG_GAUGE,
                         .help = "The part of the cache that must be written first"},
    [JG_MEMORY_SLAB] = {"memory_slab", &kibibytes, JG_GAUGE,
                        .help = "The kernel's cache of names and inodes"},
    [JG_REFAULTS] = {"refaults", &kibibytes, JG_COUNTER,
                     .help = "Pages read again after they were dropped"},
    [JG_RECENT_REFAULTS] = {"recent_refaults", &kibibytes, JG_COUNTER,
                            .help = "The refaults of pages that the kernel takes to be in use"},
    [JG_OOM_KILLS] = {"oom_kills", &count, JG_COUNTER,
                      .help = "Processes killed for lack of memory"},
    [JG_SHM_USED] = {"shm_used", &kibibytes, JG_GAUGE,
                     .help = "Files in /dev/shm; for the tree, its own unmapped ones on any tmpfs"},
    [JG_SHM_SIZE] = {"shm_size", &kibibytes, JG_GAUGE, .help = "The size of /dev/shm"},
    [JG_CPU_PERIODS] = {"cpu_periods", &count, JG_COUNTER,
                        .help = "Periods of the CPU quota in which the job ran"},
    [JG_CPU_THROTTLED_PERIODS] = {"cpu_throttled_periods", &count, JG_COUNTER,
                                  .help = "Periods in which the job ran out of CPU quota"},
    [JG_CPU_THROTTLED_TIME] = {"cpu_throttled_time", &microseconds, JG_COUNTER,
                               .help = "Time that the CPU quota held the job back"},
    [JG_CPU_PRESSURE] = {"cpu_pressure", &microseconds, JG_COUNTER,
                         .help = "Time that some task waited for a CPU"},
    [JG_CPU_FULL_PRESSURE] = {"cpu_full_pressure", &microseconds, JG_COUNTER,
                              .help = "Time that all tasks waited for a CPU"},
    [JG_MEMORY_PRESSURE] = {"memory_pressure", &microseconds, JG_COUNTER,
                            .help = "Time that some task waited for memory"},
    [JG_MEMORY_FULL_PRESSURE] = {"memory_full_pressure", &microseconds, JG_COUNTER,
                                 .help = "Time that all tasks waited for memory"},
    [JG_IO_PRESSURE] = {"io_pressure", &microseconds, JG_COUNTER,
                        .help = "Time that some task waited for storage"},
    [JG_IO_FULL_PRESSURE] = {"io_full_pressure", &microseconds, JG_COUNTER,
                             .help = "Time that all tasks waited for storage"},
    [JG_NETWORK_RECEIVED] = {"network_received", &kibibytes, JG_COUNTER,
                             .help = "Received over Ethernet, by the whole host or pod"},
    [JG_NETWORK_SENT] = {"network_sent", &kibibytes, JG_COUNTER,
                         .help = "Sent over Ethernet, by the whole host or pod"},
    [JG_NETWORK_LOOPBACK] = {"network_loopback", &kibibytes, JG_COUNTER,
                             .help = "Sent over loopback, within the host or pod"},
    [JG_INFINIBAND_RECEIVED] = {"infiniband_received", &kibibytes, JG_COUNTER,
                                .help = "Received over InfiniBand or RoCE, by the whole host"},
    [JG_INFINIBAND_SENT] = {"infiniband_sent", &kibibytes, JG_COUNTER,
                            .help = "Sent over InfiniBand or RoCE, by the whole host"},
    [JG_SPACE_FREE] = {"space_free", &kibibytes, JG_GAUGE,
                       .help = "The room left on a filesystem, or under the user's quota there"},
    [JG_SPACE_SIZE] = {"space_size", &kibibytes, JG_GAUGE,
                       .help = "The size of that filesystem or quota"},
    [JG_SPACE_QUOTA] = {"space_quota", &kibibytes, JG_GAUGE,
                        .help = "The quota, where that leaves less room than the filesystem"},
    [JG_INODES_FREE] = {"inodes_free", &count, JG_GAUGE,
                        .help = "How many more files can be made there"},
    [JG_ALLOCATOR_ALLOCATED] = {"allocator_allocated", &bytes, JG_GAUGE,
                                .help = "What a framework's allocator has handed out"},
    [JG_ALLOCATOR_RESERVED] = {"allocator_reserved", &bytes, JG_GAUGE,
                               .help = "What a framework's allocator holds, with its cache"},
    [JG_ALLOCATOR_SPLIT] = {"allocator_split", &bytes, JG_GAUGE,
                            .help =
                                "An allocator's free memory inside blocks that are partly in use"},
    [JG_ALLOCATOR_ACTIVE] = {"allocator_active", &bytes, JG_GAUGE,
                             .help = "What is handed out, or waits for a stream to finish"},
    [JG_ALLOCATOR_PEAK] = {"allocator_peak", &bytes, JG_COUNTER,
                           .help = "The most handed out so far, with spikes between samples",
                           .is_peak = true},
    [JG_GPU_JOB_MEMORY] = {"gpu_job_memory", &kibibytes, JG_GAUGE,
                           .help = "GPU memory of the job's processes"},
    [JG_GPU_MAIN_MEMORY] = {"gpu_main_memory", &kibibytes, JG_GAUGE,
                            .help = "GPU memory of the job's first process"},
    [JG_GPU_DESCENDANTS_MEMORY] = {"gpu_descendants_memory", &kibibytes, JG_GAUGE,
                                   .help = "GPU memory of the job's other processes"},
    [JG_GPU_JOB_UTIL] = {"gpu_job_util", &fraction, JG_GAUGE,
                         .help = "The job's part of the time with any kernel running"},
    [JG_GPU_UTIL] = {"gpu_util", &fraction, JG_GAUGE, .help = "Time with any kernel running"},
    [JG_GPU_MEMORY_UTIL] = {"mem_util", &fraction, JG_GAUGE,
                            .help = "Time that GPU memory was read or written"},
    [JG_GPU_POWER] = {"power", &milliwatts, JG_GAUGE, .help = "Power of the whole card"},
    [JG_GPU_POWER_LIMIT] = {"power_limit", &milliwatts, JG_GAUGE,
                            .help = "The cap on the card's power"},
    [JG_GPU_ENERGY] = {"energy", &millijoules, JG_COUNTER, .help = "Energy of the whole card"},
    [JG_GPU_TEMPERATURE] = {"gpu_temp", &celsius, JG_GAUGE, .help = "Temperature of the GPU"},
    [JG_GPU_MEMORY_TEMPERATURE] = {"mem_temp", &celsius, JG_GAUGE,
                                   .help = "Temperature of the GPU's memory"},
    [JG_GPU_SM_CLOCK] = {"sm_clock", &megahertz, JG_GAUGE,
                         .help = "Clock of the GPU's multiprocessors"},
    [JG_GPU_MEMORY_CLOCK] = {"mem_clock", &megahertz, JG_GAUGE,
                             .help = "Clock of the GPU's memory"},
    [JG_GPU_THROTTLED] = {"gpu_throttled", &fraction, JG_GAUGE,
                          .help = "1 while power or heat holds the clocks down"},
    [JG_GPU_THROTTLE_REASONS] = {"gpu_throttle_reasons", &count, JG_GAUGE,
                                 .help = "NVML's bits for why the clocks are held down"},
    [JG_GPU_XIDS] = {"xid_errors", &count, JG_COUNTER,
                     .help = "Errors that NVIDIA's driver reported"},
    [JG_GPU_ENGINE_ACTIVE] = {"gr_engine_active", &fraction, JG_GAUGE,
                              .help = "Time that the compute engine was active"},
    [JG_GPU_SM_ACTIVE] = {"sm_active", &fraction, JG_GAUGE,
                          .help = "Multiprocessors with any warp"},
    [JG_GPU_SM_OCCUPANCY] = {"sm_occupancy", &fraction, JG_GAUGE,
                             .help = "Resident warps, of the most that fit"},
    [JG_GPU_TENSOR_ACTIVE] = {"tensor_active", &fraction, JG_GAUGE,
                              .help = "Use of the tensor cores"},
    [JG_GPU_DRAM_ACTIVE] = {"dram_active", &fraction, JG_GAUGE,
                            .help = "Use of the memory's bandwidth"},
    [JG_GPU_FP64_ACTIVE] = {"fp64_active", &fraction, JG_GAUGE, .help = "Use of the FP64 pipes"},
    [JG_GPU_FP32_ACTIVE] = {"fp32_active", &fraction, JG_GAUGE, .help = "Use of the FP32 pipes"},
    [JG_GPU_FP16_ACTIVE] = {"fp16_active", &fraction, JG_GAUGE, .help = "Use of the FP16 pipes"},
    [JG_GPU_PCIE_TX] = {"pcie_tx_bytes", &kibibytes_a_second, JG_GAUGE,
                        .help = "Sent by the GPU over PCIe"},
    [JG_GPU_PCIE_RX] = {"pcie_rx_bytes", &kibibytes_a_second, JG_GAUGE,
                        .help = "Received over PCIe"},
    [JG_GPU_NVLINK_TX] = {"nvlink_tx_bytes", &kibibytes_a_second, JG_GAUGE,
                          .help = "Sent over NVLink"},
    [JG_GPU_NVLINK_RX] = {"nvlink_rx_bytes", &kibibytes_a_second, JG_GAUGE,
                          .help = "Received over NVLink"},
    [JG_GPU_COUNTED_TIME] = {"gpu_counted_time", &microseconds, JG_COUNTER,
                             .help = "Time that the sums of activity cover"},
    [JG_GPU_SM_ACTIVE_TIME] = {"sm_active_time", &microseconds, JG_COUNTER,
                               .help = "sm_active, summed over time"},
    [JG_GPU_SM_OCCUPANCY_TIME] = {"sm_occupancy_time", &microseconds, JG_COUNTER,
                                  .help = "sm_occupancy, summed over time"},
    [JG_GPU_TENSOR_ACTIVE_TIME] = {"tensor_active_time", &microseconds, JG_COUNTER,
                                   .help = "tensor_active, summed over time"},
};
static_assert(JG_COUNT(jg_metrics) == JG_METRIC_COUNT, "every metric has a row");

const char *const jg_scope_names[] = {
    [JG_TREE] = "tree",
    [JG_MAIN] = "main",
    [JG_DESCENDANTS] = "descendants",
    [JG_HOST] = "host",
    [JG_RECORDER] = "recorder",
    [JG_CGROUP] = "cgroup",
    [JG_ALLOCATION] = "allocation",
    [JG_POD] = "pod",
    [JG_FILESYSTEM] = "filesystem",
    [JG_OWN_GAUGE] = "gauge",
    [JG_GPU] = "gpu",
};
static_assert(JG_COUNT(jg_scope_names) == JG_SCOPE_COUNT, "every scope has a name");

enum jg_metric jg_metric_named(const char *name)
{
    enum jg_metric metric = 0;
    while (metric < JG_METRIC_COUNT && strcmp(jg_metrics[metric].name, name) != 0)
        metric++;
    return metric;
}

enum jg_scope jg_scope_named(const char *name)
{
    if (name[0] == '/')
        return JG_FILESYSTEM;
    enum jg_scope scope = 0;
    while (scope < JG_SCOPE_COUNT && strcmp(jg_scope_names[scope], name) != 0)
        scope++;
    return jg_text_starts(name, jg_scope_names[JG_GPU]) ? JG_GPU : scope;
}
