/* A series is one metric of one device. Samples refer to it by its index. */
#pragma once

#include "base/number.h"
#include "recording/metrics.h"
#include "recording/wire.h"

enum {
    JG_MOST_SERIES = 1024
};

struct jg_series {
    char name[48]; /* empty if its definition was lost to damage */
    char device[56];
    char unit[16];
    enum jg_kind kind;
    int64_t multiplier; /* 0 if values are stored by jg_stored_double() */
    int64_t divisor;
    enum jg_metric metric; /* JG_METRIC_COUNT if this version does not know it */
    enum jg_scope scope;   /* likewise JG_SCOPE_COUNT */
};

/* The series of a recording, and their readings at one moment. Zeroed, it is empty. */
struct jg_frame {
    int64_t time_us;
    int64_t period_us;     /* until the next regular sample */
    int64_t patience_us;   /* how long this one may wait for a slow source */
    int64_t rest_us;       /* while the job sleeps, its surroundings need be read only this often */
    bool is_probe;         /* it is taken for memory alone, between two samples */
    bool is_job_unchanged; /* since the previous frame, but for its CPU time */
    bool is_last;
    /* Of an OOM kill. A read of a process keeps its memory alive. If the victim exits during one,
     * the kernel finds nothing freed and may kill a second process. So long reads are rare then. */
    bool is_at_brink;
    int64_t huge_kib;      /* the job's hugetlb pages, which its cgroup may not count */
    int64_t rewritten_kib; /* its pages in use that its cgroup still takes for lazily freed */
    /* When the GPUs' values were read, on the monotonic clock; 0 where no driver is asked. */
    int64_t gpus_from_us, gpus_to_us;
    /* Of struct jg_gpu_process, on the job's GPUs; NULL unless the drivers give every size. */
    const struct jg_buffer *gpu_processes;
    int count;
    struct jg_series series[JG_MOST_SERIES];
    int64_t values[JG_MOST_SERIES]; /* a value stands until it is replaced */
};

/* Adds a series with an unknown value. Returns its index, or -1 if the frame is full. */
int jg_frame_add(struct jg_frame *frame, enum jg_metric metric, enum jg_scope scope);
int jg_frame_add_on(struct jg_frame *frame, enum jg_metric metric, const char *device);
/* The same for a gauge of the job's own. */
int jg_frame_add_own(struct jg_frame *frame, const char *name);
/* Returns the index of a series, or -1. */
int jg_frame_find(const struct jg_frame *frame, enum jg_metric metric, enum jg_scope scope);
int jg_frame_find_on(const struct jg_frame *frame, enum jg_metric metric, const char *device);

static inline void jg_frame_set(struct jg_frame *frame, int index, int64_t value)
{
    if (index >= 0)
        frame->values[index] = value;
}

static inline int64_t jg_frame_get(const struct jg_frame *frame, int index)
{
    return index >= 0 ? frame->values[index] : JG_UNKNOWN;
}

/* A double's bits, changed so that larger numbers give larger integers. It is its own inverse. */
static inline int64_t jg_sortable(int64_t bits)
{
    return bits < 0 ? bits ^ INT64_MAX : bits;
}

static inline int64_t jg_stored_double(double value)
{
    return isfinite(value) ? jg_sortable(jg_bits_of(value)) : JG_UNKNOWN;
}

/* A stored integer in the series' unit, or NAN. */
static inline double jg_series_scale(const struct jg_series *series, int64_t stored)
{
    if (series->multiplier != 0)
        return jg_real(stored) * (double)series->multiplier / (double)series->divisor;
    double value = jg_double_of(jg_sortable(stored));
    return isfinite(value) ? value : NAN;
}

/* The value of a series in its unit, or NAN. */
static inline double jg_frame_value(const struct jg_frame *frame, int index)
{
    return index >= 0 ? jg_series_scale(&frame->series[index], frame->values[index]) : NAN;
}

void jg_series_put(struct jg_buffer *out, int index, const struct jg_series *series);
/* Returns the index that the payload defines, or -1 if it is malformed. */
int jg_series_get(struct jg_cursor payload, struct jg_series *series);
