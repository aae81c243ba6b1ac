/* Holds our declarations against NVIDIA's nvml.h. It only has to compile. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#include "collect/gpu/nvml_api.h"
#include "same.h"

SAME_VALUE(JG_NVML_SUCCESS, NVML_SUCCESS);
#define SAME_ERROR(name) SAME_VALUE(JG_NVML_##name, NVML_ERROR_##name)
SAME_ERROR(UNINITIALIZED);
SAME_ERROR(NOT_SUPPORTED);
SAME_ERROR(NO_PERMISSION);
SAME_ERROR(INSUFFICIENT_SIZE);
SAME_ERROR(DRIVER_NOT_LOADED);
SAME_ERROR(FUNCTION_NOT_FOUND);
SAME_ERROR(GPU_IS_LOST);
SAME_ERROR(RESET_REQUIRED);
SAME_ERROR(OPERATING_SYSTEM);
SAME_ERROR(LIB_RM_VERSION_MISMATCH);
SAME_ERROR(ARGUMENT_VERSION_MISMATCH);
SAME_VALUE(JG_NVML_MEMORY_VERSION, nvmlMemory_v2);
SAME_VALUE(JG_NVML_GPM_VERSION, NVML_GPM_METRICS_GET_VERSION);
SAME_VALUE(JG_NVML_GPM_VERSION, NVML_GPM_SUPPORT_VERSION);
SAME_VALUE(JG_NVML_CLOCK_SM, NVML_CLOCK_SM);
SAME_VALUE(JG_NVML_CLOCK_MEM, NVML_CLOCK_MEM);
SAME_VALUE(0, NVML_TEMPERATURE_GPU);
SAME_VALUE(1, NVML_DEVICE_MIG_ENABLE);
SAME_VALUE(JG_NVML_MEMORY_TEMP_FIELD, NVML_FI_DEV_MEMORY_TEMP);
SAME_VALUE(JG_NVML_XID_EVENT, nvmlEventTypeXidCriticalError);
SAME_VALUE(JG_NVML_THROTTLES, nvmlClocksThrottleReasonSwPowerCap |
                                  nvmlClocksThrottleReasonHwSlowdown |
                                  nvmlClocksThrottleReasonSwThermalSlowdown |
                                  nvmlClocksThrottleReasonHwThermalSlowdown |
                                  nvmlClocksThrottleReasonHwPowerBrakeSlowdown);

#define SAME_METRIC(name) SAME_VALUE(JG_GPM_##name, NVML_GPM_METRIC_##name)
SAME_METRIC(GRAPHICS_UTIL);
SAME_METRIC(SM_UTIL);
SAME_METRIC(SM_OCCUPANCY);
SAME_METRIC(ANY_TENSOR_UTIL);
SAME_METRIC(DRAM_BW_UTIL);
SAME_METRIC(FP64_UTIL);
SAME_METRIC(FP32_UTIL);
SAME_METRIC(FP16_UTIL);
SAME_METRIC(PCIE_TX_PER_SEC);
SAME_METRIC(PCIE_RX_PER_SEC);
SAME_METRIC(NVLINK_TOTAL_RX_PER_SEC);
SAME_METRIC(NVLINK_TOTAL_TX_PER_SEC);

SAME_SIZE(jg_nvml_memory_v1, nvmlMemory_t);
SAME_MEMBER(jg_nvml_memory_v1, total, nvmlMemory_t, total);
SAME_MEMBER(jg_nvml_memory_v1, free, nvmlMemory_t, free);
SAME_MEMBER(jg_nvml_memory_v1, used, nvmlMemory_t, used);
SAME_SIZE(jg_nvml_memory, nvmlMemory_v2_t);
SAME_MEMBER(jg_nvml_memory, version, nvmlMemory_v2_t, version);
SAME_MEMBER(jg_nvml_memory, total, nvmlMemory_v2_t, total);
SAME_MEMBER(jg_nvml_memory, reserved, nvmlMemory_v2_t, reserved);
SAME_MEMBER(jg_nvml_memory, free, nvmlMemory_v2_t, free);
SAME_MEMBER(jg_nvml_memory, used, nvmlMemory_v2_t, used);
SAME_SIZE(jg_nvml_process, nvmlProcessInfo_t);
SAME_MEMBER(jg_nvml_process, pid, nvmlProcessInfo_t, pid);
SAME_MEMBER(jg_nvml_process, bytes, nvmlProcessInfo_t, usedGpuMemory);
SAME_MEMBER(jg_nvml_process, instance, nvmlProcessInfo_t, gpuInstanceId);
SAME_MEMBER(jg_nvml_process, compute_instance, nvmlProcessInfo_t, computeInstanceId);
SAME_SIZE(jg_nvml_utilization, nvmlUtilization_t);
SAME_MEMBER(jg_nvml_utilization, gpu, nvmlUtilization_t, gpu);
SAME_MEMBER(jg_nvml_utilization, memory, nvmlUtilization_t, memory);
SAME_SIZE(jg_nvml_process_sample, nvmlProcessUtilizationSample_t);
SAME_MEMBER(jg_nvml_process_sample, pid, nvmlProcessUtilizationSample_t, pid);
SAME_MEMBER(jg_nvml_process_sample, time_us, nvmlProcessUtilizationSample_t, timeStamp);
SAME_MEMBER(jg_nvml_process_sample, sm, nvmlProcessUtilizationSample_t, smUtil);
SAME_SIZE(jg_nvml_field, nvmlFieldValue_t);
SAME_MEMBER(jg_nvml_field, id, nvmlFieldValue_t, fieldId);
SAME_MEMBER(jg_nvml_field, status, nvmlFieldValue_t, nvmlReturn);
SAME_MEMBER(jg_nvml_field, value.small, nvmlFieldValue_t, value.uiVal);
SAME_SIZE(jg_nvml_event, nvmlEventData_t);
SAME_MEMBER(jg_nvml_event, device, nvmlEventData_t, device);
SAME_MEMBER(jg_nvml_event, data, nvmlEventData_t, eventData);
SAME_MEMBER(jg_nvml_event, instance, nvmlEventData_t, gpuInstanceId);
SAME_SIZE(jg_nvml_gpm_support, nvmlGpmSupport_t);
SAME_MEMBER(jg_nvml_gpm_support, version, nvmlGpmSupport_t, version);
SAME_MEMBER(jg_nvml_gpm_support, is_supported, nvmlGpmSupport_t, isSupportedDevice);
SAME_SIZE(jg_nvml_gpm_metric, nvmlGpmMetric_t);
SAME_MEMBER(jg_nvml_gpm_metric, id, nvmlGpmMetric_t, metricId);
SAME_MEMBER(jg_nvml_gpm_metric, status, nvmlGpmMetric_t, nvmlReturn);
SAME_MEMBER(jg_nvml_gpm_metric, value, nvmlGpmMetric_t, value);
SAME_MEMBER(jg_nvml_gpm_request, version, nvmlGpmMetricsGet_t, version);
SAME_MEMBER(jg_nvml_gpm_request, count, nvmlGpmMetricsGet_t, numMetrics);
SAME_MEMBER(jg_nvml_gpm_request, older, nvmlGpmMetricsGet_t, sample1);
SAME_MEMBER(jg_nvml_gpm_request, newer, nvmlGpmMetricsGet_t, sample2);
SAME_MEMBER(jg_nvml_gpm_request, metrics[1], nvmlGpmMetricsGet_t, metrics[1]);
_Static_assert(sizeof(struct jg_nvml_gpm_request) >= sizeof(nvmlGpmMetricsGet_t), "room for all");
SAME_VALUE(offsetof(struct jg_nvml_process, instance), sizeof(nvmlProcessInfo_v1_t));
SAME_VALUE(sizeof(struct jg_nvml_process), sizeof(nvmlProcessInfo_v2_t));

/* Each of our parameter lists, spelled in their types, must be that of their function. */
#define SAME_FUNCTION(name, symbol, parameters)                                               \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), nvmlReturn_t parameters), \
                   #symbol);
#define THEIRS(type) nvml##type##_t
#define POINTER(ours, theirs) nvml##theirs##_t *
JG_NVML_FUNCTIONS(SAME_FUNCTION, THEIRS, THEIRS, POINTER)

#ifdef nvmlTemperature_v1
JG_NVML_NEWER_FUNCTIONS(SAME_FUNCTION, THEIRS, THEIRS, POINTER)
SAME_VALUE(JG_NVML_TEMPERATURE_VERSION, nvmlTemperature_v1);
SAME_SIZE(jg_nvml_temperature, nvmlTemperature_t);
SAME_MEMBER(jg_nvml_temperature, celsius, nvmlTemperature_t, temperature);
#endif
