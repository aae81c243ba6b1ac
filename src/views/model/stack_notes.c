#include "views/model/stack_notes.h"

#include "base/text.h"
#include "recording/blame_text.h"

/* An interpreter's first stacks are written within this time. */
#define FIRST_STACKS_SECONDS 2.0

bool jg_job_has_stacks(const struct jg_job *job)
{
    return job->code.processes.size > 0 || job->code.profile.cells.items.size > 0;
}

/* A script that is started by its name gives the process that name. */
static bool seems_to_run_python(const struct jg_job *job)
{
    JG_EACH_ITEM (process, &job->process_names, const struct jg_process) {
        if (strstr(process->name, "python") || jg_text_ends(process->name, ".py"))
            return true;
    }
    const char *program = jg_buffer_text(&job->details.start->command),
               *slash = strrchr(program, '/');
    return jg_text_starts(slash ? slash + 1 : program, "python") ||
           strcmp(job->details.start->mode, "track") == 0;
}

static const char *explain_absence(const struct jg_job *job)
{
    bool is_young = job->is_running && !(job->totals.wall_seconds > FIRST_STACKS_SECONDS);
    if (job->totals.peak_source == JG_PEAK_FROM_RELEASE_1_0 && !is_young &&
        jg_text_starts(job->details.start->version, "1.0."))
        return "There are no Python stacks, since jobgauge 1.0 recorded none.";
    if (job->details.start->without_stacks == 1)
        return "There are no Python stacks: the job was recorded with --no-stacks.";
    if (is_young)
        return "There are no Python stacks yet: the job has only just begun.";
    if (!seems_to_run_python(job))
        return "There are no Python stacks: no Python was seen in the job.";
    return job->is_running
               ? "There are no Python stacks yet: the job's Python has only just begun."
               : "There are no Python stacks: the job's Python ended before the first sample.";
}

static int by_number(const void *a, const void *b)
{
    return JG_COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static void add_ranks(struct jg_buffer *notes, const struct jg_buffer *ranks, int64_t total,
                      const char *lack)
{
    if (total == 0)
        return;
    jg_buffer_printf(notes, "Rank%s ", total == 1 ? "" : "s");
    jg_describe_ranks(notes, JG_ITEMS(ranks, int64_t), JG_ITEM_COUNT(ranks, int64_t), total);
    jg_buffer_add_string(notes, " %s no %s.", total == 1 ? "has" : "have", lack);
}

static void add_ranks_without(struct jg_buffer *notes, const struct jg_job *job)
{
    JG_AUTO_MAP seen = {0};
    JG_AUTO_BUFFER without = {0};
    JG_EACH_ITEM (process, &job->code.processes, const struct jg_last_stacks)
        (void)JG_MAP_GET(&seen, size_t, &process->rank);
    for (size_t i = 0; i < job->rank_count && job->launch_count == 1 && seen.items.size > 0; i++) {
        const int64_t *number = &JG_ITEMS(&job->ranks, struct jg_rank)[i].rank;
        if (jg_known(*number) && !JG_MAP_FIND(&seen, size_t, &i))
            jg_buffer_add(&without, number, sizeof *number);
    }
    jg_buffer_sort(&without, sizeof(int64_t), by_number);
    add_ranks(notes, &without, (int64_t)JG_ITEM_COUNT(&without, int64_t), "Python stacks");
}

void jg_list_stack_notes(struct jg_buffer *notes, const struct jg_job *job)
{
    size_t size = notes->size;
    /* The recorder's note on the topic "stacks" is among the caveats, in these words. */
    JG_EACH_STRING (caveat, &job->caveats) {
        if (strstr(caveat, "stacks of pid") || strstr(caveat, "Python stacks"))
            jg_buffer_add_string(notes, "%s", caveat);
    }
    if (jg_job_has_stacks(job))
        add_ranks_without(notes, job);
    else if (notes->size == size)
        jg_buffer_add_string(notes, "%s", explain_absence(job));
    add_ranks(notes, &job->missing, job->missing_count, "recording");
    if (job->damaged_count > 0 && !job->is_running)
        jg_buffer_add_string(notes, "A recording is damaged, so stacks may be missing.");
}
