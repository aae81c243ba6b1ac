/* Keeps the shares of a function's own lines true, where its calls leave no mark in its frame.
 *
 * The thread says which frame is innermost, and that frame is read some microseconds later. By then
 * it may be in a brief call, whose line would so get time that belongs to the others. This happens
 * as often as a stack is found in that call. So each such stack is counted here, and as many
 * readings of an innermost frame at that instruction are passed over. */
#pragma once

#include "collect/stacks/frames.h"

enum {
    JG_CALL_SITES = 512
};

/* Zeroed, it is ready. A site may push out another. */
struct jg_call_sites {
    struct jg_call_site {
        uint32_t hash, count;
    } sites[JG_CALL_SITES];
};

void jg_call_sites_count(struct jg_call_sites *sites, const struct jg_python_frame *caller);
/* Whether this reading is to be passed over, which takes from the count. */
bool jg_call_sites_pass_over(struct jg_call_sites *sites, const struct jg_python_frame *frame);
