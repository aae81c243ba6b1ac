#include "analysis/job/merge.h"

#include "analysis/job/concurrent_peak.h"
#include "analysis/job/shared_memory.h"

static double sum_of(struct jg_rank_set set, const struct jg_figure *figure, int part)
{
    double sum = NAN;
    for (size_t i = 0; i < set.count; i++)
        sum = jg_sum(sum, jg_totals_get(&set.ranks[i]->totals, figure, part));
    return sum;
}

static double most_of(struct jg_rank_set set, const struct jg_figure *figure, int part)
{
    double most = NAN;
    for (size_t i = 0; i < set.count; i++)
        most = jg_larger(most, jg_totals_get(&set.ranks[i]->totals, figure, part));
    return most;
}

struct span {
    double from, until;
    double total; /* its own, and then the most that spans which end no later add up to */
};

static int by_end(const void *a, const void *b)
{
    return JG_COMPARE(((const struct span *)a)->until, ((const struct span *)b)->until);
}

/* Ranks whose times overlap saw the same traffic. This is the largest sum over ranks that do not.
 */
static double sum_apart(struct jg_rank_set host, const struct jg_figure *figure)
{
    JG_AUTO_BUFFER list = {0};
    for (size_t i = 0; i < host.count; i++) {
        const struct jg_rank *rank = host.ranks[i];
        struct span span = {rank->started_at, rank->started_at + rank->totals.wall_seconds,
                            jg_totals_get(&rank->totals, figure, 0)};
        if (!isnan(span.total) && !isnan(span.until))
            jg_buffer_add(&list, &span, sizeof span);
    }
    jg_buffer_sort(&list, sizeof(struct span), by_end);
    struct span *spans = JG_ITEMS(&list, struct span);
    double most = NAN;
    for (size_t i = 0; i < JG_ITEM_COUNT(&list, struct span); i++) {
        size_t earlier = i;
        while (earlier > 0 && spans[earlier - 1].until >= spans[i].from)
            earlier--;
        most = jg_larger(most, spans[i].total + (earlier > 0 ? spans[earlier - 1].total : 0));
        spans[i].total = most;
    }
    return jg_larger(most, most_of(host, figure, 0));
}

static bool is_a_peak(const struct jg_figure *figure)
{
    return figure->merge == JG_MERGE_PEAKS || figure->merge == JG_MERGE_MEMORY_PEAKS;
}

/* For all but peaks. */
static double merge_figure(struct jg_rank_set host, const struct jg_figure *figure, int part)
{
    if (figure->merge == JG_MERGE_SUM)
        return sum_of(host, figure, part);
    if (figure->merge == JG_MERGE_ONCE_AT_A_TIME)
        return sum_apart(host, figure);
    if (figure->merge != JG_MERGE_ONCE_PER_CGROUP)
        return most_of(host, figure, part);
    double sum = NAN;
    while (host.count > 0)
        sum = jg_sum(sum, most_of(jg_rank_set_take(&host, jg_ranks_by_cgroup), figure, part));
    return sum;
}

/* Of ranks that ran at the same time. Their memory is less than the sum where they share some. */
static struct jg_totals add_peaks(struct jg_rank_set set, const struct jg_joint_memory *held)
{
    struct jg_totals peaks = jg_totals_unknown();
    JG_EACH_FIGURE(figure, part)
    {
        if (is_a_peak(figure))
            jg_totals_set(&peaks, figure, part, sum_of(set, figure, part));
    }
    peaks.tree.peak_bytes = held->peak_bytes;
    peaks.tree.mean_bytes = held->mean_bytes;
    peaks.possible_peak_bytes = held->possible_bytes;
    peaks.shared_peak_bytes = held->shared_bytes;
    return peaks;
}

/* The most that the ranks' cgroups can have held, or NAN. A cgroup's limit leaves huge pages out.
 */
static double room_in_cgroups(struct jg_rank_set host)
{
    double room = 0;
    while (host.count > 0) {
        struct jg_rank_set cgroup = jg_rank_set_take(&host, jg_ranks_by_cgroup);
        double most = NAN;
        for (size_t i = 0; i < cgroup.count; i++) {
            most = jg_larger(most, cgroup.ranks[i]->cgroup_room_bytes);
            room += jg_larger(cgroup.ranks[i]->totals.peak_parts.bytes[JG_PART_HUGE], 0);
        }
        room += most;
    }
    return room;
}

