#include "collect/tree/peaks.h"

/* Larger than the helpers that a shell script runs by the hundred. */
#define LARGE_PROCESS_KIB (16 * JG_KIB)

static void raise_to(int64_t *peak, int64_t value)
{
    *peak = jg_max(*peak, value);
}

static bool has_ended(const struct jg_member *member)
{
    bool had_memory = jg_memory_resident(&member->memory_before) > 0;
    return had_memory && (member->gone || jg_memory_resident(&member->memory) == 0);
}

static int64_t steady_charge(const struct jg_member *member)
{
    return member->fresh ? 0 : jg_min(member->charge_kib, member->charge_before_kib);
}

/* The mapped files in a resident size that it reached after its reading `last`. */
static int64_t files_at(int64_t resident, const struct jg_memory *last, double file_share)
{
    return last->files +
           (int64_t)(file_share * (double)jg_max(resident - jg_memory_resident(last), 0));
}

/* The most that it held since the last tick, without its mapped files; 0 if it never fell back. */
static int64_t spike_of(const struct jg_member *member)
{
    const struct jg_memory *now = &member->memory;
    const struct jg_memory *before = &member->memory_before;
    if (now->high_water <= before->high_water || now->high_water <= jg_memory_resident(now))
        return 0;
    double file_share = now->files < before->files ? member->file_share_before : 0;
    return now->high_water - jg_max(now->files, files_at(now->high_water, before, file_share));
}

static void consider_suspect(struct jg_peaks *peaks, const struct jg_member *member,
                             const struct jg_peak_inputs *inputs, int64_t steady)
{
    const struct jg_memory *last = &member->memory_before;
    bool vanished = member->gone && !member->reaped_by_watcher;
    int64_t last_faults =
        vanished ? inputs->hidden_faults : member->new_faults + member->last_faults;
    struct jg_suspect suspect = {
        .reach = jg_memory_resident(last) + jg_member_kib_of_faults(member, last_faults),
        .others = steady,
        .last = *last,
        .in_common = member->inherited_before_kib + jg_min(last->shared, inputs->shared),
        .pid = member->pid,
        .file_share = member->file_share_before,
    };

    if (suspect.reach > peaks->seen.reach)
        peaks->seen = suspect;
    if (jg_memory_resident(last) > jg_memory_resident(&peaks->heaviest.last))
        peaks->heaviest = suspect;
}

/* Whether its page faults tell its size: it was at its greatest and growing, not freeing and
 * taking by turns. */
static bool was_climbing(const struct jg_member *member)
{
    const struct jg_memory *last = &member->memory_before;
    return member->grew_before && member->file_share_before == 0 &&
           jg_memory_resident(last) >= last->high_water - last->high_water / 10 - JG_KIB;
}

/* Our only reading of its program came in the middle of exec or exit, or found a zombie. */
static bool was_seen_empty(const struct jg_members *members, const struct jg_member *member)
{
    return !member->is_ours && member->pid != members->target->main_pid &&
           jg_memory_resident(&member->memory_before) == 0 &&
           jg_memory_resident(&member->memory) == 0;
}

/* A child that is smaller than the largest process leaves no high-water mark, only its faults. If
 * several ended in this tick, one had at least their mean, and all may have lived at once. */
static void consider_brief(struct jg_peaks *peaks, const struct jg_members *members,
                           const struct jg_peak_inputs *inputs, int64_t steady)
{
    int64_t faulted = inputs->hidden_faults * jg_page_kib();
    int64_t count = inputs->unseen_ids;
    int64_t seen = 0, largest_empty = 0, all_empty = 0;
    bool any_empty = false;
    if (members->target->attached && !peaks->started)
        return; /* the faults of a first reading are from before we came */
    JG_EACH_MEMBER (member, members) {
        bool vanished = member->gone && !member->reaped_by_watcher;
        int64_t own = (member->new_faults + member->last_faults) * jg_page_kib();
        if (was_seen_empty(members, member) && (member->fresh || member->gone)) {
            any_empty = true;
            all_empty += own;
            raise_to(&largest_empty, own);
        }
        if (!has_ended(member) || !(vanished || was_climbing(member)))
            continue;
        if (!was_climbing(member))
            return;
        count++;
        faulted += own;
        seen = jg_max(seen, member->charge_before_kib);
    }
    struct jg_brief brief = {steady, jg_max(seen + faulted / jg_max(count, 1), largest_empty),
                             seen + faulted + all_empty};
    if ((count > 0 || any_empty) && brief.together >= LARGE_PROCESS_KIB &&
        brief.others + brief.size > peaks->brief.others + peaks->brief.size)
        peaks->brief = brief;
}

/* Workers that climb together and end together reach their top between two samples. It lies
 * between the earlier sample and that plus all that they touched since, and too low a figure does
 * the more harm. This holds only for the last stretch of a climb, as steep as the one before. */
static void consider_last_stretch(struct jg_peaks *peaks, const struct jg_members *members,
                                  const struct jg_peak_inputs *inputs)
{
    int64_t faults = inputs->hidden_faults;
    int climbers = 0, ended = 0;
    JG_EACH_MEMBER (member, members) {
        faults += member->new_faults + member->last_faults;
        climbers += member->charge_before_kib >= LARGE_PROCESS_KIB;
        ended += member->charge_before_kib >= LARGE_PROCESS_KIB && has_ended(member);
    }
    int64_t gained = jg_min(faults * jg_page_kib(), 2 * peaks->growth_before);
    if (climbers < 2 || ended == 0 || gained <= 0 || gained > peaks->total_before / 5)
        return;
    raise_to(&peaks->peak, peaks->total_before + gained * 2 / 3);
    raise_to(&peaks->possible_peak, peaks->total_before + gained);
}

