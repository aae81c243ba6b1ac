#include <stdio.h>

#include "base/text.h"
#include "collect/procfs.h"
#include "unit.h"

static const char stat_line[] =
    "42 (a) R 9 (\n) S 7 42 42 0 -1 4194368 100 200 3 4 50 25 10 5 20 0 3 0 777 1000 10 "
    "18446744073709551615 1 1 140000 0 0 0 0 65536 0 0 0 0 17 1 0 0 0 0 0 1 1 1 1 1 1 1 0\n";

TEST(a_name_may_look_like_the_fields_after_it)
{
    struct jg_stat stat;
    assert_true(jg_parse_stat(stat_line, &stat));
    assert_string_equal(stat.name, "a) R 9 (\n");
    assert_int_equal(stat.state, 'S');
    assert_int_equal(stat.parent, 7);
    assert_int_equal(stat.threads, 3);
    assert_int_equal(stat.start_ticks, 777);
    assert_true(stat.forked);
    assert_true(stat.ignores_children);
    assert_int_equal(stat.own.of[JG_COUNT_CPU_US], jg_ticks_to_us(75));
    assert_int_equal(stat.children.of[JG_COUNT_MINOR_FAULTS], 200);
}

TEST(a_line_cut_before_its_counts_is_refused)
{
    for (size_t size = 1; size < 60; size++) {
        char cut[sizeof stat_line];
        jg_text_copy(cut, size, stat_line);
        struct jg_stat stat;
        assert_false(jg_parse_stat(cut, &stat));
    }
}

TEST(a_zombie_has_no_memory_rather_than_none)
{
    struct jg_memory memory;
    assert_false(jg_parse_status("Name:\tsleep\nState:\tZ (zombie)\nThreads:\t1\n", &memory));
}

TEST(a_name_cannot_pass_for_a_size)
{
    struct jg_memory memory;
    assert_true(jg_parse_status("Name:\tVmHWM: 9\nVmHWM:\t 700 kB\nVmRSS:\t 600 kB\n"
                                "RssAnon:\t 300 kB\nRssFile:\t 200 kB\nRssShmem:\t 100 kB\n"
                                "VmSwap:\t 8 kB\n",
                                &memory));
    struct jg_memory expected = {
        .anonymous = 300, .files = 200, .shared = 100, .swap = 8, .high_water = 700};
    assert_memory_equal(&memory, &expected, sizeof memory);
}

RUN_TESTS(cmocka_unit_test(a_name_may_look_like_the_fields_after_it),
          cmocka_unit_test(a_line_cut_before_its_counts_is_refused),
          cmocka_unit_test(a_zombie_has_no_memory_rather_than_none),
          cmocka_unit_test(a_name_cannot_pass_for_a_size))
