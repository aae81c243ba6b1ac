#include "base/clock.h"
#include "recorder/marks/quick_probes.h"
#include "recorder/marks/spikes.h"
#include "unit.h"

#define NS_PER_MS INT64_C(1000000)
#define PLENTY_US JG_SECOND

enum {
    BASE_MIB = 32,
    PEAK_MIB = 632
};

struct step {
    int64_t ms, mib, faulted_kib;
};

/* The peak of a phase that is open through these readings and a long pause. */
static int64_t peak_mib(const struct step *steps, size_t count)
{
    struct jg_spikes spikes = {0};
    int64_t kib = BASE_MIB * JG_KIB, peak_kib = kib, waiting_kib = 0;
    for (size_t i = 0; i <= count; i++) {
        struct step step = i < count ? steps[i] : (struct step){170, kib / JG_KIB, 0};
        struct jg_spike spike = jg_spikes_next(
            &spikes, &(struct jg_spike_input){step.ms * NS_PER_MS, kib, step.mib * JG_KIB,
                                              step.faulted_kib, PEAK_MIB * JG_KIB});
        kib = step.mib * JG_KIB;
        peak_kib = jg_max(peak_kib, spike.earlier == JG_SPIKE_CONFIRMED ? waiting_kib : 0);
        waiting_kib = spike.earlier == JG_SPIKE_UNDECIDED ? waiting_kib : spike.top_kib;
        peak_kib = jg_max(peak_kib, kib);
    }
    return peak_kib / JG_KIB;
}

#define PEAK(...)                          \
    peak_mib((struct step[]){__VA_ARGS__}, \
             sizeof((struct step[]){__VA_ARGS__}) / sizeof(struct step))
#define SMALL(mib) ((mib)*JG_KIB)
#define HUGE_PAGES(mib) (INT64_C(2) * (mib))

TEST(a_spike_that_no_reading_saw_is_its_faults)
{
    assert_int_equal(PEAK({170, 32, SMALL(300)}), 332);
    assert_int_equal(PEAK({170, 32, SMALL(2)}, {170, 32, SMALL(300)}, {170, 32, SMALL(2)}), 332);
}

TEST(a_climb_goes_on_after_its_last_reading)
{
    assert_int_equal(PEAK({50, 182, SMALL(150)}, {50, 32, SMALL(150)}), 332);
    assert_int_equal(PEAK({50, 322, SMALL(290)}, {10, 200, SMALL(10)}, {10, 32, 0}), 332);
    assert_int_equal(PEAK({50, 282, SMALL(250)}, {20, 320, SMALL(50)}, {10, 32, 0}), 332);
}

TEST(so_does_one_by_huge_pages)
{
    assert_int_equal(
        PEAK({10, 132, HUGE_PAGES(100)}, {10, 232, HUGE_PAGES(100)}, {20, 32, HUGE_PAGES(100)}),
        332);
}

TEST(the_small_pages_at_the_end_of_an_array_are_not_taken_for_huge_ones)
{
    assert_int_equal(PEAK({29, 322, HUGE_PAGES(290)}, {1, 32, HUGE_PAGES(8) + SMALL(2)}), 324);
}

TEST(churn_is_no_spike)
{
    assert_int_equal(PEAK({100, 33, SMALL(200)}, {170, 32, SMALL(340)}, {170, 32, SMALL(99)}), 33);
    assert_int_equal(PEAK({170, 32, SMALL(1000)}), 32);
    assert_int_equal(PEAK({50, 132, SMALL(100)}, {170, 132, SMALL(300)}, {2, 132, SMALL(4)}), 132);
}

TEST(nor_is_it_when_the_job_loses_its_core_meanwhile)
{
    assert_int_equal(PEAK({2, 32, SMALL(4)}, {2, 32, 0}, {50, 32, SMALL(100)}), 32);
    assert_int_equal(PEAK({50, 32, SMALL(100)}, {2, 32, 0}, {2, 32, SMALL(4)}), 32);
}

