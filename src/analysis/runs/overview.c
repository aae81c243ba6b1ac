#include "analysis/runs/overview.h"

#include "analysis/job/advise.h"
#include "analysis/job/advise_memory.h"
#include "analysis/job/headlines.h"
#include "analysis/job/waste.h"
#include "base/text.h"

#define AT(member) offsetof(struct jg_overview, member)
static const size_t numbers[] = {
    AT(started_at),    AT(wall_seconds),  AT(run_seconds),    AT(cpu_seconds),    AT(mean_cores),
    AT(peak_bytes),    AT(gpus),          AT(gpu_percent),    AT(gpu_bytes),      AT(ranks),
    AT(exit_code),     AT(signal),        AT(given_bytes),    AT(given_cores),    AT(given_seconds),
    AT(time_percent),  AT(reserved_gpus), AT(reserved_bytes), AT(reserved_cores), AT(alone_bytes),
    AT(alone_seconds), AT(missing_ranks),
};
static const size_t flags[] = {
    AT(advice.borrows_cpus), AT(advice.is_lower_bound), AT(advice.keeps_time),
    AT(advice.met_limit),    AT(hints.ran_mpi),         AT(is_damaged),
};

enum {
    NUMBERS = JG_COUNT(numbers) + JG_ADVICE_FIGURES
};

static double *number_of(struct jg_overview *overview, size_t index)
{
    return index < JG_COUNT(numbers)
               ? (double *)(void *)((char *)overview + numbers[index])
               : jg_advice_figure(&overview->advice, index - JG_COUNT(numbers));
}

static bool *flag_of(struct jg_overview *overview, size_t index)
{
    return (bool *)((char *)overview + flags[index]);
}

static bool is_batch_system(const char *scheduler)
{
    return scheduler[0] && strcmp(scheduler, "kubernetes") != 0 && strcmp(scheduler, "docker") != 0;
}

static double with_unused_nodes(const struct jg_job *job, double of_hosts)
{
    double nodes = jg_real(job->lead->allocation.nodes);
    return job->advice.used_nodes < nodes ? of_hosts * nodes / (double)job->host_count : of_hosts;
}

static void find_reserved(struct jg_overview *overview, const struct jg_job *job)
{
    overview->reserved_bytes = overview->reserved_cores = overview->reserved_gpus = NAN;
    JG_EACH_ITEM (rank, &job->ranks, const struct jg_rank) {
        if (rank->need.is_elsewhere || rank->allocation.launches_beside == 1)
            return;
    }
    if (job->missing_count > 0 || job->complaints.size > 0)
        return;
    const struct jg_allocation *allocation = &job->lead->allocation;
    if (jg_has_reserved_memory(job) || job->limits.memory_kind == JG_LIMIT_GIVEN)
        overview->reserved_bytes = overview->given_bytes;
    if (is_batch_system(allocation->scheduler))
        overview->reserved_cores = overview->given_cores;
    if (allocation->scheduler[0])
        overview->reserved_gpus = with_unused_nodes(job, overview->gpus);
}

static void advise_alone(struct jg_overview *overview, const struct jg_job *job)
{
    const struct jg_advice *advice = &overview->advice;
    overview->alone_bytes = advice->memory_bytes;
    overview->alone_seconds = advice->seconds;
    if (job->rank_count == 1 && !advice->met_limit)
        overview->alone_bytes =
            jg_at_most(advice->memory_bytes, jg_advise_memory_of_step(job->lead_host->ranks));
    if (!advice->is_lower_bound)
        overview->alone_seconds = jg_at_most(
            advice->seconds,
            jg_round_up_time(jg_with_margin(job->totals.run_seconds, JG_TIME_MARGIN_PERCENT)));
}

