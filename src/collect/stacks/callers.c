/* A read takes as long as ten calls in Python, so two frames on different pages may never have been
 * live together. But a brief call is part of a loop, or it would hardly be seen, and so it comes
 * again. A frame that does not fit is therefore read again until it does. To start anew would
 * favour long calls and shallow stacks. */
#include "collect/stacks/callers.h"

enum {
    /* Twice the default limit on recursion. */
    MOST_WALKED = 2048,
    /* A call with a share p of the time is missed with the chance (1 - p)^32, which moves its share
     * by one point at most. */
    TOP_READS = 32,
    CALLER_READS = 24,
    /* Readings in a row that must be equal before we take a frame to be at rest. */
    EQUAL_FOR_TOP = 6,
    EQUAL_FOR_CALL = 3,
    STANDING_FRAMES = 3,
    /* After so many calls that fitted at once, those further out last too long to tear. */
    CALM_CALLS = 8,
    /* Bounds the time. A loop of a few microseconds has no room for more calls that tear. */
    MOST_REPAIRS = 8,
    MOST_ENTRIES_IN_A_ROW = 4,
};

struct reading {
    struct jg_interpreter *interpreter;
    const struct jg_python_layout *layout;
    struct jg_remote *remote;
};

static bool has_cframe(const struct jg_python_layout *layout)
{
    return layout->minor == 11 || layout->minor == 12;
}

static uint64_t read_top(const struct reading *reading, uint64_t thread)
{
    uint64_t top = jg_remote_u64(reading->remote, thread + reading->layout->thread_frame);
    return has_cframe(reading->layout) && top
               ? jg_remote_u64(reading->remote, top + reading->layout->cframe_frame)
               : top;
}

static bool is_still_top(const struct reading *reading, uint64_t thread, uint64_t top)
{
    uint64_t now = 0;
    const struct jg_python_layout *layout = reading->layout;
    return jg_remote_peek(reading->remote, thread + layout->thread_frame, &now, sizeof now) &&
           (!has_cframe(layout) ||
            jg_remote_peek(reading->remote, now + layout->cframe_frame, &now, sizeof now)) &&
           now == top;
}

/* The first frame with code from this address on; or else the last entry. */
static struct jg_python_frame read_past_entries(const struct reading *reading, uint64_t address,
                                                bool anew)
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

static bool is_same_instruction(const struct jg_python_frame *frame,
                                const struct jg_python_frame *later)
{
    return jg_frame_is_same_call(frame, later) && later->position == frame->position &&
           later->is_paused == frame->is_paused && later->is_handed_over == frame->is_handed_over;
}

static bool stays(const struct reading *reading, const struct jg_python_frame *frame)
{
    struct jg_python_frame now = jg_frame_peek(reading->layout, reading->remote, frame->address);
    return is_same_instruction(frame, &now);
}

/* Waits until the frame that was the innermost a moment ago is so again. A thread can also rest
 * where its frame does not look so: while it frees a callee's variables, or waits for a core. */
static bool catch_top(const struct reading *reading, uint64_t thread, uint64_t top,
                      struct jg_python_frame *frame)
{
    bool may_rest = true;
    for (int i = 1; i <= TOP_READS; i++) {
        struct jg_python_frame now = read_past_entries(reading, top, i > 1);
        may_rest &= i == 1 || is_same_instruction(frame, &now);
        *frame = now;
        if (!now.is_entry && jg_frame_is_innermost(reading->interpreter, reading->remote, &now))
            return true;
        may_rest = may_rest && is_still_top(reading, thread, top);
        if (may_rest && i == EQUAL_FOR_TOP)
            return true;
        /* The code that it has now may be newer than our copy of that page. */
        if (i % (TOP_READS / 4) == 0)
            jg_remote_begin(reading->remote, reading->remote->fd);
    }
    return false;
}

/* A frame may be at the same instruction by chance, so its nearest callers must be too. */
static bool stands(const struct reading *reading, const struct jg_callers *callers)
{
    const struct jg_python_frame *frames = JG_ITEMS(&callers->frames, struct jg_python_frame);
    size_t count = JG_ITEM_COUNT(&callers->frames, struct jg_python_frame);
    for (size_t i = 0; i < count && i < STANDING_FRAMES; i++) {
        if (!stays(reading, &frames[i]) || (i > 0 && !stays(reading, &frames[0])))
            return false;
    }
    return true;
}

