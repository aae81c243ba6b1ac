/* A recording's latest sample as labelled values, for a Prometheus scrape or remote write. */
#pragma once

#include "analysis/outcome/outcome.h"
#include "recording/reader.h"
#include "views/export/event_metrics.h"
#include "views/export/families.h"

/* A recording as far as it has been read. All is borrowed. */
struct jg_metrics_input {
    const struct jg_start *start;
    const struct jg_allocation *allocation;
    const struct jg_buffer *gpus; /* of struct jg_gpu_record */
    const struct jg_reader *reader;
    const struct jg_event_metrics *event_metrics;
    enum jg_outcome_kind state;
};

/* In the order of their names, which remote write demands. */
enum jg_tag {
    JG_TAG_CGROUP,
    JG_TAG_COMMAND,
    JG_TAG_DEVICE,
    JG_TAG_HOST,
    JG_TAG_JOB_ID,
    JG_TAG_LEVEL,
    JG_TAG_MODEL,
    JG_TAG_NAME,
    JG_TAG_PARENT,
    JG_TAG_PHASE,
    JG_TAG_RANK,
    JG_TAG_RECORDING,
    JG_TAG_STATE,
    JG_TAG_UUID,
    JG_TAG_COUNT,
};
extern const char *const jg_tag_names[];

struct jg_point {
    int family;
    double value;                   /* finite */
    const char *tags[JG_TAG_COUNT]; /* printable UTF-8 and not empty, or NULL */
    bool is_like_previous;          /* if so, it has the tags of the point before it */
};

/* What the functions are given is valid only during the call. */
struct jg_point_visitor {
    void *context;
    void (*take)(void *context, const struct jg_point *point);
    /* Whether this recording reports a resource that the job's other recordings see too: a host,
     * a cgroup or a GPU. `resource` is the same text for all of them. */
    bool (*claim)(void *context, const char *resource);
};

/* A recording that has ended gives only its totals and peaks, and no current levels. */
void jg_points_of(const struct jg_metrics_input *recording, const struct jg_point_visitor *visitor);