struct jg_overview jg_overview_of(const struct jg_job *job)
{
    double headlines[JG_HEADLINES];
    jg_headlines_find(headlines, job);
    const struct jg_limits *limits = &job->limits;
    const struct jg_outcome *outcome = &job->outcome;
    size_t gpus = JG_ITEM_COUNT(&job->gpus, struct jg_gpu_use);
    struct jg_overview overview = {
        .started_at = JG_ITEMS(&job->steps, struct jg_step)->started_at,
        .wall_seconds = job->totals.wall_seconds,
        .run_seconds = job->totals.run_seconds,
        .cpu_seconds = job->totals.tree.cpu_seconds,
        .mean_cores = job->totals.tree.mean_cores,
        .peak_bytes = job->totals.tree.peak_bytes,
        .gpus = gpus > 0 ? (double)gpus : NAN,
        .gpu_percent = headlines[JG_HEADLINE_GPU_UTIL],
        .gpu_bytes = headlines[JG_HEADLINE_GPU_MEMORY],
        .ranks = (double)job->rank_count,
        .missing_ranks = (double)job->missing_count,
        .exit_code = jg_real(outcome->exit_code),
        .signal = jg_real(outcome->signal),
        .given_bytes =
            jg_limits_memory(limits) ? with_unused_nodes(job, limits->memory_bytes) : NAN,
        .given_cores = strcmp(limits->cores_source, "machine") != 0
                           ? with_unused_nodes(job, limits->cores)
                           : NAN,
        .given_seconds = limits->seconds,
        .time_percent = job->time.rank ? 100 * job->time.used / job->time.limit : NAN,
        .advice = job->advice,
        .hints = jg_request_hints_of(job),
        .outcome = outcome->kind,
        .limit = outcome->limit.is_reached ? outcome->limit.which : JG_SYSTEM_LIMITS,
        .is_damaged = job->damaged_count > 0,
    };
    if (job->findings.size > 0)
        jg_text_copy(overview.finding, sizeof overview.finding,
                     JG_ITEMS(&job->findings, struct jg_finding)->name);
    if (job->advice.withheld == JG_WITHHELD_YOUNG || job->advice.withheld == JG_WITHHELD_STALLED) {
        overview.advice = jg_advise(job);
        overview.advice.withheld = job->advice.withheld;
    }
    find_reserved(&overview, job);
    advise_alone(&overview, job);
    return overview;
}

/* With the bytes in reverse, a round number is short. */
static void put_number(struct jg_buffer *out, double value)
{
    jg_put_unsigned(out, __builtin_bswap64((uint64_t)jg_bits_of(value)));
}

static double get_number(struct jg_cursor *cursor)
{
    double value = jg_double_of((int64_t)__builtin_bswap64(jg_get_unsigned(cursor)));
    return isfinite(value) ? value : NAN;
}

void jg_overview_put(struct jg_buffer *out, const struct jg_job *job)
{
    struct jg_overview overview = jg_overview_of(job);
    jg_put_unsigned(out, NUMBERS + JG_COUNT(flags));
    for (size_t i = 0; i < NUMBERS; i++)
        put_number(out, *number_of(&overview, i));
    for (size_t i = 0; i < JG_COUNT(flags); i++)
        jg_put_unsigned(out, *flag_of(&overview, i));
    jg_put_unsigned(out, overview.outcome);
    jg_put_unsigned(out, overview.limit);
    jg_put_text(out, overview.finding);
    jg_put_text(out, overview.hints.gpu_vendor);
    JG_EACH_ITEM (gauge, &job->details.gauges, const struct jg_own_gauge) {
        jg_put_text(out, gauge->name);
        put_number(out, gauge->last);
    }
}

bool jg_overview_get(struct jg_cursor *cursor, struct jg_overview *overview)
{
    *overview = (struct jg_overview){0};
    if (jg_get_unsigned(cursor) != NUMBERS + JG_COUNT(flags))
        return false;
    for (size_t i = 0; i < NUMBERS; i++) {
        double number = get_number(cursor);
        *number_of(overview, i) = number >= 0 && number < 0x1p62 ? number : NAN;
    }
    for (size_t i = 0; i < JG_COUNT(flags); i++)
        *flag_of(overview, i) = jg_get_unsigned(cursor) != 0;
    uint64_t outcome = jg_get_unsigned(cursor), limit = jg_get_unsigned(cursor);
    if (outcome >= JG_OUTCOME_KINDS || limit > JG_SYSTEM_LIMITS)
        return false;
    overview->outcome = (enum jg_outcome_kind)outcome;
    overview->limit = (enum jg_system_limit)limit;
    jg_get_text(cursor, overview->finding, sizeof overview->finding);
    jg_get_text(cursor, overview->hints.gpu_vendor, sizeof overview->hints.gpu_vendor);
    return !cursor->failed;
}

bool jg_overview_get_gauge(struct jg_cursor *cursor, char *name, size_t capacity, double *value)
{
    if (!jg_cursor_has_more(cursor))
        return false;
    jg_get_text(cursor, name, capacity);
    *value = get_number(cursor);
    return !cursor->failed;
}
