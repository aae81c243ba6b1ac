/* The figures of a job, a host, a step or a rank as JSON, by the table in
 * analysis/summary/totals.c. */
#pragma once

#include "analysis/summary/totals.h"
#include "base/json.h"

/* Puts the figures that belong in the object of this name, which the caller has opened. */
void jg_json_figures(struct jg_json *json, const char *object, const struct jg_totals *totals,
                     enum jg_part part);
/* Puts the objects "cpu" and "memory". */
void jg_json_cpu_and_memory(struct jg_json *json, const struct jg_totals *totals,
                            enum jg_part part);
void jg_json_object_of_figures(struct jg_json *json, const char *object,
                               const struct jg_totals *totals, enum jg_part part);
