#include "base/clock.h"
#include "recorder/stacks/pace.h"
#include "unit.h"

/* The rounds of a job that climbs fast and so wants them at once, from now to then. */
static int count_rounds(struct jg_stack_pace *pace, int64_t *now_us, int64_t until_us,
                        int *full_rounds)
{
    int rounds = 0;
    *full_rounds = 0;
    while ((*now_us = jg_max(*now_us, jg_stack_pace_earliest_us(pace))) < until_us) {
        struct jg_round round = {jg_stack_pace_kind(pace, *now_us),
                                 *now_us,
                                 .cost_us = 50,
                                 .threads = 1,
                                 .is_busy = true,
                                 .hurry_us = 3 * JG_MILLISECOND};
        rounds++;
        *full_rounds += round.kind == JG_ROUND_FULL;
        *now_us = jg_stack_pace_take_round(pace, &round, *now_us);
    }
    return rounds;
}

TEST(at_the_brink_of_a_kill_rounds_are_a_second_apart_and_count_for_that_second)
{
    struct jg_stack_pace pace;
    jg_stack_pace_init(&pace);
    int64_t now_us = 0;
    int full_rounds;
    assert_true(count_rounds(&pace, &now_us, JG_SECOND, &full_rounds) > 200);

    jg_stack_pace_set_brink(&pace, true);
    assert_int_equal(pace.full_period_us, JG_SECOND);
    assert_int_equal(count_rounds(&pace, &now_us, 6 * JG_SECOND, &full_rounds), 5);
    assert_int_equal(full_rounds, 5);
    assert_int_equal(pace.full_period_us, JG_SECOND);

    jg_stack_pace_set_brink(&pace, false);
    assert_true(count_rounds(&pace, &now_us, now_us + JG_SECOND, &full_rounds) > 200);
    assert_true(pace.full_period_us < 100 * JG_MILLISECOND);
}

TEST(a_job_that_wakes_from_a_long_sleep_is_not_charged_for_ours)
{
    struct jg_stack_pace pace;
    jg_stack_pace_init(&pace);
    jg_stack_pace_take_round(&pace, &(struct jg_round){JG_ROUND_FULL, .threads = 1}, 0);
    jg_stack_pace_take_round(&pace, &(struct jg_round){JG_ROUND_FULL, .time_us = 100 * JG_SECOND},
                             0);
    assert_int_equal(pace.full_period_us, JG_SECOND);
    assert_true(jg_stack_pace_take_wake(&pace, 101 * JG_SECOND));
    assert_int_equal(pace.full_period_us, 100 * JG_MILLISECOND);
}

RUN_TESTS(
    cmocka_unit_test(a_job_that_wakes_from_a_long_sleep_is_not_charged_for_ours),
    cmocka_unit_test(at_the_brink_of_a_kill_rounds_are_a_second_apart_and_count_for_that_second))
