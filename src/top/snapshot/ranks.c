/* A row for each recording of a job that has several. */
#include <stdio.h>

#include "top/snapshot/parts.h"

static const struct jg_column columns[] = {
    {"Rank", JG_COLUMN_NUMBER, 0},     {"Host", JG_COLUMN_TEXT, 2},    {"State", JG_COLUMN_TEXT, 0},
    {"Time", JG_COLUMN_NUMBER, 5},     {"Cores", JG_COLUMN_NUMBER, 1}, {"GPU", JG_COLUMN_NUMBER, 3},
    {"Memory", JG_COLUMN_NUMBER, 0},   {"Peak", JG_COLUMN_NUMBER, 6},  {"", JG_COLUMN_BAR, 7},
    {"Phase", JG_COLUMN_LONG_TEXT, 4}, {NULL, JG_COLUMN_TEXT, 0},
};

/* Over the GPUs that it uses. */
static double gpu_percent_of(const struct jg_source *member)
{
    double sum = 0, count = 0;
    JG_EACH_ITEM (record, &member->digest->gpus, const struct jg_gpu_record) {
        enum jg_metric metric = jg_member_gpu_util(member, record->device);
        double share =
            member->is_running
                ? jg_source_latest(member, metric, record->device)
                : jg_track_mean(jg_digest_track_on(member->digest, metric, record->device));
        if (!isnan(share) && (record->is_used == 1 || metric == JG_GPU_UTIL)) {
            sum += share;
            count++;
        }
    }
    return count > 0 ? 100 * sum / count : NAN;
}

static struct jg_label state_of(const struct jg_outcome *outcome)
{
    static const char *const states[] = {
        [JG_OUTCOME_SUCCESS] = "finished",       [JG_OUTCOME_FAILURE] = "failed",
        [JG_OUTCOME_OOM_KILL] = "OOM kill",      [JG_OUTCOME_GPU_OOM] = "GPU OOM",
        [JG_OUTCOME_MEMORY_ERROR] = "no memory", [JG_OUTCOME_TIME_LIMIT] = "time limit",
        [JG_OUTCOME_RUNNING] = "running",        [JG_OUTCOME_UNKNOWN] = "unknown",
    };
    struct jg_label label;
    if (outcome->kind == JG_OUTCOME_SIGNAL)
        return jg_format_signal((int)outcome->signal);
    if (outcome->kind == JG_OUTCOME_FAILURE && jg_known(outcome->exit_code))
        snprintf(label.text, sizeof label.text, "exit %lld", (long long)outcome->exit_code);
    else
        snprintf(label.text, sizeof label.text, "%s", states[outcome->kind]);
    return label;
}

static enum jg_ink ink_of(const struct jg_rank *rank)
{
    return rank->outcome.kind == JG_OUTCOME_UNKNOWN ? JG_DOUBTFUL
           : isnan(rank->failed_after)              ? JG_PLAIN
                                                    : JG_BAD;
}

void jg_stage_ranks(const struct jg_stage *stage)
{
    const struct jg_rank *ranks = JG_ITEMS(&stage->job->ranks, struct jg_rank);
    size_t count = JG_ITEM_COUNT(&stage->job->ranks, struct jg_rank);
    if (count < 2)
        return;
    struct jg_sheet *sheet = &stage->snapshot->ranks;
    sheet->columns = columns;
    sheet->remark = count > stage->count
                        ? "Those marked > run inside another, whose figures include theirs"
                        : "Of a rank that has ended, the means and the peak of memory";
    double highest = NAN;
    for (size_t i = 0; i < count; i++)
        highest = jg_larger(highest, ranks[i].tree.peak_bytes);
    for (size_t i = 0; i < count; i++) {
        const struct jg_rank *rank = &ranks[i];
        const struct jg_source *member = stage->members[i];
        double cores =
            member->is_running ? jg_member_now(member, JG_CPU_CORES) : rank->tree.mean_cores;
        double bytes =
            member->is_running ? jg_member_now(member, JG_MEMORY) : rank->tree.peak_bytes;
        double percent = gpu_percent_of(member);
        jg_sheet_row(sheet, member->serial, ink_of(rank), "");
        jg_sheet_cell(sheet, jg_larger(jg_real(rank->rank), -1), "%s%s%lld",
                      rank->is_nested ? "> " : "", jg_known(rank->rank) ? "" : "pid ",
                      (long long)jg_or(rank->rank, jg_or(member->digest->start.pid, 0)));
        jg_sheet_text(sheet, rank->host);
        jg_sheet_text(sheet, state_of(&rank->outcome).text);
        jg_sheet_duration(sheet, rank->wall_seconds);
        jg_sheet_cell(sheet, cores, "%s", jg_format_cores(cores).text);
        jg_sheet_cell(sheet, percent, "%.0f%%", percent);
        jg_sheet_size(sheet, bytes);
        jg_sheet_size(sheet, member->is_running ? rank->tree.peak_bytes : NAN);
        jg_sheet_bar(sheet, bytes / highest);
        jg_sheet_text(sheet, rank->phase);
    }
}
