/* What processes can have held between two readings. */
#include "scripted_readings.h"

TEST(spikes_in_one_gap_are_taken_to_coincide)
{
    for (int id = 1; id <= 4; id++)
        holds(id, 1, 1, 1);
    take();
    for (int id = 1; id <= 4; id++)
        holds(id, 1, 65, 64);
    take();
    ASSERT_PEAKS(4, 260, 260);
    assert_int_equal(figures->source, JG_PEAK_INFERRED);
}

/* Process 1 has held 300 MiB and let go of them, and process 2 holds 256. */
static void leave_a_high_mark(void)
{
    holds(1, 300, 300, 300);
    take();
    holds(1, 1, 300, 0);
    take();
    holds(2, 256, 256, 256);
    take();
}

TEST(a_spike_below_an_earlier_mark_is_within_the_bound)
{
    leave_a_high_mark();
    holds(1, 1, 300, 255);
    take();
    ASSERT_PEAKS(300, 300, 512);
    assert_int_equal(figures->source, JG_PEAK_FROM_PROCESSES);
}

TEST(churn_cannot_exceed_the_high_water_mark)
{
    holds(1, 100, 100, 100);
    take();
    holds(1, 100, 101, 900);
    take();
    ASSERT_PEAKS(100, 101, 101);
}

TEST(shared_memory_that_is_read_explains_few_page_faults)
{
    evidence.objects = (struct jg_objects_reading){.is_look = true, .mapped = 160 * MIB};
    leave_a_high_mark();
    PROCESS(.id = 1, .anonymous = MIB, .shared = 160 * MIB, .high_water = 300 * MIB,
            .faults = (100 + 160 / 16) * FAULTS);
    take();
    assert_int_equal(figures->possible_peak, (1 + 256 + 160 + 100) * MIB);
}

TEST(few_page_faults_that_took_long_may_have_been_huge)
{
    leave_a_high_mark();
    PROCESS(.id = 1, .anonymous = MIB, .high_water = 300 * MIB, .faults = 128, .cpu_us = 20000,
            .system_us = 20000);
    take();
    assert_in_range(figures->possible_peak, 513 * MIB, 514 * MIB);
}

TEST(hugetlb_pages_that_come_and_go_need_address_space)
{
    for (int64_t space = 0; space <= 40; space += 40) {
        PROCESS(.id = 1, .huge = 10 * MIB, .virtual_size = 10 * MIB,
                .virtual_peak = (10 + space) * MIB, .faults = space ? 64 : 5, .cpu_us = 20000,
                .system_us = 20000);
        evidence.objects = (struct jg_objects_reading){.is_look = true, .huge = 10 * MIB};
        take();
        assert_in_range(figures->possible_peak, (10 + space) * MIB, (11 + space) * MIB);
    }
}

TEST(a_brief_run_may_be_fallocate_though_no_tick_saw_it)
{
    holds(1, 100, 100, 100);
    evidence.objects.is_look = true;
    take();
    PROCESS(.id = 1, .anonymous = 100 * MIB, .high_water = 100 * MIB, .cpu_us = 9000);
    counters.from_us += 90 * JG_MILLISECOND;
    counters.to_us = counters.from_us + 10 * JG_MILLISECOND;
    jg_estimate_take_counters(&estimate, &counters);
    assert_int_equal(jg_need_for_objects(&estimate), JG_DECISIVE);
}

TEST(workers_that_end_while_they_climb_count_with_their_last_faults)
{
    for (int64_t mib = 50; mib <= 100; mib += 50) {
        holds(1, mib, mib, 50);
        holds(2, mib, mib, 50);
        take();
    }
    ends(1);
    ends(2);
    counters.hidden_faults = 30 * FAULTS;
    counters.largest_reaped = 115 * MIB;
    take();
    ASSERT_PEAKS(200, 230, 230);
}

/* A fork of a parent of 300 MiB maps 400, is read with 380 of them, and takes 256 faults to end. */
TEST(the_last_faults_of_a_process_with_huge_pages_are_not_all_huge)
{
    holds(1, 300, 300, 300);
    forks(1, 2, 300);
    take();
    PROCESS(.id = 2, .is_running = true, .anonymous = 680 * MIB, .high_water = 680 * MIB,
            .virtual_size = 400 * MIB, .faults = 190, .cpu_us = 40000, .system_us = 40000);
    take();
    ends(2);
    counters.hidden_faults = 10 + 256;
    take();
    assert_in_range(figures->possible_peak, 680 * MIB, 682 * MIB);
    counters.largest_reaped = 700 * MIB;
    take();
    assert_in_range(figures->peak, 700 * MIB, 702 * MIB);
    assert_in_range(figures->possible_peak, 700 * MIB, 702 * MIB);
}

