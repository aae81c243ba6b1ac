/* The peaks of a framework's caching allocator, such as PyTorch's, on each GPU. NAN if unknown. */
#pragma once

#include "base/buffer.h"

struct jg_digest;

struct jg_allocator_use {
    const char *device; /* borrowed */
    double peak_allocated_bytes, peak_reserved_bytes;
    double idle_cache_bytes; /* reserved beyond the most that was ever in use */
    double hidden_bytes;     /* of the job, outside the allocator: CUDA contexts, NCCL */
};

/* Appends a struct jg_allocator_use for each device. */
void jg_allocator_uses_find(struct jg_buffer *uses, const struct jg_digest *digest);
