/* The collectors that need no process tree, for the commands that look at the job which they are
 * in, or else at the machine. Not thread-safe. */
#ifndef JG_COLLECT_SURVEY_H
#define JG_COLLECT_SURVEY_H

#include "collect/allocation/allocation.h"
#include "collect/collector.h"

enum {
    JG_MOST_SURVEYORS = 4
};

struct jg_survey {
    struct jg_resources resources;
    struct jg_buffer notes; /* sentences, each followed by a NUL */
    struct jg_buffer gpus;  /* of struct jg_gpu_record */
    struct jg_target target;
    void *states[JG_MOST_SURVEYORS];
    int64_t started_us;
    struct jg_frame frame;
};

/* Of a process, or with pid 0 of our own. NULL without memory. */
struct jg_survey *jg_survey_new(pid_t pid, const struct jg_given_limits *given,
                                struct jg_gpu_options gpus);
/* Waits this long at most for a GPU's driver. */
void jg_survey_sample(struct jg_survey *survey, int64_t patience_us);
/* The latest value in its unit, or NAN. */
double jg_survey_value(const struct jg_survey *survey, enum jg_metric metric, const char *device);
/* On a machine with GPUs it stays until the process ends, as their thread does. */
void jg_survey_free(struct jg_survey **survey);
/* While a driver's call has not returned it may hold locks that exit() needs, so this ends the
 * process at once. Otherwise it returns the code. */
int jg_survey_leave_if_stuck(int exit_code);
#define JG_AUTO_SURVEY __attribute__((cleanup(jg_survey_free))) struct jg_survey *

#endif
