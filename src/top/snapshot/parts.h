/* The steps of filling a snapshot, each in the file of its name. */
#ifndef JG_TOP_SNAPSHOT_PARTS_H
#define JG_TOP_SNAPSHOT_PARTS_H

#include "analysis/job/job.h"
#include "top/snapshot/snapshot.h"

struct jg_stage {
    struct jg_snapshot *snapshot;
    const struct jg_job *job;
    /* One for each of the job's ranks. The first `count` of them are added up. */
    const struct jg_source *const *members;
    size_t count;
    double origin_seconds; /* since 1970 */
};

/* When a recording began, on the snapshot's clock. */
double jg_stage_offset(const struct jg_stage *stage, const struct jg_source *member);
/* A history over the span of the charts. While it runs, its latest value stands. */
void jg_stage_outline(const struct jg_stage *stage, const struct jg_source *member,
                      const struct jg_history *history, float points[JG_CHART_POINTS]);
/* Of a recording's tree now, or NAN if it does not run. */
double jg_member_now(const struct jg_source *member, enum jg_metric metric);
/* The job's own part where the driver tells that, and else the device's. */
enum jg_metric jg_member_gpu_util(const struct jg_source *member, const char *device);

struct jg_chart jg_chart_of(const char *title, struct jg_label (*format)(double value),
                            enum jg_hue hue);
void jg_chart_add(struct jg_chart *chart, const float points[JG_CHART_POINTS]);
struct jg_label jg_format_percent(double percent);
struct jg_label jg_format_cores(double cores);
struct jg_label jg_format_rate(double bytes_per_second);

void jg_stage_meters(const struct jg_stage *stage);
/* Memory and CPU, which come first. */
void jg_stage_main_charts(const struct jg_stage *stage);
void jg_stage_gpus(const struct jg_stage *stage);
void jg_stage_minor_charts(const struct jg_stage *stage);
void jg_stage_processes(const struct jg_stage *stage, struct jg_live_tree *tree);
void jg_stage_phases(const struct jg_stage *stage);
void jg_stage_ranks(const struct jg_stage *stage);
void jg_stage_words(const struct jg_stage *stage, const struct jg_roster *roster);

#endif
