/* Which alerts may hit the job under a limit that it shares, on replayed readings. */
#include "base/clock.h"
#include "recorder/alerts/engine.h"
#include "unit.h"

static int acting[JG_RULES], sparing[JG_RULES];
static struct jg_alert latest;

static void count(void *context, enum jg_rule rule, const struct jg_alert *alert)
{
    (void)context;
    (alert->spares_job ? sparing : acting)[rule]++;
    latest = *alert;
}

static void ignore(void *context, enum jg_rule rule, const char *device)
{
    (void)context, (void)rule, (void)device;
}

/* MiB, and hundredths of a core. */
struct reading {
    int64_t own, others, own_cpu, others_cpu, major_faults;
};

struct scene {
    struct reading (*at)(int64_t second);
    int64_t ranks;
    bool is_gpu, hides_own;
};

/* Plays 1,000 seconds under a limit of 10,000 MiB and a quota of one core. */
static void play(struct scene scene)
{
    static struct jg_frame frame;
    struct jg_alert_settings settings;
    struct jg_allocation allocation;
    jg_alert_settings_init(&settings);
    jg_fields_reset(jg_allocation_fields, &allocation);
    allocation.memory_kind = JG_LIMIT_ENFORCED;
    allocation.memory_bytes = 10000 * JG_MIB;
    allocation.centicores = 100;
    allocation.rank = 1;
    allocation.ranks = allocation.local_ranks = scene.ranks;
    struct jg_alert_engine engine = {.judge = {&settings, &allocation, {NULL, count, ignore}, 0}};
    memset(acting, 0, sizeof acting);
    memset(sparing, 0, sizeof sparing);
    frame.count = 0;
    const char *device = scene.is_gpu ? "gpu0" : jg_scope_names[JG_ALLOCATION];
    jg_frame_set(&frame, jg_frame_add_on(&frame, JG_MEMORY_LIMIT, device), 10000 * JG_KIB);
    int used = jg_frame_add_on(&frame, JG_MEMORY, device);
    int own = scene.is_gpu ? jg_frame_add_on(&frame, JG_GPU_JOB_MEMORY, device)
                           : jg_frame_add(&frame, JG_MEMORY, JG_TREE);
    int own_cpu = jg_frame_add(&frame, JG_CPU_TIME, JG_TREE);
    int faults = jg_frame_add(&frame, JG_MAJOR_FAULTS, JG_TREE);
    int blocked = jg_frame_add(&frame, JG_THREADS_BLOCKED, JG_TREE);
    int refaults = jg_frame_add(&frame, JG_REFAULTS, JG_CGROUP);
    int group_cpu = jg_frame_add(&frame, JG_CPU_TIME, JG_CGROUP);
    int periods = jg_frame_add(&frame, JG_CPU_PERIODS, JG_CGROUP);
    int throttled = jg_frame_add(&frame, JG_CPU_THROTTLED_PERIODS, JG_CGROUP);
    for (int64_t second = 1; second <= 1000; second++) {
        struct reading now = scene.at(second);
        frame.time_us = second * JG_SECOND;
        frame.values[used] = (now.own + now.others) * JG_KIB;
        frame.values[own] = scene.hides_own ? JG_UNKNOWN : now.own * JG_KIB;
        frame.values[own_cpu] = frame.time_us * now.own_cpu / 100;
        frame.values[faults] = second * now.major_faults;
        frame.values[blocked] = now.major_faults > 0;
        frame.values[refaults] = 4 * frame.values[faults];
        frame.values[group_cpu] = frame.time_us * (now.own_cpu + now.others_cpu) / 100;
        frame.values[periods] = 10 * second;
        frame.values[throttled] = now.own_cpu + now.others_cpu == 100 ? 10 * second : 0;
        jg_alert_engine_judge(&engine, &frame);
    }
    jg_alert_engine_free(&engine);
}

