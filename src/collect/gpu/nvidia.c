#include "collect/gpu/nvidia.h"

/* Anything above is junk from the driver. Up to there, a fraction counts as 1. */
#define LARGEST_FRACTION 1.05
#define LARGEST_BYTES_PER_SECOND 1e14

bool jg_nvidia_check(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu, int code)
{
    static bool has_started_again;
    const struct jg_gpu_record *record = &gpu->state.record;
    struct jg_nvidia *nvidia = gpu->handle;
    if (code == JG_NVML_UNINITIALIZED && !has_started_again) {
        has_started_again = true;
        jg_nvml.init();
    } else if ((code == JG_NVML_GPU_IS_LOST || code == JG_NVML_RESET_REQUIRED) && !gpu->is_lost) {
        gpu->is_lost = true;
        if (record->device[0])
            jg_gpu_warn(inventory, record->device, "%s (%s) is lost: %s.", record->device,
                        record->uuid, jg_nvml_explain(code));
    }
    nvidia->last_code = code;
    return code == JG_NVML_SUCCESS;
}

const struct jg_precise_metric jg_precise_metrics[JG_PRECISE_METRICS] = {
    {JG_GPU_SM_ACTIVE, JG_GPM_SM_UTIL, 1002, false},
    {JG_GPU_SM_OCCUPANCY, JG_GPM_SM_OCCUPANCY, 1003, false},
    {JG_GPU_ENGINE_ACTIVE, JG_GPM_GRAPHICS_UTIL, 1001, false},
    {JG_GPU_TENSOR_ACTIVE, JG_GPM_ANY_TENSOR_UTIL, 1004, false},
    {JG_GPU_DRAM_ACTIVE, JG_GPM_DRAM_BW_UTIL, 1005, false},
    {JG_GPU_FP64_ACTIVE, JG_GPM_FP64_UTIL, 1006, false},
    {JG_GPU_FP32_ACTIVE, JG_GPM_FP32_UTIL, 1007, false},
    {JG_GPU_FP16_ACTIVE, JG_GPM_FP16_UTIL, 1008, false},
    {JG_GPU_PCIE_TX, JG_GPM_PCIE_TX_PER_SEC, 1009, true},
    {JG_GPU_PCIE_RX, JG_GPM_PCIE_RX_PER_SEC, 1010, true},
    {JG_GPU_NVLINK_TX, JG_GPM_NVLINK_TOTAL_TX_PER_SEC, 1011, true},
    {JG_GPU_NVLINK_RX, JG_GPM_NVLINK_TOTAL_RX_PER_SEC, 1012, true},
};

void jg_precise_metric_set(struct jg_gpu *gpu, const struct jg_precise_metric *precise,
                           double value)
{
    bool is_sane =
        value >= 0 && value <= (precise->is_rate ? LARGEST_BYTES_PER_SECOND : LARGEST_FRACTION);
    double stored = precise->is_rate ? value / JG_KIB : jg_smaller(value, 1) * 100 * JG_PERCENT;
    gpu->state.figures[precise->metric] = is_sane ? (int64_t)(stored + 0.5) : JG_UNKNOWN;
}
