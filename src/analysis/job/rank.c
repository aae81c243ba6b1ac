#include "analysis/job/rank.h"

#include <stdio.h>

#include "analysis/digest/digest.h"
#include "analysis/findings/finding.h"
#include "analysis/outcome/failure_time.h"
#include "base/clock.h"
#include "base/text.h"

/* A group may go beyond memory.high, or hold several steps with a limit each. */
static double cgroup_room_bytes(const struct jg_digest *digest)
{
    const struct jg_allocation *allocation = &digest->allocation;
    return allocation->memory_kind == JG_LIMIT_ENFORCED && allocation->cgroup[0]
               ? jg_larger(jg_real(allocation->memory_bytes),
                           jg_digest_track(digest, JG_MEMORY, JG_CGROUP)->high)
               : NAN;
}

static double latest(const struct jg_digest *digest, enum jg_metric metric)
{
    const struct jg_reader *reader = &digest->reader;
    return jg_reader_value(reader, jg_reader_find(reader, metric, jg_scope_names[JG_TREE]));
}

static double gpu_percent(const struct jg_summary *summary, bool is_now)
{
    double sum = 0, count = 0;
    JG_EACH_ITEM (gpu, &summary->gpus, const struct jg_gpu_use) {
        double percent = is_now ? gpu->now.util_percent : jg_gpu_mean_util_percent(gpu);
        if (!isnan(percent) && !jg_gpu_was_unused(gpu)) {
            sum += percent;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

void jg_rank_make(struct jg_rank *rank, const struct jg_digest *digest,
                  const struct jg_summary *summary, const struct jg_outcome *outcome,
                  const struct jg_buffer *findings)
{
    const struct jg_allocation *allocation = &digest->allocation;
    const struct jg_totals *totals = &summary->totals;
    bool is_running = outcome->kind == JG_OUTCOME_RUNNING;
    *rank = (struct jg_rank){
        .is_damaged = digest->reader.damage.skipped_bytes > 0,
        .rank = allocation->rank,
        .ranks = allocation->name[0] ? JG_UNKNOWN : allocation->ranks,
        .pid = digest->start.pid,
        .watcher_pid =
            strcmp(digest->start.mode, "run") == 0 ? digest->start.watcher_pid : JG_UNKNOWN,
        .host_cpus = digest->start.host_cpus,
        .allocation = *allocation,
        .started_at = jg_seconds(digest->start.unix_us),
        .failed_after = jg_failed_after(digest, outcome),
        .outcome = *outcome,
        .totals = *totals,
        .now = {NAN, NAN, NAN, NAN, NAN},
        .gpu_percent = gpu_percent(summary, false),
        .need = jg_need_find(digest, outcome,
                             (struct jg_held_back){jg_findings_named(findings, "thrashing"),
                                                   jg_findings_named(findings, "cpu-throttled")}),
        .cgroup_room_bytes = cgroup_room_bytes(digest),
        .lower_bound = digest->lower_bound,
        .most_unshared_bytes =
            jg_at_most(digest->most_unshared_bytes, totals->tree.sampled_peak_bytes) -
            totals->peak_parts.bytes[JG_PART_HUGE],
        .mean_shared_bytes = jg_track_mean(jg_digest_track(digest, JG_MEMORY_SHARED, JG_TREE)),
    };
    if (is_running)
        rank->now = (struct jg_use_now){latest(digest, JG_MEMORY), latest(digest, JG_MEMORY_SHARED),
                                        latest(digest, JG_SWAP), latest(digest, JG_CPU_CORES),
                                        gpu_percent(summary, true)};
    rank->lower_bound.list = (struct jg_buffer){0};
    jg_buffer_add(&rank->lower_bound.list, digest->lower_bound.list.data,
                  digest->lower_bound.list.size);
    jg_peak_objects_find(&rank->objects, digest);
    jg_text_copy(rank->id, sizeof rank->id, digest->start.id);
    jg_text_copy(rank->enclosing_id, sizeof rank->enclosing_id, digest->start.enclosing_id);
    JG_EACH_STRING (word, &digest->start.command) {
        size_t used = strlen(rank->command);
        snprintf(rank->command + used, sizeof rank->command - used, "%s%s", used ? " " : "",
                 used ? word : basename(word));
    }
    jg_text_copy(rank->boot_id, sizeof rank->boot_id, digest->start.boot_id);
    jg_text_copy(rank->host, sizeof rank->host, digest->start.host);
    jg_text_copy(rank->phase, sizeof rank->phase,
                 outcome->phase_count ? outcome->phases[outcome->phase_count - 1] : "");
    rank->outcome.failure = NULL;
    rank->outcome.where.place.stack = 0;
    rank->outcome.phase_metadata = NULL;
    rank->outcome.phase_count = 0;
}

void jg_rank_free(struct jg_rank *rank)
{
    jg_buffer_free(&rank->lower_bound.list);
    jg_buffer_free(&rank->objects);
    jg_buffer_free(&rank->gpus);
}

double jg_rank_shared_share(const struct jg_rank *rank, double shared_bytes)
{
    const double *parts = rank->totals.peak_parts.bytes;
    return jg_larger(jg_smaller(shared_bytes / (parts[JG_PART_SHARED] + parts[JG_PART_TMPFS]), 1),
                     0);
}

double jg_rank_own_bytes(const struct jg_rank *rank, double bytes, double shared_bytes)
{
    return bytes -
           jg_smaller(rank->duplicate_bytes * jg_rank_shared_share(rank, shared_bytes), bytes);
}

struct jg_rank_label jg_rank_label(const struct jg_rank *rank)
{
    struct jg_rank_label label;
    char who[JG_BRIEF_COMMAND_BYTES + 16] = "A process";
    if (jg_known(rank->rank) || jg_known(rank->pid))
        snprintf(who, sizeof who, "%s %lld", jg_known(rank->rank) ? "Rank" : "Process",
                 (long long)jg_or(rank->rank, rank->pid));
    if (rank->step && !rank->step[0] && !jg_known(rank->rank) && !rank->allocation.name[0])
        snprintf(who, sizeof who, "The step `%s`", rank->command);
    bool has_step = rank->step && rank->step[0];
    snprintf(label.text, sizeof label.text, "%s%s%.32s%s%s", who, has_step ? " of step " : "",
             has_step ? rank->step : "", rank->host[0] ? " on " : "", rank->host);
    return label;
}
