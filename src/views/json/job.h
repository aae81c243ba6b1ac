/* A job for programs. docs/reference/output.md lists the keys, which never change their meaning. */
#pragma once

#include "analysis/job/job.h"
#include "base/json.h"

/* It lists no more than `most_gpus` of the GPUs. */
void jg_view_json(struct jg_json *json, const struct jg_job *job, size_t most_gpus);
