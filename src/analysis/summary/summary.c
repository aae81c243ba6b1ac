#include "analysis/summary/summary.h"

void jg_summary_make(struct jg_summary *summary, const struct jg_digest *digest)
{
    *summary = (struct jg_summary){.totals = jg_totals_find(digest)};
    jg_gpu_uses_find(&summary->gpus, digest);
    jg_allocator_uses_find(&summary->allocators, digest);
}

void jg_summary_free(struct jg_summary *summary)
{
    jg_buffer_free(&summary->allocators);
    jg_buffer_free(&summary->gpus);
}
