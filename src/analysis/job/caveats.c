#include "analysis/job/caveats.h"

#include "analysis/digest/digest.h"
#include "analysis/job/lists.h"
#include "base/units.h"
#include "recording/blame_text.h"

/* Two figures for the peak that differ by less are within its stated accuracy. */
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

static void add_sampled_peak_caveat(struct jg_job *job)
{
    struct jg_label sampled = jg_format_size(job->totals.tree.sampled_peak_bytes);
    if (job->rank_count > 1)
        jg_buffer_add_string(&job->caveats,
                             "The peak is the sum of the ranks' peaks, which may have come at "
                             "different times or between samples. The samples show %s at once.",
                             sampled.text);
    else
        jg_buffer_add_string(
            &job->caveats,
            "The peak fell between samples, which saw %s at most. The peak is taken from %s.",
            sampled.text,
            job->totals.peak_source == JG_PEAK_FROM_CGROUP ? "the cgroup's high-water mark"
                                                           : "high-water marks and page faults");
}

static void add_peak_caveats(struct jg_job *job)
{
    const struct jg_use *tree = &job->totals.tree;
    if (is_notably_more(tree->peak_bytes, tree->sampled_peak_bytes))
        add_sampled_peak_caveat(job);
    if (is_notably_more(job->totals.possible_peak_bytes, tree->peak_bytes))
        jg_buffer_add_string(
            &job->caveats,
            "The peak may have been as high as %s, if the memory that the job "
            "allocated between samples was all in use at once. The advice allows for that.",
            jg_format_size(job->totals.possible_peak_bytes).text);
}

static void add_gpu_caveats(struct jg_job *job)
{
    bool hidden = false, shared = false;
    JG_EACH_ITEM (gpu, &job->gpus, const struct jg_gpu_use) {
        hidden |= gpu->memory_is_device_wide && !isnan(gpu->peak_bytes);
        shared |= gpu->record.is_shared == 1 && gpu->record.is_used == 1;
    }
    if (hidden)
        jg_buffer_add_string(&job->caveats,
                             "The driver does not report the job's own GPU memory, as happens in "
                             "containers and under WSL, so the figure is the whole device's.");
    if (shared)
        jg_buffer_add_string(
            &job->caveats,
            "Other processes used the same GPU. Its occupancy and energy include theirs.");
}

static void add_leftovers_caveat(struct jg_job *job)
{
    const struct jg_end *end = job->details.end;
    long long count = end->detached == 1 ? 0 : end->leftover_processes;
    if (count <= 0)
        return;
    jg_buffer_printf(&job->caveats, "%lld %s still running when the command ended", count,
                     count == 1 ? "process was" : "processes were");
    if (end->leftover_names[0])
        jg_buffer_printf(&job->caveats, ": %s%s", end->leftover_names,
                         count > JG_NAMED_LEFTOVERS ? " and more" : "");
    jg_buffer_add_string(&job->caveats,
                         ". jobgauge left %s alone, and counts nothing after that moment. If the "
                         "job needs %s work, make the command wait for it.",
                         count == 1 ? "it" : "them", count == 1 ? "its" : "their");
}

static void add_missing_ranks_caveat(struct jg_job *job)
{
    if (job->missing_count == 0)
        return;
    struct jg_buffer *caveats = &job->caveats;
    bool is_one = job->missing_count == 1;
    jg_buffer_printf(
        caveats,
        "%lld of %lld ranks %s missing from these figures: no recording was read for rank%s ",
        (long long)job->missing_count, (long long)job->lead->ranks, is_one ? "is" : "are",
        is_one ? "" : "s");
    jg_describe_ranks(caveats, JG_ITEMS(&job->missing, int64_t),
                      JG_ITEM_COUNT(&job->missing, int64_t), job->missing_count);
    jg_buffer_add_string(caveats, ".");
}

static void add_damaged_ranks_caveat(struct jg_job *job)
{
    size_t others = job->damaged_count - job->lead->is_damaged;
    if (others == 0)
        return;
    const struct jg_rank *first = JG_ITEMS(&job->ranks, struct jg_rank);
    while (first == job->lead || !first->is_damaged)
        first++;
    if (others == 1)
        jg_buffer_add_string(&job->caveats, "%s is damaged, and part of it is left out.",
                             first->path);
    else
        jg_buffer_add_string(&job->caveats,
                             "%s and %zu more are damaged, and parts of them are left out.",
                             first->path, others - 1);
}

/* The recorder's notes: all of the lead rank's, and the first on each topic that it lacks. */
static void add_notes(struct jg_job *job)
{
    const struct jg_rank *ranks = JG_ITEMS(&job->ranks, struct jg_rank);
    JG_EACH_ITEM (note, &job->lead_digest->notes, const struct jg_note) {
        jg_buffer_add_text(&job->caveats, note->text);
        end_caveat(&job->caveats);
    }
    JG_EACH_ITEM (first, &job->notes, const struct jg_first_note) {
        if (!jg_digest_has_note(job->lead_digest, first->note.topic))
            jg_buffer_add_string(&job->caveats, "%s: %s",
                                 jg_rank_label(&ranks[first->rank_index]).text, first->note.text);
    }
}

void jg_caveats_find(struct jg_job *job)
{
    struct jg_damage damage = job->details.damage;
    if (job->outcome.kind == JG_OUTCOME_RUNNING)
        damage.cut_bytes = 0; /* the record is being written */
    jg_describe_damage(&job->caveats, &damage);
    end_caveat(&job->caveats);
    add_peak_caveats(job);
    add_gpu_caveats(job);
    if (job->phase_sums.lost_calls > 0)
        jg_buffer_add_string(&job->caveats,
                             "%lld calls of phases are left out: they were nested too deeply, or "
                             "their thread could not allocate the shared memory that reports them.",
                             (long long)job->phase_sums.lost_calls);
    if (job->is_running && job->outcome.kind != JG_OUTCOME_RUNNING)
        jg_buffer_add_string(&job->caveats,
                             "Other ranks are still running, so these figures may grow.");
    add_leftovers_caveat(job);
    add_notes(job);
    add_missing_ranks_caveat(job);
    add_damaged_ranks_caveat(job);
    JG_EACH_STRING (complaint, &job->complaints)
        jg_buffer_add_string(&job->caveats, JG_LEFT_OUT_FORMAT, complaint);
}

void jg_caveats_add_complaint(struct jg_job *job, const char *complaint)
{
    jg_buffer_add_string(&job->complaints, "%s", complaint);
    jg_buffer_add_string(&job->caveats, JG_LEFT_OUT_FORMAT, complaint);
}