static void assert_nothing_acts(void)
{
    assert_memory_equal(acting, (int[JG_RULES]){0}, sizeof acting);
}

static struct reading neighbour_leaks(int64_t second)
{
    return (struct reading){.own = 500, .others = 9 * second + (second > 300) * 400};
}

static struct reading neighbour_jumps(int64_t second)
{
    return (struct reading){.own = 500,
                            .others = second > 9 ? 9200 : 0,
                            .own_cpu = 5,
                            .others_cpu = 95,
                            .major_faults = 500};
}

TEST(a_neighbour_that_fills_the_limit_is_told_of_and_nothing_acts)
{
    for (int is_gpu = 0; is_gpu < 2; is_gpu++) {
        play((struct scene){neighbour_leaks, .is_gpu = is_gpu});
        assert_nothing_acts();
        assert_memory_equal(
            sparing,
            ((int[JG_RULES]){
                [JG_MEMORY_WARNING] = 1, [JG_MEMORY_CRITICAL] = 1, [JG_MEMORY_FORECAST] = 1}),
            sizeof sparing);
        assert_non_null(strstr(latest.message, "the job itself holds 500 MiB"));
    }
    play((struct scene){.at = neighbour_jumps});
    assert_nothing_acts();
    assert_int_equal(sparing[JG_MEMORY_JUMP], 0);
    assert_int_equal(sparing[JG_CPU_THROTTLED], 1);
    assert_int_equal(sparing[JG_THRASHING], 1);
}

TEST(nor_does_it_where_the_jobs_part_is_hidden)
{
    play((struct scene){neighbour_leaks, .is_gpu = true, .hides_own = true});
    assert_nothing_acts();
    assert_int_equal(sparing[JG_MEMORY_CRITICAL], 1);
}

TEST(ranks_are_not_neighbours)
{
    play((struct scene){neighbour_leaks, .ranks = 8});
    assert_int_equal(acting[JG_MEMORY_CRITICAL], 1);
    assert_int_equal(acting[JG_MEMORY_FORECAST], 1);
}

static struct reading neighbour_grows_beside_a_large_job(int64_t second)
{
    return (struct reading){.own = 6000, .others = jg_min(100 * second, 1900)};
}

TEST(a_forecast_from_a_neighbours_growth_spares_even_a_large_job)
{
    play((struct scene){.at = neighbour_grows_beside_a_large_job});
    assert_nothing_acts();
    assert_int_equal(sparing[JG_MEMORY_FORECAST], 1);
}

static struct reading job_takes_over(int64_t second)
{
    int64_t taken = jg_min(10 * second, 9000);
    return (struct reading){.own = 100 + taken, .others = 9600 - taken};
}

static struct reading job_takes_the_last_of_the_room(int64_t second)
{
    return (struct reading){.own = 3 * second, .others = 6900, .own_cpu = 90, .others_cpu = 10};
}

TEST(a_job_that_is_or_becomes_the_cause_is_acted_on_once)
{
    play((struct scene){.at = job_takes_over});
    assert_int_equal(sparing[JG_MEMORY_CRITICAL], 1);
    assert_int_equal(acting[JG_MEMORY_CRITICAL], 1);
    play((struct scene){.at = job_takes_the_last_of_the_room});
    assert_int_equal(sparing[JG_MEMORY_CRITICAL], 0);
    assert_int_equal(acting[JG_MEMORY_CRITICAL], 1);
    assert_int_equal(acting[JG_CPU_THROTTLED], 1);
}

RUN_TESTS(cmocka_unit_test(a_neighbour_that_fills_the_limit_is_told_of_and_nothing_acts),
          cmocka_unit_test(nor_does_it_where_the_jobs_part_is_hidden),
          cmocka_unit_test(ranks_are_not_neighbours),
          cmocka_unit_test(a_forecast_from_a_neighbours_growth_spares_even_a_large_job),
          cmocka_unit_test(a_job_that_is_or_becomes_the_cause_is_acted_on_once))
