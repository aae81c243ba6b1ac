/* The objects that `report`, `info` and the exports have in common. */
#pragma once

#include "analysis/advice/advice.h"
#include "analysis/job/limits.h"
#include "base/json.h"

/* Puts the key "allocation". `limits` are those of its whole host, or NULL for its own. */
void jg_json_allocation(struct jg_json *json, const struct jg_allocation *allocation,
                        const struct jg_limits *limits);
/* Puts members into an open object. */
void jg_json_limits(struct jg_json *json, const struct jg_limits *limits);
void jg_json_advice(struct jg_json *json, const struct jg_advice *advice);
void jg_json_gpu_identity(struct jg_json *json, const struct jg_gpu_record *record,
                          double total_bytes);
/* A phase's metadata as an object, or null for NULL. */
void jg_json_metadata(struct jg_json *json, const char *key, const char *metadata);
/* Puts the key "labels", from the pairs of a struct jg_labels. */
void jg_json_labels(struct jg_json *json, const struct jg_buffer *pairs);
/* Rounded, or null. */
void jg_json_whole(struct jg_json *json, const char *key, double value);
