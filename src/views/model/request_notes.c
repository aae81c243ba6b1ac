#include "views/model/request_notes.h"

#include "analysis/job/submission.h"
#include "base/text.h"
#include "base/units.h"
#include "views/model/request_shape.h"
#include "views/model/sbatch_line.h"

/* Every program maps its libraries. Room for files is worth a word from this size and share on. */
#define NOTABLE_CACHE_BYTES (64.0 * JG_MIB)
#define NOTABLE_CACHE_SHARE 0.2

static bool is_for_sbatch(const struct jg_allocation *allocation)
{
    return !allocation->scheduler[0] || strcmp(allocation->scheduler, "slurm") == 0;
}

static void add_scope(struct jg_buffer *notes, const struct jg_job *job)
{
    const struct jg_allocation *allocation = &job->lead->allocation;
    const struct jg_submission *all = job->submission;
    const char *id = allocation->array_id[0] ? allocation->array_id : allocation->job_id;
    size_t steps = all ? JG_ITEM_COUNT(&all->steps, struct jg_submitted_step) : 0;
    bool is_cut_short = all ? all->is_cut_short : allocation->is_batch == 1;
    if (!allocation->scheduler[0]) {
        jg_buffer_add_string(
            notes,
            "The job ran under no scheduler. This is what to request if you submit it to Slurm.");
    } else if (is_cut_short && id[0]) {
        JG_AUTO_BUFFER word = {0};
        jg_text_add_shell_word(&word, id);
        jg_buffer_add_string(
            notes, "This may leave out other %s. For all of them: jobgauge report --job %s",
            allocation->array_id[0] ? "tasks of the array" : "steps of the script",
            jg_buffer_text(&word));
    } else if (all && (int64_t)all->task_count < all->array_tasks) {
        jg_buffer_add_string(
            notes, "This covers the %zu of %lld tasks of array %s that have a recording so far.",
            all->task_count, (long long)all->array_tasks, id);
    } else if (all && all->task_count > 1) {
        jg_buffer_add_string(notes, "This covers the %zu tasks of array %s.", all->task_count, id);
    } else if (all && steps > 1) {
        jg_buffer_add_string(notes, "This covers the %zu %s of job %s%s.",
                             all->attempt_count > 1 ? all->attempt_count : steps,
                             all->attempt_count > 1 ? "attempts" : "steps", id,
                             all->may_go_on ? " so far" : "");
    } else if (all && all->may_go_on && allocation->is_batch == 1) {
        jg_buffer_add_string(notes,
                             "If more steps follow, take the line that the last one prints.");
    }
}

/* Why the advice is a lower bound, if the job that is shown did finish. */
static void add_unfinished_parts(struct jg_buffer *notes, const struct jg_job *job)
{
    if (!job->submission || job->outcome.kind != JG_OUTCOME_SUCCESS || !job->advice.is_lower_bound)
        return;
    bool is_running = false, has_failed = false;
    JG_EACH_ITEM (step, &job->submission->steps, const struct jg_submitted_step) {
        is_running |= step->outcome == JG_OUTCOME_RUNNING;
        has_failed |= step->outcome != JG_OUTCOME_RUNNING && step->outcome != JG_OUTCOME_SUCCESS;
    }
    if (is_running || job->submission->lacks_ranks)
        jg_buffer_add_string(
            notes, "Parts of the job %s. In the end, `jobgauge report` gives the final line.",
            is_running ? "are still running" : "have no recording so far");
    else if (has_failed)
        jg_buffer_add_string(notes, "Another part of the job did not finish, and may need more.");
}

static void add_reliance_on_cpus(struct jg_buffer *notes, const struct jg_job *job)
{
    const struct jg_advice *advice = &job->advice;
    const struct jg_allocation *allocation = &job->lead->allocation;
    double requested = advice->task_cpus * advice->tasks;
    if (allocation->memory_unit == JG_PER_CPU && allocation->cpus_unit == JG_PER_TASK &&
        advice->memory_cpus > requested &&
        advice->task_cpus == jg_larger(jg_real(allocation->unit_cpus), 1))
        jg_buffer_add_string(notes,
                             "Slurm gave memory for %.0f CPUs, as it does for whole cores or "
                             "nodes, and the line counts on that. With fewer, request %s in all.",
                             advice->memory_cpus, jg_format_size(advice->memory_bytes).text);
}

