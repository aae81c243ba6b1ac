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

TEST(a_fixed_interval_is_never_hurried)
{
    struct jg_pace pace;
    jg_pace_init(&pace, 5 * JG_SECOND);
    assert_int_equal(jg_pace_next_us(&pace, 0, JG_SHORTEST_INTERVAL_US, INT64_MAX), 5 * JG_SECOND);
}

TEST(hurry_ends_with_its_budget)
{
    struct jg_pace pace;
    jg_pace_init(&pace, JG_UNKNOWN);
    assert_int_equal(jg_pace_next_us(&pace, 0, JG_SHORTEST_INTERVAL_US, INT64_MAX),
                     JG_SHORTEST_INTERVAL_US);
    pace.budget.spent = pace.budget.most;
    assert_int_equal(jg_pace_next_us(&pace, 0, JG_SHORTEST_INTERVAL_US, INT64_MAX),
                     100 * JG_MILLISECOND);
}

TEST(short_headroom_gets_the_first_interval_whatever_was_spent)
{
    struct jg_pace pace;
    jg_pace_init(&pace, JG_UNKNOWN);
    pace.budget.spent = 100 * pace.budget.most;
    assert_int_equal(jg_pace_next_us(&pace, 200 * JG_SECOND, INT64_MAX, 0), 100 * JG_MILLISECOND);
}

RUN_TESTS(cmocka_unit_test(the_default_interval_relaxes_from_a_tenth_to_a_second),
          cmocka_unit_test(a_fixed_interval_is_never_hurried),
          cmocka_unit_test(hurry_ends_with_its_budget),
          cmocka_unit_test(short_headroom_gets_the_first_interval_whatever_was_spent))
