/* A job's totals. What its recordings saw of one node or one cgroup counts once. */
#include <stddef.h>
#include <stdlib.h>

#include "analysis/job/job.h"
#include "analysis/job/shared_memory.h"

#define AT(member) offsetof(struct jg_rank, member)

struct group {
    struct jg_rank **ranks;
    size_t count;
};

static double figure_of(const struct jg_rank *rank, size_t offset)
{
    return *(const double *)(const void *)((const char *)rank + offset);
}

static double sum_of(struct group group, size_t offset)
{
    double sum = NAN;
    for (size_t i = 0; i < group.count; i++)
        sum = jg_sum_at_most(sum, figure_of(group.ranks[i], offset), INFINITY);
    return sum;
}

static double most_of(struct group group, size_t offset)
{
    double most = NAN;
    for (size_t i = 0; i < group.count; i++)
        most = jg_larger(most, figure_of(group.ranks[i], offset));
    return most;
}

/* Ranks run side by side by their nature, but workers may replace one another. */
static bool is_there_when_it_starts(const struct jg_rank *other, const struct jg_rank *rank)
{
    return other == rank || (jg_known(other->ranks) && jg_known(other->rank)) ||
           (other->started_at <= rank->started_at &&
            rank->started_at < other->started_at + other->wall_seconds);
}

/* Whether the rank's start may find others there than the first one's did. */
static bool starts_a_new_set(struct group host, size_t index)
{
    return index == 0 || !jg_known(host.ranks[index]->ranks) || !jg_known(host.ranks[index]->rank);
}

/* The most that peaks can have come to at one time, on one host. */
static double peak_on_host(struct group host, size_t offset)
{
    double most = NAN;
    for (size_t i = 0; i < host.count; i++) {
        if (!starts_a_new_set(host, i))
            continue;
        double sum = NAN;
        for (size_t other = 0; other < host.count; other++) {
            if (is_there_when_it_starts(host.ranks[other], host.ranks[i]))
                sum = jg_sum_at_most(sum, figure_of(host.ranks[other], offset), INFINITY);
        }
        most = jg_larger(most, sum);
    }
    return most;
}

static int by_host(const struct jg_rank *a, const struct jg_rank *b)
{
    return strcmp(a->host, b->host);
}

static int by_cgroup(const struct jg_rank *a, const struct jg_rank *b)
{
    return by_host(a, b) ? by_host(a, b) : strcmp(a->cgroup, b->cgroup);
}

static int in_order(const void *a, const void *b)
{
    return by_cgroup(*(const struct jg_rank *const *)a, *(const struct jg_rank *const *)b);
}

/* Takes the first of those that are left, with all that equal it. */
static struct group take_group(struct group *left,
                               int (*compare)(const struct jg_rank *, const struct jg_rank *))
{
    struct group group = {left->ranks, 1};
    while (group.count < left->count && compare(group.ranks[0], group.ranks[group.count]) == 0)
        group.count++;
    *left = (struct group){left->ranks + group.count, left->count - group.count};
    return group;
}

/* Peaks of different moments may add up to more than their cgroups can have held. A cgroup's limit
 * leaves huge pages out. */
static double within_room(struct group host, size_t offset, double sum)
{
    double room = jg_larger(sum_of(host, AT(whole.peak_parts.bytes[JG_PART_HUGE])), 0);
    for (struct group left = host; left.count > 0;)
        room += most_of(take_group(&left, by_cgroup), AT(cgroup_room_bytes));
    return sum > room ? jg_larger(room, most_of(host, offset)) : sum;
}

static double memory_on_host(struct group host, size_t offset)
{
    return within_room(host, offset, peak_on_host(host, offset));
}

