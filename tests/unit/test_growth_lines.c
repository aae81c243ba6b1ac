/* Which lines get a process's growth, and the job's peak, on scripted readings. */
#include "base/clock.h"
#include "recorder/stacks/peak.h"
#include "unit.h"

enum {
    NONE,
    LOAD,
    BATCH,
    KEEP,
    COMPUTE,
    LINES
};
enum seen {
    ASLEEP,
    RUNNING,
    FAULTING
};

static struct jg_stack_table table;
static jg_stack stacks[LINES];
static struct jg_growth growth;

static int begin(__attribute__((unused)) void **state)
{
    jg_stack_table_free(&table);
    for (int line = LOAD; line < LINES; line++) {
        uint32_t file = jg_stack_table_name(&table, "job.py");
        stacks[line] = jg_stack_push(&table, 0, file, jg_stack_table_name(&table, "main"), line);
    }
    growth = (struct jg_growth){0};
    return 0;
}

static void see_after(int64_t ms, int line, enum seen seen, int64_t gain_mib)
{
    const struct jg_growth_reading *last = &growth.last;
    jg_growth_take(&growth, &table,
                   &(struct jg_growth_reading){last->time_us + ms * JG_MILLISECOND,
                                               last->cpu_us + ms * JG_MILLISECOND,
                                               last->kib + gain_mib * JG_KIB, stacks[line],
                                               seen != ASLEEP, seen == FAULTING, false});
}

static void see(int line, enum seen seen, int64_t gain_mib)
{
    see_after(10, line, seen, gain_mib);
}

static void climb(int line, int64_t mib)
{
    for (int i = 0; i < mib / 10; i++)
        see(line, FAULTING, 10);
    see(COMPUTE, RUNNING, 0);
}

static int64_t mib_at(int line)
{
    struct jg_steps steps = jg_growth_steps(&growth, &table);
    return jg_steps_at_place(&steps, &table, stacks[line]) / JG_KIB;
}

static int line_in(struct jg_buffer *steps, int64_t kib)
{
    return jg_stack_top(&table, jg_steps_choose(steps, &table, kib / 20, NULL).stack).line;
}

static int chosen_line(void)
{
    JG_AUTO_BUFFER steps = {0};
    jg_steps_add(&steps, &growth, &table, 1);
    return line_in(&steps, growth.last.kib);
}

TEST(the_last_notable_climb_is_chosen_and_each_keeps_its_size)
{
    climb(LOAD, 1000);
    climb(BATCH, 200);
    climb(KEEP, 10);
    assert_int_equal(chosen_line(), BATCH);
    assert_int_equal(mib_at(LOAD), 1000);
    assert_int_equal(mib_at(BATCH), 200);
}

TEST(a_line_that_only_runs_while_memory_grows_gets_none_of_it)
{
    for (int i = 0; i < 200; i++)
        see(COMPUTE, RUNNING, 1);
    assert_int_equal(mib_at(COMPUTE), 0);
    assert_int_equal(chosen_line(), NONE);
}

TEST(a_leak_that_is_seen_now_and_then_gets_what_grew_between)
{
    for (int i = 0; i < 230; i++)
        see(i % 50 == 20 ? KEEP : COMPUTE, i % 50 == 20 ? FAULTING : RUNNING, 1);
    for (int i = 0; i < 100; i++)
        see(COMPUTE, RUNNING, 1);
    assert_in_range(mib_at(KEEP), 200, 203);
    assert_int_equal(mib_at(COMPUTE), 0);
    assert_int_equal(chosen_line(), KEEP);

    see_after(60000, COMPUTE, ASLEEP, 0);
    see(COMPUTE, ASLEEP, 100);
    assert_int_equal(chosen_line(), NONE);
}

TEST(a_spike_does_not_inherit_the_unseen_leak_that_follows_it)
{
    for (int turn = 0; turn < 4; turn++) {
        see(COMPUTE, ASLEEP, turn ? -80 : 0);
        for (int i = 0; i < 30; i++)
            see(COMPUTE, ASLEEP, 1);
        climb(BATCH, 80);
        assert_int_equal(mib_at(BATCH), 80);
    }
}

