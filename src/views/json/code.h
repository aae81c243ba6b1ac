/* Places in Python code, as JSON. */
#pragma once

#include "analysis/job/job.h"
#include "base/json.h"

/* Null if it has no stack. */
void jg_json_place(struct jg_json *json, const char *key, const struct jg_code *code,
                   struct jg_place place);
/* Puts its members into an open object. */
void jg_json_place_members(struct jg_json *json, const struct jg_code *code, struct jg_place place);
void jg_json_where(struct jg_json *json, const struct jg_job *job);
void jg_json_code(struct jg_json *json, const struct jg_job *job);
