/* Samples the host, the cgroup and the GPUs without a process tree or a recording, for `info` and
 * `monitor`. Not thread-safe. */
#pragma once

#include "collect/allocation/allocation.h"
#include "collect/collector.h"

enum {
    JG_SURVEY_COLLECTORS = 4
};

struct jg_survey {
    struct jg_resources resources;
    struct jg_buffer notes; /* sentences, each followed by a NUL */
    struct jg_buffer gpus;  /* of struct jg_gpu_record */
    struct jg_target target;
    void *states[JG_SURVEY_COLLECTORS];
    int64_t started_us;
    struct jg_frame frame;
};

/* Surveys the allocation of a process, or with pid 0 our own. NULL without memory. */
struct jg_survey *jg_survey_new(pid_t pid, const struct jg_given_limits *given,
                                struct jg_gpu_options gpus);
/* Waits this long at most for a GPU's driver. */
void jg_survey_sample(struct jg_survey *survey, int64_t patience_us);
/* The latest value in its unit, or NAN. */
double jg_survey_value(const struct jg_survey *survey, enum jg_metric metric, const char *device);
/* On a machine with GPUs it frees nothing, since the polling thread still uses the survey. */
void jg_survey_free(struct jg_survey **survey);
/* While a driver's call has not returned it may hold locks that exit() needs, so this ends the
 * process at once. Otherwise it returns the code. */
int jg_survey_leave_if_stuck(int exit_code);
#define JG_AUTO_SURVEY __attribute__((cleanup(jg_survey_free))) struct jg_survey *
