/* A cgroup of the job's own. */
#include "scripted_readings.h"

static void group_holds(int64_t mib, int64_t shared_mib, int64_t peak_mib, bool is_own)
{
    evidence.group = (struct jg_group_reading){.is_known = true,
                                               .is_own = is_own,
                                               .held = mib * MIB,
                                               .shared = shared_mib * MIB,
                                               .usage = (mib + 50) * MIB,
                                               .peak = peak_mib * MIB};
    take();
}

TEST(a_cgroup_gives_what_no_process_shows_less_what_was_there_before)
{
    holds(1, 1, 1, 1);
    group_holds(21, 16, 71, false);
    counters.hidden_system_us = 50 * JG_MILLISECOND;
    group_holds(321, 316, 371, true);
    ASSERT_PEAKS(301, 301, 301);
    assert_int_equal(figures->source, JG_PEAK_FROM_CGROUP);
    assert_int_equal(figures->peak_parts.tmpfs, 300 * MIB);
    group_holds(521, 516, 571, false);
    assert_int_equal(figures->level, 301 * MIB);
}

TEST(a_cgroups_own_peak_gives_a_spike_and_caps_the_bound)
{
    holds(1, 1, 1, 1);
    group_holds(1, 0, 51, false);
    holds(1, 1, 1, 0);
    counters.hidden_faults = 900 * FAULTS;
    group_holds(1, 0, 151, true);
    ASSERT_PEAKS(1, 101, 101);
    assert_int_equal(figures->source, JG_PEAK_FROM_CGROUP);
}

TEST(what_a_cgroup_gains_while_the_job_sleeps_is_a_visitors)
{
    holds(1, 10, 10, 10);
    group_holds(10, 0, 60, false);
    group_holds(10, 0, 60, true);
    group_holds(60, 50, 110, true);
    group_holds(90, 50, 140, true);
    ASSERT_PEAKS(10, 10, 10);
    holds(1, 50, 50, 40);
    group_holds(100, 50, 150, true);
    ASSERT_PEAKS(50, 50, 50);
}

TEST(what_the_job_takes_between_two_reads_while_a_helper_runs_stays_its_own)
{
    holds(1, 1, 1, 1);
    group_holds(3, 0, 53, false);
    holds(1, 10, 10, 9);
    group_holds(12, 0, 62, true);
    holds(1, 60, 60, 50);
    group_holds(70, 0, 120, false);
    holds(1, 120, 120, 60);
    group_holds(122, 0, 172, true);
    assert_int_equal(figures->level, 120 * MIB);
}

static void group_marks_as_lazy(int64_t held_mib, int64_t lazy_mib)
{
    evidence.group = (struct jg_group_reading){
        .is_known = true, .is_own = true, .held = held_mib * MIB, .lazy = lazy_mib * MIB};
    take();
}

TEST(a_cgroups_lazy_pages_count_only_if_a_process_has_taken_them_back)
{
    holds(1, 1, 1, 1);
    group_marks_as_lazy(1, 0);
    holds(1, 120, 120, 119);
    ROLLUP(.id = 1, .proportional = 120 * MIB, .lazy = 80 * MIB, .private_lazy = 80 * MIB);
    group_marks_as_lazy(40, 80);
    holds(1, 120, 120, 0);
    ROLLUP(.id = 1, .proportional = 120 * MIB, .lazy = 70 * MIB, .private_lazy = 70 * MIB);
    group_marks_as_lazy(40, 80);
    assert_int_equal(figures->rewritten, 10 * MIB);
    /* The kernel takes a while to free the pages of a process that has ended. */
    ends(1);
    group_marks_as_lazy(35, 80);
    assert_int_equal(figures->peak, 50 * MIB);
}

TEST(shared_memory_in_swap_counts_as_swap)
{
    holds(1, 1, 1, 1);
    group_holds(1, 0, 51, false);
    counters.hidden_system_us = 50 * JG_MILLISECOND;
    evidence.objects = (struct jg_objects_reading){.is_look = true, .unmapped = 100 * MIB};
    evidence.group = (struct jg_group_reading){
        .is_known = true, .is_own = true, .held = 60 * MIB, .shared = 59 * MIB, .swap = 41 * MIB};
    take();
    assert_int_equal(figures->peak, 60 * MIB);
    assert_int_equal(figures->swap, 41 * MIB);
}

RUN_TESTS(CASE(a_cgroup_gives_what_no_process_shows_less_what_was_there_before),
          CASE(a_cgroups_own_peak_gives_a_spike_and_caps_the_bound),
          CASE(what_a_cgroup_gains_while_the_job_sleeps_is_a_visitors),
          CASE(what_the_job_takes_between_two_reads_while_a_helper_runs_stays_its_own),
          CASE(a_cgroups_lazy_pages_count_only_if_a_process_has_taken_them_back),
          CASE(shared_memory_in_swap_counts_as_swap))
