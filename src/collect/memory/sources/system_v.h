/* The System V segments that the job made. They stay its own, attached or not, until removed. */
#pragma once

#include "collect/tree/members.h"

struct jg_system_v_segment {
    int64_t id, kib;
};

/* Brings `own`, a buffer of those, up to date. `uses` are the job's struct jg_segment_use. */
void jg_system_v_update(struct jg_buffer *own, struct jg_members *members,
                        const struct jg_buffer *uses, int64_t began_unix_us);
bool jg_system_v_has(const struct jg_buffer *own, int64_t id);
