#include "recorder/marks/table.h"
#include "unit.h"

#define NS_PER_MS INT64_C(1000000)

struct sample {
    int64_t ms, gpu_kib;
};

/* For a call that began at this time, and whose process is seen to have ended in the last sample.
 */
#define AT_DEATH(start_ms, ...) at_death(start_ms, (struct sample[]){__VA_ARGS__, {0, 0}})

static int64_t at_death(int64_t start_ms, const struct sample *sample)
{
    struct jg_tick tick = {.gpu_kib = JG_UNKNOWN};
    for (; sample->ms > 0; sample++) {
        const struct jg_tick before = tick;
        tick = (struct jg_tick){.to_ns = sample->ms * NS_PER_MS, .gpu_kib = sample->gpu_kib};
        jg_tick_follow_gpu(&tick, &before);
    }
    return jg_tick_gpu_kib_at_death(&tick, start_ms * NS_PER_MS);
}

TEST(a_call_that_dies_keeps_what_the_driver_has_just_freed)
{
    assert_int_equal(AT_DEATH(1500, {1000, 9000}, {2000, 0}), 9000);
    assert_int_equal(AT_DEATH(1500, {1000, 9000}, {2000, 0}, {2100, 0}, {3000, 0}), 9000);
    assert_int_equal(AT_DEATH(1500, {1000, 9000}, {2000, 4500}, {3000, 4500}), 9000);
}

TEST(but_not_what_was_freed_before_it_began_or_long_before_it_died)
{
    assert_false(jg_known(AT_DEATH(2500, {1000, 9000}, {2000, 0}, {3000, 0})));
    assert_false(jg_known(AT_DEATH(1500, {1000, 9000}, {2000, 0}, {5000, 0})));
    assert_false(jg_known(AT_DEATH(0, {1000, JG_UNKNOWN}, {2000, 0})));
}

RUN_TESTS(cmocka_unit_test(a_call_that_dies_keeps_what_the_driver_has_just_freed),
          cmocka_unit_test(but_not_what_was_freed_before_it_began_or_long_before_it_died))
