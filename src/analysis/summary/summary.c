#include "analysis/summary/summary.h"

#include "analysis/findings/rules.h"
#include "analysis/job/caveats.h"
#include "base/clock.h"

#define LATE_SECONDS 60

static double highest(const struct jg_digest *digest, enum jg_metric metric, enum jg_scope scope)
{
    return jg_digest_track(digest, metric, scope)->high;
}

static struct jg_use use_of(const struct jg_digest *digest, enum jg_scope scope)
{
    double wall_seconds = jg_seconds(jg_digest_wall_us(digest));
    struct jg_use use = {
        .cpu_seconds = highest(digest, JG_CPU_TIME, scope),
        .system_seconds = highest(digest, JG_CPU_SYSTEM_TIME, scope),
        .sampled_peak_bytes = highest(digest, JG_MEMORY, scope),
        .mean_bytes = jg_track_mean(jg_digest_track(digest, JG_MEMORY, scope)),
        .swap_peak_bytes = highest(digest, JG_SWAP, scope),
        .minor_faults = highest(digest, JG_MINOR_FAULTS, scope),
        .major_faults = highest(digest, JG_MAJOR_FAULTS, scope),
        .disk_read_bytes = highest(digest, JG_DISK_READ, scope),
        .disk_written_bytes = highest(digest, JG_DISK_WRITTEN, scope),
        .io_read_bytes = highest(digest, JG_IO_READ, scope),
        .io_written_bytes = highest(digest, JG_IO_WRITTEN, scope),
        .peak_threads = highest(digest, JG_THREADS, scope),
    };
    use.peak_bytes = jg_larger(highest(digest, JG_MEMORY_PEAK, scope), use.sampled_peak_bytes);
    if (use.system_seconds > use.cpu_seconds)
        use.system_seconds = use.cpu_seconds;
    use.user_seconds = use.cpu_seconds - use.system_seconds;
    use.mean_cores = wall_seconds > 0 ? use.cpu_seconds / wall_seconds : NAN;
    return use;
}

static void fit_use(struct jg_use *part, const struct jg_use *tree)
{
    part->peak_bytes = jg_at_most(part->peak_bytes, tree->peak_bytes);
    part->sampled_peak_bytes = jg_at_most(part->sampled_peak_bytes, tree->sampled_peak_bytes);
    part->mean_bytes = jg_at_most(part->mean_bytes, tree->mean_bytes);
}

void jg_summary_fit_parts(struct jg_summary *summary)
{
    struct jg_whole *whole = &summary->whole;
    fit_use(&summary->main, &summary->tree);
    fit_use(&summary->descendants, &summary->tree);
    whole->largest_process_bytes =
        jg_at_most(whole->largest_process_bytes, summary->tree.peak_bytes);
    whole->shared_peak_bytes = jg_at_most(whole->shared_peak_bytes, summary->tree.peak_bytes);
}

void jg_summary_make(struct jg_summary *summary, const struct jg_digest *digest, const char *path)
{
    *summary = (struct jg_summary){
        .digest = digest,
        .path = path,
        .marks = &digest->marks,
        .alerts = &digest->alerts,
        .processes = &digest->processes,
        .wall_seconds = jg_seconds(jg_digest_wall_us(digest)),
        .tree = use_of(digest, JG_TREE),
        .main = use_of(digest, JG_MAIN),
        .descendants = use_of(digest, JG_DESCENDANTS),
        .whole.possible_peak_bytes = jg_possible_peak_bytes(digest),
        .whole.peak_source = jg_peak_source_find(digest),
        .whole.peak_parts = jg_peak_parts_find(digest),
        .whole.largest_process_bytes = highest(digest, JG_MEMORY_LARGEST_PROCESS, JG_TREE),
        .whole.shared_peak_bytes = highest(digest, JG_MEMORY_SHARED, JG_TREE),
        .whole.mapped_file_peak_bytes = highest(digest, JG_MEMORY_MAPPED_FILES, JG_TREE),
        .whole.samples = highest(digest, JG_SAMPLES, JG_RECORDER),
        .whole.recorder_cpu_seconds = highest(digest, JG_CPU_TIME, JG_RECORDER),
        .whole.peak_processes = highest(digest, JG_PROCESSES, JG_TREE),
    };
    summary->whole.peak_cores =
        jg_larger(highest(digest, JG_CPU_CORES, JG_TREE), summary->tree.mean_cores);
    jg_summary_fit_parts(summary);
    jg_outcome_find(&summary->outcome, digest);
    summary->advice = jg_advice_find(digest, &summary->outcome);
    jg_gpu_uses_find(&summary->gpus, digest);
    jg_allocator_uses_find(&summary->allocators, digest);
    jg_findings_find(summary);
    jg_caveats_gather(summary);
}

void jg_summary_free(struct jg_summary *summary)
{
    jg_findings_free(&summary->findings);
    jg_buffer_free(&summary->caveats);
    jg_buffer_free(&summary->allocators);
    jg_buffer_free(&summary->gpus);
}

double jg_process_peak_bytes(const struct jg_process_row *row, const struct jg_summary *summary)
{
    return jg_at_most(jg_real(row->peak_kib) * JG_KIB, summary->tree.peak_bytes);
}

double jg_phase_peak_bytes(const struct jg_phase_row *row, const struct jg_summary *summary)
{
    return jg_at_most(jg_real(row->peak_kib) * JG_KIB, summary->tree.peak_bytes);
}

double jg_allocation_used_seconds(const struct jg_summary *summary)
{
    const struct jg_digest *digest = summary->digest;
    double left = jg_seconds(digest->allocation.ends_unix_us) - jg_seconds(digest->start.unix_us) -
                  jg_seconds(jg_digest_wall_us(digest));
    return jg_larger(summary->wall_seconds, jg_seconds(digest->allocation.time_us) - left);
}

bool jg_began_late(const struct jg_summary *summary)
{
    return jg_allocation_used_seconds(summary) > summary->wall_seconds + LATE_SECONDS;
}