static bool lives_on(const struct reading *reading, const struct jg_python_frame *frame)
{
    struct jg_python_frame now = jg_frame_peek(reading->layout, reading->remote, frame->address);
    return jg_frame_is_same_call(frame, &now) &&
           jg_frame_is_under_way(reading->interpreter, reading->remote, &now);
}

/* A callee that lives on keeps all its callers where they are. */
static bool call_lasts(const struct reading *reading, const struct jg_python_frame *caller,
                       const struct jg_python_frame *callee)
{
    for (int i = 0; i < EQUAL_FOR_CALL; i++) {
        if (!lives_on(reading, callee) || !stays(reading, caller))
            return false;
    }
    return true;
}

static bool fits(const struct reading *reading, const struct jg_python_frame *caller,
                 const struct jg_python_frame *callee)
{
    /* One read gave both. */
    if (caller->address / JG_REMOTE_PAGE_BYTES == callee->address / JG_REMOTE_PAGE_BYTES)
        return jg_frame_is_under_way(reading->interpreter, reading->remote, caller);
    return jg_frame_shows_call(reading->interpreter, reading->remote, caller, callee);
}

/* Without proof, it settles for a reading after which the callee was still live, or else for any of
 * a call that is under way. */
static void repair(const struct reading *reading, struct jg_python_frame *caller,
                   const struct jg_python_frame *callee)
{
    bool is_likely = false;
    caller->is_live = jg_frame_is_under_way(reading->interpreter, reading->remote, caller);
    for (int i = 0; i < CALLER_READS; i++) {
        struct jg_python_frame now = read_past_entries(reading, callee->caller, true);
        if (now.is_entry || !jg_frame_is_under_way(reading->interpreter, reading->remote, &now))
            continue;
        bool has_callee = !is_likely && lives_on(reading, callee);
        if (jg_frame_shows_call(reading->interpreter, reading->remote, &now, callee)) {
            *caller = now;
            return;
        }
        if (has_callee || !caller->is_live)
            *caller = now;
        is_likely |= has_callee;
    }
}

static bool follow(struct jg_callers *callers, const struct reading *reading,
                   struct jg_python_frame frame, bool checks)
{
    jg_buffer_clear(&callers->frames);
    callers->is_cut = false;
    uint64_t landmark = 0;
    int calm = 0, repairs = 0;
    for (int count = 1; frame.is_live && frame.address != landmark; count++) {
        if (!frame.is_entry)
            jg_buffer_add(&callers->frames, &frame, sizeof frame);
        callers->is_cut = frame.caller && count == MOST_WALKED;
        /* A generator without a caller has yielded, unless the thread stands in it. */
        if (!frame.caller || callers->is_cut)
            return callers->is_cut ||
                   (frame.may_be_root && !(checks && (frame.is_generator || frame.is_paused)));
        landmark = (count & (count - 1)) == 0 ? frame.address : landmark; /* finds any circle */
        struct jg_python_frame caller = read_past_entries(reading, frame.caller, false);
        if (checks && !caller.is_entry) {
            if (fits(reading, &caller, &frame)) {
                checks = ++calm < CALM_CALLS;
            } else if (caller.is_live && call_lasts(reading, &caller, &frame)) {
                checks = false;
            } else {
                if (++repairs > MOST_REPAIRS)
                    return false;
                repair(reading, &caller, &frame);
                calm = 0;
            }
        }
        frame = caller;
    }
    return false;
}

bool jg_callers_follow(struct jg_callers *callers, struct jg_interpreter *interpreter,
                       struct jg_remote *remote, uint64_t thread)
{
    struct reading reading = {interpreter, &interpreter->layout, remote};
    jg_buffer_clear(&callers->frames);
    callers->is_cut = callers->stands = false;
    uint64_t top = read_top(&reading, thread);
    if (!top)
        return !remote->failed && is_still_top(&reading, thread, 0);
    struct jg_python_frame frame = {0};
    if (!catch_top(&reading, thread, top, &frame))
        return false;
    callers->stands = follow(callers, &reading, frame, false) && stands(&reading, callers);
    return (callers->stands || follow(callers, &reading, frame, true)) && !callers->frames.failed;
}