/* Peaks of different moments may add up to more than that room. */
static void fit_into_cgroups(struct jg_totals *totals, struct jg_rank_set host)
{
    double room = room_in_cgroups(host);
    JG_EACH_FIGURE(figure, part)
    {
        if (figure->merge == JG_MERGE_MEMORY_PEAKS && jg_totals_get(totals, figure, part) > room)
            jg_totals_set(totals, figure, part, jg_larger(room, most_of(host, figure, part)));
    }
}

/* The least sure source. The parts are unknown if those of one rank are. */
static void describe_peak(struct jg_totals *totals, struct jg_rank_set host)
{
    double peak = totals->tree.peak_bytes;
    for (size_t i = 0; i < host.count; i++) {
        const struct jg_totals *own = &host.ranks[i]->totals;
        if (isnan(own->tree.peak_bytes))
            continue;
        if (own->peak_source > totals->peak_source)
            totals->peak_source = own->peak_source;
        if (isnan(own->peak_parts.bytes[JG_PART_PRIVATE]))
            peak = NAN;
    }
    jg_peak_parts_fit(&totals->peak_parts, peak);
}

static double span_of(struct jg_rank_set host)
{
    double first = NAN, last = NAN, longest = NAN;
    for (size_t i = 0; i < host.count; i++) {
        const struct jg_rank *rank = host.ranks[i];
        first = jg_smaller(first, rank->started_at);
        last = jg_larger(last, rank->started_at + rank->totals.wall_seconds);
        longest = jg_larger(longest, rank->totals.wall_seconds);
    }
    return jg_larger(last - first, longest);
}

struct jg_totals jg_merge_host(struct jg_rank_set host)
{
    if (host.count == 1)
        return host.ranks[0]->totals;

    struct jg_totals totals = jg_totals_unknown();
    totals.wall_seconds = span_of(host);
    double most_duplicate_bytes = 0;
    for (struct jg_concurrent_sets sets = {.host = host}; jg_concurrent_sets_next(&sets);) {
        struct jg_joint_memory held = jg_joint_memory_find(sets.current.ranks, sets.current.count);
        struct jg_totals peaks = add_peaks(sets.current, &held);
        if (!(totals.tree.peak_bytes >= held.peak_bytes))
            totals.peak_parts = held.parts;
        JG_EACH_FIGURE(figure, part)
        jg_totals_set(
            &totals, figure, part,
            jg_larger(jg_totals_get(&totals, figure, part), jg_totals_get(&peaks, figure, part)));
        most_duplicate_bytes = jg_larger(most_duplicate_bytes, held.most_duplicate_bytes);
    }
    JG_EACH_FIGURE(figure, part)
    {
        if (!is_a_peak(figure))
            jg_totals_set(&totals, figure, part, merge_figure(host, figure, part));
    }
    fit_into_cgroups(&totals, host);

    double peak = totals.tree.peak_bytes;
    totals.tree.sampled_peak_bytes =
        jg_at_most(jg_concurrent_peak(host.ranks, host.count, most_duplicate_bytes), peak);
    totals.tree.mean_bytes = jg_at_most(totals.tree.mean_bytes, peak);
    totals.possible_peak_bytes = jg_larger(totals.possible_peak_bytes, peak);
    describe_peak(&totals, host);
    jg_totals_finish(&totals);
    return totals;
}

void jg_merge_add_host(struct jg_totals *all, const struct jg_totals *host)
{
    /* The hosts' clocks cannot be compared, so each counts from its own start. */
    all->wall_seconds = jg_larger(all->wall_seconds, host->wall_seconds);
    if (!isnan(host->tree.peak_bytes)) {
        if (host->peak_source > all->peak_source)
            all->peak_source = host->peak_source;
        for (int part = 0; part < JG_PEAK_PARTS; part++)
            all->peak_parts.bytes[part] =
                host->peak_parts.bytes[part] +
                (isnan(all->tree.peak_bytes) ? 0 : all->peak_parts.bytes[part]);
    }
    JG_EACH_FIGURE(figure, part)
    {
        double a = jg_totals_get(all, figure, part), b = jg_totals_get(host, figure, part);
        jg_totals_set(all, figure, part,
                      figure->merge == JG_MERGE_LARGEST ? jg_larger(a, b) : jg_sum(a, b));
    }
    jg_totals_finish(all);
}

struct jg_totals jg_merge_ranks(struct jg_rank_set ranks)
{
    struct jg_totals all = jg_totals_unknown();
    jg_rank_set_sort(ranks, jg_ranks_by_cgroup);
    while (ranks.count > 0) {
        struct jg_totals host = jg_merge_host(jg_rank_set_take(&ranks, jg_ranks_by_host));
        jg_merge_add_host(&all, &host);
    }
    return all;
}
