#include "analysis/job/phases.h"

#include "analysis/digest/digest.h"
#include "analysis/summary/peak.h"
#include "base/text.h"

#define LARGEST_SUM (INT64_C(1) << 61)

struct sum {
    struct jg_phase_row row;
    double peak_bytes;
    bool is_open;
    size_t rank_count, slowest_rank;
    int64_t least_ns, most_ns;
};

static int64_t sum_of_known(int64_t a, int64_t b)
{
    if (!jg_known(a) || !jg_known(b))
        return jg_max(a, b);
    return jg_clamp(a, -LARGEST_SUM, LARGEST_SUM) + jg_clamp(b, -LARGEST_SUM, LARGEST_SUM);
}

/* For a figure of which a part would pass for the whole. */
static int64_t sum_of_all(int64_t a, int64_t b)
{
    return jg_known(a) && jg_known(b) ? sum_of_known(a, b) : JG_UNKNOWN;
}

/* -1 without memory. `guess` is tried first, since ranks mostly have the same phases. */
static int64_t find_sum(struct jg_buffer *list, const char *name, int64_t guess, int64_t parent)
{
    const struct sum *sums = JG_ITEMS(list, struct sum);
    int64_t count = (int64_t)JG_ITEM_COUNT(list, struct sum);
    for (int64_t i = 0; i < count; i++) {
        if (strcmp(sums[(guess + i) % count].row.name, name) == 0)
            return (guess + i) % count;
    }
    struct sum fresh = {
        .peak_bytes = NAN,
        .row = {.parent = parent, .gpu_peak_kib = JG_UNKNOWN, .gpu_added_kib = JG_UNKNOWN}};
    /* The place after the last is for all the rest. */
    if (count > JG_MOST_PHASES)
        return JG_MOST_PHASES;
    jg_text_copy(fresh.row.name, sizeof fresh.row.name, count == JG_MOST_PHASES ? "" : name);
    jg_buffer_add(list, &fresh, sizeof fresh);
    return list->failed ? -1 : count;
}

static void add_row(struct sum *sum, const struct jg_phase_row *row, size_t rank_index,
                    double rank_peak_bytes)
{
    struct jg_phase_row *all = &sum->row;
    all->count = sum_of_known(all->count, row->count);
    all->wall_ns = sum_of_all(all->wall_ns, row->wall_ns);
    all->cpu_ns = sum_of_all(all->cpu_ns, row->cpu_ns);
    all->added_kib = sum_of_all(all->added_kib, row->added_kib);
    all->gpu_added_kib = sum_of_known(all->gpu_added_kib, row->gpu_added_kib);
    all->longest_ns =
        jg_known(all->wall_ns) ? jg_max(all->longest_ns, row->longest_ns) : JG_UNKNOWN;
    sum->peak_bytes =
        jg_larger(sum->peak_bytes, jg_at_most(jg_real(row->peak_kib) * JG_KIB, rank_peak_bytes));
    all->gpu_peak_kib = jg_max(all->gpu_peak_kib, row->gpu_peak_kib);
    /* A rank whose samples missed the phase may have been the largest. */
    if (!jg_known(all->added_kib) && sum->rank_count > 0) {
        sum->peak_bytes = NAN;
        all->gpu_peak_kib = JG_UNKNOWN;
    }
    all->is_function |= row->is_function == 1;
    if (!all->metadata[0])
        memcpy(all->metadata, row->metadata, sizeof all->metadata);
    if (sum->rank_count++ == 0 || row->wall_ns < sum->least_ns)
        sum->least_ns = row->wall_ns;
    if (row->wall_ns > sum->most_ns) {
        sum->most_ns = row->wall_ns;
        sum->slowest_rank = rank_index;
    }
}

