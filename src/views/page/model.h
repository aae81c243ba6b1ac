/* The model of a job as JSON, for the page's script to draw: its sentences, meters and tables. */
#pragma once

#include "analysis/job/job.h"
#include "base/json.h"
#include "views/model/tone.h"

enum {
    JG_PAGE_MOST_GPUS = 128 /* that it lists */
};

/* Puts the keys "headline" and "tables". */
void jg_page_put_model(struct jg_json *json, const struct jg_job *job);
/* The name of its colour, or NULL. */
const char *jg_page_tone(enum jg_tone tone);
