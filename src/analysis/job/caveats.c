#include "analysis/job/caveats.h"

#include "analysis/job/job.h"
#include "base/units.h"

/* Smaller doubts about the peak are within its stated accuracy. */
#define NOTABLE_RATIO 1.05
#define NOTABLE_BYTES (32.0 * JG_MIB)

void jg_describe_damage(struct jg_buffer *out, const struct jg_damage *damage)
{
    if (damage->skipped_bytes > 0 || damage->skipped_samples > 0)
        jg_buffer_printf(out,
                         "The recording is damaged: %lld bytes, and %lld samples that depend on "
                         "them, are left out.",
                         (long long)(damage->skipped_bytes + damage->cut_bytes),
                         (long long)damage->skipped_samples);
    else if (damage->cut_bytes > 0)
        jg_buffer_printf(out,
                         "The recording is cut short or damaged in its last record: %lld bytes are "
                         "left out.",
                         (long long)damage->cut_bytes);
}

static void end_caveat(struct jg_buffer *caveats)
{
    if (caveats->size > 0 && caveats->data[caveats->size - 1])
        jg_buffer_add_byte(caveats, '\0');
}

static bool is_notably_more(double bytes, double than)
{
    return bytes > than * NOTABLE_RATIO && bytes > than + NOTABLE_BYTES;
}

static void tell_of_sampled_peak(struct jg_summary *summary)
{
    struct jg_label sampled = jg_format_size(summary->tree.sampled_peak_bytes);
    if (summary->job && summary->job->outer_count > 1)
        jg_buffer_add_string(&summary->caveats,
                             "The ranks' peaks are added up, but may have come at different times "
                             "or between samples. The samples show %s at once.",
                             sampled.text);
    else
        jg_buffer_add_string(
            &summary->caveats,
            "The peak fell between samples, which saw %s at most. It comes from %s.", sampled.text,
            summary->whole.peak_source == JG_PEAK_FROM_CGROUP ? "the cgroup's high-water mark"
                                                              : "high-water marks and page faults");
}

static void doubt_the_peak(struct jg_summary *summary)
{
    const struct jg_use *tree = &summary->tree;
    if (is_notably_more(tree->peak_bytes, tree->sampled_peak_bytes))
        tell_of_sampled_peak(summary);
    if (is_notably_more(summary->whole.possible_peak_bytes, tree->peak_bytes))
        jg_buffer_add_string(&summary->caveats,
                             "If all that the job took between samples was held at once, the peak "
                             "was as high as %s. The advice allows for that.",
                             jg_format_size(summary->whole.possible_peak_bytes).text);
}

static void doubt_the_gpus(struct jg_summary *summary)
{
    bool hidden = false, shared = false;
    JG_EACH_ITEM (gpu, &summary->gpus, const struct jg_gpu_use) {
        hidden |= gpu->memory_is_the_devices && !isnan(gpu->peak_bytes);
        shared |= gpu->record->is_shared == 1 && gpu->record->is_used == 1;
    }
    if (hidden)
        jg_buffer_add_string(&summary->caveats,
                             "The driver does not tell the job's own GPU memory, as happens in "
                             "containers and under WSL, so the figure is the whole device's.");
    if (shared)
        jg_buffer_add_string(
            &summary->caveats,
            "Other processes used the same GPU. Its occupancy and energy include theirs.");
}

void jg_caveats_gather(struct jg_summary *summary)
{
    const struct jg_digest *digest = summary->digest;
    struct jg_buffer *caveats = &summary->caveats;
    jg_buffer_clear(caveats);
    struct jg_damage damage = digest->reader.damage;
    if (summary->outcome.kind == JG_OUTCOME_RUNNING)
        damage.cut_bytes = 0; /* the record is being written */
    jg_describe_damage(caveats, &damage);
    end_caveat(caveats);
    doubt_the_peak(summary);
    doubt_the_gpus(summary);
    if (summary->marks->lost_phases > 0)
        jg_buffer_add_string(caveats,
                             "%lld calls of phases are left out: they were nested too deeply, or "
                             "their thread could not get the memory to share them.",
                             (long long)summary->marks->lost_phases);

    int64_t left = digest->end.detached == 1 ? 0 : digest->end.leftover_processes;
    if (left > 0)
        jg_buffer_printf(caveats, "%lld %s still running when the command ended.", (long long)left,
                         left == 1 ? "process was" : "processes were");
    end_caveat(caveats);
    for (size_t i = 0; i < JG_ITEM_COUNT(&digest->notes, struct jg_note); i++) {
        jg_buffer_add_text(caveats, JG_ITEMS(&digest->notes, struct jg_note)[i].text);
        end_caveat(caveats);
    }
}

static void tell_of_damage(struct jg_job *job)
{
    size_t others = job->damaged_count - job->lead->is_damaged;
    if (others == 0)
        return;
    const struct jg_rank *first = JG_ITEMS(&job->ranks, struct jg_rank);
    while (first == job->lead || !first->is_damaged)
        first++;
    if (others == 1)
        jg_buffer_add_string(&job->summary.caveats, "%s is damaged, and part of it is left out.",
                             first->path);
    else
        jg_buffer_add_string(&job->summary.caveats,
                             "%s and %zu more are damaged, and parts of them are left out.",
                             first->path, others - 1);
}

void jg_caveats_add_others(struct jg_job *job)
{
    struct jg_buffer *caveats = &job->summary.caveats;
    const struct jg_rank *ranks = JG_ITEMS(&job->ranks, struct jg_rank);
    JG_EACH_ITEM (first, &job->lists.notes, const struct jg_first_note) {
        if (!jg_digest_has_note(job->summary.digest, first->note.topic))
            jg_buffer_add_string(caveats, "%s: %s", jg_rank_label(&ranks[first->recording]).text,
                                 first->note.text);
    }
    tell_of_damage(job);
    JG_EACH_STRING (complaint, &job->complaints)
        jg_buffer_add_string(caveats, "A recording is left out: %s.", complaint);
}
