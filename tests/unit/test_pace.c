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

RUN_TESTS(cmocka_unit_test(the_default_interval_relaxes_from_a_tenth_to_a_second),
          cmocka_unit_test(probes_divide_the_interval_evenly_and_leave_the_samples_on_time),
          cmocka_unit_test(a_short_interval_needs_no_probes_and_a_long_one_gets_them),
          cmocka_unit_test(probes_of_a_large_job_are_held_to_a_hundredth_of_a_core),
          cmocka_unit_test(hurry_ends_with_its_budget),
          cmocka_unit_test(short_headroom_gets_the_first_interval_whatever_was_spent))
