#include "recorder/stacks/peak.h"

#include "base/clock.h"

/* The two threads see the same peak within this time of each other. */
#define SAME_PEAK_US (300 * JG_MILLISECOND)

enum {
    /* A later peak replaces an earlier one if it is higher by this part. */
    HIGHER_PARTS = 200,
    /* The top of a spike comes after its last sample. The rest of it, which a high-water mark
     * shows, may be this many times what was seen. */
    UNSEEN_PER_SEEN = 3,
    /* A place that built less than this part of all is not listed. */
    LISTED_PARTS = 100,
    /* A place is still named if it added so many times what came later from none. */
    ADDED_PER_LATER = 4,
};

void jg_peak_stacks_move(struct jg_peak_stacks *peak, int64_t kib)
{
    peak->net_kib += kib;
    peak->gained_kib += jg_max(kib, 0);
    peak->all_gained_kib += jg_max(kib, 0);
}

bool jg_peak_stacks_begin_candidate(struct jg_peak_stacks *peak)
{
    int64_t level_kib = jg_peak_stacks_level_kib(peak);
    if (level_kib <= peak->candidate_kib ||
        level_kib + UNSEEN_PER_SEEN * peak->gained_kib < peak->best_kib)
        return false;
    peak->candidate_kib = level_kib;
    jg_buffer_clear(&peak->candidate);
    return true;
}

void jg_peak_stacks_take_reading(struct jg_peak_stacks *peak, int64_t time_us, int64_t memory_kib,
                                 int64_t peak_kib)
{
    bool is_recent = peak->read_us - peak->best_us <= SAME_PEAK_US;
    bool has_risen = peak_kib > peak->peak_kib + peak->peak_kib / HIGHER_PARTS;
    int64_t reach_kib = UNSEEN_PER_SEEN * (peak->gained_kib + peak->earlier_gained_kib);
    int64_t kib = jg_min(peak->candidate_kib, peak_kib);
    if (has_risen && kib > 0 && kib + reach_kib >= peak_kib)
        kib = peak_kib;
    int64_t margin_kib = peak->best_kib / HIGHER_PARTS;
    if (kib > peak->best_kib + margin_kib || (is_recent && kib > 0 && kib >= peak->best_kib)) {
        struct jg_buffer spare = peak->best;
        peak->best = peak->candidate;
        peak->candidate = spare;
        peak->best_kib = kib;
        peak->best_us = time_us;
        peak->changes++;
    } else if (has_risen && is_recent && peak->best_kib + reach_kib >= peak_kib) {
        peak->best_kib = peak_kib;
        peak->changes++;
    }
    peak->memory_kib = memory_kib;
    peak->peak_kib = peak_kib;
    peak->read_us = time_us;
    peak->earlier_gained_kib = peak->gained_kib;
    peak->net_kib = peak->gained_kib = peak->candidate_kib = 0;
}

void jg_peak_stacks_free(struct jg_peak_stacks *peak)
{
    jg_buffer_free(&peak->candidate);
    jg_buffer_free(&peak->best);
}

void jg_steps_add(struct jg_buffer *steps, const struct jg_growth *growth,
                  const struct jg_stack_table *table, int64_t pid)
{
    struct jg_steps own = jg_growth_steps(growth, table);
    for (const struct jg_growth_step *step = own.all; step < own.all + own.count; step++) {
        struct jg_growth_row row = {step->stack, pid, step->kib, 1, step->at_us};
        jg_buffer_add(steps, &row, sizeof row);
    }
}

struct place_total {
    uint64_t place;
    struct jg_growth_row row; /* with the stack and the process of its largest step */
    int64_t largest_kib;
};

static int latest_first(const void *a, const void *b)
{
    const struct jg_growth_row *one = a, *other = b;
    int order = JG_COMPARE(other->seen_us, one->seen_us);
    return order ? order : JG_COMPARE(other->stack, one->stack);
}

static int largest_first(const void *a, const void *b)
{
    return JG_COMPARE(((const struct jg_growth_row *)b)->kib,
                      ((const struct jg_growth_row *)a)->kib);
}

static void list_builders(struct jg_buffer *builders, const struct jg_map *totals)
{
    int64_t all_kib = 0;
    JG_EACH_ITEM (total, &totals->items, const struct place_total)
        all_kib += total->row.kib;
    jg_buffer_clear(builders);
    JG_EACH_ITEM (total, &totals->items, const struct place_total) {
        if (total->place && total->row.kib >= all_kib / LISTED_PARTS)
            jg_buffer_add(builders, &total->row, sizeof total->row);
    }
    jg_buffer_sort(builders, sizeof(struct jg_growth_row), largest_first);
    if (JG_ITEM_COUNT(builders, struct jg_growth_row) > JG_MOST_BUILDERS)
        builders->size = JG_MOST_BUILDERS * sizeof(struct jg_growth_row);
}

struct jg_growth_row jg_steps_choose(struct jg_buffer *steps, const struct jg_stack_table *table,
                                     int64_t notable_kib, struct jg_buffer *builders)
{
    JG_AUTO_MAP totals = {0};
    JG_AUTO_MAP counted = {0};
    int64_t chosen = -1, later_kib = 0;
    jg_buffer_sort(steps, sizeof(struct jg_growth_row), latest_first);
    JG_EACH_ITEM (step, steps, const struct jg_growth_row) {
        uint64_t place = jg_stack_place(table, step->stack),
                 pair = place << 32 | (uint32_t)step->pid;
        struct place_total *total = JG_MAP_GET(&totals, struct place_total, &place);
        if (!total)
            break;
        total->row.processes += !JG_MAP_FIND(&counted, uint64_t, &pair);
        (void)JG_MAP_GET(&counted, uint64_t, &pair);
        total->row.kib += step->kib;
        total->row.seen_us = jg_max(total->row.seen_us, step->seen_us);
        if (step->kib > total->largest_kib) {
            total->largest_kib = step->kib;
            total->row.stack = step->stack;
            total->row.pid = step->pid;
        }
        if (chosen < 0 && !place)
            later_kib += step->kib;
        else if (chosen < 0 && total->row.kib >= notable_kib)
            chosen = total - JG_ITEMS(&totals.items, struct place_total);
    }
    if (builders)
        list_builders(builders, &totals);
    if (chosen < 0)
        return (struct jg_growth_row){0};
    struct jg_growth_row row = JG_ITEMS(&totals.items, struct place_total)[chosen].row;
    return later_kib <
                   jg_clamp(row.kib / ADDED_PER_LATER, notable_kib, ADDED_PER_LATER * notable_kib)
               ? row
               : (struct jg_growth_row){0};
}
