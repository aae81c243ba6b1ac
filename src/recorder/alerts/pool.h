/* The rules for one pool of memory with a limit: the allocation's, or a device's. */
#pragma once

#include "recorder/alerts/episode.h"

enum {
    JG_POOL_SCALES = 9,
    JG_TREND_CELLS = 5
};

/* Tells steady growth from a step, a spike or a sawtooth: by the lowest value in each of five
 * stretches of time, which must all rise. */
struct jg_trend {
    int64_t cell_us;
    int count; /* with the last, which is still open */
    struct {
        int64_t from_us;
        double low;
    } cells[JG_TREND_CELLS + 1];
};

/* Bytes, or NAN. `allocated`, `reserved` and `split` are an allocator's own figures. */
struct jg_pool_reading {
    double own; /* the job's part of `used`, by its own evidence */
    double used;
    double limit;
    double allocated;
    double reserved;
    double split;     /* free, but inside blocks that are partly in use */
    double filled;    /* the part of `own` that went into space that the job had reserved */
    bool is_of_ranks; /* the limit is that of the job's ranks together, and theirs alone */
};

struct jg_pool {
    const char *device; /* borrowed */
    bool is_host;
    double limit;
    double first_others; /* what others held when the limit was first read */
    struct jg_trend scales[JG_POOL_SCALES], others_scales[JG_POOL_SCALES];
    struct jg_trend short_run, long_run; /* of the job's own part */
    struct jg_trend filled;              /* in the stretches of `long_run` */
    double forecast_bytes;               /* in use at the latest forecast */
    int64_t unfragmented_us;
    struct jg_episode episodes[JG_RULES];
};

void jg_pool_init(struct jg_pool *pool, const char *device, bool is_host,
                  const struct jg_alert_settings *settings);
/* Whether what is in use is mainly the job's doing. */
bool jg_pool_is_filled_by_job(const struct jg_pool *pool, const struct jg_pool_reading *reading);
void jg_pool_judge(struct jg_pool *pool, const struct jg_alert_context *judge,
                   const struct jg_pool_reading *reading);