TEST(few_faults_prove_nothing)
{
    assert_int_equal(PEAK({170, 32, SMALL(20)}), 32);
}

TEST(the_foot_of_the_next_climb_is_not_added_to_a_top)
{
    assert_int_equal(PEAK({170, 282, SMALL(250)}, {170, 232, SMALL(250)}, {30, 282, SMALL(50)},
                          {170, 32, SMALL(50)}),
                     332);
}

static int64_t period_us(int64_t phase_mib, int reasons, int64_t age_ms, int64_t budget_us)
{
    const struct jg_tick tick = {.kib = BASE_MIB * JG_KIB, .peak_kib = PEAK_MIB * JG_KIB};
    return jg_quick_probes_period_us(&tick, phase_mib * JG_KIB, reasons, age_ms * JG_MILLISECOND,
                                     budget_us);
}

TEST(probes_slow_down_as_a_phase_ages)
{
    assert_int_equal(period_us(BASE_MIB, 0, 1, PLENTY_US), 2 * JG_MILLISECOND);
    assert_int_equal(period_us(BASE_MIB, 0, 320, PLENTY_US), 20 * JG_MILLISECOND);
    assert_int_equal(period_us(BASE_MIB, 0, 5000, PLENTY_US), 0);
}

TEST(a_phase_at_the_peak_needs_none_unless_its_process_was_higher_before_the_recording)
{
    assert_int_equal(period_us(PEAK_MIB, JG_PROBE_NEW_PHASE, 1, PLENTY_US), 0);
    assert_int_equal(period_us(PEAK_MIB, JG_PROBE_BELOW_HIGH_WATER, 1, PLENTY_US),
                     2 * JG_MILLISECOND);
}

TEST(the_end_of_the_budget_is_for_new_phases)
{
    assert_int_equal(period_us(BASE_MIB, 0, 1, JG_MILLISECOND), 0);
    assert_int_equal(period_us(BASE_MIB, JG_PROBE_NEW_PHASE, 1, JG_MILLISECOND),
                     2 * JG_MILLISECOND);
    assert_int_equal(period_us(BASE_MIB, JG_PROBE_NEW_PHASE, 1, 0), 0);
}

TEST(a_climb_by_huge_pages_is_followed_however_old_the_phase)
{
    const struct jg_spike_input stretch = {170 * NS_PER_MS, SMALL(32), SMALL(42), HUGE_PAGES(10),
                                           SMALL(PEAK_MIB)};
    const struct jg_tick tick = {.kib = stretch.kib,
                                 .peak_kib = stretch.peak_kib,
                                 .spike = jg_spikes_next(&(struct jg_spikes){0}, &stretch)};
    assert_int_equal(jg_quick_probes_period_us(&tick, tick.kib, 0, 3600 * JG_SECOND, PLENTY_US),
                     JG_MILLISECOND);
}

RUN_TESTS(cmocka_unit_test(a_spike_that_no_reading_saw_is_its_faults),
          cmocka_unit_test(a_climb_goes_on_after_its_last_reading),
          cmocka_unit_test(so_does_one_by_huge_pages),
          cmocka_unit_test(the_small_pages_at_the_end_of_an_array_are_not_taken_for_huge_ones),
          cmocka_unit_test(churn_is_no_spike),
          cmocka_unit_test(nor_is_it_when_the_job_loses_its_core_meanwhile),
          cmocka_unit_test(few_faults_prove_nothing),
          cmocka_unit_test(the_foot_of_the_next_climb_is_not_added_to_a_top),
          cmocka_unit_test(probes_slow_down_as_a_phase_ages),
          cmocka_unit_test(
              a_phase_at_the_peak_needs_none_unless_its_process_was_higher_before_the_recording),
          cmocka_unit_test(the_end_of_the_budget_is_for_new_phases),
          cmocka_unit_test(a_climb_by_huge_pages_is_followed_however_old_the_phase))
