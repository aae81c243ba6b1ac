#include "views/page/data.h"

#include <errno.h>
#include <sys/stat.h>

#include "analysis/digest/digest.h"
#include "base/clock.h"
#include "views/json/job.h"
#include "views/page/charts.h"
#include "views/page/model.h"

/* A number takes about 6 bytes, and a band 100. */
enum {
    CHART_NUMBERS = 300000,
    MOST_WINDOWS = 6000,
    FEWEST_WINDOWS = 60,
    MOST_BANDS = 2000,
    MOST_CHARTED = 16, /* recordings */
    HEAT_CELLS = 32768,
    FEWEST_HEAT_COLUMNS = 12,
};

#define LONGEST_SECONDS 1e12

struct layout {
    const struct jg_job *job;
    size_t count;
    const struct jg_rank *charted[MOST_CHARTED];
    size_t charted_count;
    double span_seconds;
    size_t heat_columns;
    struct jg_page_code *code;
};

static int64_t microseconds_of(double seconds)
{
    return (int64_t)(jg_smaller(jg_larger(seconds, 0), LONGEST_SECONDS) * 1e6);
}

/* Since the first start on its host: the clocks of two hosts cannot be compared. */
static double offset_of(const struct jg_job *job, const struct jg_rank *rank)
{
    double offset = 0;
    JG_EACH_ITEM (other, &job->ranks, const struct jg_rank) {
        if (rank->started_at - other->started_at > offset && strcmp(other->host, rank->host) == 0)
            offset = rank->started_at - other->started_at;
    }
    return offset;
}

static bool is_charted(const struct layout *layout, const struct jg_rank *rank)
{
    for (size_t i = 0; i < layout->charted_count; i++) {
        if (layout->charted[i] == rank)
            return true;
    }
    return false;
}

static void chart(struct layout *layout, const struct jg_rank *rank)
{
    if (rank && layout->charted_count < MOST_CHARTED && !is_charted(layout, rank))
        layout->charted[layout->charted_count++] = rank;
}

/* All of a few; of many, those that the summary points at, and the first to compare them with. */
static void choose_charted(struct layout *layout)
{
    const struct jg_job *job = layout->job;
    chart(layout, job->lead);
    for (size_t i = 0; i < (layout->count <= MOST_CHARTED ? layout->count : 1); i++)
        chart(layout, JG_ITEMS(&job->ranks, struct jg_rank) + i);
    for (int i = 0; i < JG_SPREADS; i++)
        chart(layout, job->spreads[i].highest);
    JG_EACH_ITEM (finding, &job->findings, const struct jg_finding) {
        JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
            if (finding->ranks.size > 0 && !rank->is_nested &&
                rank->rank == *JG_ITEMS(&finding->ranks, int64_t))
                chart(layout, rank);
        }
    }
}

/* Its end, any kill, and the first and the latest alert that was more than news. */
static struct jg_key_times key_times_of(const struct jg_job *job, const struct jg_rank *rank)
{
    int64_t first_us = JG_UNKNOWN, last_us = JG_UNKNOWN;
    JG_EACH_ITEM (alert, &job->alerts, const struct jg_alert) {
        if (strcmp(alert->level, "info") == 0)
            continue;
        first_us = jg_or(first_us, alert->time_us);
        last_us = alert->time_us;
    }
    if (rank->outcome.kind == JG_OUTCOME_OOM_KILL)
        last_us = jg_or(rank->outcome.killed_us, last_us);
    struct jg_key_times key_times = {1, {microseconds_of(rank->totals.wall_seconds)}};
    if (first_us > 0)
        key_times.times_us[key_times.count++] = first_us;
    if (last_us > 0 && last_us != first_us)
        key_times.times_us[key_times.count++] = last_us;
    return key_times;
}

