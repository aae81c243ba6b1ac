#include "analysis/summary/totals.h"

#include <stddef.h>

#include "analysis/digest/digest.h"
#include "base/clock.h"

#define OF_EACH_PART(member) offsetof(struct jg_totals, tree.member), JG_PARTS
#define AT(member) offsetof(struct jg_totals, member), 1
#define DERIVED JG_METRIC_COUNT

/* clang-format off */
const struct jg_figure jg_figures[] = {
    {"cpu", "seconds", OF_EACH_PART(cpu_seconds), JG_MERGE_SUM, JG_CPU_TIME, JG_TREE, true},
    {"cpu", "user_seconds", OF_EACH_PART(user_seconds), JG_MERGE_SUM, DERIVED, JG_TREE, true},
    {"cpu", "system_seconds", OF_EACH_PART(system_seconds), JG_MERGE_SUM, JG_CPU_SYSTEM_TIME, JG_TREE, true},
    {"cpu", "mean_cores", OF_EACH_PART(mean_cores), JG_MERGE_SUM, DERIVED, JG_TREE, true},
    {"cpu", "peak_cores", AT(peak_cores), JG_MERGE_PEAKS, JG_CPU_CORES, JG_TREE, true},
    {"cpu", "peak_threads", OF_EACH_PART(peak_threads), JG_MERGE_PEAKS, JG_THREADS, JG_TREE, false},

    {"memory", "peak_bytes", OF_EACH_PART(peak_bytes), JG_MERGE_MEMORY_PEAKS, JG_MEMORY_PEAK, JG_TREE, false},
    {"memory", "sampled_peak_bytes", OF_EACH_PART(sampled_peak_bytes), JG_MERGE_MEMORY_PEAKS, JG_MEMORY, JG_TREE, false},
    {"memory", "mean_bytes", OF_EACH_PART(mean_bytes), JG_MERGE_MEMORY_PEAKS, DERIVED, JG_TREE, false},
    {"memory", "swap_peak_bytes", OF_EACH_PART(swap_peak_bytes), JG_MERGE_PEAKS, JG_SWAP, JG_TREE, false},
    {"memory", "minor_faults", OF_EACH_PART(minor_faults), JG_MERGE_SUM, JG_MINOR_FAULTS, JG_TREE, false},
    {"memory", "major_faults", OF_EACH_PART(major_faults), JG_MERGE_SUM, JG_MAJOR_FAULTS, JG_TREE, false},
    {"memory", "possible_peak_bytes", AT(possible_peak_bytes), JG_MERGE_MEMORY_PEAKS, DERIVED, JG_TREE, false},
    {"memory", "largest_process_bytes", AT(largest_process_bytes), JG_MERGE_LARGEST, JG_MEMORY_LARGEST_PROCESS, JG_TREE, false},
    {"memory", "shared_peak_bytes", AT(shared_peak_bytes), JG_MERGE_PEAKS, JG_MEMORY_SHARED, JG_TREE, false},
    {"memory", "mapped_file_peak_bytes", AT(mapped_file_peak_bytes), JG_MERGE_ONCE_PER_HOST, JG_MEMORY_MAPPED_FILES, JG_TREE, false},
    {NULL, "uncounted_shm_bytes", AT(uncounted_shm_bytes), JG_MERGE_ONCE_PER_HOST, DERIVED, JG_TREE, false},

    {"io", "read_bytes", OF_EACH_PART(disk_read_bytes), JG_MERGE_SUM, JG_DISK_READ, JG_TREE, false},
    {"io", "write_bytes", OF_EACH_PART(disk_written_bytes), JG_MERGE_SUM, JG_DISK_WRITTEN, JG_TREE, false},
    {"io", "all_read_bytes", OF_EACH_PART(io_read_bytes), JG_MERGE_SUM, JG_IO_READ, JG_TREE, false},
    {"io", "all_write_bytes", OF_EACH_PART(io_written_bytes), JG_MERGE_SUM, JG_IO_WRITTEN, JG_TREE, false},

    {"network", "received_bytes", AT(network.received_bytes), JG_MERGE_ONCE_AT_A_TIME, DERIVED, JG_HOST, false},
    {"network", "sent_bytes", AT(network.sent_bytes), JG_MERGE_ONCE_AT_A_TIME, DERIVED, JG_HOST, false},
    {"network", "loopback_bytes", AT(network.loopback_bytes), JG_MERGE_ONCE_AT_A_TIME, DERIVED, JG_HOST, false},
    {"network", "infiniband_received_bytes", AT(network.infiniband_received_bytes), JG_MERGE_ONCE_AT_A_TIME, JG_INFINIBAND_RECEIVED, JG_HOST, false},
    {"network", "infiniband_sent_bytes", AT(network.infiniband_sent_bytes), JG_MERGE_ONCE_AT_A_TIME, JG_INFINIBAND_SENT, JG_HOST, false},
    {NULL, "is_of_node", AT(network.is_of_node), JG_MERGE_LARGEST, DERIVED, JG_HOST, false},

    {"", "run_seconds", AT(run_seconds), JG_MERGE_LARGEST, DERIVED, JG_TREE, true},
    {"", "suspended_seconds", AT(suspended_seconds), JG_MERGE_LARGEST, DERIVED, JG_TREE, true},
    {"", "peak_processes", AT(peak_processes), JG_MERGE_PEAKS, JG_PROCESSES, JG_TREE, false},

    {"cgroup", "peak_memory_bytes", AT(cgroup.peak_bytes), JG_MERGE_ONCE_PER_CGROUP, JG_MEMORY, JG_CGROUP, false},
    {"cgroup", "peak_cache_bytes", AT(cgroup.peak_cache_bytes), JG_MERGE_ONCE_PER_CGROUP, JG_MEMORY_CACHE, JG_CGROUP, false},
    {"cgroup", "peak_shared_bytes", AT(cgroup.peak_shared_bytes), JG_MERGE_ONCE_PER_CGROUP, JG_MEMORY_SHARED, JG_CGROUP, false},
    {"cgroup", "peak_swap_bytes", AT(cgroup.peak_swap_bytes), JG_MERGE_ONCE_PER_CGROUP, JG_SWAP, JG_CGROUP, false},
    {"cgroup", "refault_bytes", AT(cgroup.refault_bytes), JG_MERGE_ONCE_PER_CGROUP, JG_REFAULTS, JG_CGROUP, false},
    {"cgroup", "oom_kills", AT(cgroup.oom_kills), JG_MERGE_ONCE_PER_CGROUP, JG_OOM_KILLS, JG_CGROUP, false},
    {"cgroup", "cpu_seconds", AT(cgroup.cpu_seconds), JG_MERGE_ONCE_PER_CGROUP, JG_CPU_TIME, JG_CGROUP, true},
    {"cgroup", "throttled_seconds", AT(cgroup.throttled_seconds), JG_MERGE_ONCE_PER_CGROUP, JG_CPU_THROTTLED_TIME, JG_CGROUP, true},
    {"cgroup", "cpu_pressure_seconds", AT(cgroup.cpu_pressure_seconds), JG_MERGE_ONCE_PER_CGROUP, JG_CPU_PRESSURE, JG_CGROUP, true},
    {"cgroup", "memory_pressure_seconds", AT(cgroup.memory_pressure_seconds), JG_MERGE_ONCE_PER_CGROUP, JG_MEMORY_PRESSURE, JG_CGROUP, true},
    {"cgroup", "io_pressure_seconds", AT(cgroup.io_pressure_seconds), JG_MERGE_ONCE_PER_CGROUP, JG_IO_PRESSURE, JG_CGROUP, true},

    {"recorder", "samples", AT(samples), JG_MERGE_SUM, JG_SAMPLES, JG_RECORDER, false},
    {"recorder", "cpu_seconds", AT(recorder_cpu_seconds), JG_MERGE_SUM, JG_CPU_TIME, JG_RECORDER, true},
    {0},
};
/* clang-format on */

