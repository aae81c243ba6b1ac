/* All that the screen can show of a job at one moment. It borrows nothing, so that one thread can
 * draw it while another reads on. Its texts may hold any bytes. */
#pragma once

#include "base/number.h"
#include "views/model/meter.h"
#include "views/model/table.h"

enum {
    JG_CHART_POINTS = 240,
    JG_ZOOMS = 5
};

/* How much of the job's end the charts show. The first is all of it. */
extern const struct jg_zoom {
    const char *title;
    double seconds;
} jg_zooms[JG_ZOOMS];

struct jg_wish {
    int zoom;
    int64_t focus; /* the id of a row of the ranks, or 0 for the whole job */
};

struct jg_chart {
    char title[64];
    struct jg_label (*format)(double value);
    double limit;     /* or NAN */
    double least_top; /* of its scale */
    bool keeps_peaks; /* rather than means, when it is squeezed */
    bool is_of_bytes;
    bool is_minor; /* so it is not in the overview */
    enum jg_hue hue;
    float points[JG_CHART_POINTS];
};

/* A paragraph, after a label which may be empty. */
struct jg_passage {
    enum jg_tone label_ink, ink;
    int indent;
    char label[48];
    char text[560];
};

struct jg_snapshot {
    enum {
        JG_SNAPSHOT_JOB,
        JG_SNAPSHOT_LOADING,
        JG_SNAPSHOT_WAITING, /* for a recording */
        JG_SNAPSHOT_FAILED,  /* for good */
    } kind;
    char message[600]; /* of any but a job */
    double progress;   /* of loading */

    struct jg_buffer command, verdict, place, phase; /* texts */
    enum jg_tone ink;                                /* of the verdict */
    bool is_running, is_focused;
    double seconds;               /* since the first recording began */
    double from_seconds;          /* where the charts begin */
    struct jg_buffer alert_times; /* of double: seconds */
    size_t finding_count;

    struct jg_buffer meters;             /* of struct jg_meter, with all GPUs summed up */
    struct jg_buffer per_gpu_meters;     /* the same, with each of a few GPUs apart */
    struct jg_buffer charts, gpu_charts; /* of struct jg_chart; two for each row of `gpus` */
    struct jg_table processes, gpus, ranks, phases;
    struct jg_column process_columns[JG_MOST_COLUMNS + 1], rank_columns[JG_MOST_COLUMNS + 1];
    bool has_live_processes;                    /* rather than the recorded ones */
    struct jg_buffer notices, alerts, findings; /* of struct jg_passage */
};

/* For one from calloc(). */
void jg_snapshot_free(struct jg_snapshot *snapshot);
