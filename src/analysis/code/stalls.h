/* The stalls of one recording that its job may need. */
#pragma once

#include "recording/stacks.h"
#include "recording/stall.h"

struct jg_recorded_stall {
    bool exists;
    struct jg_stall stall;
    struct jg_buffer threads; /* of struct jg_stalled_thread */
};

/* Zeroed, it has none. */
struct jg_stalls {
    struct jg_recorded_stall latest;
    struct jg_recorded_stall overdue; /* the latest earlier one that lasted for the threshold */
};

void jg_stalls_take_record(struct jg_stalls *stalls, const struct jg_stack_decoder *decoder,
                           const struct jg_record *record);
void jg_stalls_free(struct jg_stalls *stalls);
