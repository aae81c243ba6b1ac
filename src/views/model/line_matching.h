/* Tells which place of one job is which of another, though the code was edited or moved between
 * them. Recordings have no source text, so it goes by names, the order of lines and their weights.
 */
#pragma once

#include "recording/stack_table.h"

/* It borrows its names. */
struct jg_weighed_line {
    struct jg_place place;
    struct jg_code_frame frame; /* of that place */
    const char *callee;         /* the Python function that it mostly calls, or "" */
    bool is_in_script;          /* no code of the user's called it */
    double weight;              /* its seconds or bytes */
    double variance;            /* of the weight */
    struct jg_weighed_line *match;
};

struct jg_weighed_line jg_weighed_line_of(const struct jg_stack_table *table, struct jg_place place,
                                          double weight);
/* Takes two buffers of struct jg_weighed_line. It sorts them, drops the lightest of very many, and
 * sets `match` where it finds one. A line under `least_seen` may have had no sample in one job. */
void jg_match_lines(struct jg_buffer lines[2], double least_seen);
