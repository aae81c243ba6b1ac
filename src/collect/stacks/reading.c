#include "collect/stacks/reading.h"

enum {
    MOST_ENTRIES_IN_A_ROW = 4
};

struct jg_python_frame jg_frame_read_past_entries(const struct jg_frame_reading *reading,
                                                  uint64_t address, bool anew)
{
    struct jg_python_frame frame = {0};
    for (int i = 0; i < MOST_ENTRIES_IN_A_ROW; i++, address = frame.caller) {
        if (anew)
            jg_frame_forget(reading->remote, address);
        frame = jg_frame_read(reading->layout, reading->remote, address);
        if (!frame.is_entry || !frame.caller)
            return frame;
    }
    return (struct jg_python_frame){0};
}

bool jg_frame_stays(const struct jg_frame_reading *reading, const struct jg_python_frame *frame)
{
    struct jg_python_frame now = jg_frame_peek(reading->layout, reading->remote, frame->address);
    return jg_frame_is_same_instruction(frame, &now);
}

bool jg_frame_lives_on(const struct jg_frame_reading *reading, const struct jg_python_frame *frame)
{
    struct jg_python_frame now = jg_frame_peek(reading->layout, reading->remote, frame->address);
    return jg_frame_is_same_call(frame, &now) &&
           jg_frame_is_under_way(reading->interpreter, reading->remote, &now);
}

bool jg_frame_may_be_caller(const struct jg_frame_reading *reading,
                            const struct jg_python_frame *frame)
{
    return !frame->is_entry && (frame->caller || !frame->is_generator) &&
           jg_frame_is_under_way(reading->interpreter, reading->remote, frame);
}
