#include "views/model/request_line.h"

#include "views/model/request_sizes.h"
#include "views/model/sbatch_line.h"

void jg_describe_request_line(struct jg_buffer *out, const struct jg_advice *advice,
                              const struct jg_allocation *allocation)
{
    const char *scheduler = allocation->scheduler;
    double bytes = advice->memory_bytes;
    double cpus = advice->cpus;
    long long hours = (long long)advice->seconds / 3600;
    long long minutes = (long long)advice->seconds / 60 % 60;
    if (strcmp(scheduler, "kubernetes") == 0)
        jg_buffer_printf(
            out, "resources: {requests: {cpu: %.0f, memory: %s}, limits: {memory: %s}}", cpus,
            jg_request_size(bytes, "Mi", "Gi").text, jg_request_size(bytes, "Mi", "Gi").text);
    else if (strcmp(scheduler, "docker") == 0)
        jg_buffer_printf(out, "docker run --memory=%s --cpus=%.0f",
                         jg_request_size(bytes, "m", "g").text, cpus);
    else if (strcmp(scheduler, "pbs") == 0)
        jg_buffer_printf(out, "#PBS -l select=1:ncpus=%.0f:mem=%s -l walltime=%02lld:%02lld:00",
                         cpus, jg_request_size(bytes, "mb", "gb").text, hours, minutes);
    else if (strcmp(scheduler, "lsf") == 0)
        jg_buffer_printf(out, "#BSUB -n %.0f -R \"rusage[mem=%s]\" -W %lld:%02lld", cpus,
                         jg_request_size(bytes, "MB", "GB").text, hours, minutes);
    else if (strcmp(scheduler, "grid_engine") == 0)
        jg_buffer_printf(out, "#$ -pe smp %.0f -l mem_free=%s,h_rt=%02lld:%02lld:00", cpus,
                         jg_request_size(bytes, "M", "G").text, hours, minutes);
    else
        jg_describe_sbatch_line(out, advice, allocation);
}
