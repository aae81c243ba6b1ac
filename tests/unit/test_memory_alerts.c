/* The alerts `thrashing` and `memory-growth` on scripted readings, since they can stop a job. */
#include "base/clock.h"
#include "recorder/alerts/pool.h"
#include "recorder/alerts/thrashing.h"
#include "unit.h"

static int raised[JG_RULES];
static struct jg_alert_settings settings;
static struct jg_allocation allocation;

static void count(void *context, enum jg_rule rule, const struct jg_alert *alert)
{
    (void)context, (void)alert;
    raised[rule]++;
}

static void ignore(void *context, enum jg_rule rule, const char *device)
{
    (void)context, (void)rule, (void)device;
}

static struct jg_alert_context begin(void)
{
    memset(raised, 0, sizeof raised);
    jg_alert_settings_init(&settings);
    jg_fields_reset(jg_allocation_fields, &allocation);
    allocation.memory_kind = JG_LIMIT_ENFORCED;
    return (struct jg_alert_context){&settings, &allocation, {NULL, count, ignore}, 0};
}

static int growth_alerts(double filled_share)
{
    struct jg_alert_context judge = begin();
    struct jg_pool pool;
    jg_pool_init(&pool, "allocation", true, &settings);
    for (int second = 1; second < 1000; second++) {
        double own = (double)(second * JG_MIB);
        judge.now_us = second * JG_SECOND;
        jg_pool_judge(&pool, &judge,
                      &(struct jg_pool_reading){
                          .own = own, .used = own, .limit = 1e12, .filled = filled_share * own});
    }
    return raised[JG_MEMORY_GROWTH];
}

TEST(growth_into_a_reserve_raises_nothing)
{
    assert_int_equal(growth_alerts(0.9), 0);
    assert_int_equal(growth_alerts(0.2), 1);
    assert_int_equal(growth_alerts(NAN), 1);
}

/* MiB, under a limit of 1000 that is always full. `new_mib` are fetched before any refault. */
struct job {
    int64_t used_mib, fetched_mib_a_second, new_mib, faults_a_second, pressure_percent;
};

static int thrashing_alerts(struct job job)
{
    static struct jg_frame frame;
    struct jg_alert_context judge = begin();
    struct jg_thrashing_watch watch = {0};
    struct jg_episode episode = {0};
    for (int64_t second = 1; second < 100; second++) {
        int64_t fetched_mib = job.fetched_mib_a_second * second;
        const struct {
            enum jg_metric metric;
            enum jg_scope scope;
            int64_t value;
        } readings[] = {
            {JG_MEMORY_LIMIT, JG_ALLOCATION, 1000 * JG_KIB},
            {JG_MEMORY, JG_ALLOCATION, job.used_mib * JG_KIB},
            {JG_MEMORY_CACHE, JG_CGROUP, (1000 - job.used_mib) * JG_KIB},
            {JG_THREADS_BLOCKED, JG_TREE, 1},
            {JG_MAJOR_FAULTS, JG_TREE, job.faults_a_second * second},
            {JG_DISK_READ, JG_TREE, fetched_mib * JG_MIB},
            {JG_REFAULTS, JG_CGROUP, jg_max(fetched_mib - job.new_mib, 0) * JG_KIB},
            {JG_MEMORY_PRESSURE, JG_CGROUP, job.pressure_percent * second * JG_SECOND / 100},
        };
        frame.count = 0;
        for (size_t i = 0; i < JG_COUNT(readings); i++)
            jg_frame_set(&frame, jg_frame_add(&frame, readings[i].metric, readings[i].scope),
                         readings[i].value);
        frame.time_us = judge.now_us = second * JG_SECOND;
        if (jg_thrashing_follow(&watch, &judge, &frame))
            jg_thrashing_judge(&watch, &episode, &judge, &frame, false);
    }
    return raised[JG_THRASHING];
}

TEST(a_first_pass_is_no_thrashing_even_if_another_job_had_lost_its_pages)
{
    assert_int_equal(thrashing_alerts((struct job){100, 100, 100000, 800, 80}), 0);
    assert_int_equal(thrashing_alerts((struct job){100, 100, 0, 800, 80}), 0);
}

TEST(faults_or_pressure_on_the_jobs_own_pages_are)
{
    assert_int_equal(thrashing_alerts((struct job){100, 100, 3000, 800, 5}), 1);
    assert_int_equal(thrashing_alerts((struct job){100, 100, 3000, 0, 80}), 1);
    assert_int_equal(thrashing_alerts((struct job){100, 100, 3000, 0, 5}), 0);
}

TEST(so_is_being_held_back_at_the_limit)
{
    assert_int_equal(thrashing_alerts((struct job){1000, .pressure_percent = 80}), 1);
    assert_int_equal(thrashing_alerts((struct job){1000, .pressure_percent = 5}), 0);
}

RUN_TESTS(cmocka_unit_test(growth_into_a_reserve_raises_nothing),
          cmocka_unit_test(a_first_pass_is_no_thrashing_even_if_another_job_had_lost_its_pages),
          cmocka_unit_test(faults_or_pressure_on_the_jobs_own_pages_are),
          cmocka_unit_test(so_is_being_held_back_at_the_limit))
