/* Questions about frames that the steps of a walk share. Most read the frame anew. */
#pragma once

#include "collect/stacks/frames.h"

enum {
    /* Readings in a row that must be equal before we take a frame to be at rest. */
    JG_EQUAL_READINGS = 6
};

struct jg_frame_reading {
    struct jg_interpreter *interpreter;
    const struct jg_python_layout *layout;
    struct jg_remote *remote;
};

/* The first frame with code from this address on; or else the last entry. */
struct jg_python_frame jg_frame_read_past_entries(const struct jg_frame_reading *reading,
                                                  uint64_t address, bool anew);
/* Whether it is at the same instruction now. */
bool jg_frame_stays(const struct jg_frame_reading *reading, const struct jg_python_frame *frame);
/* Whether its call is under way now. */
bool jg_frame_lives_on(const struct jg_frame_reading *reading, const struct jg_python_frame *frame);
/* Whether it was under way when it was read, and no generator that had yielded. */
bool jg_frame_may_be_caller(const struct jg_frame_reading *reading,
                            const struct jg_python_frame *frame);