/* The size of the larger one is given a little higher when it is reaped than it was read. */
TEST(noise_in_a_small_size_is_not_put_down_to_a_process_with_huge_pages)
{
    PROCESS(.id = 1, .anonymous = 6 * MIB, .high_water = 6 * MIB, .faults = 3);
    holds(2, 14, 14, 14);
    take();
    PROCESS(.id = 1, .has_ended = true, .faults = 9);
    PROCESS(.id = 2, .has_ended = true, .faults = 7);
    take();
    counters.largest_reaped = 14 * MIB + 332;
    take();
    assert_in_range(figures->peak, 20 * MIB, 21 * MIB);
}

TEST(a_program_that_was_read_only_as_it_started_counts_with_its_faults)
{
    holds(1, 300, 300, 300);
    forks(1, 2, 300);
    take();
    ends(2);
    PROCESS(.id = 3, .replaces = 2, .is_running = true);
    take();
    PROCESS(.id = 3, .has_ended = true, .faults = 48 * FAULTS);
    take();
    ASSERT_PEAKS(300, 348, 348);
}

TEST(many_small_commands_in_turn_are_no_peak)
{
    holds(1, 100, 100, 100);
    take();
    PROCESS(.id = 1, .anonymous = 100 * MIB, .high_water = 100 * MIB, .has_reaped = true,
            .sleeps = 120);
    counters.hidden_faults = 50 * FAULTS;
    take();
    ASSERT_PEAKS(100, 100, 150);
}

TEST(nor_are_commands_that_took_long_to_copy_files)
{
    holds(1, 1, 1, 1);
    holds(2, 50, 50, 50);
    take();
    PROCESS(.id = 1, .anonymous = MIB, .high_water = MIB, .has_reaped = true, .sleeps = 1);
    counters.hidden_faults = FAULTS;
    counters.hidden_system_us = 30 * JG_MILLISECOND;
    counters.read = counters.written = counters.disk_written = 12 * MIB;
    take();
    holds(2, 1, 50, 0);
    take();
    holds(3, 100, 100, 100);
    take();
    ASSERT_PEAKS(102, 102, 102);
}

TEST(a_file_that_is_mapped_at_the_very_end_is_no_memory)
{
    holds(1, 64, 64, 64);
    take();
    take();
    PROCESS(.id = 1, .has_ended = true, .faults = 1024 / 16 * FAULTS);
    counters.largest_reaped = 1088 * MIB;
    take();
    assert_int_equal(figures->peak, 64 * MIB);
}

TEST(nor_is_the_rest_of_one_in_large_folios)
{
    holds(1, 64, 64, 64);
    take();
    PROCESS(.id = 1, .is_running = true, .anonymous = 64 * MIB, .files = 600 * MIB,
            .high_water = 664 * MIB, .faults = 1200);
    take();
    PROCESS(.id = 1, .has_ended = true, .faults = 848, .cpu_us = 60000, .system_us = 60000);
    counters.largest_reaped = 1088 * MIB;
    take();
    assert_int_equal(figures->peak, 64 * MIB);
}

RUN_TESTS(CASE(spikes_in_one_gap_are_taken_to_coincide),
          CASE(a_spike_below_an_earlier_mark_is_within_the_bound),
          CASE(churn_cannot_exceed_the_high_water_mark),
          CASE(shared_memory_that_is_read_explains_few_page_faults),
          CASE(few_page_faults_that_took_long_may_have_been_huge),
          CASE(hugetlb_pages_that_come_and_go_need_address_space),
          CASE(a_brief_run_may_be_fallocate_though_no_tick_saw_it),
          CASE(workers_that_end_while_they_climb_count_with_their_last_faults),
          CASE(the_last_faults_of_a_process_with_huge_pages_are_not_all_huge),
          CASE(noise_in_a_small_size_is_not_put_down_to_a_process_with_huge_pages),
          CASE(a_program_that_was_read_only_as_it_started_counts_with_its_faults),
          CASE(many_small_commands_in_turn_are_no_peak),
          CASE(nor_are_commands_that_took_long_to_copy_files),
          CASE(a_file_that_is_mapped_at_the_very_end_is_no_memory),
          CASE(nor_is_the_rest_of_one_in_large_folios))
