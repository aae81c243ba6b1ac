/* The few figures of a job that a list of many needs. The recorder stores them at the end of the
 * recording, so that a list need not read its samples. Bytes, seconds and cores; NAN if unknown. */
#pragma once

#include "analysis/job/job.h"
#include "analysis/job/request_hints.h"

struct jg_overview {
    double started_at, wall_seconds, run_seconds;
    double cpu_seconds, mean_cores, peak_bytes;
    double gpus, gpu_percent, gpu_bytes;
    double ranks, missing_ranks, exit_code, signal;

    /* Its limits on all its nodes together, unless those are only the machine's size. */
    double given_bytes, given_cores, given_seconds;
    double time_percent; /* of a limit that may have begun before the command did */
    /* Those that were kept from others for it, if all that used them was recorded. */
    double reserved_bytes, reserved_cores, reserved_gpus;

    /* If it is withheld from a job that runs, it still covers what that has used so far. */
    struct jg_advice advice;
    /* What to request for it without the rest of its scheduler's job. */
    double alone_bytes, alone_seconds;
    struct jg_request_hints hints;

    enum jg_outcome_kind outcome;
    enum jg_system_limit limit; /* that it failed at, or JG_SYSTEM_LIMITS */
    bool is_damaged;
    char finding[23]; /* the name of the most costly, or "" */
};

struct jg_overview jg_overview_of(const struct jg_job *job);
/* Appends the job's overview, and then its gauges. Only the same version can read them. */
void jg_overview_put(struct jg_buffer *out, const struct jg_job *job);
/* Leaves the cursor at the gauges. */
bool jg_overview_get(struct jg_cursor *cursor, struct jg_overview *overview);
/* Takes a gauge's name and its last value. */
bool jg_overview_get_gauge(struct jg_cursor *cursor, char *name, size_t capacity, double *value);
