/* The data of the page's charts for one recording, gathered in one pass and bounded memory. */
#pragma once

#include "recording/records.h"
#include "views/page/bands.h"
#include "views/page/code.h"
#include "views/page/curves.h"
#include "views/page/windows.h"

struct jg_timeline_plan {
    int64_t span_us;
    int64_t window_count;
    struct jg_key_times key_times;
    size_t most_bands;         /* may be 0 */
    struct jg_page_code *code; /* is given the records of stacks */
};

struct jg_timeline {
    struct jg_buffer windows; /* of struct jg_window */
    struct jg_buffer curves;  /* of struct jg_curve */
    struct jg_buffer gpus;    /* of struct jg_gpu_record */
    struct jg_start start;
    struct jg_allocation allocation;
    struct jg_bands bands;

    struct jg_page_code *code;
    int own_gauges;
    int64_t definitions; /* the reader's count of them when `is_seen` was set */
    bool is_seen[JG_MOST_SERIES];
    int64_t last_us[JG_STREAMS];
    struct jg_buffer open_calls; /* the payload of the latest record of open phases */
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