static void add_cached_files(struct jg_buffer *notes, const struct jg_job *job)
{
    const struct jg_allocation *allocation = &job->lead->allocation;
    struct jg_advice plain = job->advice;
    double cache = plain.memory_bytes - plain.plain_memory_bytes,
           share = plain.plain_memory_bytes / plain.memory_bytes;
    if (!(cache >= NOTABLE_CACHE_BYTES && 1 - share >= NOTABLE_CACHE_SHARE))
        return;
    plain.memory_bytes = plain.plain_memory_bytes;
    plain.task_bytes *= share;
    plain.cpu_bytes *= share;
    jg_buffer_add_string(notes,
                         "%s of this memory only keeps mapped files cached. Without that, %s is "
                         "enough, but the job may have to read parts of them again.",
                         jg_format_size(cache).text,
                         (is_for_sbatch(allocation) ? jg_sbatch_memory_option(&plain, allocation)
                                                    : jg_format_size(plain.memory_bytes))
                             .text);
}

static void add_memory(struct jg_buffer *notes, const struct jg_job *job)
{
    const struct jg_advice *advice = &job->advice;
    add_cached_files(notes, job);
    add_reliance_on_cpus(notes, job);
    if (jg_with_margin(advice->earlier_bytes, 2 * JG_MEMORY_MARGIN_PERCENT) >
        advice->plain_memory_bytes)
        jg_buffer_add_string(notes,
                             "An earlier command of the script, which was not tracked, held about "
                             "%s. Track it too for a closer figure.",
                             jg_format_size(advice->earlier_bytes).text);
    if (advice->srun_bytes > 0)
        jg_buffer_add_string(notes,
                             "The script gives srun a --mem of its own (%s), which this line does "
                             "not change. It must not be more than the job's.",
                             jg_format_size(advice->srun_bytes).text);
    if (advice->plain_memory_bytes > job->details.machine.memory_bytes)
        jg_buffer_add_string(
            notes, "That is more memory than this node has (%s), so it needs a larger node.",
            jg_format_size(job->details.machine.memory_bytes).text);
}

static void add_gpus(struct jg_buffer *notes, const struct jg_job *job)
{
    const struct jg_advice *advice = &job->advice;
    const struct jg_allocation *allocation = &job->lead->allocation;
    if (isnan(advice->used_gpus))
        return;
    const char *where = advice->nodes > 1 ? " on a node" : "";
    if (advice->used_gpus < advice->given_gpus)
        jg_buffer_printf(notes, "The job used %.0f of its %.0f GPU%s%s", advice->used_gpus,
                         advice->given_gpus, advice->given_gpus == 1 ? "" : "s", where);
    else
        jg_buffer_printf(notes, "The job used %.0f GPU%s%s", advice->used_gpus,
                         advice->used_gpus == 1 ? "" : "s", where);
    if (advice->gpu_memory_bytes > 0)
        jg_buffer_printf(
            notes, ", and needs %s%s of memory on %s", advice->is_lower_bound ? "at least " : "",
            jg_format_size(advice->gpu_memory_bytes).text, advice->used_gpus == 1 ? "it" : "each");
    if (is_for_sbatch(allocation) && !jg_sbatch_line_has_gpus(advice, allocation) &&
        advice->gpus < advice->given_gpus)
        jg_buffer_printf(notes,
                         ". Lower the count in your own option, as in --gres=gpu:%.0f, and keep "
                         "any type that it names",
                         advice->gpus);
    else if (is_for_sbatch(allocation) && !jg_sbatch_line_has_gpus(advice, allocation))
        jg_buffer_add_text(notes, ". The line leaves your option for GPUs as it is");
    jg_buffer_add_string(notes, ".");
}

void jg_list_request_notes(struct jg_buffer *notes, const struct jg_job *job)
{
    if (job->advice.withheld == JG_WITHHELD_YOUNG)
        jg_buffer_add_string(notes, "There is no advice yet: the job may still be starting up.");
    if (job->advice.withheld == JG_WITHHELD_STALLED)
        jg_buffer_add_string(
            notes, "There is no advice for now: the job has been doing nothing for a while.");
    if (job->advice.withheld == JG_WITHHELD_ELSEWHERE)
        jg_buffer_add_string(
            notes, "There is no advice, since work of the job ran where it was not tracked.");
    if (isnan(job->advice.memory_bytes))
        return;
    add_scope(notes, job);
    add_unfinished_parts(notes, job);
    if (job->advice.keeps_time && jg_request_line_may_lack_time(&job->lead->allocation))
        jg_buffer_add_string(notes,
                             "Keep your time limit: the job did not show how long it takes.");
    add_memory(notes, job);
    add_gpus(notes, job);
}
