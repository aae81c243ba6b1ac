/* The figures of one recording, which its outcome, advice and findings are judged from. */
#pragma once

#include "analysis/summary/allocators.h"
#include "analysis/summary/gpus.h"
#include "analysis/summary/totals.h"

struct jg_summary {
    struct jg_totals totals;
    struct jg_buffer gpus;       /* of struct jg_gpu_use */
    struct jg_buffer allocators; /* of struct jg_allocator_use, which borrow from the digest */
};
