#include "analysis/summary/allocators.h"

#include "analysis/digest/digest.h"

void jg_allocator_uses_find(struct jg_buffer *uses, const struct jg_digest *digest)
{
    for (size_t i = 0; i < JG_ITEM_COUNT(&digest->tracks, struct jg_track); i++) {
        const struct jg_series *series = &digest->reader.series[i];
        if (series->metric != JG_ALLOCATOR_PEAK || series->scope == JG_OWN_GAUGE)
            continue;
        double allocated = JG_ITEMS(&digest->tracks, struct jg_track)[i].high;
        double reserved = jg_digest_track_on(digest, JG_ALLOCATOR_RESERVED, series->device)->high;
        double counted = jg_digest_track_on(digest, JG_GPU_JOB_MEMORY, series->device)->high;
        /* Samples may miss the peak of reserved memory, which is at least that of allocated. */
        reserved = reserved < allocated ? allocated : reserved;
        struct jg_allocator_use use = {series->device, allocated, reserved, reserved - allocated,
                                       counted >= reserved ? counted - reserved : NAN};
        jg_buffer_add(uses, &use, sizeof use);
    }
}
