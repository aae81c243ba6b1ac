#include "views/model/sbatch_line.h"

#include "views/model/request_sizes.h"

static bool is_slurms(const struct jg_allocation *allocation)
{
    return strcmp(allocation->scheduler, "slurm") == 0;
}

static bool has_fewer_nodes(const struct jg_advice *advice, const struct jg_allocation *allocation)
{
    return advice->nodes < jg_real(allocation->nodes);
}

bool jg_sbatch_line_has_gpus(const struct jg_advice *advice, const struct jg_allocation *allocation)
{
    if (!is_slurms(allocation) || isnan(advice->gpus))
        return !isnan(advice->gpus);
    return allocation->gpus_unit == JG_PER_NODE || allocation->gpus_unit == JG_PER_TASK ||
           (allocation->gpus_unit == JG_PER_JOB &&
            (advice->gpus < advice->given_gpus || advice->nodes == 1 ||
             has_fewer_nodes(advice, allocation)));
}

static void add_gpus(struct jg_buffer *out, const struct jg_advice *advice,
                     const struct jg_allocation *allocation)
{
    const char *type = allocation->gpu_type, *colon = type[0] ? ":" : "";
    double requested = jg_real(allocation->unit_gpus);
    if (!is_slurms(allocation))
        jg_buffer_printf(out, " --gres=gpu:%.0f", advice->gpus);
    else if (allocation->gpus_unit == JG_PER_NODE)
        jg_buffer_printf(out, " --gpus-per-node=%s%s%.0f", type, colon, advice->gpus);
    else if (allocation->gpus_unit == JG_PER_JOB)
        jg_buffer_printf(out, " --gpus=%s%s%.0f", type, colon,
                         jg_smaller(advice->gpus * advice->nodes, requested));
    else
        jg_buffer_printf(out, " --gpus-per-task=%s%s%.0f", type, colon,
                         advice->gpus < advice->given_gpus
                             ? jg_smaller(jg_round_up(advice->gpus / advice->tasks, 1), requested)
                             : requested);
}

/* Slurm would count the other thread of a core for memory too. */
static double task_cpus_of(const struct jg_advice *advice, const struct jg_allocation *allocation)
{
    double threads = jg_real(allocation->threads_per_core),
           now = jg_larger(jg_real(allocation->unit_cpus), 1);
    bool fills_cores = !(jg_round_up(advice->task_cpus * advice->tasks, threads) >
                         advice->task_cpus * advice->tasks);
    return allocation->memory_unit != JG_PER_CPU || fills_cores || advice->task_cpus == now
               ? advice->task_cpus
               : jg_round_up(advice->task_cpus, threads);
}

static void add_memory(struct jg_buffer *out, const struct jg_advice *advice,
                       const struct jg_allocation *allocation)
{
    const char *option = "mem";
    double bytes = advice->memory_bytes, gpus = jg_larger(advice->gpus, 1);
    if (allocation->memory_unit == JG_PER_GPU) {
        option = "mem-per-gpu";
        bytes /= gpus;
    } else if (allocation->memory_unit == JG_PER_CPU && allocation->cpus_unit == JG_PER_GPU) {
        option = "mem-per-cpu";
        bytes /= jg_round_up(advice->cpus, gpus);
    } else if (allocation->memory_unit == JG_PER_CPU) {
        double task_cpus = task_cpus_of(advice, allocation);
        option = "mem-per-cpu";
        bytes = task_cpus == jg_larger(jg_real(allocation->unit_cpus), 1)
                    ? advice->cpu_bytes
                    : advice->task_bytes / task_cpus;
    }
    jg_buffer_printf(out, " --%s=%s", option,
                     jg_request_size(jg_round_up(bytes, JG_MIB), "M", "G").text);
}

struct jg_label jg_sbatch_memory_option(const struct jg_advice *advice,
                                        const struct jg_allocation *allocation)
{
    JG_AUTO_BUFFER text = {0};
    struct jg_label label;
    add_memory(&text, advice, allocation);
    snprintf(label.text, sizeof label.text, "%s", jg_buffer_text(&text) + (text.size > 0));
    return label;
}

void jg_describe_sbatch_line(struct jg_buffer *out, const struct jg_advice *advice,
                             const struct jg_allocation *allocation)
{
    jg_buffer_add_text(out, "#SBATCH");
    /* A job that has not run under Slurm has no script yet that would say these. */
    bool is_new = !is_slurms(allocation) && (advice->tasks > 1 || advice->nodes > 1);
    if (is_new || has_fewer_nodes(advice, allocation))
        jg_buffer_printf(out, " --nodes=%.0f", advice->nodes);
    if (is_new)
        jg_buffer_printf(out, " --ntasks-per-node=%.0f", advice->tasks);
    else if (has_fewer_nodes(advice, allocation) && jg_known(allocation->tasks))
        jg_buffer_printf(out, " --ntasks=%.0f", advice->tasks * advice->nodes);
    add_memory(out, advice, allocation);
    /* With --cpus-per-task, srun may give a step no more than that for each of its tasks. */
    if (allocation->cpus_unit == JG_PER_GPU)
        jg_buffer_printf(out, " --cpus-per-gpu=%.0f",
                         jg_round_up(advice->cpus / jg_larger(advice->gpus, 1), 1));
    else if (!advice->borrows_cpus || jg_known(allocation->unit_cpus) || advice->task_cpus > 1)
        jg_buffer_printf(out, " --cpus-per-task=%.0f", task_cpus_of(advice, allocation));
    if (jg_sbatch_line_has_gpus(advice, allocation))
        add_gpus(out, advice, allocation);
    long long minutes = (long long)advice->seconds / 60;
    jg_buffer_printf(out, " --time=%02lld:%02lld:00", minutes / 60, minutes % 60);
}