TEST(small_temporaries_do_not_break_a_leak)
{
    for (int i = 0; i < 201; i++) {
        see(i % 50 ? COMPUTE : KEEP, i % 50 ? RUNNING : FAULTING, i % 50 ? 3 : 20);
        see(COMPUTE, ASLEEP, -1);
    }
    assert_true(mib_at(KEEP) > growth.last.kib / JG_KIB * 9 / 10);
}

TEST(a_climb_keeps_its_line_for_a_while_after_the_last_sighting)
{
    for (int i = 0; i < 100; i++)
        see(i % 2 ? KEEP : COMPUTE, i % 2 ? FAULTING : ASLEEP, 1);
    for (int i = 0; i < 40; i++)
        see(COMPUTE, ASLEEP, 1);
    assert_int_equal(chosen_line(), KEEP);
    for (int i = 0; i < 40; i++)
        see(COMPUTE, ASLEEP, 1);
    assert_int_equal(chosen_line(), NONE);
}

TEST(the_line_that_sets_the_high_water_mark_is_not_blamed_for_a_leak)
{
    for (int turn = 0; turn < 100; turn++) {
        for (int i = 0; i < 4; i++)
            see(BATCH, FAULTING, 10);
        /* Every third time, the fall and the next rise come between the same two samples. */
        if (turn % 3 == 0) {
            see(BATCH, FAULTING, -35);
            continue;
        }
        see(COMPUTE, RUNNING, -38);
    }
    climb(BATCH, 40);
    assert_true(growth.last.kib > 300 * JG_KIB);
    assert_in_range(mib_at(BATCH), 40, 50);
    assert_int_equal(chosen_line(), BATCH);
}

TEST(a_fall_frees_the_step_of_its_size)
{
    climb(LOAD, 500);
    climb(BATCH, 300);
    see(COMPUTE, RUNNING, -500);
    assert_int_equal(mib_at(LOAD), 0);
    assert_int_equal(mib_at(BATCH), 300);
}

TEST(a_fall_may_come_in_pieces_and_free_several_lines)
{
    climb(LOAD, 300);
    climb(BATCH, 200);
    climb(KEEP, 100);
    for (int i = 0; i < 50; i++)
        see(COMPUTE, RUNNING, -10);
    assert_int_equal(mib_at(LOAD) + mib_at(BATCH), 0);
    assert_int_equal(mib_at(KEEP), 100);
}

TEST(a_fall_that_fits_either_of_two_lines_leaves_neither_named)
{
    climb(KEEP, 1000);
    climb(LOAD, 400);
    climb(BATCH, 400);
    see(COMPUTE, RUNNING, -400);
    assert_int_equal(mib_at(LOAD) + mib_at(BATCH), 0);
    assert_int_equal(mib_at(KEEP), 1000);
}

TEST(a_fall_that_fits_no_line_may_be_of_any)
{
    climb(LOAD, 1000);
    climb(BATCH, 500);
    see(COMPUTE, RUNNING, -300);
    assert_int_equal(mib_at(LOAD), 700);
    assert_int_equal(mib_at(BATCH), 200);
    assert_int_equal(mib_at(NONE), 300);
}

TEST(what_a_line_keeps_on_its_first_visit_survives_the_loops_later_turns)
{
    for (int turn = 0; turn < 20; turn++) {
        climb(BATCH, 130);
        climb(KEEP, turn == 0 ? 260 : 30);
        see(COMPUTE, RUNNING, turn == 0 ? -130 : -160);
    }
    assert_int_equal(mib_at(KEEP), 260);
}

TEST(the_end_of_a_climb_does_not_go_to_the_next_line)
{
    for (int i = 0; i < 10; i++)
        see(LOAD, RUNNING, 20);
    see(BATCH, FAULTING, 20);
    assert_in_range(mib_at(BATCH), 0, 2);
    see(BATCH, FAULTING, 1);
    see(KEEP, RUNNING, 100);
    assert_in_range(mib_at(BATCH), 0, 6);
}

TEST(a_call_keeps_its_result_when_it_frees_what_it_worked_with)
{
    for (int i = 0; i < 100; i++)
        see(LOAD, FAULTING, 10);
    see(COMPUTE, RUNNING, -600);
    assert_int_equal(mib_at(LOAD), 400);
}

