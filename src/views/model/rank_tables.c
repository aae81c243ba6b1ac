/* The tables of a job's ranks and hosts. */

#include "views/model/sentences.h"
#include "views/model/tables.h"

static double own_limit_of(const struct jg_job *job, const struct jg_rank *rank)
{
    struct jg_limits own = jg_limits_of_allocation(&rank->allocation);
    return job->own_memory.rank && jg_limits_memory(&own) ? own.memory_bytes : NAN;
}

struct jg_table jg_table_of_ranks(const struct jg_job *job, enum jg_period period)
{
    static const struct jg_column columns[] = {
        JG_NUMBER("Rank", 0, NULL),
        JG_TEXT("Step", 1),
        JG_TEXT("Host", 2),
        JG_TEXT("Outcome", 0),
        JG_NUMBER("Time", 4, jg_format_duration),
        JG_BAR(8, JG_HUE_OTHER),
        JG_NUMBER("Cores", 1, jg_format_cores),
        JG_NUMBER("CPU time", 4, jg_format_duration),
        JG_NUMBER("GPU", 2, jg_format_percent),
        JG_NUMBER("Memory", 0, jg_format_size),
        JG_NUMBER("Peak", 1, jg_format_size),
        JG_BAR(7, JG_HUE_MEMORY),
        JG_NUMBER("Limit", 3, jg_format_size),
        JG_LONG_TEXT("Phase", 3),
        {0},
    };
    struct jg_table table = {.columns = columns};
    size_t count = JG_ITEM_COUNT(&job->ranks, struct jg_rank);
    double longest = NAN, highest = NAN;
    bool has_ended = false;
    JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
        longest = jg_larger(longest, rank->totals.wall_seconds);
        highest = jg_larger(highest, rank->totals.tree.peak_bytes);
        has_ended |= rank->outcome.kind != JG_OUTCOME_RUNNING;
    }
    for (size_t i = 0; i < count && count > 1; i++) {
        const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[i];
        const struct jg_totals *totals = &rank->totals;
        double limit = own_limit_of(job, rank);
        bool is_now = period == JG_NOW && rank->outcome.kind == JG_OUTCOME_RUNNING;
        jg_table_add_row(&table, (int64_t)i,
                         isnan(rank->failed_after) ? JG_PLAIN : jg_outcome_tone(rank->outcome.kind),
                         "");
        jg_table_add_cell(&table, jg_larger(jg_real(rank->rank), -1), "%s%s%lld",
                          rank->is_nested ? "> " : "", jg_known(rank->rank) ? "" : "pid ",
                          (long long)jg_or(rank->rank, jg_or(rank->pid, 0)));
        jg_table_add_text(&table, rank->step ? rank->step : "");
        jg_table_add_text(&table, rank->host);
        jg_table_add_text(&table, jg_format_outcome(&rank->outcome).text);
        JG_TABLE_ADD(&table, totals->wall_seconds, totals->wall_seconds / longest,
                     is_now ? rank->now.cores : totals->tree.mean_cores, totals->tree.cpu_seconds,
                     is_now ? rank->now.gpu_percent : rank->gpu_percent,
                     is_now ? rank->now.bytes : NAN, totals->tree.peak_bytes,
                     totals->tree.peak_bytes / (job->own_memory.rank ? limit : highest), limit);
        jg_table_add_text(&table, rank->phase);
    }
    if (count > job->rank_count)
        strcpy(table.remark,
               "A rank marked > ran inside another recording, which already counts it");
    else if (period == JG_NOW && has_ended)
        strcpy(table.remark, "For a rank that has ended, Cores and GPU are means over its run");
    return table;
}

struct jg_table jg_table_of_spread(const struct jg_job *job)
{
    static const struct jg_column columns[] = {
        JG_TEXT("Per rank", 0),     JG_NUMBER("Least", 0, NULL), JG_NUMBER("Median", 0, NULL),
        JG_NUMBER("Most", 0, NULL), JG_TEXT("Most in", 0),       {0},
    };
    static const struct jg_column rows[JG_SPREADS] = {
        [JG_SPREAD_WALL] = JG_NUMBER("Time", 0, jg_format_duration),
        [JG_SPREAD_CPU] = JG_NUMBER("CPU time", 0, jg_format_duration),
        [JG_SPREAD_MEMORY] = JG_NUMBER("Peak", 0, jg_format_size),
    };
    struct jg_table table = {.columns = columns};
    for (int i = 0; i < JG_SPREADS && job->rank_count > 1 && job->launch_count == 1; i++) {
        const struct jg_spread *spread = &job->spreads[i];
        jg_table_add_row(&table, i, JG_PLAIN, "");
        jg_table_add_text(&table, rows[i].title);
        jg_table_add_text(&table, rows[i].format(spread->low).text);
        jg_table_add_text(&table, rows[i].format(spread->median).text);
        jg_table_add_text(&table, rows[i].format(spread->high).text);
        jg_table_add_text(&table, spread->highest ? jg_rank_label(spread->highest).text : "");
    }
    return table;
}

struct jg_table jg_table_of_hosts(const struct jg_job *job)
{
    static const struct jg_column columns[] = {
        JG_TEXT("Host", 0),
        JG_NUMBER("Ranks", 0, jg_format_count),
        JG_NUMBER("Cores used", 0, jg_format_cores),
        JG_NUMBER("Cores given", 0, jg_format_number),
        JG_NUMBER("Peak", 0, jg_format_size),
        JG_BAR(5, JG_HUE_MEMORY),
        JG_NUMBER("Limit", 0, jg_format_size),
        {0},
    };
    struct jg_table table = {.columns = columns};
    for (size_t i = 0; i < job->host_count && job->host_count > 1; i++) {
        const struct jg_host *host = &JG_ITEMS(&job->hosts, struct jg_host)[i];
        const struct jg_use *use = &host->totals.tree;
        double limit = jg_limits_memory(&host->limits) ? host->limits.memory_bytes : NAN;
        jg_table_add_row(&table, (int64_t)i, JG_PLAIN, "");
        jg_table_add_text(&table, host->name);
        JG_TABLE_ADD(&table, (double)host->ranks.count, use->mean_cores, host->limits.cores,
                     use->peak_bytes, use->peak_bytes / limit, limit);
    }
    return table;
}
