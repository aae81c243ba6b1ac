"""Recognises the exceptions by which Python and the frameworks say that memory ran out."""

from __future__ import annotations  # `--python` loads this in Python 3.9 too

import errno

GPU, HOST = "gpu_oom", "memory_error"

# Each row has a phrase, the memory that ran out, and whether the phrase can be the `reason` of an
# OOM bundle. The first that a message holds decides. They are searched for anywhere, since
# launchers put prefixes and whole tracebacks around them.
PHRASES = (
    ("can't allocate memory", HOST, True),
    ("defaultcpuallocator: not enough memory", HOST, False),
    ("failed to cuda host alloc", HOST, False),  # NCCL's pinned memory
    ("_error_host_allocation_failed", HOST, False),  # cuDNN 9
    ("cuda out of memory", GPU, True),
    ("hip out of memory", GPU, True),
    ("xpu out of memory", GPU, False),
    ("cuda error: out of memory", GPU, False),
    ("hip error: out of memory", GPU, False),
    ("cuda driver error: out of memory", GPU, False),
    ("hip driver error: out of memory", GPU, False),
    ("cuda runtime error: out of memory", GPU, False),
    ("cuda runtime error (2) : out of memory", GPU, False),
    ("triton error [cuda]: out of memory", GPU, False),
    ("triton error [hip]:  code: 2, ", GPU, False),
    # NCCL and RCCL, whose last warning PyTorch appends.
    ("cuda failure 2 'out of memory'", GPU, False),
    ("cuda failure 'out of memory'", GPU, False),
    ("hip failure: 'out of memory'", GPU, False),
    ("hip failure 'out of memory'", GPU, False),
    ("failed to cuda calloc", GPU, False),
    ("failed to cuda malloc", GPU, False),
    ("cuda failure 2: out of memory", GPU, False),  # ONNX Runtime
    ("cuda failed with error out of memory", GPU, False),  # CTranslate2
    ("cumemalloc failed: out of memory", GPU, False),  # PyCUDA
    ("cudamalloc failed: out of memory", GPU, False),
    ("cuda_error_out_of_memory", GPU, False),
    ("hiperroroutofmemory", GPU, False),
    ("_error_out_of_device_memory", GPU, False),  # Level Zero and Vulkan
    ("cudaerrormemoryallocation", GPU, False),
    ("_status_alloc_failed", GPU, True),
    ("_error_device_allocation_failed", GPU, False),  # cuDNN 9
    ("cufft_alloc_failed", GPU, False),
    ("curand_status_allocation_failed", GPU, False),
    ("miopenstatusallocfailed", GPU, False),
    ("rocblas_status_memory_error", GPU, False),
    ("bytes (allocated so far: ", GPU, False),  # CuPy, when another exception quotes it
    ("ran out of memory in memory space", GPU, False),
    ("that was not possible. there are", GPU, False),
    ("out of memory while trying to allocate", GPU, False),
    ("out of memory allocating", HOST, False),
    ("std::bad_alloc", HOST, True),
    ("cannot allocate memory", HOST, False),
    ("\nmemoryerror", HOST, False),
    # These are too vague to decide a job's outcome, but a needless bundle does no harm.
    ("out of memory", None, True),
    ("resource exhausted", None, True),
    ("failed to allocate", None, True),
    ("allocation failed", None, True),
    ("memoryerror", None, True),
    ("not enough memory", None, True),
)
# The loader says "cannot allocate memory in static TLS block", however much memory is free.
_LOADER_ERROR = "in static tls block"
# XLA says how much it asked for between these.
_XLA_REQUEST = ("failed to allocate request for ", " on device ordinal ")
_MAX_CHAINED = 64
_MAX_MESSAGE_LENGTH = 100_000


def chain(error: BaseException) -> list[BaseException]:
    """The exception, its causes, and the members of exception groups."""
    found = [error]
    for link in found:
        members = getattr(link, "exceptions", ())
        before = link.__cause__ or (None if link.__suppress_context__ else link.__context__)
        for other in (before, *(members if isinstance(members, tuple) else ())):
            is_new = isinstance(other, BaseException) and all(other is not old for old in found)
            if other is not None and is_new and len(found) < _MAX_CHAINED:
                found.append(other)
    return found


def message_of(error: BaseException) -> str:
    try:
        return str(error)[:_MAX_MESSAGE_LENGTH]
    except Exception:
        return ""


def _kind_of(error: BaseException) -> str | None:
    kind, text = type(error), message_of(error).lower()
    library = str(kind.__module__).partition(".")[0]
    named = next((memory for phrase, memory, _ in PHRASES if phrase in text), None)
    if kind.__name__ == "OutOfMemoryError" and library in ("torch", "cupy"):
        return HOST if "can't allocate memory" in text else GPU
    if "oom when allocating tensor" in text:
        return HOST if "device:cpu" in text else GPU
    if all(part in text for part in _XLA_REQUEST):
        return GPU
    if isinstance(error, MemoryError):
        names_cuda = "cuda_error" in text or "cudaerror" in text or "cuda " in text
        return GPU if names_cuda or named == GPU else HOST
    if isinstance(error, OSError) and error.errno == errno.ENOMEM:
        return HOST
    return None if _LOADER_ERROR in text else named


def find(error: BaseException) -> tuple[str, BaseException] | None:
    """Whether memory ran out, on the GPU or the HOST, and the chained exception that says so."""
    return next(((kind, link) for link in chain(error) if (kind := _kind_of(link))), None)