TEST(a_dense_climb_at_one_line_needs_no_sighting_but_a_jump_does)
{
    see(LOAD, RUNNING, 0);
    for (int i = 0; i < 10; i++)
        see(LOAD, RUNNING, 20);
    assert_int_equal(mib_at(LOAD), 200);
    see(COMPUTE, RUNNING, 200);
    assert_int_equal(mib_at(COMPUTE), 0);
    assert_int_equal(chosen_line(), NONE);
}

TEST(more_steps_than_there_is_room_for_keep_their_sum)
{
    see(COMPUTE, ASLEEP, 5);
    for (int i = 0; i < 3 * JG_GROWTH_STEPS; i++)
        climb(i % 2 ? LOAD : BATCH, i % 2 ? 30 : 10);
    assert_int_equal(mib_at(LOAD), 30 * 36);
    assert_int_equal(mib_at(BATCH), 10 * 36);
}

static struct jg_peak_stacks peak;

/* The stacks' thread sees `seen_mib` of a spike, which the sampler knows by its high-water mark. */
static void spike(int line, int64_t seen_mib, int64_t mib)
{
    int64_t base_kib = growth.last.kib;
    climb(line, seen_mib);
    jg_peak_stacks_move(&peak, seen_mib * JG_KIB);
    if (seen_mib > 0 && jg_peak_stacks_begin_candidate(&peak))
        jg_steps_add(&peak.candidate, &growth, &table, 1);
    see(COMPUTE, RUNNING, -seen_mib);
    jg_peak_stacks_move(&peak, -seen_mib * JG_KIB);
    int64_t peak_kib = jg_max(peak.peak_kib, base_kib + mib * JG_KIB);
    for (int i = 0; i < 3; i++) {
        jg_peak_stacks_take_reading(&peak, growth.last.time_us, base_kib, peak_kib);
        see_after(1000, COMPUTE, RUNNING, 0);
    }
}

TEST(the_peak_keeps_the_highest_spike_and_claims_none_that_it_missed)
{
    spike(LOAD, 500, 500);
    spike(BATCH, 300, 300);
    assert_int_equal(line_in(&peak.best, peak.best_kib), LOAD);

    spike(KEEP, 400, 600);
    assert_int_equal(line_in(&peak.best, peak.best_kib), KEEP);
    assert_int_equal(peak.best_kib, 600 * JG_KIB);

    spike(BATCH, 0, 900);
    spike(LOAD, 10, 1000);
    assert_int_equal(peak.best_kib, 600 * JG_KIB);
    jg_peak_stacks_free(&peak);
}

#define FRESH(test) cmocka_unit_test_setup(test, begin)
RUN_TESTS(FRESH(the_last_notable_climb_is_chosen_and_each_keeps_its_size),
          FRESH(a_line_that_only_runs_while_memory_grows_gets_none_of_it),
          FRESH(a_leak_that_is_seen_now_and_then_gets_what_grew_between),
          FRESH(a_spike_does_not_inherit_the_unseen_leak_that_follows_it),
          FRESH(small_temporaries_do_not_break_a_leak),
          FRESH(a_climb_keeps_its_line_for_a_while_after_the_last_sighting),
          FRESH(the_line_that_sets_the_high_water_mark_is_not_blamed_for_a_leak),
          FRESH(a_fall_frees_the_step_of_its_size),
          FRESH(a_fall_may_come_in_pieces_and_free_several_lines),
          FRESH(a_fall_that_fits_either_of_two_lines_leaves_neither_named),
          FRESH(a_fall_that_fits_no_line_may_be_of_any),
          FRESH(what_a_line_keeps_on_its_first_visit_survives_the_loops_later_turns),
          FRESH(the_end_of_a_climb_does_not_go_to_the_next_line),
          FRESH(a_call_keeps_its_result_when_it_frees_what_it_worked_with),
          FRESH(a_dense_climb_at_one_line_needs_no_sighting_but_a_jump_does),
          FRESH(more_steps_than_there_is_room_for_keep_their_sum),
          FRESH(the_peak_keeps_the_highest_spike_and_claims_none_that_it_missed))
