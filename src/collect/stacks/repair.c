#include "collect/stacks/repair.h"

#include "collect/stacks/signs.h"

enum {
    READS = 24,
    /* An entry between two frames lies on the C stack, where it is soon overwritten. So most reads
     * go straight to the frame that it has led to. */
    READS_PER_ENTRY = 4,
    ENOUGH_HINTS = 3,
    /* How a reading lies to sightings of the callee: before one, between two, or that twice. */
    BEFORE_CALLEE = 1,
    AMID_CALLEE = 2,
    AMID_TWICE = 3,
};

/* The best reading so far. */
struct candidate {
    struct jg_python_frame frame;
    struct jg_call_sign sign;
    int timing;
    int readings, equal_readings; /* of those that may be callers */
    bool has_other_code;          /* in any of them */
    bool has_other_line;          /* another instruction, with as good a sign */
    bool has_rival;               /* other code, with as good a sign */
};

static bool is_stronger_sign(struct jg_call_sign sign, struct jg_call_sign other)
{
    /* A generator that lies on different values is an argument, which a loop finds left over. */
    bool is_call_and_loop = (sign.kind == JG_HOLDS_AT_CALL && other.kind == JG_HOLDS_AT_LOOP) ||
                            (sign.kind == JG_HOLDS_AT_LOOP && other.kind == JG_HOLDS_AT_CALL);
    return is_call_and_loop && sign.beneath != other.beneath ? sign.kind == JG_HOLDS_AT_CALL
                                                             : sign.kind > other.kind;
}

/* Between equal signs. Of nested loops that hold a generator, the outermost takes its items. */
static bool is_better(const struct candidate *best, const struct jg_python_frame *frame,
                      const struct jg_python_frame *callee, int timing)
{
    bool is_loop =
        callee->is_generator && (best->sign.kind == JG_HOLDS_AT_LOOP || best->sign.kind == JG_HINT);
    return is_loop ? frame->position < best->frame.position : timing > best->timing;
}

static void weigh(struct candidate *best, const struct jg_frame_reading *reading,
                  const struct jg_python_frame *frame, const struct jg_python_frame *callee,
                  int timing)
{
    best->frame.is_older = true;
    if (!jg_frame_may_be_caller(reading, frame))
        return;
    struct jg_call_sign sign = jg_find_sign(reading->interpreter, reading->remote, frame, callee);
    bool is_first = best->readings++ == 0;
    bool is_other = !is_first && frame->code != best->frame.code;
    bool is_stronger = is_first || is_stronger_sign(sign, best->sign);
    bool is_equal = jg_frame_is_same_instruction(&best->frame, frame);
    best->has_other_code |= is_other;
    best->has_rival =
        !is_stronger && (best->has_rival || (is_other && sign.kind == best->sign.kind));
    best->has_other_line =
        !is_stronger && (best->has_other_line || (!is_equal && sign.kind == best->sign.kind));
    best->equal_readings += is_equal;
    timing = is_equal && timing == AMID_CALLEE && best->timing >= AMID_CALLEE ? AMID_TWICE : timing;
    if (is_stronger || (sign.kind == best->sign.kind && is_better(best, frame, callee, timing))) {
        best->frame = *frame;
        best->sign = sign;
        best->timing = timing;
        best->equal_readings = is_equal ? best->equal_readings : 1;
    }
}

/* A caller rests while C code takes all the items of a generator. */
static bool is_settled(const struct candidate *best, int reads)
{
    return best->sign.kind == JG_PROOF ||
           (best->sign.kind > JG_HINT && best->equal_readings == reads &&
            reads >= JG_EQUAL_READINGS);
}

bool jg_repair_call(const struct jg_frame_reading *reading, struct jg_python_frame *caller,
                    const struct jg_python_frame *callee)
{
    struct candidate best = {0};
    weigh(&best, reading, caller, callee, 0);
    bool was_live = false;
    for (int i = 0; i < READS && !is_settled(&best, i + 1); i++) {
        bool skips_entries = best.readings > 0 && i % READS_PER_ENTRY != 0;
        struct jg_python_frame now = jg_frame_read_past_entries(
            reading, skips_entries ? best.frame.address : callee->caller, true);
        bool is_live = best.timing < AMID_TWICE && jg_frame_lives_on(reading, callee);
        weigh(&best, reading, &now, callee, !is_live ? 0 : was_live ? AMID_CALLEE : BEFORE_CALLEE);
        was_live = is_live;
    }
    *caller = best.frame;
    caller->is_guess = best.sign.kind == JG_NO_SIGN;
    /* Of a caller that is itself brief, we have seen too little to guess. */
    caller->has_no_line =
        caller->is_guess && best.timing < AMID_CALLEE && best.readings < READS / 2;
    caller->is_one_of_many =
        best.has_other_line &&
        (caller->is_guess || (best.sign.kind == JG_HINT && !callee->is_generator));
    if (caller->is_guess && best.timing == AMID_TWICE)
        return true;
    return !best.has_rival && !(best.has_other_code && best.sign.kind == JG_HINT &&
                                best.equal_readings < ENOUGH_HINTS);
}

void jg_confirm_call(const struct jg_frame_reading *reading, struct jg_python_frame *caller,
                     const struct jg_python_frame *callee)
{
    for (int i = 0; i < READS; i++) {
        struct jg_python_frame again = jg_frame_read_past_entries(reading, callee->address, true);
        struct jg_python_frame now =
            jg_frame_read(reading->layout, reading->remote, caller->address);
        caller->is_older = true;
        if (!jg_frame_is_same_call(callee, &again) || !jg_frame_may_be_caller(reading, &again) ||
            !jg_frame_may_be_caller(reading, &now))
            continue;
        bool is_equal = jg_frame_is_same_instruction(caller, &now);
        *caller = now;
        if (is_equal)
            return;
    }
}