void jg_phase_sums_add(struct jg_phase_sums *sums, const struct jg_digest *digest,
                       size_t rank_index, bool is_running)
{
    const struct jg_mark_log *marks = &digest->marks;
    int64_t indices[JG_MOST_PHASES];
    memset(indices, -1, sizeof indices);
    JG_EACH_ITEM (row, &marks->phases, const struct jg_phase_row) {
        int64_t parent = row->parent >= 0 && row->parent < row->index ? indices[row->parent] : -1;
        int64_t index = row->count > 0 ? find_sum(&sums->sums, row->name, row->index, parent) : -1;
        if (index < 0)
            continue;
        indices[row->index] = index;
        struct sum *sum = &JG_ITEMS(&sums->sums, struct sum)[index];
        add_row(sum, row, rank_index, jg_peak_bytes(digest));
        JG_EACH_ITEM (span, &marks->open, const struct jg_span_row)
            sum->is_open |= is_running && span->end_ns < 0 && strcmp(span->name, row->name) == 0;
    }
    sums->dropped_calls = sum_of_known(sums->dropped_calls, marks->dropped_spans);
    sums->lost_calls = sum_of_known(sums->lost_calls, marks->lost_phases);
}

static double seconds(int64_t nanoseconds)
{
    return jg_real(nanoseconds) / 1e9;
}

static struct jg_phase phase_of(const struct sum *sum)
{
    const struct jg_phase_row *row = &sum->row;
    struct jg_phase phase = {
        .is_function = row->is_function == 1,
        .is_open = sum->is_open,
        .calls = (double)row->count,
        .seconds = seconds(row->wall_ns),
        .mean_seconds = seconds(jg_divided(row->wall_ns, row->count)),
        .longest_seconds = seconds(row->longest_ns),
        .cpu_seconds = seconds(row->cpu_ns),
        .peak_bytes = sum->peak_bytes,
        .added_bytes = jg_real(row->added_kib) * JG_KIB,
        .gpu_peak_bytes = jg_real(row->gpu_peak_kib) * JG_KIB,
        .gpu_added_bytes = jg_real(row->gpu_added_kib) * JG_KIB,
        .rank_count = sum->rank_count,
        .slowest_rank = sum->slowest_rank,
        .least_rank_seconds = seconds(sum->least_ns),
        .most_rank_seconds = seconds(sum->most_ns),
    };
    memcpy(phase.name, row->name, sizeof phase.name);
    memcpy(phase.metadata, row->metadata, sizeof phase.metadata);
    return phase;
}

/* Depth first. A parent's index is below its children's, so the search for those starts there. */
void jg_phase_sums_finish(struct jg_phase_sums *sums, struct jg_buffer *phases)
{
    const struct sum *all = JG_ITEMS(&sums->sums, struct sum);
    int64_t count = (int64_t)JG_ITEM_COUNT(&sums->sums, struct sum);
    bool has_room = jg_buffer_reserve(phases, (size_t)count * sizeof(struct jg_phase));
    const struct jg_phase *parent = NULL;
    for (int64_t inside = -1, next = 0; has_room && (next < count || parent);) {
        if (next == count) {
            next = inside + 1;
            inside = all[inside].row.parent;
            parent = parent->parent;
        } else if (all[next++].row.parent == inside) {
            inside = next - 1;
            struct jg_phase phase = phase_of(&all[inside]);
            phase.parent = parent;
            phase.depth = parent ? parent->depth + 1 : 0;
            parent = JG_ITEMS(phases, struct jg_phase) + JG_ITEM_COUNT(phases, struct jg_phase);
            jg_buffer_add(phases, &phase, sizeof phase);
        }
    }
    jg_buffer_free(&sums->sums);
}

static int longest_first(const void *a, const void *b)
{
    const struct jg_phase *left = *(const struct jg_phase *const *)a,
                          *right = *(const struct jg_phase *const *)b;
    int order = JG_COMPARE(jg_larger(right->seconds, -1), jg_larger(left->seconds, -1));
    return order ? order : strcmp(left->name, right->name);
}

void jg_phases_sort_by_time(struct jg_buffer *phases)
{
    jg_buffer_sort(phases, sizeof(const struct jg_phase *), longest_first);
}
