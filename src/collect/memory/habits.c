#include "collect/memory/habits.h"

#include "base/clock.h"
#include "collect/memory/sources/filling.h"
#include "collect/memory/sources/reuse.h"
#include "collect/memory/sources/runtime.h"

#define ASK_EVERY_US (100 * JG_MILLISECOND)

enum {
    /* Less is no finding, whatever it is. */
    LEAST_COMPARED_KIB = 32 << 10,
    /* Pages are compared again when the copies have grown by this part. */
    COMPARE_AGAIN_PARTS = 8,
    MOST_ASKED = 4,
};

void jg_habits_add_series(struct jg_habits *habits, struct jg_frame *frame)
{
    habits->filled_series = jg_frame_add(frame, JG_MEMORY_FILLED, JG_TREE);
    habits->exits_series = jg_frame_add(frame, JG_MEMORY_FREED_BY_EXITS, JG_TREE);
    habits->reread_series = jg_frame_add(frame, JG_MAPPED_REREAD, JG_TREE);
}

static struct jg_process *process_of(const struct jg_estimate *estimate,
                                     const struct jg_member *member)
{
    return jg_process_find(&estimate->processes, member->space.id);
}

static void follow_filling(struct jg_habits *habits, struct jg_estimate *estimate,
                           struct jg_members *members, const struct jg_objects *objects)
{
    JG_EACH_MEMBER (member, members) {
        struct jg_process *process = member->touched ? process_of(estimate, member) : NULL;
        if (process)
            jg_filling_follow_process(process, member, estimate->now_us, &members->text);
    }
    const struct jg_parts *parts = &estimate->figures.parts;
    jg_filling_follow_segments(&habits->segments, objects, parts->shared + parts->huge);
    habits->filled = habits->segments.filled;
    JG_EACH_ITEM (process, &estimate->processes, const struct jg_process)
        habits->filled += jg_min(process->filling.filled, process->charge + process->now.swap);
}

static void follow_falls(struct jg_habits *habits, const struct jg_estimate *estimate,
                         struct jg_members *members)
{
    int64_t ended = 0, now_us = estimate->now_us;
    JG_EACH_ITEM (process, &estimate->processes, const struct jg_process)
        ended += process->now.has_ended ? jg_max(process->peak, 1) : 0;
    jg_falls_take(&habits->falls, now_us, estimate->figures.level + estimate->figures.swap, ended);
    if (now_us - habits->asked_us < ASK_EVERY_US)
        return;
    int asked = 0;
    JG_EACH_MEMBER (member, members) {
        if (!member->touched || !jg_falls_may_be_of(&habits->falls, member->peak_kib) ||
            asked++ >= MOST_ASKED)
            continue;
        habits->asked_us = now_us;
        if (jg_is_python_exiting(member->reading_pid, &members->text))
            jg_falls_take_exiting(&habits->falls);
    }
}

/* The fork that has copied most stands for all. */
static double reused_share(const struct jg_estimate *estimate, struct jg_members *members)
{
    const struct jg_member *fork = NULL;
    int64_t most = 0, parent_id = 0;
    JG_EACH_MEMBER (member, members) {
        const struct jg_process *process = process_of(estimate, member);
        if (process && process->parent && process->copied > most) {
            most = process->copied;
            parent_id = process->parent;
            fork = member;
        }
    }
    const struct jg_process *parent = jg_process_find(&estimate->processes, parent_id);
    if (!fork || !parent)
        return 0;
    return jg_smaller(jg_real(jg_reused_kib(fork, (pid_t)parent->now.pid)) / (double)most, 1);
}

static void follow_copies(struct jg_habits *habits, const struct jg_estimate *estimate,
                          struct jg_members *members)
{
    int64_t copies = estimate->figures.copied;
    /* Copies rise only at a look at the page tables, which costs more and has a budget. */
    if (copies < LEAST_COMPARED_KIB) {
        habits->compared_copies = 0;
        habits->reused_share = 0;
    } else if (copies > habits->compared_copies + habits->compared_copies / COMPARE_AGAIN_PARTS) {
        habits->compared_copies = copies;
        habits->reused_share = reused_share(estimate, members);
    }
    habits->copied = (int64_t)((1 - habits->reused_share) * (double)copies);
}

void jg_habits_update(struct jg_habits *habits, struct jg_estimate *estimate,
                      struct jg_members *members, const struct jg_objects *objects,
                      const struct jg_usage *used)
{
    follow_filling(habits, estimate, members, objects);
    follow_falls(habits, estimate, members);
    follow_copies(habits, estimate, members);
    jg_rereads_update(&habits->rereads, members, used, estimate->now_us);
}

void jg_habits_publish(const struct jg_habits *habits, struct jg_frame *frame)
{
    jg_frame_set(frame, habits->filled_series, habits->filled);
    jg_frame_set(frame, habits->exits_series, habits->falls.by_exits);
    jg_frame_set(frame, habits->reread_series, habits->rereads.proven_kib);
}

void jg_habits_free(struct jg_habits *habits)
{
    jg_buffer_free(&habits->rereads.files);
}
