/* The lines that had added a section's memory when that was at its peak. Each takes NULL for no
 * stacks. */
#pragma once

#include "base/json.h"
#include "collect/tree/section.h"
#include "recorder/stacks/shared.h"

/* Zeroed, it is ready. They are kept as JSON, since stacks change their numbers. */
struct jg_section_lines {
    struct jg_buffer builders; /* an array of places, the largest first */
    struct jg_buffer waiting;  /* the place at which the main thread slept meanwhile */
    int64_t builders_for_kib, waiting_for_kib; /* what had been added when they were found */
    int64_t peak_kib, placed_kib;
    int64_t round_kib; /* what had been added when all stacks were last asked for */
};

/* Forgets where all memory so far has grown. */
void jg_section_lines_begin(struct jg_section_lines *lines, struct jg_stacks_shared *shared,
                            struct jg_members *members);
/* Call after each reading of an open section. */
void jg_section_lines_read(struct jg_section_lines *lines, struct jg_stacks_shared *shared,
                           struct jg_members *members, const struct jg_section *section);
void jg_section_lines_free(struct jg_section_lines *lines);
