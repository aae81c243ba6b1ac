#include "analysis/findings/steady_growth.h"

#include <stdlib.h>

#define LEAST_SHARE_OF_JOB 0.4
#define LEAST_GAIN_BYTES (16.0 * JG_MIB)
/* The gain as a share of the final size. Less is enough if the growth lasts LONG_SECONDS. */
#define LEAST_GAIN_SHARE 0.1
#define LEAST_LONG_GAIN_SHARE 0.02
#define LONG_SECONDS 300.0

/* In this last part of a job, memory may fall because the job cleans up or its workers end. */
#define ENDING_SHARE 0.15
#define ENDING_SECONDS 1.5
/* Below this share of the ending's highest level, that fall has begun. */
#define NOT_FALLEN_SHARE 0.98

/* In steady growth, each quarter gains between these multiples of the mean quarter. */
#define SLOWEST_QUARTER 0.6
#define FASTEST_QUARTER 1.5
/* A cache fills ever more slowly, until its last quarter gains less than this of its first. */
#define LEVELLING_OFF_RATIO 0.7
/* Growth whose midpoint is further ahead of a straight line began with a jump at start-up. */
#define MOST_AHEAD_OF_GAIN 0.1

/* Growth is the last tooth of a sawtooth if it starts after this share of the time, and memory
 * came within this share of the gain of its final size before. */
#define LAST_TOOTH_SHARE (1.0 / 3)
/* Memory this far above the floor is on a tooth. */
#define TOOTH_OF_GAIN 0.25
/* A leak under a sawtooth lifts the last quarter's peak above the earlier ones by this much. */
#define RISING_PEAKS_OF_GAIN 0.125

enum {
    LEAST_BUCKETS_PER_QUARTER = 2
};

/* The last bucket before memory falls at the job's end. */
static int find_last_bucket(const struct jg_rule_input *input, const struct jg_curve *lows)
{
    double ending = jg_larger(ENDING_SHARE * input->seconds, ENDING_SECONDS);
    int earliest = (int)jg_larger(input->buckets - 1 - ending / input->bucket_seconds, 0);
    double highest = NAN;
    for (int i = earliest; i < input->buckets; i++)
        highest = jg_larger(highest, lows->at[i]);
    int last = input->buckets - 1;
    while (last > earliest && !(lows->at[last] >= NOT_FALLEN_SHARE * highest))
        last--;
    return last;
}

static double value_at(const struct jg_curve *curve, double place)
{
    int bucket = (int)place;
    double part = place - bucket;
    return curve->at[bucket] + (part > 0 ? part * (curve->at[bucket + 1] - curve->at[bucket]) : 0);
}

/* Whether all four quarters rise alike. The last may rise more, since it ends wherever a sawtooth
 * on top of the leak happens to be. */
static bool is_steady(const struct jg_curve *floor, int first, int last)
{
    double rises[JG_QUARTERS], quarter = (last - first) / (double)JG_QUARTERS;
    for (int i = 0; i < JG_QUARTERS; i++)
        rises[i] =
            value_at(floor, first + (i + 1) * quarter) - value_at(floor, first + i * quarter);
    double usual = (rises[0] + rises[1] + rises[2]) / 3;
    for (int i = 0; i < JG_QUARTERS - 1; i++) {
        if (!(rises[i] >= SLOWEST_QUARTER * usual && rises[i] <= FASTEST_QUARTER * usual))
            return false;
    }
    bool levels_off = rises[0] > rises[1] && rises[1] > rises[2] && rises[2] > rises[3] &&
                      rises[3] < LEVELLING_OFF_RATIO * rises[0];
    return usual > 0 && rises[3] >= SLOWEST_QUARTER * usual && !levels_off;
}

/* The median slope of all windows half as long as the growth, which neither end can sway. */
static double rise_per_bucket(const struct jg_curve *floor, int first, int last)
{
    double slopes[JG_TRACK_BUCKETS];
    int half = (last - first) / 2;
    size_t count = 0;
    for (int i = first; i + half <= last; i++)
        slopes[count++] = jg_larger((floor->at[i + half] - floor->at[i]) / half, 0);
    qsort(slopes, count, sizeof *slopes, jg_compare_doubles);
    return slopes[count / 2];
}

