/* The few parts of NVIDIA's management library that we use, declared here because its header may
 * not be shipped. tests/gpu/layout.c holds all of this against the real header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    JG_NVML_SUCCESS = 0,
    JG_NVML_UNINITIALIZED = 1,
    JG_NVML_NOT_SUPPORTED = 3,
    JG_NVML_NO_PERMISSION = 4,
    JG_NVML_INSUFFICIENT_SIZE = 7,
    JG_NVML_DRIVER_NOT_LOADED = 9,
    JG_NVML_FUNCTION_NOT_FOUND = 13,
    JG_NVML_GPU_IS_LOST = 15,
    JG_NVML_RESET_REQUIRED = 16,
    JG_NVML_OPERATING_SYSTEM = 17,
    JG_NVML_LIB_RM_VERSION_MISMATCH = 18,
    JG_NVML_ARGUMENT_VERSION_MISMATCH = 25,

    JG_NVML_MEMORY_VERSION = 0x02000028,
    JG_NVML_TEMPERATURE_VERSION = 0x0100000c,
    JG_NVML_GPM_VERSION = 1,
    JG_NVML_CLOCK_SM = 1,
    JG_NVML_CLOCK_MEM = 2,
    JG_NVML_MEMORY_TEMP_FIELD = 82,
    JG_NVML_XID_EVENT = 0x8,
    JG_NVML_THROTTLES = 0x4 | 0x8 | 0x20 | 0x40 | 0x80,
    /* The array has grown from 98 entries to several hundred while its version stayed 1. */
    JG_NVML_GPM_ROOM = 1024,
};

enum {
    JG_GPM_GRAPHICS_UTIL = 1,
    JG_GPM_SM_UTIL = 2,
    JG_GPM_SM_OCCUPANCY = 3,
    JG_GPM_ANY_TENSOR_UTIL = 5,
    JG_GPM_DRAM_BW_UTIL = 10,
    JG_GPM_FP64_UTIL = 11,
    JG_GPM_FP32_UTIL = 12,
    JG_GPM_FP16_UTIL = 13,
    JG_GPM_PCIE_TX_PER_SEC = 20,
    JG_GPM_PCIE_RX_PER_SEC = 21,
    JG_GPM_NVLINK_TOTAL_RX_PER_SEC = 60,
    JG_GPM_NVLINK_TOTAL_TX_PER_SEC = 61,
};

struct jg_nvml_memory_v1 {
    unsigned long long total, free, used;
};

struct jg_nvml_memory {
    unsigned version;
    unsigned long long total, reserved, free, used;
};

/* The oldest calls give only the first two members. */
struct jg_nvml_process {
    unsigned pid;
    unsigned long long bytes;
    unsigned instance, compute_instance;
};

struct jg_nvml_utilization {
    unsigned gpu, memory;
};

struct jg_nvml_process_sample {
    unsigned pid;
    unsigned long long time_us;
    unsigned sm, memory, encoder, decoder;
};

struct jg_nvml_temperature {
    unsigned version, sensor;
    int celsius;
};

struct jg_nvml_field {
    unsigned id, scope;
    long long time_us, latency_us;
    unsigned type, status;
    union {
        unsigned small;
        unsigned long long large;
    } value;
};

struct jg_nvml_event {
    void *device;
    unsigned long long type, data;
    unsigned instance, compute_instance;
};

struct jg_nvml_gpm_support {
    unsigned version, is_supported;
};

struct jg_nvml_gpm_metric {
    unsigned id, status;
    double value;
    char *names[3];
};

struct jg_nvml_gpm_request {
    unsigned version, count;
    void *older, *newer;
    struct jg_nvml_gpm_metric metrics[JG_NVML_GPM_ROOM];
};

