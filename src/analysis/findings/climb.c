#include "analysis/findings/climb.h"

#include <stdlib.h>

#define LEAST_SHARE_OF_JOB 0.4
#define LEAST_BYTES (16.0 * JG_MIB)
/* Of the size that it reaches. Less is asked of a climb that has lasted long. */
#define LEAST_GAIN 0.1
#define LEAST_LONG_GAIN 0.02
#define LONG_SECONDS 300.0
/* In which a job may give its memory back, or its workers end. */
#define ENDING_SHARE 0.15
#define ENDING_SECONDS 1.5

enum {
    QUARTERS = 4
};

/* The last bucket before the fall with which the job ends. */
static int find_top(const struct jg_rule_input *input, const struct jg_curve *lows)
{
    double ending = jg_larger(ENDING_SHARE * input->seconds, ENDING_SECONDS);
    int earliest = (int)jg_larger(input->buckets - 1 - ending / input->bucket_seconds, 0);
    double highest = NAN;
    for (int i = earliest; i < input->buckets; i++)
        highest = jg_larger(highest, lows->at[i]);
    int top = input->buckets - 1;
    while (top > earliest && !(lows->at[top] >= 0.98 * highest))
        top--;
    return top;
}

static double value_at(const struct jg_curve *curve, double place)
{
    int bucket = (int)place;
    double part = place - bucket;
    return curve->at[bucket] + (part > 0 ? part * (curve->at[bucket + 1] - curve->at[bucket]) : 0);
}

/* Whether all four quarters rise alike. The last may rise more, since it ends wherever a sawtooth
 * on top of the leak happens to be. */
static bool is_steady(const struct jg_curve *floor, int foot, int top)
{
    double rises[QUARTERS], quarter = (top - foot) / (double)QUARTERS;
    for (int i = 0; i < QUARTERS; i++)
        rises[i] = value_at(floor, foot + (i + 1) * quarter) - value_at(floor, foot + i * quarter);
    double usual = (rises[0] + rises[1] + rises[2]) / 3;
    for (int i = 0; i < QUARTERS - 1; i++) {
        if (!(rises[i] >= 0.6 * usual && rises[i] <= 1.5 * usual))
            return false;
    }
    bool levels_off = rises[0] > rises[1] && rises[1] > rises[2] && rises[2] > rises[3] &&
                      rises[3] < 0.7 * rises[0];
    return usual > 0 && rises[3] >= 0.6 * usual && !levels_off;
}

/* The median over all stretches of half its length, which neither end can sway. */
static double rise_per_bucket(const struct jg_curve *floor, int foot, int top)
{
    double slopes[JG_TRACK_BUCKETS];
    int half = (top - foot) / 2;
    size_t count = 0;
    for (int i = foot; i + half <= top; i++)
        slopes[count++] = jg_larger((floor->at[i + half] - floor->at[i]) / half, 0);
    qsort(slopes, count, sizeof *slopes, jg_compare_doubles);
    return slopes[count / 2];
}

/* The last tooth of a saw climbs too, but to where the job has been before. */
static bool was_there_before(const struct jg_curve *lows, const struct jg_climb *climb)
{
    for (int i = 0; i < climb->first && 3 * climb->first > climb->last; i++) {
        if (lows->at[i] >= climb->to_bytes - (climb->to_bytes - climb->from_bytes) / 3)
            return true;
    }
    return false;
}

/* Samples miss the very bottom of a tooth, so the few troughs of a saw may rise by chance. Its
 * peaks do not, as they would with a leak. A spike hides a leak's peaks too, but it neither lasts
 * nor ends the climb. */
static bool is_a_level_saw(const struct jg_curve *lows, const struct jg_curve *floor,
                           const struct jg_climb *climb, double gain)
{
    int length = climb->last - climb->first, late = climb->last - length / QUARTERS, above = 0;
    double earlier = 0, latest = 0;
    for (int i = climb->first; i <= climb->last; i++) {
        above += lows->at[i] - floor->at[i] > gain / 4;
        double *peak = i < late ? &earlier : &latest;
        *peak = jg_larger(*peak, lows->at[i]);
    }
    bool ends_on_a_tooth = climb->to_bytes - floor->at[late] > gain;
    return latest < earlier + gain / 8 && (ends_on_a_tooth || 2 * above > length);
}

struct jg_climb jg_climb_find(const struct jg_rule_input *input, const struct jg_curve *lows)
{
    int top = find_top(input, lows);
    /* What was never given back afterwards. */
    struct jg_curve floor = *lows;
    for (int i = top; i-- > 0;)
        floor.at[i] = isnan(lows->at[i]) ? NAN : jg_smaller(lows->at[i], floor.at[i + 1]);

    for (int foot = 0; foot + 2 * QUARTERS <= top; foot++) {
        if (!is_steady(&floor, foot, top))
            continue;
        double seconds = (top - foot) * input->bucket_seconds;
        double step = rise_per_bucket(&floor, foot, top), gain = step * (top - foot);
        double least = floor.at[top] * (seconds >= LONG_SECONDS ? LEAST_LONG_GAIN : LEAST_GAIN);
        /* It begins where memory starts to rise, after any jump with which the job starts. */
        double early = floor.at[foot + 2] - floor.at[foot];
        double ahead = value_at(&floor, (foot + top) / 2.0) - floor.at[foot] - gain / 2;
        struct jg_climb climb = {jg_times_hull(jg_times_at(foot) | jg_times_at(top)),
                                 foot,
                                 top,
                                 floor.at[foot],
                                 floor.at[top],
                                 gain / seconds};
        if (gain >= jg_larger(least, LEAST_BYTES) && early > 0 && ahead <= gain / 10 &&
            jg_times_last(input, climb.times, LEAST_SHARE_OF_JOB) &&
            !was_there_before(lows, &climb) && !is_a_level_saw(lows, &floor, &climb, gain))
            return climb;
    }
    return (struct jg_climb){0};
}
