/* The rows of `list` for programs. */
#pragma once

#include "analysis/runs/groups.h"
#include "base/json.h"
#include "views/listing/listing.h"

/* A part of the report's object, under the same keys, and the run's efficiency and waste. */
void jg_json_run(struct jg_json *json, const struct jg_runs *runs, const struct jg_listed_run *run);
void jg_json_group(struct jg_json *json, struct jg_listing *listing,
                   const struct jg_run_group *group);
