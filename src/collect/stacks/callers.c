/* A read takes as long as ten calls in Python, so two frames on different pages may never have been
 * live together. But a brief call is part of a loop, or it would hardly be seen, and so it comes
 * again. A frame that does not fit is therefore read again until it does. To start anew would
 * favour long calls and shallow stacks. */
#include "collect/stacks/callers.h"

#include "collect/stacks/repair.h"
#include "collect/stacks/signs.h"

enum {
    /* Twice the default limit on recursion. */
    MOST_WALKED = 2048,
    /* A call with a share p of the time is missed with the chance (1 - p)^32, which moves its share
     * by one point at most. */
    TOP_READS = 32,
    CFRAME_READS = 16,
    STANDING_FRAMES = 4,
    /* After so many calls that fitted at once, those further out last too long to tear. */
    CALM_CALLS = 8,
    /* Bounds the time. A loop of a few microseconds has no room for more calls that tear. */
    MOST_REPAIRS = 8,
};

static bool has_cframe(const struct jg_python_layout *layout)
{
    return layout->minor == 11 || layout->minor == 12;
}

static bool is_still_top(const struct jg_frame_reading *reading, uint64_t thread, uint64_t top)
{
    uint64_t now = 0;
    const struct jg_python_layout *layout = reading->layout;
    return jg_remote_peek(reading->remote, thread + layout->thread_frame, &now, sizeof now) &&
           (!has_cframe(layout) ||
            jg_remote_peek(reading->remote, now + layout->cframe_frame, &now, sizeof now)) &&
           now == top;
}

static bool has_no_frames(const struct jg_frame_reading *reading, uint64_t thread)
{
    for (int i = 0; i < (has_cframe(reading->layout) ? JG_EQUAL_READINGS : 1); i++) {
        if (!is_still_top(reading, thread, 0))
            return false;
    }
    return true;
}

static bool has_code(const struct jg_frame_reading *reading, const struct jg_python_frame *frame)
{
    struct jg_python_code code;
    bool is_read = frame->is_live && !frame->is_entry &&
                   jg_python_read_code(reading->interpreter, reading->remote, frame->code, &code);
    reading->remote->failed = false;
    return is_read;
}

/* A cframe lies on the C stack, and is overwritten once its call ends. So it too is read until the
 * call has come again. While it is in use, it is the frame that has been overwritten. */
static uint64_t read_top(const struct jg_frame_reading *reading, uint64_t thread)
{
    struct jg_remote *remote = reading->remote;
    uint64_t link = thread + reading->layout->thread_frame, cframe = jg_remote_u64(remote, link);
    if (!has_cframe(reading->layout) || !cframe)
        return cframe;
    uint64_t top = jg_remote_u64(remote, cframe + reading->layout->cframe_frame);
    if (remote->failed || (!top && is_still_top(reading, thread, 0)))
        return 0;
    for (int i = 0; i < CFRAME_READS; i++) {
        struct jg_python_frame frame = jg_frame_read(reading->layout, remote, top);
        uint64_t now = 0;
        if (has_code(reading, &frame) ||
            (top && i == 0 && jg_remote_peek(remote, link, &now, sizeof now) && now == cframe))
            break;
        jg_frame_forget(remote, top);
        jg_remote_peek(remote, cframe + reading->layout->cframe_frame, &top, sizeof top);
    }
    return top;
}

/* Waits until the frame that was the innermost a moment ago is so again. A thread can also rest
 * where its frame does not look so: while it frees a callee's variables, or waits for a core. */