static size_t offset_of(const struct jg_figure *figure, int part)
{
    return figure->offset + (size_t)part * sizeof(struct jg_use);
}

double jg_totals_get(const struct jg_totals *totals, const struct jg_figure *figure, int part)
{
    return *(const double *)(const void *)((const char *)totals + offset_of(figure, part));
}

void jg_totals_set(struct jg_totals *totals, const struct jg_figure *figure, int part, double value)
{
    *(double *)(void *)((char *)totals + offset_of(figure, part)) = value;
}

struct jg_totals jg_totals_unknown(void)
{
    struct jg_totals totals = {.wall_seconds = NAN, .peak_parts = {{NAN, NAN, NAN, NAN}}};
    JG_EACH_FIGURE(figure, part)
    jg_totals_set(&totals, figure, part, NAN);
    return totals;
}

static void derive_use(struct jg_use *use, const struct jg_digest *digest, enum jg_scope scope)
{
    use->mean_bytes = jg_track_mean(jg_digest_track(digest, JG_MEMORY, scope));
    use->peak_bytes = jg_larger(use->peak_bytes, use->sampled_peak_bytes);
    use->system_seconds = jg_at_most(use->system_seconds, use->cpu_seconds);
    use->user_seconds = use->cpu_seconds - use->system_seconds;
}

