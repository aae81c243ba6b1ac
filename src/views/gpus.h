/* GPUs as text and as JSON. */
#ifndef JG_VIEWS_GPUS_H
#define JG_VIEWS_GPUS_H

#include "analysis/summary/allocators.h"
#include "analysis/summary/gpus.h"
#include "base/json.h"

/* One line's worth, in ASCII. */
void jg_view_gpu_text(struct jg_buffer *out, const struct jg_gpu_use *use);
void jg_view_gpu_json(struct jg_json *json, const struct jg_gpu_use *use);
/* The members that `info` and `report` have in common. */
void jg_view_gpu_identity(struct jg_json *json, const struct jg_gpu_record *record,
                          double total_bytes);

void jg_view_allocator_text(struct jg_buffer *out, const struct jg_allocator_use *use);
void jg_view_allocator_json(struct jg_json *json, const struct jg_allocator_use *use);

#endif
