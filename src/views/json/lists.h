/* A job's lists as JSON. Each function puts its keys into the open object. */
#pragma once

#include "analysis/job/job.h"
#include "base/json.h"

/* "gpus", of which no more than `most`, and "allocators" */
void jg_json_gpus(struct jg_json *json, const struct jg_job *job, size_t most);
/* "phases", "functions", "phase_calls_not_in_timeline" and "gauges" */
void jg_json_marks(struct jg_json *json, const struct jg_job *job);
/* "processes", "process_names" and "last_largest_processes" */
void jg_json_processes(struct jg_json *json, const struct jg_job *job);
void jg_json_alerts(struct jg_json *json, const struct jg_job *job);
void jg_json_findings(struct jg_json *json, const struct jg_job *job);