/* Returns how far a spike took the member above its steady charge. */
static int64_t track_member(struct jg_peaks *peaks, struct jg_member *member, pid_t main_pid)
{
    const struct jg_memory *now = &member->memory;
    int64_t spike = peaks->started ? spike_of(member) : 0;
    int64_t shared = jg_max(now->shared, member->memory_before.shared);
    int64_t inherited =
        member->fresh ? member->share.birth_kib
                      : jg_max(member->inherited_before_kib, now->anonymous - member->charge_kib);
    int64_t own_spike = spike - shared - inherited;

    raise_to(&member->peak_kib,
             jg_max(member->charge_kib + now->shared, own_spike + (spike ? shared : 0)));
    raise_to(&peaks->largest_process, jg_max(now->anonymous + now->shared, spike));
    raise_to(&peaks->largest_resident, now->high_water);
    if (member->pid == main_pid)
        raise_to(&peaks->main_peak, member->peak_kib);
    return jg_max(own_spike - steady_charge(member), 0);
}

void jg_peaks_update(struct jg_peaks *peaks, struct jg_members *members,
                     const struct jg_peak_inputs *inputs)
{
    int64_t steady = jg_min(inputs->shared, peaks->shared_before);
    JG_EACH_MEMBER (member, members)
        steady += steady_charge(member);

    consider_brief(peaks, members, inputs, steady);
    consider_last_stretch(peaks, members, inputs);
    int64_t highest_spike = 0;
    int64_t all_spikes = 0;
    JG_EACH_MEMBER (member, members) {
        if (has_ended(member))
            consider_suspect(peaks, member, inputs, steady);
        if (!member->gone) {
            int64_t spike = track_member(peaks, member, members->target->main_pid);
            raise_to(&highest_spike, spike);
            all_spikes += spike;
        }
        member->charge_before_kib = member->charge_kib;
        member->inherited_before_kib = member->memory.anonymous - member->charge_kib;
        if (member->touched && jg_memory_resident(&member->memory) > 0) {
            member->file_share_before = member->file_share;
            member->grew_before = member->grows;
        } else if (member->stat.state == 'S') {
            member->file_share_before = 0;
            member->grew_before = false;
        }
    }
    int64_t hidden = inputs->hidden_faults * jg_page_kib();
    if (hidden > peaks->unseen.reach)
        peaks->unseen = (struct jg_suspect){.reach = hidden, .others = steady};

    raise_to(&peaks->peak, jg_max(inputs->total, steady + highest_spike));
    raise_to(&peaks->peak, peaks->largest_process);
    if (inputs->copier_ended)
        raise_to(&peaks->peak, peaks->likely_total_before);
    raise_to(&peaks->possible_peak, jg_max(peaks->peak, steady + all_spikes));
    peaks->shared_before = inputs->shared;
    peaks->likely_total_before = inputs->total + inputs->likely_copies;
    peaks->growth_before = inputs->total - peaks->total_before;
    peaks->total_before = inputs->total;
    peaks->started = true;
}

void jg_peaks_take_brief(struct jg_peaks *peaks, int64_t largest_resident)
{
    const struct jg_brief *brief = &peaks->brief;
    raise_to(&peaks->peak, brief->others + jg_min(brief->size, largest_resident));
    raise_to(&peaks->possible_peak, peaks->peak);
    if (largest_resident >= LARGE_PROCESS_KIB)
        raise_to(&peaks->possible_peak, brief->others + brief->together);
}

int64_t jg_peaks_take_reaped(struct jg_peaks *peaks, int64_t largest_resident, pid_t *pid)
{
    if (largest_resident <= peaks->largest_resident)
        return 0;
    peaks->largest_resident = largest_resident;

    /* One that was seen at nearly that size beats one to which only others' faults may point. */
    const struct jg_suspect *seen = &peaks->heaviest;
    if (jg_memory_resident(&seen->last) < largest_resident - largest_resident / 4 ||
        seen->reach < largest_resident - largest_resident / 50)
        seen = &peaks->seen;
    int64_t held = largest_resident;
    int64_t own = held;
    *pid = 0;
    /* With huge pages neither's faults come near it; then the one that had more is likelier. */
    if (seen->reach >= largest_resident - largest_resident / 4 ||
        seen->reach > 2 * peaks->unseen.reach + LARGE_PROCESS_KIB) {
        *pid = seen->pid;
        held -= files_at(largest_resident, &seen->last, seen->file_share);
        own = held - seen->in_common;
        raise_to(&peaks->peak, seen->others + own);
    } else {
        /* If it was forked, its size includes pages of the others; its faults are its own. */
        raise_to(&peaks->peak, peaks->unseen.others + jg_min(held, peaks->unseen.reach));
        /* More faults than its size means that there were several like it, at once or in turn. */
        int64_t together = held >= LARGE_PROCESS_KIB ? jg_max(held, peaks->unseen.reach) : held;
        raise_to(&peaks->possible_peak, peaks->unseen.others + together);
    }
    raise_to(&peaks->largest_process, held);
    raise_to(&peaks->peak, held);
    raise_to(&peaks->possible_peak, peaks->peak);
    return own;
}