static struct jg_timeline_plan plan_for(const struct layout *layout, const struct jg_rank *rank)
{
    struct jg_timeline_plan plan = {.span_us = microseconds_of(rank->totals.wall_seconds),
                                    .window_count = 2 * (int64_t)layout->heat_columns,
                                    .code = layout->code};
    if (!is_charted(layout, rank))
        return plan;
    /* The lead has twice the share of another, and many ranks need half the page for themselves. */
    int64_t parts = ((int64_t)layout->charted_count + 1) * (layout->count > MOST_CHARTED ? 2 : 1);
    int64_t share = rank == layout->job->lead ? 2 : 1;
    int64_t numbers = jg_timeline_numbers_per_window(&layout->job->lead_digest->reader);
    plan.window_count =
        jg_clamp(CHART_NUMBERS * share / parts / numbers, FEWEST_WINDOWS, MOST_WINDOWS);
    plan.most_bands = (size_t)(MOST_BANDS * share / parts);
    plan.key_times = key_times_of(layout->job, rank);
    return plan;
}

static int put_recording(struct jg_json *json, const struct layout *layout,
                         const struct jg_rank *rank, struct jg_error *error)
{
    struct stat file;
    if (stat(rank->path, &file) == 0 && !S_ISREG(file.st_mode))
        return jg_refuse(error,
                         "%.300s is no regular file, and a page needs two reads: save it first",
                         rank->path);
    struct jg_timeline_plan plan = plan_for(layout, rank);
    double offset = offset_of(layout->job, rank);
    jg_page_code_begin_recording(layout->code, microseconds_of(offset));
    JG_AUTO_TIMELINE timeline = NULL;
    int status = jg_timeline_read(&timeline, rank->path, &plan, error);
    if (status < 0)
        return status;
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "id", timeline->start.id);
    jg_json_string(json, "label", jg_rank_label(rank).text);
    jg_json_number(json, "offset", offset);
    if (rank->outcome.kind == JG_OUTCOME_OOM_KILL)
        jg_json_number(json, "killed_at", jg_seconds(rank->outcome.killed_us));
    if (layout->count > 1)
        jg_page_put_heat(json, timeline, offset, layout->span_seconds, layout->heat_columns);
    if (is_charted(layout, rank))
        jg_page_put_charts(json, timeline);
    jg_json_close(json, '}');
    return 0;
}

/* The report's JSON spells out every frame of every stack. The page has those in its "code". */
static void put_summary(struct jg_buffer *out, const struct jg_job *job)
{
    JG_AUTO_BUFFER alerts = {0};
    jg_buffer_add(&alerts, job->alerts.data, job->alerts.size);
    JG_EACH_ITEM (alert, &alerts, struct jg_alert)
        alert->stack = 0;
    struct jg_job brief = *job;
    brief.alerts = alerts;
    brief.places = brief.code.peak.builders = (struct jg_buffer){0};
    out->failed |= alerts.failed;
    jg_buffer_add_text(out, ", \"summary\": ");
    jg_view_json(&(struct jg_json){.out = out}, &brief, JG_PAGE_MOST_GPUS);
}

int jg_page_data(struct jg_buffer *out, const struct jg_job *job, struct jg_error *error)
{
    const struct jg_rank *ranks = JG_ITEMS(&job->ranks, struct jg_rank);
    JG_AUTO_PAGE_CODE code = {0};
    jg_page_code_init(&code, job);
    struct layout layout = {
        .job = job, .count = JG_ITEM_COUNT(&job->ranks, struct jg_rank), .code = &code};
    choose_charted(&layout);
    layout.span_seconds = jg_larger(job->totals.wall_seconds, 1e-3);
    layout.heat_columns = (size_t)jg_clamp(HEAT_CELLS / jg_max((int64_t)layout.count, 1),
                                           FEWEST_HEAT_COLUMNS, JG_MOST_HEAT_COLUMNS);

    struct jg_json json = {.out = out};
    jg_json_open(&json, NULL, '{');
    jg_json_string(&json, "version", JG_VERSION);
    jg_page_put_model(&json, job);
    put_summary(out, job);
    jg_json_number(&json, "span", layout.span_seconds);
    jg_json_integer(&json, "lead", job->lead - ranks);
    jg_json_open(&json, "recordings", '[');
    for (size_t i = 0; i < layout.count; i++) {
        int status = put_recording(&json, &layout, &ranks[i], error);
        if (status < 0)
            return status;
    }
    jg_json_close(&json, ']');
    jg_page_put_code(&json, &code);
    jg_json_close(&json, '}');
    return out->failed ? jg_fail(error, ENOMEM, "cannot make the page of %s", job->lead->path) : 0;
}