static void derive_network(struct jg_network_use *use, const struct jg_digest *digest)
{
    bool is_of_node = isnan(jg_digest_track(digest, JG_NETWORK_RECEIVED, JG_POD)->high);
    enum jg_scope scope = is_of_node ? JG_HOST : JG_POD;
    use->received_bytes = jg_digest_track(digest, JG_NETWORK_RECEIVED, scope)->high;
    use->sent_bytes = jg_digest_track(digest, JG_NETWORK_SENT, scope)->high;
    use->loopback_bytes = jg_digest_track(digest, JG_NETWORK_LOOPBACK, scope)->high;
    use->is_of_node = isnan(use->received_bytes) ? NAN : (double)is_of_node;
}

struct jg_totals jg_totals_find(const struct jg_digest *digest)
{
    struct jg_totals totals = jg_totals_unknown();
    JG_EACH_FIGURE(figure, part)
    {
        enum jg_scope scope = part == JG_WHOLE_TREE     ? figure->scope
                              : part == JG_MAIN_PROCESS ? JG_MAIN
                                                        : JG_DESCENDANTS;
        if (figure->metric != DERIVED)
            jg_totals_set(&totals, figure, part,
                          jg_digest_track(digest, figure->metric, scope)->high);
    }
    derive_use(&totals.tree, digest, JG_TREE);
    derive_use(&totals.main, digest, JG_MAIN);
    derive_use(&totals.descendants, digest, JG_DESCENDANTS);
    derive_network(&totals.network, digest);
    totals.wall_seconds = jg_seconds(jg_digest_wall_us(digest));
    totals.possible_peak_bytes = jg_possible_peak_bytes(digest);
    totals.uncounted_shm_bytes = jg_uncounted_shm_bytes(digest);
    totals.peak_source = jg_peak_source_find(digest);
    /* Release 1.0 did not look for suspensions. */
    if (totals.peak_source != JG_PEAK_FROM_RELEASE_1_0 || digest->suspensions.total_us > 0)
        totals.suspended_seconds = totals.wall_seconds - jg_seconds(jg_digest_run_us(digest));
    totals.peak_parts = jg_peak_parts_find(digest);
    jg_totals_finish(&totals);
    return totals;
}

/* Each figure is read at its own moment and in its own way, so a part can come out too high. */
void jg_totals_finish(struct jg_totals *totals)
{
    const struct jg_use *tree = &totals->tree;
    struct jg_use *uses[] = {&totals->tree, &totals->main, &totals->descendants};
    /* Some ranks may have run while another was suspended. */
    totals->run_seconds = jg_larger(totals->wall_seconds - jg_larger(totals->suspended_seconds, 0),
                                    totals->run_seconds);
    for (int part = 0; part < JG_PARTS; part++) {
        struct jg_use *use = uses[part];
        use->mean_cores = totals->run_seconds > 0 ? use->cpu_seconds / totals->run_seconds : NAN;
        use->peak_bytes = jg_at_most(use->peak_bytes, tree->peak_bytes);
        use->sampled_peak_bytes = jg_at_most(use->sampled_peak_bytes, tree->sampled_peak_bytes);
        use->mean_bytes = jg_at_most(use->mean_bytes, tree->mean_bytes);
    }
    totals->peak_cores = jg_larger(totals->peak_cores, tree->mean_cores);
    totals->largest_process_bytes = jg_at_most(totals->largest_process_bytes, tree->peak_bytes);
    totals->shared_peak_bytes = jg_at_most(totals->shared_peak_bytes, tree->peak_bytes);
}
