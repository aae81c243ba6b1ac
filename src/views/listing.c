#include "views/listing.h"

#include "analysis/job/job.h"
#include "base/clock.h"
#include "base/units.h"
#include "views/text.h"

enum {
    COMMAND_CHARACTERS = 32
};

struct jg_table jg_listing_begin(void)
{
    struct jg_table table = {.alignments = "llrrrll"};
    jg_table_add_heading(&table, "Started|Outcome|Time|Memory|Cores|Command|Recording");
    return table;
}

static void add_start(struct jg_table *table, int64_t unix_us)
{
    time_t seconds = unix_us / JG_SECOND;
    struct tm local;
    char text[64] = "unknown";
    if (jg_known(unix_us) && localtime_r(&seconds, &local))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M", &local);
    jg_table_add(table, "%s", text);
}

static void add_outcome(struct jg_table *table, const struct jg_summary *summary)
{
    const struct jg_outcome *outcome = &summary->outcome;
    const char *remark = summary->job->damaged_count > 0 ? " (damaged)" : "";
    if (outcome->kind == JG_OUTCOME_FAILURE && jg_known(outcome->exit_code))
        jg_table_add(table, "exit %lld%s", (long long)outcome->exit_code, remark);
    else if (outcome->kind == JG_OUTCOME_SIGNAL)
        jg_table_add(table, "%s%s", jg_format_signal((int)outcome->signal).text, remark);
    else
        jg_table_add(table, "%s%s", jg_outcome_names[outcome->kind], remark);
}

void jg_listing_add(struct jg_table *table, const struct jg_summary *summary)
{
    add_start(table, summary->digest->start.unix_us);
    add_outcome(table, summary);
    jg_table_add(table, "%s", jg_format_duration(summary->wall_seconds).text);
    jg_table_add(table, "%s", jg_format_size(summary->tree.peak_bytes).text);
    if (isnan(summary->tree.mean_cores))
        jg_table_add(table, "unknown");
    else
        jg_table_add(table, "%.2f", summary->tree.mean_cores);
    JG_AUTO_BUFFER command = {0};
    if (summary->digest->allocation.job_id[0])
        jg_buffer_printf(&command, "[%.20s] ", summary->digest->allocation.job_id);
    jg_view_command(&command, &summary->digest->start, COMMAND_CHARACTERS);
    jg_table_add(table, "%s", jg_buffer_text(&command));
    size_t others = JG_ITEM_COUNT(&summary->job->ranks, struct jg_rank) - 1;
    if (others > 0)
        jg_table_add(table, "%s and %zu more", summary->path, others);
    else
        jg_table_add(table, "%s", summary->path);
}