/* Our name, symbol and parameters. H is a handle, E an enum, P(ours, theirs) a struct pointer. */
/* clang-format off */
#define JG_NVML_FUNCTIONS(F, H, E, P) \
    F(init, nvmlInit_v2, (void)) \
    F(driver_version, nvmlSystemGetDriverVersion, (char *, unsigned)) \
    F(count, nvmlDeviceGetCount_v2, (unsigned *)) \
    F(handle, nvmlDeviceGetHandleByIndex_v2, (unsigned, H(Device) *)) \
    F(uuid, nvmlDeviceGetUUID, (H(Device), char *, unsigned)) \
    F(name, nvmlDeviceGetName, (H(Device), char *, unsigned)) \
    F(minor_number, nvmlDeviceGetMinorNumber, (H(Device), unsigned *)) \
    F(mig_mode, nvmlDeviceGetMigMode, (H(Device), unsigned *, unsigned *)) \
    F(mig_slots, nvmlDeviceGetMaxMigDeviceCount, (H(Device), unsigned *)) \
    F(mig_handle, nvmlDeviceGetMigDeviceHandleByIndex, (H(Device), unsigned, H(Device) *)) \
    F(instance, nvmlDeviceGetGpuInstanceId, (H(Device), unsigned *)) \
    F(compute_instance, nvmlDeviceGetComputeInstanceId, (H(Device), unsigned *)) \
    F(memory, nvmlDeviceGetMemoryInfo_v2, (H(Device), P(memory, Memory_v2))) \
    F(memory_v1, nvmlDeviceGetMemoryInfo, (H(Device), P(memory_v1, Memory))) \
    F(utilization, nvmlDeviceGetUtilizationRates, (H(Device), P(utilization, Utilization))) \
    F(process_utilization, nvmlDeviceGetProcessUtilization, \
      (H(Device), P(process_sample, ProcessUtilizationSample), unsigned *, unsigned long long)) \
    F(power, nvmlDeviceGetPowerUsage, (H(Device), unsigned *)) \
    F(power_limit, nvmlDeviceGetEnforcedPowerLimit, (H(Device), unsigned *)) \
    F(energy, nvmlDeviceGetTotalEnergyConsumption, (H(Device), unsigned long long *)) \
    F(old_temperature, nvmlDeviceGetTemperature, (H(Device), E(TemperatureSensors), unsigned *)) \
    F(clock, nvmlDeviceGetClockInfo, (H(Device), E(ClockType), unsigned *)) \
    F(throttles, nvmlDeviceGetCurrentClocksThrottleReasons, (H(Device), unsigned long long *)) \
    F(fields, nvmlDeviceGetFieldValues, (H(Device), int, P(field, FieldValue))) \
    F(create_events, nvmlEventSetCreate, (H(EventSet) *)) \
    F(register_events, nvmlDeviceRegisterEvents, (H(Device), unsigned long long, H(EventSet))) \
    F(wait_for_event, nvmlEventSetWait_v2, (H(EventSet), P(event, EventData), unsigned)) \
    F(gpm_support, nvmlGpmQueryDeviceSupport, (H(Device), P(gpm_support, GpmSupport))) \
    F(gpm_allocate, nvmlGpmSampleAlloc, (H(GpmSample) *)) \
    F(gpm_sample, nvmlGpmSampleGet, (H(Device), H(GpmSample))) \
    F(gpm_mig_sample, nvmlGpmMigSampleGet, (H(Device), unsigned, H(GpmSample))) \
    F(gpm_metrics, nvmlGpmMetricsGet, (P(gpm_request, GpmMetricsGet)))

/* Those that a header of CUDA 12.1 does not have. */
#define JG_NVML_NEWER_FUNCTIONS(F, H, E, P) \
    F(temperature, nvmlDeviceGetTemperatureV, (H(Device), P(temperature, Temperature))) \
    F(clock_events, nvmlDeviceGetCurrentClocksEventReasons, (H(Device), unsigned long long *))

#define JG_NVML_MEMBER(name, symbol, parameters) int (*name) parameters;
#define JG_NVML_HANDLE(type) void *
#define JG_NVML_ENUM(type) unsigned
#define JG_NVML_POINTER(ours, theirs) struct jg_nvml_##ours *
/* clang-format on */

enum {
    JG_NVML_PROCESS_LISTS = 3
};

/* A function that the driver lacks is NULL. */
struct jg_nvml {
    JG_NVML_FUNCTIONS(JG_NVML_MEMBER, JG_NVML_HANDLE, JG_NVML_ENUM, JG_NVML_POINTER)
    JG_NVML_NEWER_FUNCTIONS(JG_NVML_MEMBER, JG_NVML_HANDLE, JG_NVML_ENUM, JG_NVML_POINTER)
    void *library;
};
extern struct jg_nvml jg_nvml;

#define JG_NVML(function, ...) \
    (jg_nvml.function ? jg_nvml.function(__VA_ARGS__) : JG_NVML_FUNCTION_NOT_FOUND)

/* Fills in jg_nvml. False if there is no library. */
bool jg_nvml_load(void);
/* Our own words, since those of NVIDIA's stub library are a banner. */
const char *jg_nvml_explain(int code);
