/* The latest moment of a recording as labelled values, for a scrape or a remote write. */
#ifndef JG_VIEWS_POINTS_H
#define JG_VIEWS_POINTS_H

#include "analysis/outcome/outcome.h"
#include "recording/reader.h"
#include "views/families.h"
#include "views/highlights.h"

/* A recording as far as it has been read. All is borrowed. */
struct jg_exposed {
    const struct jg_start *start;
    const struct jg_allocation *allocation;
    const struct jg_buffer *gpus; /* of struct jg_gpu_record */
    const struct jg_reader *reader;
    const struct jg_highlights *highlights;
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
struct jg_point_taker {
    void *context;
    void (*take)(void *context, const struct jg_point *point);
    /* Whether this recording speaks for something that the job's others see too: a host, a cgroup
     * or a GPU. `thing` is the same text for all of them. */
    bool (*claim)(void *context, const char *thing);
};

/* Of a recording that has ended it gives only totals and peaks, since it has no levels any more. */
void jg_points_of(const struct jg_exposed *recording, const struct jg_point_taker *taker);

#endif
