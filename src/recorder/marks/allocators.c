#include "recorder/marks/allocators.h"

#include "base/text.h"
#include "collect/gpu/poller.h"

enum {
    MOST_DEVICES = 64
};

static const enum jg_metric metrics[JG_FIGURES] = {
    [JG_FIGURE_ALLOCATED] = JG_ALLOCATOR_ALLOCATED,
    [JG_FIGURE_RESERVED] = JG_ALLOCATOR_RESERVED,
    [JG_FIGURE_ACTIVE] = JG_ALLOCATOR_ACTIVE,
    [JG_FIGURE_SPLIT] = JG_ALLOCATOR_SPLIT,
    [JG_FIGURE_PEAK] = JG_ALLOCATOR_PEAK,
    [JG_FIGURE_USED] = JG_MEMORY,
    [JG_FIGURE_LIMIT] = JG_MEMORY_LIMIT,
};

struct device {
    char name[16];
    bool has_driver; /* whose figures for its use and limit are better */
    int series[JG_FIGURES];
    int64_t sums[JG_FIGURES]; /* the peak's is how far one process has been above its level */
};

/* NULL if it is a GPU that the driver has not shown to be the job's. */
static const struct jg_gpu_record *find_gpu(const struct jg_buffer *gpus,
                                            const struct jg_allocator_identity *identity)
{
    const struct jg_gpu_record *by_name = NULL, *used = NULL;
    int used_count = 0;
    JG_EACH_ITEM (gpu, gpus, const struct jg_gpu_record) {
        if (identity->uuid[0] && strcmp(gpu->uuid, identity->uuid) == 0)
            return gpu;
        /* Driver and framework are sure to agree on a UUID only for whole NVIDIA cards. */
        if (jg_text_starts(identity->uuid, "GPU-") && jg_text_starts(gpu->uuid, "GPU-") &&
            strcmp(gpu->vendor, "nvidia") == 0)
            continue;
        by_name = strcmp(gpu->device, identity->device) == 0 ? gpu : by_name;
        used = gpu->is_used == 1 ? gpu : used;
        used_count += gpu->is_used == 1;
    }
    return used_count == 1 && !(by_name && by_name->is_allocated == 1) ? used : by_name;
}

static struct device *find_device(struct jg_allocators *allocators,
                                  const struct jg_allocator_identity *identity)
{
    bool has_driver = jg_scope_named(identity->device) == JG_GPU && jg_gpu_poller_is_needed();
    const struct jg_gpu_record *gpu = has_driver ? find_gpu(allocators->gpus, identity) : NULL;
    const char *name = gpu ? gpu->device : identity->device;
    if ((has_driver && !gpu) || jg_scope_named(name) < JG_GPU)
        return NULL;
    JG_EACH_ITEM (device, &allocators->devices, struct device) {
        if (strcmp(device->name, name) == 0)
            return device;
    }
    struct device fresh = {.has_driver = has_driver};
    jg_text_copy(fresh.name, sizeof fresh.name, name);
    for (int i = 0; i < JG_FIGURES; i++) {
        fresh.series[i] = -1;
        fresh.sums[i] = JG_UNKNOWN;
    }
    size_t count = JG_ITEM_COUNT(&allocators->devices, struct device);
    return count < MOST_DEVICES ? jg_buffer_push(&allocators->devices, &fresh, sizeof fresh) : NULL;
}

static void add_figures(struct device *device, const int64_t figures[JG_FIGURES], bool has_new_peak)
{
    int64_t level = jg_max(figures[JG_FIGURE_ALLOCATED], 0);
    if (has_new_peak)
        device->sums[JG_FIGURE_PEAK] =
            jg_max(device->sums[JG_FIGURE_PEAK], figures[JG_FIGURE_PEAK] - level);
    for (int i = 0; i < JG_FIGURES; i++) {
        if (figures[i] < 0 || i == JG_FIGURE_PEAK || (device->has_driver && i >= JG_FIGURE_USED))
            continue;
        if (i == JG_FIGURE_LIMIT)
            device->sums[i] = jg_max(device->sums[i], figures[i]);
        else
            device->sums[i] = jg_saturated_sum(jg_or(device->sums[i], 0), figures[i]);
    }
}

void jg_allocators_read(struct jg_allocators *allocators, struct jg_marks_process *process)
{
    int count = jg_untrusted_count(&process->region->allocator_count, JG_MOST_ALLOCATORS);
    for (int i = 0; i < count; i++) {
        const struct jg_shared_allocator *shared = &process->region->allocators[i];
        int64_t figures[JG_FIGURES];
        for (int figure = 0; figure < JG_FIGURES; figure++)
            figures[figure] = jg_untrusted_difference(jg_shared_get(&shared->figures[figure]), 0);
        struct jg_allocator_identity identity;
        jg_untrusted_copy(identity.device, shared->identity.device, sizeof identity.device);
        jg_untrusted_copy(identity.uuid, shared->identity.uuid, sizeof identity.uuid);
        struct device *device = process->is_older ? NULL : find_device(allocators, &identity);
        if (device)
            add_figures(device, figures, figures[JG_FIGURE_PEAK] != process->allocator_peaks[i]);
        if (device || process->is_older)
            process->allocator_peaks[i] = figures[JG_FIGURE_PEAK];
    }
}

void jg_allocators_publish(struct jg_allocators *allocators)
{
    struct jg_frame *frame = allocators->frame;
    JG_EACH_ITEM (device, &allocators->devices, struct device) {
        int64_t *sums = device->sums;
        if (jg_known(sums[JG_FIGURE_ALLOCATED]))
            sums[JG_FIGURE_PEAK] = sums[JG_FIGURE_ALLOCATED] + jg_max(sums[JG_FIGURE_PEAK], 0);
        sums[JG_FIGURE_PEAK] =
            jg_max(sums[JG_FIGURE_PEAK], jg_frame_get(frame, device->series[JG_FIGURE_PEAK]));
        for (int i = 0; i < JG_FIGURES; i++) {
            if (device->series[i] < 0 && jg_known(sums[i]))
                device->series[i] = jg_frame_add_on(frame, metrics[i], device->name);
            jg_frame_set(frame, device->series[i],
                         jg_known(sums[i]) ? sums[i] / jg_metrics[metrics[i]].unit->multiplier
                                           : JG_UNKNOWN);
            sums[i] = JG_UNKNOWN;
        }
    }
}