/* The most of each figure in any set of ranks that ran side by side. */
static struct jg_held held_on_host(struct group host)
{
    struct jg_held most = {NAN, NAN, NAN, NAN, {{0}}, NAN, 0};
    JG_AUTO_BUFFER set = {0};
    for (size_t i = 0; i < host.count; i++) {
        if (!starts_a_new_set(host, i))
            continue;
        jg_buffer_clear(&set);
        for (size_t other = 0; other < host.count; other++) {
            if (is_there_when_it_starts(host.ranks[other], host.ranks[i]))
                jg_buffer_add(&set, &host.ranks[other], sizeof(struct jg_rank *));
        }
        if (set.failed)
            break;
        struct jg_held held = jg_held_together(JG_ITEMS(&set, struct jg_rank *),
                                               JG_ITEM_COUNT(&set, struct jg_rank *));
        most = (struct jg_held){jg_larger(most.peak_bytes, held.peak_bytes),
                                jg_larger(most.possible_bytes, held.possible_bytes),
                                jg_larger(most.mean_bytes, held.mean_bytes),
                                jg_larger(most.shared_bytes, held.shared_bytes),
                                most.peak_bytes >= held.peak_bytes ? most.parts : held.parts,
                                jg_larger(most.advice_bytes, held.advice_bytes),
                                jg_larger(most.most_twice_bytes, held.most_twice_bytes)};
    }
    most.peak_bytes = within_room(host, AT(tree.peak_bytes), most.peak_bytes);
    most.possible_bytes = within_room(host, AT(whole.possible_peak_bytes), most.possible_bytes);
    return most;
}

static void add_to(double *sum, double value)
{
    *sum = jg_sum_at_most(*sum, value, INFINITY);
}

/* Each host has to hold its own peak, so those add up whenever they came. */
static void add_memory(struct jg_job *job, struct group host)
{
    struct jg_summary *summary = &job->summary;
    struct jg_held held = held_on_host(host);
    double peak = held.peak_bytes;
    double at_once = jg_held_at_once(host.ranks, host.count, held.most_twice_bytes);
    job->node_peak_bytes = jg_larger(job->node_peak_bytes, peak);
    summary->advice.memory_bytes = jg_larger(summary->advice.memory_bytes, held.advice_bytes);
    add_to(&summary->tree.peak_bytes, peak);
    add_to(&summary->tree.sampled_peak_bytes, jg_at_most(at_once, peak));
    add_to(&summary->tree.mean_bytes, jg_at_most(held.mean_bytes, peak));
    add_to(&summary->whole.possible_peak_bytes, jg_larger(held.possible_bytes, peak));
    add_to(&summary->whole.shared_peak_bytes, held.shared_bytes);
    for (int part = 0; part < JG_PEAK_PARTS; part++)
        summary->whole.peak_parts.bytes[part] += held.parts.bytes[part];
}

/* The least sure source. The parts are unknown if those of one rank are. */
static void describe_peak(struct jg_summary *summary, struct group all)
{
    double peak = summary->tree.peak_bytes;
    for (size_t i = 0; i < all.count; i++) {
        const struct jg_rank *rank = all.ranks[i];
        if (isnan(rank->tree.peak_bytes))
            continue;
        if (rank->whole.peak_source > summary->whole.peak_source)
            summary->whole.peak_source = rank->whole.peak_source;
        if (isnan(rank->whole.peak_parts.bytes[JG_PART_PRIVATE]))
            peak = NAN;
    }
    jg_peak_parts_fit(&summary->whole.peak_parts, peak);
}

static double over_hosts(struct group all, double (*on_host)(struct group, size_t), size_t offset)
{
    double sum = NAN;
    while (all.count > 0)
        sum = jg_sum_at_most(sum, on_host(take_group(&all, by_host), offset), INFINITY);
    return sum;
}

static double peak_of(struct group all, size_t offset)
{
    return over_hosts(all, peak_on_host, offset);
}

static struct jg_use use_of(struct group all, size_t part, double wall_seconds)
{
#define SUM(member) .member = sum_of(all, part + offsetof(struct jg_use, member))
#define PEAK(member) .member = peak_of(all, part + offsetof(struct jg_use, member))
#define HELD(member) \
    .member = over_hosts(all, memory_on_host, part + offsetof(struct jg_use, member))
    struct jg_use use = {
        SUM(cpu_seconds),      SUM(user_seconds),    SUM(system_seconds),      SUM(minor_faults),
        SUM(major_faults),     SUM(disk_read_bytes), SUM(disk_written_bytes),  SUM(io_read_bytes),
        SUM(io_written_bytes), HELD(peak_bytes),     HELD(sampled_peak_bytes), HELD(mean_bytes),
        PEAK(swap_peak_bytes), PEAK(peak_threads),
    };
    use.mean_cores = wall_seconds > 0 ? use.cpu_seconds / wall_seconds : NAN;
    return use;
}

