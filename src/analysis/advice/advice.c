#include "analysis/advice/advice.h"

#include <stddef.h>

#include "base/number.h"

enum {
    /* Memory is rounded up by one step of 32 to 64, which is 3% at most. */
    MOST_MEMORY_STEPS = 64,
    /* Time is rounded up to whole minutes, and above two hours to ten minutes. */
    SHORT_STEP_SECONDS = 60,
    LONG_STEP_SECONDS = 600,
    LONG_JOB_SECONDS = 7200,
};

#define AT(member) offsetof(struct jg_advice, member)
static const size_t figures[] = {
    AT(memory_bytes), AT(plain_memory_bytes), AT(cpus),       AT(seconds),          AT(tasks),
    AT(nodes),        AT(used_nodes),         AT(gpus),       AT(gpu_memory_bytes), AT(task_cpus),
    AT(task_bytes),   AT(memory_cpus),        AT(cpu_bytes),  AT(given_gpus),       AT(used_gpus),
    AT(run_seconds),  AT(earlier_bytes),      AT(srun_bytes),
};

_Static_assert(JG_COUNT(figures) == JG_ADVICE_FIGURES, "a figure has no row");

double *jg_advice_figure(const struct jg_advice *advice, size_t index)
{
    return (double *)(void *)((char *)advice + figures[index]);
}

struct jg_advice jg_advice_unknown(void)
{
    struct jg_advice advice = {0};
    for (size_t i = 0; i < JG_COUNT(figures); i++)
        *jg_advice_figure(&advice, i) = NAN;
    return advice;
}

void jg_advice_cover(struct jg_advice *all, const struct jg_advice *other)
{
    for (size_t i = 0; i < JG_COUNT(figures); i++)
        *jg_advice_figure(all, i) =
            jg_larger(*jg_advice_figure(all, i), *jg_advice_figure(other, i));
    /* Every task gets the CPUs of the one that needs most. */
    if (!isnan(all->cpus))
        all->cpus = jg_larger(all->cpus, all->task_cpus * all->tasks);
    all->borrows_cpus |= other->borrows_cpus;
    all->is_lower_bound |= other->is_lower_bound;
    all->keeps_time |= other->keeps_time;
    all->met_limit |= other->met_limit;
}

double jg_round_up(double value, double step)
{
    if (!(value / step >= 0 && value / step < 0x1p52))
        return NAN;
    double down = (double)(int64_t)(value / step) * step;
    return down < value ? down + step : down;
}

double jg_round_up_bytes(double bytes)
{
    double step = JG_MIB;
    while (step * MOST_MEMORY_STEPS <= bytes && step < JG_GIB)
        step *= 2;
    return jg_round_up(bytes, step);
}

double jg_round_up_time(double seconds)
{
    return jg_round_up(seconds,
                       seconds > LONG_JOB_SECONDS ? LONG_STEP_SECONDS : SHORT_STEP_SECONDS);
}
