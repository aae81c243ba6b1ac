/* The precise metrics from NVML's GPU Performance Monitoring (GPM), on Hopper and newer. */
#include "base/clock.h"
#include "collect/gpu/nvidia.h"

/* Over less than 100 ms the values are wrong, with a good status. */
#define SHORTEST_SPAN_US (105 * JG_MILLISECOND)

/* A reading is of the span that it ends, yet stands as a level through the next, which may be
 * seconds. Means come from these sums instead. */
static void add_up(struct jg_gpu *gpu, int64_t span_us)
{
    static const enum jg_metric sums[][2] = {{JG_GPU_SM_ACTIVE, JG_GPU_SM_ACTIVE_TIME},
                                             {JG_GPU_SM_OCCUPANCY, JG_GPU_SM_OCCUPANCY_TIME},
                                             {JG_GPU_TENSOR_ACTIVE, JG_GPU_TENSOR_ACTIVE_TIME}};
    int64_t *figures = gpu->state.figures;
    if (!jg_known(figures[JG_GPU_SM_OCCUPANCY]))
        return;
    figures[JG_GPU_COUNTED_TIME] = jg_or(figures[JG_GPU_COUNTED_TIME], 0) + span_us;
    for (size_t i = 0; i < JG_COUNT(sums); i++) {
        if (jg_known(figures[sums[i][0]]))
            figures[sums[i][1]] =
                jg_or(figures[sums[i][1]], 0) + figures[sums[i][0]] * span_us / (100 * JG_PERCENT);
    }
}

bool jg_gpm_start(struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    struct jg_nvml_gpm_support support = {.version = JG_NVML_GPM_VERSION};
    return JG_NVML(gpm_support, nvidia->parent, &support) == JG_NVML_SUCCESS &&
           support.is_supported && JG_NVML(gpm_allocate, &nvidia->samples[0]) == JG_NVML_SUCCESS &&
           JG_NVML(gpm_allocate, &nvidia->samples[1]) == JG_NVML_SUCCESS;
}

static int take_sample(const struct jg_gpu *gpu, void *sample)
{
    const struct jg_nvidia *nvidia = gpu->handle;
    return gpu->parent_uuid[0]
               ? JG_NVML(gpm_mig_sample, nvidia->parent, (unsigned)gpu->instance, sample)
               : JG_NVML(gpm_sample, nvidia->device, sample);
}

/* Each sample ends one span and starts the next, so the spans leave no gap. */
void jg_gpm_read(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    static struct jg_nvml_gpm_request request;
    struct jg_nvidia *nvidia = gpu->handle;
    if ((nvidia->sampled_us && jg_now_us() - nvidia->sampled_us < SHORTEST_SPAN_US) ||
        !jg_periodic_task_begin(&nvidia->counters, inventory))
        return;
    request.version = JG_NVML_GPM_VERSION;
    request.count = JG_PRECISE_METRICS;
    request.older = nvidia->samples[0];
    request.newer = nvidia->samples[1];
    for (int i = 0; i < JG_PRECISE_METRICS; i++)
        request.metrics[i] = (struct jg_nvml_gpm_metric){.id = jg_precise_metrics[i].gpm_id};

    int code = take_sample(gpu, request.newer);
    bool has_span = code == JG_NVML_SUCCESS && nvidia->sampled_us;
    int64_t span_us = jg_now_us() - nvidia->sampled_us;
    nvidia->sampled_us = code == JG_NVML_SUCCESS ? jg_now_us() : 0;
    nvidia->samples[0] = request.newer;
    nvidia->samples[1] = request.older;
    if (has_span)
        code = JG_NVML(gpm_metrics, &request);
    if (!jg_nvidia_check(inventory, gpu, code) && !gpu->is_lost)
        jg_gpu_warn(
            inventory, "gpm",
            "SM occupancy and the other precise GPU metrics cannot be read: %s (NVML error %d).",
            jg_nvml_explain(code), code);
    for (int i = 0; i < JG_PRECISE_METRICS; i++) {
        const struct jg_precise_metric *precise = &jg_precise_metrics[i];
        bool is_good =
            has_span && code == JG_NVML_SUCCESS && request.metrics[i].status == JG_NVML_SUCCESS;
        jg_precise_metric_set(
            gpu, precise,
            is_good ? request.metrics[i].value * (precise->is_rate ? (double)JG_MIB : 0.01) : NAN);
    }
    add_up(gpu, span_us);
    jg_periodic_task_end(&nvidia->counters, inventory,
                         code == JG_NVML_SUCCESS ? 2 * SHORTEST_SPAN_US : 5 * JG_SECOND);
}
