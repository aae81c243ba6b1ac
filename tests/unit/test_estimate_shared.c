/* Shared memory and files in memory that cannot be measured, or are mapped twice. */
#include "scripted_readings.h"

TEST(a_segment_that_one_of_its_users_unmaps_stays_in_the_bound)
{
    PROCESS(.id = 1, .shared = 50 * MIB, .high_water = 50 * MIB, .faults = 50 * FAULTS);
    evidence.objects =
        (struct jg_objects_reading){.is_look = true, .segments = 100 * MIB, .grown = 100 * MIB};
    take();
    holds(1, 0, 50, 0);
    take();
    holds(2, 70, 70, 70);
    take();
    assert_int_equal(figures->possible_peak, 170 * MIB);
}

TEST(a_worker_that_ends_between_its_counters_and_a_look_leaves_its_pages)
{
    holds(1, 0, 0, 0);
    take();
    evidence.objects.closed_room = 100 * MIB;
    /* The first is all that there is; the second is less than the look finds in others. */
    for (int id = 2; id <= 3; id++) {
        PROCESS(.id = id, .is_fork = true, .is_running = true, .shared = 8 * MIB,
                .high_water = 8 * MIB, .faults = 8 * FAULTS);
        evidence.objects.is_look = true;
        take();
        ends(id);
        evidence.objects.is_look = true;
        take();
        if (id == 2) {
            PROCESS(.id = 1, .shared = 20 * MIB, .high_water = 20 * MIB, .faults = 20 * FAULTS);
            evidence.objects = (struct jg_objects_reading){
                .is_look = true, .segments = 20 * MIB, .grown = 20 * MIB, .closed_room = 80 * MIB};
            take();
        }
    }
    PROCESS(.id = 1, .anonymous = 50 * MIB, .shared = 20 * MIB, .high_water = 70 * MIB,
            .faults = 50 * FAULTS);
    take();
    ASSERT_PEAKS(70, 86, 86);
}

TEST(a_segment_that_is_freed_has_not_filled_a_new_sparse_one)
{
    PROCESS(.id = 1, .shared = 100 * MIB, .high_water = 100 * MIB, .faults = 100 * FAULTS);
    evidence.objects =
        (struct jg_objects_reading){.is_look = true, .segments = 100 * MIB, .grown = 100 * MIB};
    take();
    holds(1, 0, 100, 0);
    evidence.objects =
        (struct jg_objects_reading){.is_look = true, .lost = 100 * MIB, .closed_room = 50 * MIB};
    take();
    holds(2, 120, 120, 120);
    take();
    ASSERT_PEAKS(120, 120, 120);
}

TEST(files_that_wait_in_a_socket_count_by_the_faults_that_filled_them)
{
    holds(1, 1, 1, 1);
    take();
    holds(1, 1, 1, 320);
    evidence.objects = (struct jg_objects_reading){
        .is_look = true, .queued_count = 8, .queued_kib_each = 32 * MIB};
    take();
    ASSERT_PEAKS(1, 257, 257);
    assert_int_equal(figures->peak_parts.tmpfs, 256 * MIB);
}

TEST(a_heap_that_is_mapped_three_times_counts_once)
{
    PROCESS(.id = 1, .is_main = true, .shared = 1500 * MIB, .high_water = 1500 * MIB,
            .faults = 1500 * FAULTS);
    evidence.objects = (struct jg_objects_reading){
        .is_look = true, .is_aliased = true, .mapped = 500 * MIB, .grown = 500 * MIB};
    take();
    ASSERT_PEAKS(500, 500, 500);
    assert_int_equal(figures->main_peak, 500 * MIB);
}

RUN_TESTS(CASE(a_segment_that_one_of_its_users_unmaps_stays_in_the_bound),
          CASE(a_worker_that_ends_between_its_counters_and_a_look_leaves_its_pages),
          CASE(a_segment_that_is_freed_has_not_filled_a_new_sparse_one),
          CASE(files_that_wait_in_a_socket_count_by_the_faults_that_filled_them),
          CASE(a_heap_that_is_mapped_three_times_counts_once))
