#include "views/listing/group_request.h"

#include "recording/ends.h"
#include "views/listing/run_columns.h"
#include "views/model/request_line.h"
#include "views/model/sbatch_line.h"

enum {
    NAMED_OUTLIERS = 3
};

/* The form of a request is too large to keep for every run, so it is read again. */
static struct jg_allocation form_of(const struct jg_runs *runs, const struct jg_listed_run *run)
{
    JG_AUTO_ENDS ends = {0};
    if (!run->has_head || !jg_ends_read(&ends, jg_run_text(runs, run, JG_RUN_PATH)))
        jg_fields_reset(jg_allocation_fields, &ends.allocation);
    return ends.allocation;
}

void jg_describe_group_request(struct jg_buffer *out, const struct jg_runs *runs,
                               const struct jg_run_group *group, const struct jg_advice *advice)
{
    if (!group->pattern)
        return;
    struct jg_allocation form = form_of(runs, group->pattern);
    /* Where the line leaves each run its own count of GPUs, the fewest must bring enough. */
    struct jg_advice enough = *advice;
    if ((form.memory_unit == JG_PER_GPU || form.cpus_unit == JG_PER_GPU) &&
        !jg_sbatch_line_has_gpus(advice, &form))
        enough.gpus = jg_at_most(advice->gpus, group->fewest_gpus);
    if (enough.gpus < advice->gpus)
        form.gpus_unit = JG_UNKNOWN;
    jg_describe_request_line(out, &enough, &form, group->pattern->overview.hints);
}

void jg_describe_request_for_rest(struct jg_buffer *out, const struct jg_runs *runs,
                                  const struct jg_run_group *group)
{
    if (group->outlier_count == 0)
        return;
    jg_buffer_printf(out, "The other %zu need%s: ", group->member_count - group->outlier_count,
                     group->advice_for_rest.is_lower_bound ? " at least" : "");
    size_t start = out->size;
    jg_describe_group_request(out, runs, group, &group->advice_for_rest);
    for (size_t i = start; i < out->size; i++)
        out->data[i] = (char)(out->data[i] == '\n' ? ' ' : out->data[i]);
}

void jg_describe_group_heading(struct jg_buffer *out, const struct jg_run_group *group)
{
    if (group->member_count == 1)
        jg_buffer_add_text(out, "For its one run");
    else
        jg_buffer_printf(out, "To fit all %zu runs", group->member_count);
    jg_buffer_printf(out, ", request %sthis", group->advice.is_lower_bound ? "at least " : "");
}

static void add_count(struct jg_buffer *notes, size_t count, const char *of_one,
                      const char *of_several)
{
    if (count > 0)
        jg_buffer_add_string(notes, "%zu %s", count, count == 1 ? of_one : of_several);
}

static void add_doubts(struct jg_buffer *notes, const struct jg_run_group *group)
{
    size_t limited = 0, unfinished = 0, running = 0, unseen = 0, alone = 0;
    bool lacks_tasks = false, differ_in_shape = false;
    JG_EACH_MEMBER_OF (member, group) {
        const struct jg_overview *run = &member->run->overview;
        if (run->advice.met_limit)
            limited++;
        else if (run->outcome == JG_OUTCOME_RUNNING)
            running++;
        else if (run->outcome != JG_OUTCOME_SUCCESS && run->outcome != JG_OUTCOME_UNKNOWN)
            unfinished++;
        else
            unseen += run->advice.is_lower_bound && group->advice.is_lower_bound;
        alone += member->is_alone && !member->run->is_nested;
        differ_in_shape |=
            member->run->allocation == 0 &&
            (run->advice.nodes < group->advice.nodes || run->advice.tasks < group->advice.tasks ||
             (!isnan(run->advice.cpus) && jg_larger(run->advice.gpus, 0) < group->advice.gpus));
        lacks_tasks |= member->run->lacks_array_tasks;
    }
    add_count(notes, limited, "run hit its limit, so what it needs is only a lower bound.",
              "runs hit their limits, so what they need is only a lower bound.");
    add_count(notes, unfinished, "run did not finish, and may need more.",
              "runs did not finish, and may need more.");
    add_count(notes, running, "run is still going, and may need more.",
              "runs are still going, and may need more.");
    add_count(notes, unseen, "run is not recorded whole, and may need more.",
              "runs are not recorded whole, and may need more.");
    add_count(notes, alone, "run shared its job with other work. This is for it alone.",
              "runs shared their jobs with other work. This is for one of them alone.");
    if (alone > 0)
        jg_buffer_add_string(notes, "For a whole job's request, use --group-by job.");
    if (differ_in_shape)
        jg_buffer_add_string(
            notes, "The runs differ in their nodes, tasks or GPUs. The line follows the largest.");
    if (lacks_tasks)
        jg_buffer_add_string(notes, "Some tasks of the array have no recording here.");
}

static void add_gpus(struct jg_buffer *notes, const struct jg_runs *runs,
                     const struct jg_run_group *group)
{
    const struct jg_advice *advice = &group->advice;
    if (!(advice->used_gpus < advice->given_gpus))
        return;
    struct jg_allocation form = form_of(runs, group->pattern);
    bool is_left_out =
        strcmp(form.scheduler, "slurm") == 0 && !jg_sbatch_line_has_gpus(advice, &form);
    jg_buffer_add_string(notes, "No run used more than %.0f of %.0f GPUs.%s", advice->used_gpus,
                         advice->given_gpus,
                         is_left_out ? " The line leaves your option for GPUs as it is." : "");
}

static void add_outlier(struct jg_buffer *notes, struct jg_listing *listing,
                        const struct jg_run_group *group, const struct jg_grouped_run *member)
{
    const struct jg_overview *run = &member->run->overview;
    JG_AUTO_BUFFER details = {0};
    jg_describe_run(&details, listing, member->run);
    jg_buffer_printf(notes, "Outlier: %s", jg_run_text(listing->runs, member->run, JG_RUN_PATH));
    if (details.size > 0)
        jg_buffer_printf(notes, " (%s)", details.data);
    if (member->has_odd_memory)
        jg_buffer_printf(
            notes, " used %s, against a median of %s%s", jg_format_size(run->peak_bytes).text,
            jg_format_size(group->memory.median).text, member->has_odd_time ? ", and" : "");
    if (member->has_odd_time)
        jg_buffer_printf(notes, " took %s, against a median of %s",
                         jg_format_duration(run->run_seconds).text,
                         jg_format_duration(group->seconds.median).text);
    jg_buffer_add_string(notes, ".");
}

void jg_list_group_notes(struct jg_buffer *notes, struct jg_listing *listing,
                         const struct jg_run_group *group)
{
    if (!group->pattern) {
        jg_buffer_add_string(notes, "There is no advice: no run has shown what it needs.");
        return;
    }
    add_doubts(notes, group);
    add_gpus(notes, listing->runs, group);
    size_t named = 0;
    JG_EACH_MEMBER_OF (member, group) {
        if (jg_is_outlier(member) && named++ < NAMED_OUTLIERS)
            add_outlier(notes, listing, group, member);
    }
    add_count(notes, named > NAMED_OUTLIERS ? named - NAMED_OUTLIERS : 0, "more run is an outlier.",
              "more runs are outliers.");
}
