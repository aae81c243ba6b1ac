#include "recorder/marks/spikes.h"

#include "base/number.h"
#include "marks/wire.h"

/* A briefer pause may only mean that the job had lost its core. */
#define SHORTEST_PAUSE_NS INT64_C(20000000)
/* Huge pages come at up to 32 MiB a millisecond. */
#define STEEPEST_KIB_PER_NS 0.032

enum {
    /* For each fault. The smallest huge page has four. */
    LEAST_HUGE_PAGES = 2,
    NOISE_KIB = 1024,
    /* Churn that is this many times slower than a spike does not explain it. */
    SLOWER_CHURN = 8,
    /* A process also faults on its code and its stack, so faults say a little too much. */
    PARTS_OF_PEAK = 20,
};

bool jg_spike_fits(int64_t top_kib, int64_t peak_kib)
{
    return top_kib - peak_kib <= peak_kib / PARTS_OF_PEAK;
}

static struct jg_spike take_pause(struct jg_spikes *spikes, const struct jg_spike_input *stretch)
{
    spikes->quiet_ns += stretch->ns;
    if (spikes->quiet_ns < SHORTEST_PAUSE_NS)
        return (struct jg_spike){.uncounted_kib_per_ns = spikes->uncounted_kib_per_ns};
    *spikes = (struct jg_spikes){0};
    return (struct jg_spike){.earlier = JG_SPIKE_CONFIRMED};
}

static void take_climb(struct jg_spikes *spikes, const struct jg_spikes *before,
                       const struct jg_spike_input *stretch)
{
    double grown_kib = (double)(stretch->kib - stretch->kib_before);
    spikes->grown_kib_per_ns = grown_kib / (double)jg_max(stretch->ns, 1);
    spikes->pages_per_fault =
        stretch->faulted_kib > 0 ? grown_kib / (double)stretch->faulted_kib : 1;
    /* A new climb may have begun just before the reading, and be far steeper than it seems. */
    double rate = before->uncounted_kib_per_ns > 0 ? spikes->grown_kib_per_ns : STEEPEST_KIB_PER_NS;
    bool is_uncounted = grown_kib > (double)(LEAST_HUGE_PAGES * stretch->faulted_kib);
    spikes->uncounted_kib_per_ns =
        jg_larger(is_uncounted ? rate : 0, before->uncounted_kib_per_ns / 2);
}

/* What the faults took if a climb by huge pages went on, or 0 if they are too many for that. */
static int64_t huge_rise_kib(const struct jg_spikes *before, const struct jg_spike_input *stretch)
{
    double kib = before->pages_per_fault * (double)stretch->faulted_kib;
    double steepest = jg_larger(2 * before->grown_kib_per_ns, STEEPEST_KIB_PER_NS);
    bool is_huge =
        before->pages_per_fault >= LEAST_HUGE_PAGES && kib <= steepest * (double)stretch->ns;
    return is_huge ? (int64_t)jg_smaller(kib, (double)stretch->peak_kib) : 0;
}

struct jg_spike jg_spikes_next(struct jg_spikes *spikes, const struct jg_spike_input *stretch)
{
    const struct jg_spikes before = *spikes;
    int64_t grown_kib = jg_max(stretch->kib - stretch->kib_before, 0);
    int64_t lost_kib = stretch->faulted_kib - grown_kib;
    int64_t huge_kib = stretch->kib < stretch->kib_before ? huge_rise_kib(&before, stretch) : 0;
    if (lost_kib < NOISE_KIB && grown_kib < NOISE_KIB && huge_kib == 0)
        return take_pause(spikes, stretch);

    double rate = lost_kib < NOISE_KIB ? 0 : (double)lost_kib / (double)jg_max(stretch->ns, 1);
    *spikes = (struct jg_spikes){.lost_kib_per_ns = rate};
    bool is_climb = grown_kib > jg_max(lost_kib, 0);
    if (is_climb)
        take_climb(spikes, &before, stretch);

    int64_t top_kib = stretch->kib_before + jg_max(stretch->faulted_kib, huge_kib);
    bool stands_out = before.lost_kib_per_ns * SLOWER_CHURN < rate;
    bool is_large = !is_climb && lost_kib > JG_LEAST_UNSEEN_SPIKE_KIB;
    bool is_spike = huge_kib > 0 || (stands_out && (before.grown_kib_per_ns > 0 || is_large));
    /* What seemed to be the top of a spike was then churn, or the foot of this climb. */
    bool goes_on = is_climb || rate * SLOWER_CHURN > before.lost_kib_per_ns;
    return (struct jg_spike){
        .top_kib = is_spike && jg_spike_fits(top_kib, stretch->peak_kib) ? top_kib : 0,
        .is_of_huge_pages = huge_kib > 0,
        .earlier = goes_on ? JG_SPIKE_REFUTED : JG_SPIKE_CONFIRMED,
        .uncounted_kib_per_ns = spikes->uncounted_kib_per_ns};
}
