"""The words in which GPU libraries say that memory ran out, and others that resemble them."""

import pytest

from jobgauge import _oom

NCCL = "NCCL error in: NCCLUtils.hpp:275, unhandled cuda error\nncclUnhandledCudaError: Call to "
NCCL += "CUDA function failed.\nLast error:\n"
ON_GPU = [
    "CUDA driver error: out of memory",
    "Triton Error [CUDA]: out of memory",
    "Triton Error [HIP]:  Code: 2, Messsage: out of memory",
    NCCL + "Cuda failure 2 'out of memory'",
    NCCL + "Cuda failure 'out of memory'",
    NCCL + "Failed to CUDA calloc 536870912 bytes",
    NCCL + "Failed to CUDA calloc async 24 bytes",
    NCCL + "HIP failure: 'out of memory'",
    "cuDNN error: CUDNN_STATUS_ALLOC_FAILED",
    "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED",
    "CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    "cuFFT error: CUFFT_ALLOC_FAILED",
    "RESOURCE_EXHAUSTED: Failed to allocate request for 32.00MiB (33554432B) on device ordinal 0",
    "RESOURCE_EXHAUSTED: Out of memory while trying to allocate 7406166528 bytes.",
    "hipErrorOutOfMemory: out of memory",
    "Worker failed: Out of memory allocating 675,840,000 bytes (allocated so far: 0 bytes).",
]
ON_HOST = [
    NCCL + "Failed to CUDA host alloc 2147483648 bytes",
    "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_HOST_ALLOCATION_FAILED",
    "RESOURCE_EXHAUSTED: Out of memory allocating 4398046511104 bytes.",
]
NEITHER = [
    "CUDA driver error: invalid argument",
    "Triton Error [CUDA]: an illegal memory access was encountered",
    "Triton Error [HIP]:  Code: 209, Messsage: no kernel image is available",
    "out of resource: shared memory, Required: 131072, Hardware limit: 101376.",
    NCCL + "Cuda failure 217 'peer access is not supported between these two devices'",
    "cuDNN error: CUDNN_STATUS_INTERNAL_ERROR",
    "CUDA error: CUBLAS_STATUS_NOT_INITIALIZED when calling `cublasCreate(handle)`",
    "RESOURCE_EXHAUSTED: Received message larger than max (5242880 vs. 4194304)",
    "429 RESOURCE_EXHAUSTED. Failed to allocate request for this project: quota exceeded",
]


@pytest.mark.parametrize(
    ("texts", "kind"), [(ON_GPU, _oom.GPU), (ON_HOST, _oom.HOST), (NEITHER, None)]
)
def test_each_text_names_the_memory_that_ran_out(texts, kind):
    found = {text: (_oom.find(RuntimeError(text)) or [None])[0] for text in texts}
    assert found == dict.fromkeys(texts, kind)
