#include "analysis/job/rank.h"

#include <signal.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"

/* A kill is noticed at the next sample, when its consequences may have been seen already. */
#define KILL_LAG_SECONDS 1.0

const struct jg_cgroup_figure jg_cgroup_figures[JG_CGROUP_FIGURES] = {
    {"peak_memory_bytes", JG_MEMORY},
    {"peak_cache_bytes", JG_MEMORY_CACHE},
    {"peak_shared_bytes", JG_MEMORY_SHARED},
    {"peak_swap_bytes", JG_SWAP},
    {"refault_bytes", JG_REFAULTS},
    {"oom_kills", JG_OOM_KILLS},
    {"cpu_seconds", JG_CPU_TIME},
    {"throttled_seconds", JG_CPU_THROTTLED_TIME},
    {"cpu_pressure_seconds", JG_CPU_PRESSURE},
    {"memory_pressure_seconds", JG_MEMORY_PRESSURE},
    {"io_pressure_seconds", JG_IO_PRESSURE},
};

static double failed_after(const struct jg_summary *summary)
{
    const struct jg_outcome *outcome = &summary->outcome;
    const struct jg_digest *digest = summary->digest;
    if (outcome->kind == JG_OUTCOME_SUCCESS || outcome->kind == JG_OUTCOME_RUNNING)
        return NAN;
    if (outcome->kind == JG_OUTCOME_OOM_KILL)
        return jg_smaller(jg_seconds(outcome->killed_us), summary->wall_seconds) - KILL_LAG_SECONDS;
    if (outcome->failure && outcome->failure->is_fatal == 1)
        return jg_seconds(outcome->failure->time_us);
    /* A pool ends its idle workers so once one has died, and they may be quicker to go. */
    if (outcome->signal == SIGTERM && outcome->phase_count == 0 && digest->allocation.name[0])
        return summary->wall_seconds + KILL_LAG_SECONDS;
    if (outcome->kind != JG_OUTCOME_UNKNOWN)
        return summary->wall_seconds;
    if (!digest->has_end)
        return summary->wall_seconds + jg_seconds(digest->last_gap_us);
    /* A process whose status nobody saw has failed if it vanished in the middle of a phase. */
    return digest->end.detached != 1 && outcome->phase_count > 0 ? summary->wall_seconds : NAN;
}

/* A group may go beyond memory.high, or hold several steps with a limit each. */
static double cgroup_room_bytes(const struct jg_digest *digest)
{
    const struct jg_allocation *allocation = &digest->allocation;
    return allocation->memory_kind == JG_LIMIT_ENFORCED && allocation->cgroup[0]
               ? jg_larger(jg_real(allocation->memory_bytes),
                           jg_digest_track(digest, JG_MEMORY, JG_CGROUP)->high)
               : NAN;
}

void jg_rank_make(struct jg_rank *rank, const struct jg_summary *summary)
{
    const struct jg_digest *digest = summary->digest;
    const struct jg_allocation *allocation = &digest->allocation;
    const struct jg_outcome *outcome = &summary->outcome;
    *rank = (struct jg_rank){
        .path = summary->path,
        .is_damaged = digest->reader.damage.skipped_bytes > 0,
        .rank = allocation->rank,
        .ranks = allocation->name[0] ? JG_UNKNOWN : allocation->ranks,
        .fills_its_node = allocation->local_ranks > 1 || allocation->owns_cgroup == 1,
        .started_at = jg_seconds(digest->start.unix_us),
        .wall_seconds = summary->wall_seconds,
        .failed_after = failed_after(summary),
        .outcome = *outcome,
        .tree = summary->tree,
        .main = summary->main,
        .descendants = summary->descendants,
        .whole = summary->whole,
        .advice = summary->advice,
        .cgroup_room_bytes = cgroup_room_bytes(digest),
        .floors = digest->floors,
        .most_unshared_bytes =
            jg_at_most(digest->most_unshared_bytes, summary->tree.sampled_peak_bytes) -
            summary->whole.peak_parts.bytes[JG_PART_HUGE],
        .mean_shared_bytes = jg_track_mean(jg_digest_track(digest, JG_MEMORY_SHARED, JG_TREE)),
    };
    rank->floors.list = (struct jg_buffer){0};
    jg_buffer_add(&rank->floors.list, digest->floors.list.data, digest->floors.list.size);
    jg_peak_objects_find(&rank->objects, digest);
    jg_text_copy(rank->boot_id, sizeof rank->boot_id, digest->start.boot_id);
    jg_text_copy(rank->host, sizeof rank->host, digest->start.host);
    jg_text_copy(rank->cgroup, sizeof rank->cgroup, allocation->cgroup);
    jg_text_copy(rank->phase, sizeof rank->phase,
                 outcome->phase_count ? outcome->phases[outcome->phase_count - 1] : "");
    rank->outcome.failure = NULL;
    rank->outcome.phase_metadata = NULL;
    rank->outcome.phase_count = 0;
    for (int i = 0; i < JG_CGROUP_FIGURES; i++)
        rank->cgroup_figures[i] =
            jg_digest_track(digest, jg_cgroup_figures[i].metric, JG_CGROUP)->high;
}

void jg_rank_free(struct jg_rank *rank)
{
    jg_buffer_free(&rank->floors.list);
    jg_buffer_free(&rank->objects);
}

double jg_rank_shared_share(const struct jg_rank *rank, double shared_bytes)
{
    const double *parts = rank->whole.peak_parts.bytes;
    return jg_larger(jg_smaller(shared_bytes / (parts[JG_PART_SHARED] + parts[JG_PART_TMPFS]), 1),
                     0);
}

double jg_rank_own_bytes(const struct jg_rank *rank, double bytes, double shared_bytes)
{
    return bytes - jg_smaller(rank->twice_bytes * jg_rank_shared_share(rank, shared_bytes), bytes);
}

struct jg_rank_label jg_rank_label(const struct jg_rank *rank)
{
    struct jg_rank_label label;
    const char *on = rank->host[0] ? " on " : "";
    if (jg_known(rank->rank))
        snprintf(label.text, sizeof label.text, "Rank %lld%s%s", (long long)rank->rank, on,
                 rank->host);
    else
        snprintf(label.text, sizeof label.text, "A process%s%s", on, rank->host);
    return label;
}