static bool catch_top(const struct jg_frame_reading *reading, uint64_t thread, uint64_t top,
                      struct jg_call_sites *sites, struct jg_python_frame *frame)
{
    bool may_rest = true;
    for (int i = 1; i <= TOP_READS; i++) {
        struct jg_python_frame now = jg_frame_read_past_entries(reading, top, i > 1);
        may_rest &= i == 1 || jg_frame_is_same_instruction(frame, &now);
        *frame = now;
        if (!now.is_entry && !now.is_handed_over &&
            jg_frame_is_under_way(reading->interpreter, reading->remote, &now) &&
            !jg_call_sites_pass_over(sites, &now))
            return true;
        may_rest = may_rest && is_still_top(reading, thread, top);
        if (may_rest && i == JG_EQUAL_READINGS)
            return true;
        /* The code that it has now may be newer than our copy of that page. */
        if (i % (TOP_READS / 4) == 0)
            jg_remote_begin(reading->remote, reading->remote->fd);
    }
    return false;
}

/* A frame may be at the same instruction by chance, so its nearest callers must be too. */
static bool stands(const struct jg_frame_reading *reading, const struct jg_callers *callers)
{
    const struct jg_python_frame *frames = JG_ITEMS(&callers->frames, struct jg_python_frame);
    size_t count = JG_ITEM_COUNT(&callers->frames, struct jg_python_frame);
    for (size_t i = 0; i < count && i < STANDING_FRAMES; i++) {
        if (!jg_frame_stays(reading, &frames[i]) || (i > 0 && !jg_frame_stays(reading, &frames[0])))
            return false;
    }
    return true;
}

/* A callee that lives on keeps all its callers where they are. */
static bool call_lasts(const struct jg_frame_reading *reading, const struct jg_python_frame *caller,
                       const struct jg_python_frame *callee)
{
    for (int i = 0; i < JG_EQUAL_READINGS; i++) {
        if (!jg_frame_lives_on(reading, callee) || !jg_frame_stays(reading, caller))
            return false;
    }
    return true;
}

static bool shares_page(const struct jg_python_frame *frame, const struct jg_python_frame *other)
{
    return !other->is_older &&
           frame->address / JG_REMOTE_PAGE_BYTES == other->address / JG_REMOTE_PAGE_BYTES;
}

/* `function` is the nearest callee that is no generator, and so lies next to a caller that is
 * none. One read gave all the frames on a page. */
static bool fits(const struct jg_frame_reading *reading, const struct jg_python_frame *caller,
                 const struct jg_python_frame *callee, const struct jg_python_frame *function)
{
    return jg_frame_may_be_caller(reading, caller) &&
           (shares_page(caller, callee) || shares_page(caller, function) ||
            jg_find_sign(reading->interpreter, reading->remote, caller, callee).kind == JG_PROOF);
}

/* A generator without a caller has yielded, and the entry under it has been overwritten, unless C
 * code with no Python above it runs it. */
static bool is_root(const struct jg_frame_reading *reading, const struct jg_python_frame *frame,
                    const struct jg_python_frame *callee)
{
    bool is_in_doubt = frame->is_generator || (frame->is_entry && callee->is_generator);
    for (int i = 0; frame->may_be_root && is_in_doubt && i < JG_EQUAL_READINGS; i++) {
        if (!(frame->is_entry ? jg_frame_stays(reading, frame)
                              : jg_frame_lives_on(reading, frame)) ||
            !jg_frame_lives_on(reading, callee))
            return false;
    }
    return frame->may_be_root;
}

/* How far a walk has come with checking calls. */
struct checks {
    bool are_on;
    int calm, repairs;
    struct jg_python_frame function; /* the last frame that is no generator */
};

enum verdict {
    CALLER_FOUND,
    CALLER_IN_DOUBT,
    STACK_TORN,
};

/* May replace `caller` with a better reading. */
static enum verdict check_call(struct checks *checks, const struct jg_frame_reading *reading,
                               struct jg_python_frame *caller, const struct jg_python_frame *callee)
{
    bool is_innermost = checks->calm == 0 && checks->repairs == 0;
    if (!callee->is_generator)
        checks->function = *callee;
    if (fits(reading, caller, callee, &checks->function)) {
        bool is_marked = caller->is_handed_over && callee->caller == caller->address;
        if (is_innermost && !is_marked && shares_page(caller, callee))
            jg_confirm_call(reading, caller, callee);
        checks->are_on = ++checks->calm < CALM_CALLS;
        return CALLER_FOUND;
    }
    if (caller->is_live && call_lasts(reading, caller, callee)) {
        checks->are_on = false;
        return CALLER_FOUND;
    }
    checks->calm = 0;
    if (++checks->repairs > MOST_REPAIRS)
        return STACK_TORN;
    if (jg_repair_call(reading, caller, callee))
        return CALLER_FOUND;
    /* A new try would take time from generators, so their own frames are kept. */
    return callee->is_generator || caller->is_generator ? CALLER_IN_DOUBT : STACK_TORN;
}

