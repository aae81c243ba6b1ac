/* Which falls of memory count as a process's exit, on scripted readings. */
#include "base/clock.h"
#include "collect/memory/estimate/falls.h"
#include "unit.h"

/* MiB. */
struct reading {
    int64_t ms, level, ended;
};

#define BY_EXITS(...) by_exits((const struct reading[]){{1000, 800, 0}, __VA_ARGS__, {0, 0, 0}})

static int64_t by_exits(const struct reading *reading)
{
    struct jg_falls falls = {0};
    for (; reading->ms; reading++)
        jg_falls_take(&falls, reading->ms * JG_MILLISECOND, reading->level << 10,
                      reading->ended << 10);
    return falls.by_exits >> 10;
}

TEST(what_is_freed_on_the_way_out_counts_however_long_that_takes)
{
    assert_int_equal(BY_EXITS({2000, 0, 800}), 800);
    assert_int_equal(BY_EXITS({2000, 600, 0}, {2400, 300, 0}, {2800, 10, 0}, {2900, 0, 800}), 800);
}

TEST(so_does_what_the_kernel_frees_after_the_exit)
{
    assert_int_equal(BY_EXITS({2000, 800, 800}, {3000, 400, 0}, {4000, 0, 0}), 800);
}

TEST(so_do_files_in_memory_that_a_small_process_held)
{
    assert_int_equal(BY_EXITS({2000, 0, 2}), 800);
}

TEST(what_the_job_runs_on_without_does_not)
{
    assert_int_equal(BY_EXITS({2000, 10, 0}, {3000, 0, 800}), 10);
    assert_int_equal(BY_EXITS({2000, 11, 0}, {2100, 10, 1}, {3000, 0, 800}), 10);
}

RUN_TESTS(cmocka_unit_test(what_is_freed_on_the_way_out_counts_however_long_that_takes),
          cmocka_unit_test(so_does_what_the_kernel_frees_after_the_exit),
          cmocka_unit_test(so_do_files_in_memory_that_a_small_process_held),
          cmocka_unit_test(what_the_job_runs_on_without_does_not))
