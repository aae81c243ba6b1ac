#include "collect/tree/probing.h"
#include "recorder/pace.h"
#include "unit.h"

TEST(the_default_interval_relaxes_from_a_tenth_to_a_second)
{
    struct jg_pace pace;
    jg_pace_init(&pace, JG_UNKNOWN);
    assert_int_equal(jg_pace_interval_us(&pace, 0), 100 * JG_MILLISECOND);
    assert_int_equal(jg_pace_interval_us(&pace, 19 * JG_SECOND), 100 * JG_MILLISECOND);
    assert_int_equal(jg_pace_interval_us(&pace, 50 * JG_SECOND), 500 * JG_MILLISECOND);
    assert_int_equal(jg_pace_interval_us(&pace, 86400 * JG_SECOND), JG_SECOND);
}

static const struct jg_pace_requests nothing = {INT64_MAX, INT64_MAX, INT64_MAX};

static struct jg_pace pace_at(int64_t fixed_us, int64_t age_us)
{
    struct jg_pace pace;
    jg_pace_init(&pace, fixed_us);
    jg_pace_take_regular(&pace, age_us);
    return pace;
}

TEST(probes_divide_the_interval_evenly_and_leave_the_samples_on_time)
{
    int64_t age_us = 200 * JG_SECOND;
    struct jg_pace pace = pace_at(JG_UNKNOWN, age_us);
    struct jg_pace_requests wishes = nothing;
    wishes.longest_us = 170 * JG_MILLISECOND;
    for (int tick = 1; tick <= 6; tick++) {
        int64_t period_us = jg_pace_next_us(&pace, age_us, wishes);
        assert_int_equal(period_us, JG_SECOND / 6);
        age_us += period_us;
        assert_int_equal(jg_pace_is_regular(&pace, age_us), tick == 6);
    }
}

TEST(a_short_interval_needs_no_probes_and_a_long_one_gets_them)
{
    struct jg_pace_requests wishes = nothing;
    wishes.longest_us = 170 * JG_MILLISECOND;
    struct jg_pace pace = pace_at(100 * JG_MILLISECOND, 0);
    assert_int_equal(jg_pace_next_us(&pace, 0, wishes), 100 * JG_MILLISECOND);
    assert_true(jg_pace_is_regular(&pace, 90 * JG_MILLISECOND));
    pace = pace_at(60 * JG_SECOND, 0);
    assert_in_range(jg_pace_next_us(&pace, 0, wishes), 160000, 170000);
}

TEST(probes_of_a_large_job_are_held_to_a_hundredth_of_a_core)
{
    struct jg_pace pace = pace_at(JG_UNKNOWN, 200 * JG_SECOND);
    pace.cost_us = 5 * JG_MILLISECOND;
    struct jg_pace_requests wishes = nothing;
    wishes.longest_us = 170 * JG_MILLISECOND;
    assert_int_equal(jg_pace_next_us(&pace, 200 * JG_SECOND, wishes), JG_SECOND / 2);
}

TEST(hurry_ends_with_its_budget)
{
    struct jg_pace pace = pace_at(JG_UNKNOWN, 0);
    struct jg_pace_requests wishes = nothing;
    wishes.wanted_us = 0;
    assert_int_equal(jg_pace_next_us(&pace, 0, wishes), JG_SHORTEST_INTERVAL_US);
    pace.budget.spent = pace.budget.most;
    assert_int_equal(jg_pace_next_us(&pace, 0, wishes), 100 * JG_MILLISECOND);
}

TEST(short_headroom_gets_the_first_interval_whatever_was_spent)
{
    struct jg_pace pace = pace_at(JG_UNKNOWN, 200 * JG_SECOND);
    pace.budget.spent = 100 * pace.budget.most;
    pace.cost_us = JG_SECOND;
    struct jg_pace_requests wishes = nothing;
    wishes.needed_us = 0;
    assert_int_equal(jg_pace_next_us(&pace, 200 * JG_SECOND, wishes), 100 * JG_MILLISECOND);
}

TEST(a_young_job_that_only_computes_is_read_as_often_as_an_old_one)
{
    struct jg_pace_requests wishes = nothing;
    wishes.longest_us = 170 * JG_MILLISECOND;
    for (int64_t age_us = 2 * JG_SECOND; age_us < 200 * JG_SECOND; age_us += JG_SECOND) {
        struct jg_pace pace;
        jg_pace_init(&pace, JG_UNKNOWN);
        pace.calm_us = wishes.longest_us;
        jg_pace_take_regular(&pace, age_us);
        assert_in_range(jg_pace_next_us(&pace, age_us, wishes), 125000, wishes.longest_us);
    }
    struct jg_pace fixed = pace_at(50 * JG_MILLISECOND, 0);
    fixed.calm_us = wishes.longest_us;
    assert_int_equal(jg_pace_interval_us(&fixed, 2 * JG_SECOND), 50 * JG_MILLISECOND);
}

/* Takes readings a tenth of a second apart. Returns whether the job then counts as calm. */
static bool is_calm_after(struct jg_probing *probing, int64_t *age_us, int readings,
                          bool only_computes, int64_t cpu_us_each)
{
    static struct jg_members none;
    for (; readings > 0; readings--) {
        struct jg_probing_input input = {.from_us = *age_us,
                                         .to_us = *age_us + JG_FIRST_INTERVAL_US,
                                         .interval_us = JG_FIRST_INTERVAL_US,
                                         .has_run = true,
                                         .only_computes = only_computes,
                                         .cpu_us = probing->cpu_us + cpu_us_each};
        jg_probing_take(probing, &none, &input);
        *age_us = input.to_us;
    }
    return jg_probing_only_computes(probing, *age_us);
}

TEST(calm_takes_a_busy_second_and_ends_at_any_change)
{
    struct jg_probing probing = {.signal_fd = -1, .moved_us = JG_UNKNOWN};
    int64_t age_us = 0, busy_us = JG_FIRST_INTERVAL_US;
    assert_false(is_calm_after(&probing, &age_us, 9, true, busy_us));
    assert_true(is_calm_after(&probing, &age_us, 1, true, busy_us));
    assert_false(is_calm_after(&probing, &age_us, 1, false, busy_us));
    assert_true(is_calm_after(&probing, &age_us, 10, true, busy_us));
    assert_false(is_calm_after(&probing, &age_us, 20, true, 50));
}

RUN_TESTS(cmocka_unit_test(the_default_interval_relaxes_from_a_tenth_to_a_second),
          cmocka_unit_test(probes_divide_the_interval_evenly_and_leave_the_samples_on_time),
          cmocka_unit_test(a_short_interval_needs_no_probes_and_a_long_one_gets_them),
          cmocka_unit_test(probes_of_a_large_job_are_held_to_a_hundredth_of_a_core),
          cmocka_unit_test(a_young_job_that_only_computes_is_read_as_often_as_an_old_one),
          cmocka_unit_test(calm_takes_a_busy_second_and_ends_at_any_change),
          cmocka_unit_test(hurry_ends_with_its_budget),
          cmocka_unit_test(short_headroom_gets_the_first_interval_whatever_was_spent))
