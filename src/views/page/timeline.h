/* What the charts show of one recording, gathered in one pass and bounded memory. */
#ifndef JG_VIEWS_PAGE_TIMELINE_H
#define JG_VIEWS_PAGE_TIMELINE_H

#include "analysis/digest/marks.h"
#include "recording/records.h"
#include "views/page/bands.h"
#include "views/page/curves.h"
#include "views/page/windows.h"

struct jg_timeline_plan {
    int64_t span_us;
    int64_t window_count;
    struct jg_moments moments;
    size_t most_bands; /* may be 0 */
};

struct jg_timeline {
    struct jg_buffer windows; /* of struct jg_window */
    struct jg_buffer curves;  /* of struct jg_curve */
    struct jg_buffer gpus;    /* of struct jg_gpu_record */
    struct jg_start start;
    struct jg_allocation allocation;
    struct jg_bands bands;

    int own_gauges;
    int met_count;
    bool is_met[JG_MOST_SERIES];
    int64_t last_us[JG_STREAMS];
    struct jg_mark_log marks; /* its open calls alone */
    struct jg_sample detail;
    struct jg_reader reader;
};

/* How many numbers each window of this recording adds to a page. */
int64_t jg_timeline_numbers_per_window(const struct jg_reader *reader);
/* Sets *timeline, to be freed, also on failure. */
int jg_timeline_read(struct jg_timeline **timeline, const char *path,
                     const struct jg_timeline_plan *plan, struct jg_error *error);
void jg_timeline_free(struct jg_timeline **timeline);
#define JG_AUTO_TIMELINE __attribute__((cleanup(jg_timeline_free))) struct jg_timeline *

#endif