/* Each host by its own clock. */
static double span_on_host(struct group host)
{
    double first = NAN, last = NAN;
    for (size_t i = 0; i < host.count; i++) {
        first = jg_smaller(first, host.ranks[i]->started_at);
        last = jg_larger(last, host.ranks[i]->started_at + host.ranks[i]->wall_seconds);
    }
    return jg_larger(last - first, most_of(host, AT(wall_seconds)));
}

static void add_host(struct jg_job *job, struct group host)
{
    struct jg_summary *summary = &job->summary;
    struct jg_advice *advice = &summary->advice;
    double (*need)(struct group, size_t) = host.ranks[0]->fills_its_node ? most_of : peak_on_host;
    double span = span_on_host(host);
    job->host_count++;
    summary->wall_seconds = jg_larger(summary->wall_seconds, span);
    advice->cpus = jg_larger(advice->cpus, need(host, AT(advice.cpus)));
    advice->seconds = jg_larger(
        advice->seconds, jg_larger(most_of(host, AT(advice.seconds)), jg_advice_for_time(span)));
    for (size_t i = 0; i < host.count; i++)
        advice->is_lower_bound |= host.ranks[i]->advice.is_lower_bound;
    /* Ranks map the same files, so those are not added up. */
    summary->whole.mapped_file_peak_bytes =
        jg_sum_at_most(summary->whole.mapped_file_peak_bytes,
                       most_of(host, AT(whole.mapped_file_peak_bytes)), INFINITY);
    while (host.count > 0) {
        struct group cgroup = take_group(&host, by_cgroup);
        for (size_t i = 0; i < JG_CGROUP_FIGURES; i++)
            job->cgroup_figures[i] =
                jg_sum_at_most(job->cgroup_figures[i],
                               most_of(cgroup, AT(cgroup_figures) + i * sizeof(double)), INFINITY);
    }
}

void jg_job_add_up(struct jg_job *job)
{
    JG_AUTO_BUFFER order = {0};
    JG_EACH_ITEM (rank, &job->ranks, struct jg_rank)
        jg_buffer_add(&order, &rank, sizeof(struct jg_rank *));
    if (job->outer_count == 1 || order.failed || !order.data) {
        job->host_count = 1;
        job->node_peak_bytes = job->lead->tree.peak_bytes;
        memcpy(job->cgroup_figures, job->lead->cgroup_figures, sizeof job->cgroup_figures);
        return;
    }
    struct group all = {JG_ITEMS(&order, struct jg_rank *), job->outer_count};
    qsort(all.ranks, all.count, sizeof(struct jg_rank *), in_order);

    struct jg_summary *summary = &job->summary;
    summary->whole = (struct jg_whole){
        .peak_cores = peak_of(all, AT(whole.peak_cores)),
        .possible_peak_bytes = NAN,
        .largest_process_bytes = most_of(all, AT(whole.largest_process_bytes)),
        .shared_peak_bytes = NAN,
        .mapped_file_peak_bytes = NAN,
        .peak_processes = peak_of(all, AT(whole.peak_processes)),
        .samples = sum_of(all, AT(whole.samples)),
        .recorder_cpu_seconds = sum_of(all, AT(whole.recorder_cpu_seconds)),
    };
    job->node_peak_bytes = NAN;
    for (int i = 0; i < JG_CGROUP_FIGURES; i++)
        job->cgroup_figures[i] = NAN;
    for (struct group left = all; left.count > 0;)
        add_host(job, take_group(&left, by_host));
    summary->tree = use_of(all, AT(tree), summary->wall_seconds);
    summary->main = use_of(all, AT(main), summary->wall_seconds);
    summary->descendants = use_of(all, AT(descendants), summary->wall_seconds);

    summary->tree.peak_bytes = summary->tree.sampled_peak_bytes = summary->tree.mean_bytes = NAN;
    summary->advice.memory_bytes = NAN;
    for (struct group left = all; left.count > 0;)
        add_memory(job, take_group(&left, by_host));
    describe_peak(summary, all);
    jg_summary_fit_parts(summary);
}
