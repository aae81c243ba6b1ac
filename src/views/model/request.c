#include "views/model/request.h"

#include <stdio.h>

#include "base/units.h"

static struct jg_label size_with(double bytes, const char *mebi, const char *gibi)
{
    struct jg_label label;
    long long mib = (long long)(bytes / JG_MIB);
    snprintf(label.text, sizeof label.text, "%lld%s", mib % 1024 ? mib : mib / 1024,
             mib % 1024 ? mebi : gibi);
    return label;
}

void jg_describe_request(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_advice *advice = &job->advice;
    const char *scheduler = job->lead->allocation.scheduler;
    if (!(advice->memory_bytes < 0x1p62 && advice->cpus < 0x1p31 && advice->seconds < 0x1p52))
        return;
    double bytes = advice->memory_bytes;
    double cpus = advice->cpus;
    long long hours = (long long)advice->seconds / 3600;
    long long minutes = (long long)advice->seconds / 60 % 60;
    if (strcmp(scheduler, "kubernetes") == 0)
        jg_buffer_printf(
            out, "resources: {requests: {cpu: %.0f, memory: %s}, limits: {memory: %s}}", cpus,
            size_with(bytes, "Mi", "Gi").text, size_with(bytes, "Mi", "Gi").text);
    else if (strcmp(scheduler, "docker") == 0)
        jg_buffer_printf(out, "docker run --memory=%s --cpus=%.0f", size_with(bytes, "m", "g").text,
                         cpus);
    else if (strcmp(scheduler, "pbs") == 0)
        jg_buffer_printf(out, "#PBS -l select=1:ncpus=%.0f:mem=%s -l walltime=%02lld:%02lld:00",
                         cpus, size_with(bytes, "mb", "gb").text, hours, minutes);
    else if (strcmp(scheduler, "lsf") == 0)
        jg_buffer_printf(out, "#BSUB -n %.0f -R \"rusage[mem=%s]\" -W %lld:%02lld", cpus,
                         size_with(bytes, "MB", "GB").text, hours, minutes);
    else if (strcmp(scheduler, "grid_engine") == 0)
        jg_buffer_printf(out, "#$ -pe smp %.0f -l mem_free=%s,h_rt=%02lld:%02lld:00", cpus,
                         size_with(bytes, "M", "G").text, hours, minutes);
    else
        jg_buffer_printf(out, "#SBATCH --mem=%s --cpus-per-task=%.0f --time=%02lld:%02lld:00",
                         size_with(bytes, "M", "G").text, cpus / advice->tasks, hours, minutes);
}

static bool hit_a_limit(const struct jg_job *job)
{
    return job->outcome.kind == JG_OUTCOME_OOM_KILL || job->outcome.kind == JG_OUTCOME_TIME_LIMIT;
}

const char *jg_request_heading(const struct jg_job *job)
{
    return hit_a_limit(job) || job->advice.is_lower_bound ? "Next time request at least this"
                                                          : "Next time request this";
}

void jg_describe_margins(struct jg_buffer *out, const struct jg_job *job)
{
    if (job->host_count > 1)
        jg_buffer_add_text(out, "for each node; ");
    if (hit_a_limit(job))
        jg_buffer_printf(out, "a lower bound: %d%% over the limit that it hit",
                         JG_AFTER_LIMIT_PERCENT);
    else
        jg_buffer_printf(out, "%smargins: memory %d%% over its upper bound, time %d%%",
                         job->advice.is_lower_bound ? "a lower bound; " : "",
                         JG_MEMORY_MARGIN_PERCENT, JG_TIME_MARGIN_PERCENT);
}
