/* The table of a job's steps, with those of its other attempts and array tasks. */

#include <stdio.h>

#include "analysis/job/submission.h"
#include "views/model/sentences.h"
#include "views/model/tables.h"

static bool has_failed(const struct jg_submitted_step *step)
{
    return step->outcome != JG_OUTCOME_SUCCESS && step->outcome != JG_OUTCOME_RUNNING;
}

static int by_interest(const void *a, const void *b)
{
    const struct jg_submitted_step *left = *(const struct jg_submitted_step *const *)a,
                                   *right = *(const struct jg_submitted_step *const *)b;
    int order = has_failed(right) - has_failed(left);
    order = order ? order : jg_compare_doubles(&right->peak_bytes, &left->peak_bytes);
    return order ? order : JG_COMPARE(left, right);
}

static int by_place(const void *a, const void *b)
{
    return JG_COMPARE(*(const struct jg_submitted_step *const *)a,
                      *(const struct jg_submitted_step *const *)b);
}

static void add_row(struct jg_table *table, const struct jg_submitted_step *step, int64_t id,
                    bool has_attempts, bool has_ranks)
{
    struct jg_outcome outcome = {
        .kind = step->outcome, .exit_code = step->exit_code, .signal = step->signal};
    jg_table_add_row(table, id, has_failed(step) ? jg_outcome_tone(step->outcome) : JG_PLAIN, "");
    JG_TABLE_ADD(table, jg_real(step->array_index),
                 has_attempts ? (double)step->restarts + 1 : NAN);
    jg_table_add_text(table, step->name);
    JG_TABLE_ADD(table, has_ranks ? (double)step->rank_count : NAN);
    jg_table_add_text(table, jg_format_outcome(&outcome).text);
    JG_TABLE_ADD(table, step->wall_seconds, step->cpu_seconds, step->peak_bytes);
    jg_table_add_text(table, step->command);
}

struct jg_table jg_table_of_steps(const struct jg_job *job, size_t most_rows)
{
    static const struct jg_column columns[] = {
        JG_NUMBER("Task", 0, jg_format_count),
        JG_NUMBER("Attempt", 0, jg_format_count),
        JG_TEXT("Step", 1),
        JG_NUMBER("Ranks", 2, jg_format_count),
        JG_TEXT("Outcome", 0),
        JG_NUMBER("Time", 0, jg_format_duration),
        JG_NUMBER("CPU time", 3, jg_format_duration),
        JG_NUMBER("Peak", 0, jg_format_size),
        JG_LONG_TEXT("Command", 1),
        {0},
    };
    struct jg_table table = {.columns = columns};
    JG_AUTO_BUFFER own = {0};
    JG_AUTO_BUFFER chosen = {0};
    const struct jg_buffer *steps = jg_submitted_steps(&own, job);
    bool has_attempts = false, has_ranks = false;
    JG_EACH_ITEM (step, steps, const struct jg_submitted_step) {
        jg_buffer_add(&chosen, &step, sizeof(const struct jg_submitted_step *));
        has_attempts |= step->restarts > 0;
        has_ranks |= step->rank_count > 1;
    }
    size_t count = JG_ITEM_COUNT(&chosen, const struct jg_submitted_step *);
    if (count < 2)
        return table;
    if (count > most_rows) {
        jg_buffer_sort(&chosen, sizeof(const struct jg_submitted_step *), by_interest);
        chosen.size = most_rows * sizeof(const struct jg_submitted_step *);
        jg_buffer_sort(&chosen, sizeof(const struct jg_submitted_step *), by_place);
        table.left_out = count - most_rows;
    }
    JG_EACH_ITEM (step, &chosen, const struct jg_submitted_step *)
        add_row(&table, *step, *step - JG_ITEMS(steps, struct jg_submitted_step), has_attempts,
                has_ranks);
    const struct jg_allocation *allocation = &job->lead->allocation;
    if (job->submission && job->submission->task_count > 1 && jg_known(allocation->array_index))
        snprintf(table.remark, sizeof table.remark, "The other figures are those of task %lld",
                 (long long)allocation->array_index);
    else if (has_attempts)
        snprintf(table.remark, sizeof table.remark, "The other figures are those of attempt %.0f",
                 (double)jg_max(allocation->restarts, 0) + 1);
    else if (count > JG_ITEM_COUNT(&job->steps, struct jg_step))
        snprintf(
            table.remark, sizeof table.remark,
            "The other figures are of one of these. For the whole job: jobgauge report --job %.60s",
            allocation->job_id);
    return table;
}
