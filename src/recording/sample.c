#include "recording/sample.h"

#include <endian.h>

enum operation {
    ADD,
    ADD_AGAIN,
    FORGET,
    ADD_WITH_RANGE,
    OPERATIONS
};

/* Differences wrap, so that any two values have one, and no file can make a reader overflow. */
static int64_t difference(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static int64_t sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static void extend(struct jg_sample *state, int count)
{
    while (state->count < count)
        state->readings[state->count++] = jg_reading_of(JG_UNKNOWN);
}

void jg_sample_reset(struct jg_sample *state)
{
    state->time_us = 0;
    state->count = 0;
}

void jg_sample_put(struct jg_buffer *out, struct jg_sample *state, const struct jg_sample *sample)
{
    jg_put_signed(out, difference(sample->time_us, state->time_us));
    state->time_us = sample->time_us;
    extend(state, sample->count);

    int next = 0;
    int64_t last_step = 0;
    for (int i = 0; i < sample->count; i++) {
        const struct jg_reading *now = &sample->readings[i];
        int64_t before = state->readings[i].value;
        bool ranged = jg_known(now->value) && (now->low != now->value || now->high != now->value);
        if (now->value == before && !ranged)
            continue;
        int64_t step = difference(now->value, jg_or(before, 0));
        enum operation operation = !jg_known(now->value) ? FORGET
                                   : ranged              ? ADD_WITH_RANGE
                                   : step == last_step   ? ADD_AGAIN
                                                         : ADD;
        jg_put_unsigned(out, (uint64_t)(i - next) * OPERATIONS + operation);
        if (operation == ADD || operation == ADD_WITH_RANGE) {
            jg_put_signed(out, step);
            last_step = step;
        }
        if (ranged) {
            jg_put_unsigned(out, (uint64_t)difference(now->value, now->low));
            jg_put_unsigned(out, (uint64_t)difference(now->high, now->value));
        }
        state->readings[i].value = now->value;
        next = i + 1;
    }
}

/* Applies changes for as long as they are of the commonest form: a step of up to four bytes, to a
 * near series that has a value. It has no branch on the length, which no processor predicts in
 * noisy figures. Returns the index after the last. */
static uint64_t add_steps(struct jg_cursor *payload, struct jg_sample *state, uint64_t index,
                          int64_t *last_step)
{
    const unsigned char *at = payload->at;
    const uint64_t count = (uint64_t)state->count;
    int64_t step = *last_step;
    for (uint32_t word; payload->end - at > (ptrdiff_t)sizeof word;) {
        memcpy(&word, at + 1, sizeof word);
        word = le32toh(word);
        uint32_t ends = ~word & 0x80808080;
        uint64_t place = index + *at / OPERATIONS;
        if ((*at & (0x80 | (OPERATIONS - 1))) != ADD || ends == 0 || place >= count ||
            !jg_known(state->readings[place].value))
            break;
        at += 2 + (unsigned)__builtin_ctz(ends) / 8;
        word &= ends ^ (ends - 1);
        word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
        step = jg_signed_of((word & 0x3fff) | word >> 16 << 14);
        state->readings[place] = jg_reading_of(sum(state->readings[place].value, step));
        index = place + 1;
    }
    payload->at = at;
    *last_step = step;
    return index;
}

bool jg_sample_get(struct jg_cursor payload, struct jg_sample *state)
{
    state->time_us = sum(state->time_us, jg_get_signed(&payload));
    for (int i = 0; state->has_ranges && i < state->count; i++)
        state->readings[i] = jg_reading_of(state->readings[i].value);
    state->has_ranges = false;

    uint64_t index = 0;
    int64_t step = 0;
    while (jg_cursor_has_more(&payload)) {
        uint64_t code = jg_get_unsigned(&payload);
        enum operation operation = (enum operation)(code % OPERATIONS);
        index += code / OPERATIONS;
        if (index >= JG_MOST_SERIES)
            return false;
        extend(state, (int)index + 1);
        struct jg_reading *reading = &state->readings[index++];
        if (operation == ADD || operation == ADD_WITH_RANGE)
            step = jg_get_signed(&payload);
        *reading =
            jg_reading_of(operation == FORGET ? JG_UNKNOWN : sum(jg_or(reading->value, 0), step));
        if (operation == ADD_WITH_RANGE) {
            reading->low = difference(reading->value, (int64_t)jg_get_unsigned(&payload));
            reading->high = sum(reading->value, (int64_t)jg_get_unsigned(&payload));
            state->has_ranges = true;
        }
        index = add_steps(&payload, state, index, &step);
    }
    return !payload.failed && state->time_us >= 0;
}
