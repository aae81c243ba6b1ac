/* The estimator on scripted readings: cases that real jobs show only when a reading falls at the
 * right moment. Sizes are MiB, and page faults the MiB of small pages that they stand for. */
#include "base/clock.h"
#include "collect/memory/estimate/needs.h"
#include "unit.h"

#define MIB JG_KIB
#define FAULTS (MIB / 4)

static struct jg_estimate estimate;
static struct jg_counters counters = {.page_kib = 4};
static struct jg_evidence evidence;
static const struct jg_memory_figures *const figures = &estimate.figures;

static int forget(__attribute__((unused)) void **state)
{
    jg_estimate_free(&estimate);
    jg_buffer_free(&counters.processes);
    jg_buffer_free(&evidence.forks);
    jg_buffer_free(&evidence.rollups);
    estimate = (struct jg_estimate){0};
    counters = (struct jg_counters){.page_kib = 4};
    evidence = (struct jg_evidence){0};
    return 0;
}

#define ADD(list, type, ...) jg_buffer_add(&(list), &(type){__VA_ARGS__}, sizeof(type))
#define PROCESS(...) ADD(counters.processes, struct jg_process_reading, .threads = 1, __VA_ARGS__)
#define LOOK(...) ADD(evidence.forks, struct jg_fork_reading, __VA_ARGS__)
#define ROLLUP(...) ADD(evidence.rollups, struct jg_rollup_reading, __VA_ARGS__)

static void holds(int64_t id, int64_t mib, int64_t high_water_mib, int64_t faulted_mib)
{
    PROCESS(.id = id, .anonymous = mib * MIB, .high_water = high_water_mib * MIB,
            .faults = faulted_mib * FAULTS, .cpu_us = 1 + faulted_mib * FAULTS);
}

static void forks(int64_t origin, int64_t id, int64_t mib)
{
    PROCESS(.id = id, .origin = origin, .is_fork = true, .anonymous = mib * MIB,
            .high_water = mib * MIB);
}

static void ends(int64_t id)
{
    PROCESS(.id = id, .has_ended = true);
}

/* Takes what was told since the last call as one reading, a tenth of a second later. */
static void take(void)
{
    counters.to_us = counters.from_us + 100 * JG_MILLISECOND;
    jg_estimate_take_counters(&estimate, &counters);
    jg_estimate_take_looks(&estimate, &evidence);
    jg_estimate_take_evidence(&estimate, &counters, &evidence);
    counters = (struct jg_counters){
        .page_kib = 4, .from_us = counters.to_us, .processes = counters.processes};
    evidence.objects.is_look = evidence.objects.grown = evidence.objects.lost = 0;
    jg_buffer_clear(&counters.processes);
    jg_buffer_clear(&evidence.forks);
    jg_buffer_clear(&evidence.rollups);
}

#define ASSERT_PEAKS(read, best, most)                        \
    do {                                                      \
        assert_int_equal(figures->highest_level, (read)*MIB); \
        assert_int_equal(figures->peak, (best)*MIB);          \
        assert_int_equal(figures->possible_peak, (most)*MIB); \
    } while (0)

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

#define CASE(name) cmocka_unit_test_teardown(name, forget)
RUN_TESTS(CASE(spikes_in_one_gap_are_taken_to_coincide),
          CASE(a_spike_below_an_earlier_mark_is_within_the_bound),
          CASE(churn_cannot_exceed_the_high_water_mark),
          CASE(few_page_faults_that_took_long_may_have_been_huge),
          CASE(shared_memory_that_is_read_explains_few_page_faults),
          CASE(hugetlb_pages_that_come_and_go_need_address_space),
          CASE(a_brief_run_may_be_fallocate_though_no_tick_saw_it),
          CASE(a_fork_as_large_as_its_grown_parent_may_have_huge_pages_of_its_own),
          CASE(a_fork_may_have_let_go_of_what_it_inherited_as_it_took_huge_pages),
          CASE(a_parents_pages_of_zeros_are_not_in_common_with_its_fork),
          CASE(workers_that_end_while_they_climb_count_with_their_last_faults),
          CASE(the_last_faults_of_a_process_with_huge_pages_are_not_all_huge),
          CASE(a_segment_that_one_of_its_users_unmaps_stays_in_the_bound),
          CASE(a_worker_that_ends_between_its_counters_and_a_look_leaves_its_pages),
          CASE(a_program_that_was_read_only_as_it_started_counts_with_its_faults),
          CASE(many_small_commands_in_turn_are_no_peak),
          CASE(a_file_that_is_mapped_at_the_very_end_is_no_memory),
          CASE(nor_is_the_rest_of_one_in_large_folios),
          CASE(copies_count_once_a_look_has_shown_them),
          CASE(copies_stay_in_the_bound_if_the_fork_ends_before_a_look),
          CASE(versions_of_a_page_that_page_tables_cannot_tell_apart_are_inferred_or_read),
          CASE(lazily_freed_pages_are_left_out_unless_a_fork_needs_them),
          CASE(files_that_wait_in_a_socket_count_by_the_faults_that_filled_them),
          CASE(a_heap_that_is_mapped_three_times_counts_once),
          CASE(a_cgroup_gives_what_no_process_shows_less_what_was_there_before),
          CASE(a_cgroups_own_peak_gives_a_spike_and_caps_the_bound),
          CASE(what_a_cgroup_gains_while_the_job_sleeps_is_a_visitors),
          CASE(a_cgroups_lazy_pages_count_only_if_a_process_has_taken_them_back),
          CASE(shared_memory_in_swap_counts_as_swap))
