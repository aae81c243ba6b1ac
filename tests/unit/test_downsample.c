#include "unit.h"

#include "analysis/series/downsample.h"

enum {
    BUCKETS = 8
};

static float array[BUCKETS * JG_BUCKET_FLOATS];

static struct jg_time_grid grid_of(enum jg_statistic kept, bool is_ring)
{
    for (size_t i = 0; i < sizeof array / sizeof *array; i++)
        array[i] = 12345; /* a grid must not read what it has not written */
    return (struct jg_time_grid){
        .width_us = JG_SECOND, .count = BUCKETS, .kept = kept, .is_ring = is_ring};
}

static void add_level(struct jg_time_grid *grid, double from, double to, double level)
{
    jg_time_grid_add(grid, array,
                     &(struct jg_interval){(int64_t)(from * 1e6), (int64_t)(to * 1e6), level, level,
                                           level, false});
}

static double statistic_at(const struct jg_time_grid *grid, int64_t number,
                           enum jg_statistic statistic)
{
    return jg_bucket_get(jg_time_grid_bucket(grid, array, number), statistic);
}

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 1e-4)

TEST(a_mean_is_weighted_by_time_and_a_gap_stays_unknown)
{
    for (enum jg_statistic kept = JG_BUCKET_MEAN; kept <= JG_WHOLE_BUCKET; kept++) {
        struct jg_time_grid grid = grid_of(kept, false);
        add_level(&grid, 0, 0.25, 100);
        add_level(&grid, 0.25, 1.5, 20);
        add_level(&grid, 5.5, 5.75, 7);
        assert_near(statistic_at(&grid, 0, JG_BUCKET_MEAN), 40);
        assert_near(statistic_at(&grid, 1, JG_BUCKET_MEAN), 20);
        assert_near(statistic_at(&grid, 5, JG_BUCKET_MEAN), 7);
        static const int unknown[] = {-1, 2, 3, 4, 6, BUCKETS};
        for (size_t i = 0; i < sizeof unknown / sizeof *unknown; i++)
            assert_true(isnan(statistic_at(&grid, unknown[i], JG_BUCKET_MEAN)));
    }
}

TEST(widening_keeps_the_extremes_and_the_integral)
{
    struct jg_time_grid grid = grid_of(JG_WHOLE_BUCKET, false);
    for (int second = 0; second < 1000; second++)
        add_level(&grid, second, second + 1, second == 300 ? 9 : second == 700 ? -7 : 1);
    assert_int_equal(grid.width_us, 128 * JG_SECOND);
    assert_near(statistic_at(&grid, 2, JG_BUCKET_HIGH), 9);
    assert_near(statistic_at(&grid, 5, JG_BUCKET_LOW), -7);
    struct jg_bucket all = jg_time_grid_resample(&grid, array, 0, BUCKETS, 0, 1);
    assert_near(all.seconds, 1000);
    assert_near(all.amount, 1000);
}

TEST(a_counters_rise_is_spread_evenly)
{
    struct jg_time_grid grid = grid_of(JG_WHOLE_BUCKET, false);
    jg_time_grid_add(&grid, array, &(struct jg_interval){500000, 2500000, 10, 50, 0, true});
    for (int i = 0; i < 3; i++)
        assert_near(statistic_at(&grid, i, JG_BUCKET_RATE), 20);
    assert_near(statistic_at(&grid, 1, JG_BUCKET_LOW), 20);
    assert_near(statistic_at(&grid, 1, JG_BUCKET_HIGH), 40);
}

TEST(a_ring_holds_the_latest_buckets_even_after_a_leap)
{
    struct jg_time_grid grid = grid_of(JG_BUCKET_HIGH, true);
    for (int second = 0; second < 21; second++)
        add_level(&grid, second + 0.25, second + 0.75, second);
    assert_true(isnan(statistic_at(&grid, 12, JG_BUCKET_HIGH)));
    for (int second = 13; second < 21; second++)
        assert_near(statistic_at(&grid, second, JG_BUCKET_HIGH), second);

    int64_t last = JG_LATEST_TIME_US / JG_SECOND;
    jg_time_grid_add(
        &grid, array,
        &(struct jg_interval){JG_LATEST_TIME_US - 1, JG_LATEST_TIME_US, 3, 3, 3, false});
    assert_near(statistic_at(&grid, last, JG_BUCKET_HIGH), 3);
    for (int back = 1; back <= BUCKETS; back++)
        assert_true(isnan(statistic_at(&grid, last - back, JG_BUCKET_HIGH)));
}

TEST(resampling_to_any_number_of_points_keeps_a_spike)
{
    for (int spike = 0; spike < BUCKETS; spike++) {
        struct jg_time_grid grid = grid_of(JG_BUCKET_HIGH, false);
        for (int second = 0; second < BUCKETS; second++)
            add_level(&grid, second + 0.25, second + 0.5, second == spike ? 9 : 1);
        for (int count = 1; count < 40; count++) {
            int spikes = 0;
            for (int i = 0; i < count; i++) {
                double high =
                    jg_time_grid_resample(&grid, array, 0.3, BUCKETS - 0.9, i, count).high;
                assert_true(high == 1 || high == 9);
                spikes += high == 9;
            }
            assert_in_range(spikes, 1, count / (BUCKETS - 2) + 1);
        }
    }
}

TEST(a_rise_in_no_time_counts_in_the_next_rate)
{
    struct jg_counter counter = {0};
    assert_true(isnan(jg_counter_rate(&counter, 100, JG_SECOND)));
    assert_true(isnan(jg_counter_rate(&counter, 130, JG_SECOND)));
    assert_near(jg_counter_rate(&counter, 140, 3 * JG_SECOND), 20);
    assert_true(isnan(jg_counter_rate(&counter, NAN, 4 * JG_SECOND)));
    assert_true(isnan(jg_counter_rate(&counter, 200, 5 * JG_SECOND)));
}

TEST(only_a_small_rise_at_the_exit_corrects_an_earlier_peak)
{
    double highest = 0;
    assert_int_equal(jg_peak_rise(&highest, 700, 100), JG_PEAK_SINCE_LAST_SAMPLE);
    assert_int_equal(jg_peak_rise(&highest, NAN, 100), JG_PEAK_UNCHANGED);
    assert_int_equal(jg_peak_rise(&highest, 700, 100), JG_PEAK_UNCHANGED);
    assert_int_equal(jg_peak_rise(&highest, 701, 0), JG_PEAK_CORRECTED);
    assert_int_equal(jg_peak_rise(&highest, 1400, 0), JG_PEAK_SINCE_LAST_SAMPLE);
}

RUN_TESTS(cmocka_unit_test(a_mean_is_weighted_by_time_and_a_gap_stays_unknown),
          cmocka_unit_test(widening_keeps_the_extremes_and_the_integral),
          cmocka_unit_test(a_counters_rise_is_spread_evenly),
          cmocka_unit_test(a_ring_holds_the_latest_buckets_even_after_a_leap),
          cmocka_unit_test(resampling_to_any_number_of_points_keeps_a_spike),
          cmocka_unit_test(a_rise_in_no_time_counts_in_the_next_rate),
          cmocka_unit_test(only_a_small_rise_at_the_exit_corrects_an_earlier_peak))
