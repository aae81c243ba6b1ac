#include "views/model/request_line.h"

#include "views/model/batch_lines.h"
#include "views/model/request_sizes.h"
#include "views/model/sbatch_line.h"

static bool has_vendor(const struct jg_request_shape *shape, const char *vendor)
{
    return strcmp(shape->hints.gpu_vendor, vendor) == 0;
}

/* Kubernetes takes GPUs as limits. A limit on CPUs would only throttle the job. */
static void describe_kubernetes(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    struct jg_label memory = jg_request_size(shape->bytes, "Mi", "Gi");
    jg_buffer_printf(out, "resources: {requests: {cpu: %lld, memory: %s}, limits: {memory: %s",
                     shape->cpus, memory.text, memory.text);
    if (shape->gpus > 0)
        jg_buffer_printf(out, ", %s: %lld",
                         has_vendor(shape, "amd")     ? "amd.com/gpu"
                         : has_vendor(shape, "intel") ? "gpu.intel.com/i915"
                                                      : "nvidia.com/gpu",
                         shape->gpus);
    jg_buffer_add_text(out, "}}");
}

static void describe_docker(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    jg_buffer_printf(out, "docker run --memory=%s --cpus=%lld",
                     jg_request_size(shape->bytes, "m", "g").text, shape->cpus);
    if (shape->gpus == 0)
        return;
    if (has_vendor(shape, "amd"))
        jg_buffer_add_text(out, " --device=/dev/kfd --device=/dev/dri");
    else if (has_vendor(shape, "intel") || has_vendor(shape, "other"))
        jg_buffer_add_text(out, " --device=/dev/dri");
    else if (strcmp(shape->allocation->request_style, "all") == 0)
        jg_buffer_add_text(out, " --gpus=all");
    else
        jg_buffer_printf(out, " --gpus=%lld", shape->gpus);
}

void jg_describe_request_line(struct jg_buffer *out, const struct jg_advice *advice,
                              const struct jg_allocation *allocation, struct jg_request_hints hints)
{
    static const struct {
        const char *scheduler;
        void (*describe)(struct jg_buffer *out, const struct jg_request_shape *shape);
    } forms[] = {
        {"kubernetes", describe_kubernetes},
        {"docker", describe_docker},
        {"pbs", jg_describe_pbs_line},
        {"lsf", jg_describe_lsf_line},
        {"grid_engine", jg_describe_grid_engine_line},
        {"flux", jg_describe_flux_line},
        {"htcondor", jg_describe_condor_lines},
    };
    if (!(advice->memory_bytes < 0x1p62 && advice->task_bytes < 0x1p62 && advice->cpus < 0x1p31 &&
          advice->seconds < 0x1p52))
        return;
    for (size_t i = 0; i < JG_COUNT(forms); i++) {
        if (strcmp(allocation->scheduler, forms[i].scheduler) == 0) {
            struct jg_request_shape shape = jg_request_shape_of(advice, allocation, hints);
            forms[i].describe(out, &shape);
            return;
        }
    }
    jg_describe_sbatch_line(out, advice, allocation);
}