static bool follow(struct jg_callers *callers, const struct jg_frame_reading *reading,
                   struct jg_python_frame frame, bool is_checked)
{
    jg_buffer_clear(&callers->frames);
    callers->is_cut = false;
    uint64_t landmark = 0;
    struct checks checks = {.are_on = is_checked};
    struct jg_python_frame callee = frame;
    for (int count = 1; frame.is_live && frame.address != landmark; count++) {
        if (!frame.is_entry)
            jg_buffer_add(&callers->frames, &frame, sizeof frame);
        callers->is_cut = frame.caller && count == MOST_WALKED;
        if (!frame.caller || callers->is_cut)
            return callers->is_cut ||
                   (!(checks.are_on && frame.is_paused) && is_root(reading, &frame, &callee));
        landmark = (count & (count - 1)) == 0 ? frame.address : landmark; /* finds any circle */
        struct jg_python_frame caller = jg_frame_read_past_entries(reading, frame.caller, false);
        enum verdict verdict = checks.are_on && !caller.is_entry
                                   ? check_call(&checks, reading, &caller, &frame)
                                   : CALLER_FOUND;
        if (verdict != CALLER_FOUND) {
            callers->is_cut = verdict == CALLER_IN_DOUBT;
            return callers->is_cut;
        }
        callee = frame;
        frame = caller;
    }
    return false;
}

/* Whether the innermost callers are marked as such, and came in one read with their callees. Then
 * it does not matter if the thread stands. */
static bool is_one_reading(const struct jg_frame_reading *reading, const struct jg_callers *callers)
{
    const struct jg_python_frame *frames = JG_ITEMS(&callers->frames, struct jg_python_frame);
    if (JG_ITEM_COUNT(&callers->frames, struct jg_python_frame) <= CALM_CALLS)
        return false;
    for (size_t i = 1; i <= CALM_CALLS; i++) {
        if (!frames[i].is_handed_over || !shares_page(&frames[i], &frames[0]))
            return false;
    }
    return jg_frame_is_under_way(reading->interpreter, reading->remote, &frames[0]);
}

static void count_unmarked_calls(struct jg_callers *callers)
{
    const struct jg_python_frame *frames = JG_ITEMS(&callers->frames, struct jg_python_frame);
    size_t count = JG_ITEM_COUNT(&callers->frames, struct jg_python_frame);
    for (size_t i = 1; i < count && i <= CALM_CALLS; i++) {
        if (!frames[i].is_handed_over && !frames[i].is_guess)
            jg_call_sites_count(&callers->sites, &frames[i]);
    }
}

bool jg_callers_follow(struct jg_callers *callers, struct jg_interpreter *interpreter,
                       struct jg_remote *remote, uint64_t thread)
{
    struct jg_frame_reading reading = {interpreter, &interpreter->layout, remote};
    jg_buffer_clear(&callers->frames);
    callers->is_cut = callers->stands = false;
    uint64_t top = read_top(&reading, thread);
    if (!top)
        return !remote->failed && has_no_frames(&reading, thread);
    struct jg_python_frame frame = {0};
    if (!catch_top(&reading, thread, top, &callers->sites, &frame))
        return false;
    callers->stands = follow(callers, &reading, frame, false) &&
                      !is_one_reading(&reading, callers) && stands(&reading, callers);
    if (!callers->stands) {
        if (!follow(callers, &reading, frame, true))
            return false;
        count_unmarked_calls(callers);
    }
    return !callers->frames.failed;
}
