#include "base/gpu_variables.h"

#include <stddef.h>

const char *const jg_gpu_variables[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "HIP_VISIBLE_DEVICES",  "GPU_DEVICE_ORDINAL",
                                        "ZE_AFFINITY_MASK",     NULL};
