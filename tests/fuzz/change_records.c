/* Changes an input one record at a time, and gives that record its new length and checksum, since
 * the reader would step over any other change. One mutation in eight is left to be such damage. */
#include "change.h"
#include "recording/wire.h"

enum {
    MOST_GROWTH_BYTES = 256
};

struct choice {
    size_t start, end;
    struct jg_record record;
};

/* Every type is as likely as any other, although most records are samples. */
static bool choose(const uint8_t *data, size_t size, struct choice *choice, unsigned *seed)
{
    struct choice of_type[UINT8_MAX + 1];
    size_t counts[UINT8_MAX + 1] = {0};
    for (struct jg_cursor cursor = {data, data + size, false}; jg_cursor_has_more(&cursor);) {
        struct choice found = {.start = (size_t)(cursor.at - data)};
        if (jg_get_record(&cursor, &found.record) != JG_RECORD_WHOLE) {
            cursor.at++;
            continue;
        }
        found.end = (size_t)(cursor.at - data);
        if (below(++counts[found.record.type], seed) == 0)
            of_type[found.record.type] = found;
    }
    size_t types = 0;
    for (size_t type = 0; type < JG_COUNT(counts); type++) {
        if (counts[type] > 0 && below(++types, seed) == 0)
            *choice = of_type[type];
    }
    return types > 0;
}

static void change_payload(struct jg_buffer *out, struct jg_cursor old, unsigned *seed)
{
    size_t size = (size_t)(old.end - old.at);
    if (size == 0 || below(2, seed) == 0) {
        jg_buffer_add(out, old.at, size);
        jg_buffer_reserve(out, MOST_GROWTH_BYTES);
        out->size = LLVMFuzzerMutate((uint8_t *)out->data, size, size + MOST_GROWTH_BYTES);
        return;
    }
    size_t kept = below(size, seed);
    while (kept > 0 && old.at[kept - 1] & 0x80)
        kept--;
    jg_buffer_add(out, old.at, kept);
    old.at += kept;
    jg_get_unsigned(&old);
    jg_put_signed(out, odd_number(seed));
    jg_buffer_add(out, old.at, (size_t)(old.end - old.at));
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    enum {
        DROP,
        REPEAT,
        RETYPE,
        WAYS = 12
    };
    struct choice choice = {0};
    if (below(8, &seed) == 0 || !choose(data, size, &choice, &seed))
        return LLVMFuzzerMutate(data, size, capacity);
    size_t way = below(WAYS, &seed);
    size_t type = way == RETYPE ? below(32, &seed) : (size_t)choice.record.type;
    JG_AUTO_BUFFER payload = {0};
    JG_AUTO_BUFFER changed = {0};
    change_payload(&payload, choice.record.payload, &seed);
    jg_buffer_add(&changed, data, way == REPEAT ? choice.end : choice.start);
    if (way != DROP)
        jg_put_record(&changed, (enum jg_record_type)type, &payload);
    jg_buffer_add(&changed, data + choice.end, size - choice.end);
    return replace_input(data, size, capacity, &changed);
}
