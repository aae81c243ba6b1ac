#include "collect/tree/probing.h"

#include "base/clock.h"
#include "base/files.h"

/* Under 0.2 s, so that every state which lasts that long is read. */
#define LONGEST_GAP_US (170 * JG_MILLISECOND)
/* A sleeping process wakes us when it runs, but can fork unnoticed. More likely after a nap. */
#define LONGEST_NAPPING_GAP_US (500 * JG_MILLISECOND)
#define LONGEST_SLEEPING_GAP_US JG_SECOND
#define LONGEST_NAP_US (10 * JG_SECOND)
#define LONGEST_REST_US (10 * JG_SECOND)
#define ASLEEP_AFTER_US (80 * JG_MILLISECOND)

enum {
    /* Probes hurry if memory could move by this part of the peak, and this much, in a full gap. */
    NOTABLE_PARTS = 30,
    NOTABLE_KIB = 4 << 10,
    /* Then they slow down, to this many in the time for which it has been calm. */
    PROBES_PER_CALM = 6,
    /* A job is asleep while it uses less than this part of a core. */
    ASLEEP_PARTS = 200,
    READINGS_PER_SLEEP = 4,
};

void jg_probing_init(struct jg_probing *probing)
{
    *probing = (struct jg_probing){.wakeups.signal_fd = -1, .moved_us = JG_UNKNOWN};
}

static void set_wakeups(struct jg_probing *probing, struct jg_members *members, int64_t now_us)
{
    probing->is_asleep =
        now_us - probing->busy_us >= ASLEEP_AFTER_US && jg_wakeups_set(&probing->wakeups, members);
}

void jg_probing_take(struct jg_probing *probing, struct jg_members *members,
                     const struct jg_probing_input *input)
{
    int64_t gap_us = jg_max(input->to_us - input->from_us, 1);
    int64_t notable_kib = jg_max(input->peak_kib / NOTABLE_PARTS, NOTABLE_KIB);
    if (input->moved_kib >=
        jg_max(notable_kib * jg_min(gap_us, LONGEST_GAP_US) / LONGEST_GAP_US, JG_KIB))
        probing->moved_us = input->to_us;
    if (input->cpu_us - probing->cpu_us > gap_us / ASLEEP_PARTS)
        probing->busy_us = input->to_us;
    probing->cpu_us = input->cpu_us;
    if (input->has_run)
        jg_wakeups_clear(&probing->wakeups);
    /* Where samples come often, a job that runs briefly in each of them is not worth the timers. */
    if (input->has_run && input->interval_us <= LONGEST_GAP_US)
        probing->is_asleep = false;
    else if (input->has_run || !probing->is_asleep)
        set_wakeups(probing, members, input->to_us);
}

bool jg_probing_can_skip(struct jg_probing *probing, struct jg_members *members, bool is_look_due,
                         int64_t now_us)
{
    if (is_look_due && now_us - probing->busy_us < JG_SECOND)
        return false;
    enum jg_activity activity = jg_members_activity(members);
    if (activity == JG_MAY_HAVE_CHANGED || (activity == JG_COMPUTES && probing->is_asleep))
        return false;
    if (activity == JG_COMPUTES)
        probing->busy_us = now_us;
    else if (!probing->is_asleep)
        set_wakeups(probing, members, now_us);
    return true;
}

int64_t jg_probing_longest_gap_us(const struct jg_probing *probing, int64_t now_us)
{
    if (!probing->is_asleep || now_us - probing->woken_us < ASLEEP_AFTER_US)
        return LONGEST_GAP_US;
    return now_us - probing->busy_us < LONGEST_NAP_US ? LONGEST_NAPPING_GAP_US
                                                      : LONGEST_SLEEPING_GAP_US;
}

int64_t jg_probing_wanted_gap_us(const struct jg_probing *probing, int64_t now_us)
{
    return jg_known(probing->moved_us) ? (now_us - probing->moved_us) / PROBES_PER_CALM : INT64_MAX;
}

int64_t jg_probing_rest_us(const struct jg_probing *probing, int64_t now_us)
{
    return jg_min((now_us - probing->busy_us) / READINGS_PER_SLEEP, LONGEST_REST_US);
}
