#include "views/page/bands.h"

#include "base/clock.h"
#include "base/text.h"
#include "views/json/parts.h"

enum {
    DEEPEST_PHASE = 3,
    COARSEST_PARTS = 256, /* of the recording: wider gaps would show */
};

struct band {
    int64_t start_us, end_us;
    int64_t depth, calls;
    bool is_open;
    char name[JG_PHASE_TEXT_BYTES];
    char metadata[96]; /* of a single call, if it fits */
};

static int by_name(const void *left, const void *right)
{
    const struct band *a = left, *b = right;
    int order = a->depth != b->depth ? JG_COMPARE(a->depth, b->depth) : strcmp(a->name, b->name);
    return order ? order : JG_COMPARE(a->start_us, b->start_us);
}

static int longest_first(const void *left, const void *right)
{
    const struct band *a = left, *b = right;
    return JG_COMPARE(b->end_us - b->start_us, a->end_us - a->start_us);
}

static size_t count_of(const struct jg_bands *bands)
{
    return JG_ITEM_COUNT(&bands->list, struct band);
}

static bool has_brief_calls(const struct band *band, int64_t grain_us)
{
    return (band->end_us - band->start_us) / band->calls < grain_us;
}

static bool belong_together(const struct band *a, const struct band *b, int64_t grain_us)
{
    bool overlap = b->start_us < a->end_us;
    bool are_close = b->start_us - a->end_us < grain_us && has_brief_calls(a, grain_us) &&
                     has_brief_calls(b, grain_us);
    return (overlap || are_close) && a->depth == b->depth && strcmp(a->name, b->name) == 0;
}

/* The bands must be sorted by name. */
static void join(struct jg_bands *bands)
{
    struct band *last = JG_ITEMS(&bands->list, struct band);
    for (const struct band *next = last + 1, *end = last + count_of(bands); next < end; next++) {
        if (!belong_together(last, next, bands->grain_us)) {
            if (++last != next)
                *last = *next;
            continue;
        }
        last->end_us = jg_max(last->end_us, next->end_us);
        last->calls += next->calls;
        last->is_open |= next->is_open;
        last->metadata[0] = '\0';
    }
    bands->list.size = (size_t)((char *)(last + 1) - bands->list.data);
}

static void thin(struct jg_bands *bands)
{
    if (count_of(bands) == 0)
        return;
    jg_buffer_sort(&bands->list, sizeof(struct band), by_name);
    join(bands);
    while (count_of(bands) > bands->most && bands->grain_us < bands->span_us / COARSEST_PARTS) {
        bands->grain_us = 2 * bands->grain_us + 1;
        join(bands);
    }
    if (count_of(bands) <= bands->most)
        return;
    jg_buffer_sort(&bands->list, sizeof(struct band), longest_first);
    for (size_t i = bands->most; i < count_of(bands); i++)
        bands->left_out += JG_ITEMS(&bands->list, struct band)[i].calls;
    bands->list.size = bands->most * sizeof(struct band);
}

void jg_bands_add(struct jg_bands *bands, const struct jg_span_row *call)
{
    if (call->depth > DEEPEST_PHASE) {
        bands->left_out++;
        return;
    }
    struct band band = {.start_us = jg_clamp(call->start_ns / 1000, 0, bands->span_us),
                        .depth = jg_max(call->depth, 0),
                        .calls = 1,
                        .is_open = call->end_ns < 0};
    band.end_us = band.is_open ? bands->span_us
                               : jg_clamp(call->end_ns / 1000, band.start_us, bands->span_us);
    jg_text_copy(band.name, sizeof band.name, call->name);
    if (strlen(call->metadata) < sizeof band.metadata)
        jg_text_copy(band.metadata, sizeof band.metadata, call->metadata);
    jg_buffer_add(&bands->list, &band, sizeof band);
    if (count_of(bands) >= 4 * bands->most)
        thin(bands);
}

void jg_bands_put(struct jg_json *json, struct jg_bands *bands)
{
    thin(bands);
    json->out->failed |= bands->list.failed;
    jg_json_open(json, "bands", '[');
    JG_EACH_ITEM (band, &bands->list, const struct band) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "name", band->name);
        jg_json_integer(json, "depth", band->depth);
        jg_json_number(json, "start", jg_seconds(band->start_us));
        jg_json_number(json, "end", jg_seconds(band->end_us));
        jg_json_integer(json, "calls", band->calls);
        if (band->is_open)
            jg_json_bool(json, "open", true);
        if (band->metadata[0])
            jg_json_metadata(json, "metadata", band->metadata);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    jg_json_integer(json, "calls_left_out", bands->left_out);
}

void jg_bands_free(struct jg_bands *bands)
{
    jg_buffer_free(&bands->list);
}
