#include "analysis/job/headlines.h"

const struct jg_headline_info jg_headlines[JG_HEADLINES] = {
    [JG_HEADLINE_TIME] = {"wall_seconds", "Time", jg_format_duration},
    [JG_HEADLINE_CPU_TIME] = {"cpu_seconds", "CPU time", jg_format_duration},
    [JG_HEADLINE_MEMORY] = {"peak_memory_bytes", "Peak memory", jg_format_size},
    [JG_HEADLINE_GPU_MEMORY] = {"peak_gpu_memory_bytes", "Peak GPU memory", jg_format_size},
    [JG_HEADLINE_GPU_UTIL] = {"mean_gpu_util_percent", "GPU busy", jg_format_fine_percent},
    [JG_HEADLINE_GPU_ENERGY] = {"gpu_energy_joules", "GPU energy", jg_format_energy},
    [JG_HEADLINE_READ] = {"read_bytes", "Read from disk", jg_format_size},
    [JG_HEADLINE_WRITTEN] = {"write_bytes", "Written to disk", jg_format_size},
};

void jg_headlines_find(double values[JG_HEADLINES], const struct jg_job *job)
{
    double count = 0, busy = 0, joules = 0, bytes = 0;
    JG_EACH_ITEM (gpu, &job->gpus, const struct jg_gpu_use) {
        count++;
        busy += gpu->util_percent;
        joules += gpu->energy_joules;
        bytes = isnan(bytes) || bytes >= gpu->peak_bytes ? bytes : gpu->peak_bytes;
    }
    values[JG_HEADLINE_TIME] = job->totals.run_seconds;
    values[JG_HEADLINE_CPU_TIME] = job->totals.tree.cpu_seconds;
    values[JG_HEADLINE_MEMORY] = job->totals.tree.peak_bytes;
    values[JG_HEADLINE_GPU_MEMORY] = count > 0 ? bytes : NAN;
    values[JG_HEADLINE_GPU_UTIL] = count > 0 ? busy / count : NAN;
    values[JG_HEADLINE_GPU_ENERGY] = count > 0 ? joules : NAN;
    values[JG_HEADLINE_READ] = job->totals.tree.disk_read_bytes;
    values[JG_HEADLINE_WRITTEN] = job->totals.tree.disk_written_bytes;
}

const char *jg_why_partial(const struct jg_job *job)
{
    enum jg_outcome_kind kind = job->outcome.kind;
    if (kind == JG_OUTCOME_RUNNING)
        return "is still running";
    if (kind == JG_OUTCOME_INTERRUPTED)
        return "was interrupted";
    if (kind != JG_OUTCOME_SUCCESS)
        return kind == JG_OUTCOME_UNKNOWN ? "has an unknown outcome" : "did not succeed";
    if (job->missing_count > 0 || job->complaints.size > 0)
        return "lacks some of its recordings";
    return job->damaged_count > 0 ? "has a damaged recording" : NULL;
}
