/* Counts Xid errors: the driver's reports that a GPU, or a program on it, has failed. */
#include <stdio.h>

#include "collect/gpu/nvidia.h"

enum {
    MOST_EVENTS_AT_ONCE = 16
};

static const char *meaning_of(unsigned long long xid)
{
    static const char *const known[] = {
        [13] = "an exception in a kernel",
        [31] = "a bad memory access",
        [43] = "a program's channel was stopped",
        [45] = "a cleanup after an earlier error",
        [48] = "a double-bit memory error",
        [63] = "a memory page was retired",
        [64] = "a memory page could not be retired",
        [74] = "an NVLink error",
        [79] = "it has fallen off the bus",
        [94] = "a contained memory error",
        [95] = "an uncontained memory error",
        [119] = "its firmware timed out",
        [120] = "a firmware error",
    };
    return xid < JG_COUNT(known) && known[xid] ? known[xid] : "see NVIDIA's list of Xids";
}

static void report_xid(struct jg_gpu_inventory *inventory, const struct jg_gpu_backend *nvml,
                       const struct jg_nvml_event *event)
{
    for (int i = 0; i < inventory->count; i++) {
        struct jg_gpu *gpu = inventory->gpus[i];
        struct jg_nvidia *nvidia = gpu->handle;
        if (gpu->backend != nvml || !nvidia->is_watched || nvidia->parent != event->device ||
            (gpu->parent_uuid[0] && event->instance != ~0U &&
             event->instance != (unsigned)gpu->instance))
            continue;
        nvidia->xids++;
        char topic[64];
        snprintf(topic, sizeof topic, "%s xid %llu", gpu->state.record.device, event->data);
        jg_gpu_warn(inventory, topic, "%s reported Xid %llu: %s.", gpu->state.record.device,
                    event->data, meaning_of(event->data));
    }
}

void jg_nvidia_watch_errors(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    static void *events;
    static int64_t polled_us;
    struct jg_nvidia *nvidia = gpu->handle;
    if (!nvidia->is_watched && !gpu->is_lost && !nvidia->unsupported[JG_GPU_XIDS]) {
        if (!events && JG_NVML(create_events, &events) != JG_NVML_SUCCESS)
            events = NULL;
        nvidia->is_watched = events && JG_NVML(register_events, nvidia->parent, JG_NVML_XID_EVENT,
                                               events) == JG_NVML_SUCCESS;
        nvidia->unsupported[JG_GPU_XIDS] = !nvidia->is_watched;
    }
    if (!nvidia->is_watched)
        return;
    for (int i = 0; i < MOST_EVENTS_AT_ONCE && polled_us != inventory->now_us; i++) {
        struct jg_nvml_event event = {0};
        if (JG_NVML(wait_for_event, events, &event, 0) != JG_NVML_SUCCESS)
            break;
        report_xid(inventory, gpu->backend, &event);
    }
    polled_us = inventory->now_us;
    gpu->state.figures[JG_GPU_XIDS] = nvidia->xids;
}
