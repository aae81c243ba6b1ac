/* The few figures by which two jobs are compared, or one is held to a budget. */
#pragma once

#include "analysis/job/job.h"
#include "base/units.h"

enum jg_headline {
    JG_HEADLINE_TIME,
    JG_HEADLINE_CPU_TIME,
    JG_HEADLINE_MEMORY,
    JG_HEADLINE_GPU_MEMORY,
    JG_HEADLINE_GPU_UTIL,
    JG_HEADLINE_GPU_ENERGY,
    JG_HEADLINE_READ,
    JG_HEADLINE_WRITTEN,
    JG_HEADLINES
};

struct jg_headline_info {
    const char *key, *title;
    struct jg_label (*format)(double value);
};
extern const struct jg_headline_info jg_headlines[JG_HEADLINES];

/* NAN where unknown. GPU memory is that of the fullest GPU, and utilisation the mean over all. */
void jg_headlines_find(double values[JG_HEADLINES], const struct jg_job *job);
/* Why the figures may be less than those of a whole run, as the end of a sentence; or NULL. */
const char *jg_why_partial(const struct jg_job *job);