/* The last tooth of a sawtooth rises too, but only to a level that the job has had before. */
static bool is_last_tooth(const struct jg_curve *lows, const struct jg_steady_growth *growth)
{
    bool starts_late = growth->first > LAST_TOOTH_SHARE * growth->last;
    double near_top = growth->to_bytes - LAST_TOOTH_SHARE * (growth->to_bytes - growth->from_bytes);
    for (int i = 0; starts_late && i < growth->first; i++) {
        if (lows->at[i] >= near_top)
            return true;
    }
    return false;
}

/* Samples miss the very bottom of a tooth, so the few troughs of a sawtooth may rise by chance. Its
 * peaks then stay level, while a leak would lift them. One early spike also tops the later peaks,
 * so the teeth must fill most of the time, or end the growth. */
static bool is_level_sawtooth(const struct jg_curve *lows, const struct jg_curve *floor,
                              const struct jg_steady_growth *growth, double gain)
{
    int length = growth->last - growth->first, last_quarter = growth->last - length / JG_QUARTERS;
    int on_teeth = 0;
    double earlier_peak = 0, last_peak = 0;
    for (int i = growth->first; i <= growth->last; i++) {
        on_teeth += lows->at[i] - floor->at[i] > TOOTH_OF_GAIN * gain;
        double *peak = i < last_quarter ? &earlier_peak : &last_peak;
        *peak = jg_larger(*peak, lows->at[i]);
    }
    bool ends_on_a_tooth = growth->to_bytes - floor->at[last_quarter] > gain;
    bool has_level_peaks = last_peak < earlier_peak + RISING_PEAKS_OF_GAIN * gain;
    return has_level_peaks && (ends_on_a_tooth || jg_is_most_of(on_teeth, length));
}

/* Growth counts from where memory starts to rise, after any jump at start-up. */
static bool starts_evenly(const struct jg_curve *floor, int first, int last, double gain)
{
    bool rises_at_once = floor->at[first + LEAST_BUCKETS_PER_QUARTER] > floor->at[first];
    double ahead = value_at(floor, (first + last) / 2.0) - floor->at[first] - gain / 2;
    return rises_at_once && ahead <= MOST_AHEAD_OF_GAIN * gain;
}

struct jg_steady_growth jg_steady_growth_find(const struct jg_rule_input *input,
                                              const struct jg_curve *lows)
{
    int last = find_last_bucket(input, lows);
    /* The floor of a bucket is the memory that was never freed afterwards. */
    struct jg_curve floor = *lows;
    for (int i = last; i-- > 0;)
        floor.at[i] = isnan(lows->at[i]) ? NAN : jg_smaller(lows->at[i], floor.at[i + 1]);

    for (int first = 0; first + LEAST_BUCKETS_PER_QUARTER * JG_QUARTERS <= last; first++) {
        if (!is_steady(&floor, first, last))
            continue;
        double seconds = (last - first) * input->bucket_seconds;
        double gain = rise_per_bucket(&floor, first, last) * (last - first);
        double least_share = seconds >= LONG_SECONDS ? LEAST_LONG_GAIN_SHARE : LEAST_GAIN_SHARE;
        bool is_large = gain >= jg_larger(least_share * floor.at[last], LEAST_GAIN_BYTES);
        struct jg_steady_growth growth = {jg_buckets_between(first, last),
                                          first,
                                          last,
                                          floor.at[first],
                                          floor.at[last],
                                          gain / seconds};
        if (is_large && starts_evenly(&floor, first, last, gain) &&
            jg_lasts_long_enough(input, growth.buckets, LEAST_SHARE_OF_JOB) &&
            !is_last_tooth(lows, &growth) && !is_level_sawtooth(lows, &floor, &growth, gain))
            return growth;
    }
    return (struct jg_steady_growth){0};
}
