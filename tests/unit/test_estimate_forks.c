/* The pages that forks have in common, each once. */
#include "scripted_readings.h"

TEST(copies_count_once_a_look_has_shown_them)
{
    holds(1, 200, 200, 200);
    forks(1, 2, 200);
    take();
    holds(2, 200, 200, 80);
    take();
    assert_int_equal(figures->level, 200 * MIB);
    assert_int_equal(jg_need_for_forks(&estimate), JG_DECISIVE);
    LOOK(.id = 1, .anonymous = 200 * MIB, .common = 150 * MIB);
    LOOK(.id = 2, .anonymous = 200 * MIB, .common = 150 * MIB, .overlap = 150 * MIB);
    take();
    ASSERT_PEAKS(250, 250, 250);
    assert_int_equal(figures->copied, 50 * MIB);
    assert_int_equal(jg_need_for_forks(&estimate), JG_NOT_NEEDED);
}

TEST(copies_stay_in_the_bound_if_the_fork_ends_before_a_look)
{
    for (int64_t writer = 1; writer <= 2; writer++) {
        forget(NULL);
        holds(1, 200, 200, 200);
        forks(1, 2, 200);
        take();
        holds(writer, 200, 200, 80);
        take();
        ends(2);
        take();
        ASSERT_PEAKS(200, 200, 280);
    }
}

TEST(a_fork_as_large_as_its_grown_parent_may_have_huge_pages_of_its_own)
{
    holds(1, 200, 200, 200);
    take();
    holds(1, 240, 240, 40);
    PROCESS(.id = 2, .origin = 1, .is_fork = true, .anonymous = 240 * MIB, .high_water = 240 * MIB,
            .faults = 40);
    take();
    assert_int_equal(jg_need_for_forks(&estimate), JG_DECISIVE);
}

TEST(a_fork_may_have_let_go_of_what_it_inherited_as_it_took_huge_pages)
{
    holds(1, 26, 26, 26);
    take();
    forks(1, 2, 26);
    take();
    assert_int_equal(estimate.anonymous.doubt, 0);
    PROCESS(.id = 2, .anonymous = 86 * MIB, .high_water = 86 * MIB, .virtual_size = 88 * MIB,
            .faults = 50, .cpu_us = 3000);
    take();
    assert_int_equal(estimate.anonymous.doubt, 26 * MIB);
}

TEST(a_parents_pages_of_zeros_are_not_in_common_with_its_fork)
{
    holds(1, 200, 200, 200);
    forks(1, 2, 200);
    take();
    holds(1, 200, 200, 50);
    LOOK(.id = 1, .anonymous = 200 * MIB, .common = 150 * MIB);
    LOOK(.id = 2, .anonymous = 200 * MIB, .common = 200 * MIB, .overlap = 200 * MIB);
    take();
    assert_int_equal(figures->level, 250 * MIB);
}

/* The parent loads a shard at the same address twice, forks two workers for each, and drops it. */
static void fork_for_two_shards(void)
{
    for (int64_t shard = 0; shard < 2; shard++) {
        holds(1, 101, 101, 100);
        take();
        forks(1, 2 + 2 * shard, 101);
        forks(1, 3 + 2 * shard, 101);
        take();
        holds(1, 1, 101, 0);
        LOOK(.id = 1, .anonymous = MIB, .common = MIB);
        for (int64_t id = 2; id <= 3 + 2 * shard; id++)
            LOOK(.id = id, .anonymous = 101 * MIB, .common = 101 * MIB,
                 .overlap = id == 2 ? MIB : 101 * MIB,
                 .pairs = id == 5   ? 100 * MIB
                          : id == 4 ? MIB
                                    : 0);
        take();
    }
}

TEST(versions_of_a_page_that_page_tables_cannot_tell_apart_are_inferred_or_read)
{
    fork_for_two_shards();
    assert_int_equal(figures->level, 101 * MIB);
    assert_int_equal(estimate.level.likely, 201 * MIB);
    assert_int_equal(estimate.level.most, 201 * MIB);
    ROLLUP(.id = 1, .proportional = MIB);
    for (int id = 2; id <= 5; id++)
        ROLLUP(.id = id, .proportional = 50 * MIB);
    take();
    assert_int_equal(figures->level, 201 * MIB);
}

TEST(lazily_freed_pages_are_left_out_unless_a_fork_needs_them)
{
    holds(1, 100, 100, 100);
    take();
    ROLLUP(.id = 1, .lazy = 60 * MIB, .private_lazy = 60 * MIB);
    take();
    assert_int_equal(figures->level, 40 * MIB);
    forks(1, 2, 100);
    take();
    assert_int_equal(figures->level, 40 * MIB);
    ROLLUP(.id = 1, .lazy = 100 * MIB);
    take();
    assert_int_equal(figures->level, 40 * MIB);
}

RUN_TESTS(CASE(copies_count_once_a_look_has_shown_them),
          CASE(copies_stay_in_the_bound_if_the_fork_ends_before_a_look),
          CASE(a_fork_as_large_as_its_grown_parent_may_have_huge_pages_of_its_own),
          CASE(a_fork_may_have_let_go_of_what_it_inherited_as_it_took_huge_pages),
          CASE(a_parents_pages_of_zeros_are_not_in_common_with_its_fork),
          CASE(versions_of_a_page_that_page_tables_cannot_tell_apart_are_inferred_or_read),
          CASE(lazily_freed_pages_are_left_out_unless_a_fork_needs_them))
