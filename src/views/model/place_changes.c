#include "views/model/place_changes.h"

#include "analysis/code/places.h"
#include "base/clock.h"
#include "views/model/line_matching.h"
#include "views/model/stack_notes.h"

/* A job has hundreds of places, so chance must explain a difference less than once in 10,000. */
#define LEAST_DEVIATIONS 4.0
/* Smaller differences come and go from one run to the next, or do not matter. */
#define LEAST_SHARE_OF_PLACE 0.1
#define LEAST_SHARE_OF_TIME 0.02
#define LEAST_SECONDS 0.1
#define LEAST_SHARE_OF_PEAK 0.05
#define LEAST_BYTES (16.0 * JG_MIB)

/* A recording does not count its samples. These give a time between two that is rather too long:
 * the recorder has a budget, which more threads share, and which is larger in a young job. */
#define PERIOD_PER_THREAD 0.1
#define LONGEST_PERIOD 2.0
#define YOUNG_THREAD_SECONDS 30.0
#define YOUNGEST_PERIOD_SHARE 0.2
/* A place's share is judged in spans of so many samples. */
#define SAMPLES_PER_SPAN 10.0
/* A place with the time of so many samples has nearly always had one. */
#define SURELY_SEEN_SAMPLES 4.0

struct span_time {
    struct span_key {
        uint64_t place; /* 0 for all together */
        int64_t span;
    } key;
    double seconds;
};

struct place_variance {
    uint64_t place;
    double variance;
};

/* What a difference must exceed. */
struct thresholds {
    double least;
    double least_seen; /* a lighter place may be missing by chance */
    double unseen[2];  /* so much more may have been at any place of that job */
};

static double sampling_period(const struct jg_job *job)
{
    double seconds = 0, wall = 0;
    JG_EACH_ITEM (place, &job->places, const struct jg_timed_place)
        seconds += place->active_seconds;
    for (size_t i = 0; i < job->rank_count; i++)
        wall = jg_sum(wall, JG_ITEMS(&job->ranks, struct jg_rank)[i].totals.wall_seconds);
    double threads = wall > 0 ? jg_larger(seconds / wall, 1) : 1;
    double maturity = seconds / (double)job->rank_count / YOUNG_THREAD_SECONDS;
    return jg_smaller(PERIOD_PER_THREAD * threads, LONGEST_PERIOD) *
           jg_smaller(jg_larger(maturity, YOUNGEST_PERIOD_SHARE), 1);
}

static void add_span_time(struct jg_map *times, struct span_key key, double seconds)
{
    struct span_time *time = JG_MAP_GET(times, struct span_time, &key);
    if (time)
        time->seconds += seconds;
}

/* Within a span, samples hit a place as draws hit a colour in an urn. So a place that has a span to
 * itself is known exactly there, and one that takes turns with others is not. */
static void find_variances(struct jg_map *variances, const struct jg_code *code, double period)
{
    JG_AUTO_MAP times = {0};
    const struct jg_profile *profile = &code->profile;
    int64_t buckets_per_span =
        1 + (int64_t)(SAMPLES_PER_SPAN * period / jg_seconds(jg_max(profile->bucket_us, 1)));
    bool has_user_stacks = jg_code_has_user_stacks(code);
    JG_EACH_ITEM (cell, &profile->cells.items, const struct jg_profile_cell) {
        struct jg_activity_key doing = cell->key.doing;
        if (jg_is_idle_thread(code, doing, has_user_stacks) ||
            (!doing.is_main && doing.state == JG_THREAD_WAITING))
            continue;
        int64_t span = (cell->key.bucket - profile->first_bucket) / buckets_per_span;
        add_span_time(&times, (struct span_key){jg_stack_place(&code->table, doing.stack), span},
                      cell->seconds);
        add_span_time(&times, (struct span_key){0, span}, cell->seconds);
    }
    JG_EACH_ITEM (time, &times.items, const struct span_time) {
        struct span_key of_all = {0, time->key.span};
        const struct span_time *all = JG_MAP_FIND(&times, struct span_time, &of_all);
        struct place_variance *place =
            JG_MAP_GET(variances, struct place_variance, &time->key.place);
        if (place && all && all->seconds > 0)
            place->variance += period * time->seconds * (1 - time->seconds / all->seconds);
    }
}

/* Returns the seconds of all, and sets what a place without a sample may have had. */
static double list_timed_lines(struct jg_buffer *lines, const struct jg_job *job, double *unseen)
{
    JG_AUTO_MAP variances = {0};
    double period = sampling_period(job), all = 0;
    find_variances(&variances, &job->code, period);
    JG_EACH_ITEM (place, &job->places, const struct jg_timed_place) {
        struct jg_weighed_line line =
            jg_weighed_line_of(&job->code.table, place->place, place->active_seconds);
        uint64_t key = jg_stack_place(&job->code.table, place->place.stack);
        const struct place_variance *found = JG_MAP_FIND(&variances, struct place_variance, &key);
        line.variance = found ? found->variance : 0;
        if (line.weight > 0)
            jg_buffer_add(lines, &line, sizeof line);
        all += line.weight;
    }
    *unseen = period;
    return all;
}

static void consider(struct jg_buffer *changes, const struct jg_weighed_line *a,
                     const struct jg_weighed_line *b, const struct thresholds *thresholds)
{
    static const struct jg_weighed_line absent = {0};
    a = a ? a : &absent;
    b = b ? b : &absent;
    double high = jg_larger(a->weight, b->weight),
           difference = high - jg_smaller(a->weight, b->weight),
           sure = difference - thresholds->unseen[b->weight < a->weight];
    if (sure >= jg_larger(thresholds->least, LEAST_SHARE_OF_PLACE * high) &&
        sure * sure >= LEAST_DEVIATIONS * LEAST_DEVIATIONS * (a->variance + b->variance)) {
        struct jg_place_change change = {{a->place, b->place}, {a->weight, b->weight}};
        jg_buffer_add(changes, &change, sizeof change);
    }
}

static int largest_first(const void *a, const void *b)
{
    const double *one = ((const struct jg_place_change *)a)->values,
                 *other = ((const struct jg_place_change *)b)->values;
    return JG_COMPARE(fabs(other[1] - other[0]), fabs(one[1] - one[0]));
}

/* And frees the lines. */
static void list_changes(struct jg_buffer *changes, struct jg_buffer lines[2],
                         const struct thresholds *thresholds)
{
    jg_match_lines(lines, thresholds->least_seen);
    JG_EACH_ITEM (line, &lines[0], const struct jg_weighed_line)
        consider(changes, line, line->match, thresholds);
    JG_EACH_ITEM (line, &lines[1], const struct jg_weighed_line) {
        if (!line->match)
            consider(changes, NULL, line, thresholds);
    }
    jg_buffer_sort(changes, sizeof(struct jg_place_change), largest_first);
    jg_buffer_free(&lines[0]);
    jg_buffer_free(&lines[1]);
}

void jg_list_time_changes(struct jg_buffer *changes, const struct jg_job *const pair[2])
{
    if (!jg_job_has_stacks(pair[0]) || !jg_job_has_stacks(pair[1]))
        return;
    struct jg_buffer lines[2] = {0};
    struct thresholds thresholds = {.least = LEAST_SECONDS};
    for (int side = 0; side < 2; side++) {
        double all = list_timed_lines(&lines[side], pair[side], &thresholds.unseen[side]);
        thresholds.least = jg_larger(thresholds.least, LEAST_SHARE_OF_TIME * all);
        thresholds.least_seen =
            jg_larger(thresholds.least_seen, SURELY_SEEN_SAMPLES * thresholds.unseen[side]);
    }
    list_changes(changes, lines, &thresholds);
}

void jg_list_peak_changes(struct jg_buffer *changes, const struct jg_job *const pair[2])
{
    if (!jg_job_has_stacks(pair[0]) || !jg_job_has_stacks(pair[1]))
        return;
    struct jg_buffer lines[2] = {0};
    struct thresholds thresholds = {.least = LEAST_BYTES, .least_seen = LEAST_BYTES / 2};
    double unplaced[2];
    for (int side = 0; side < 2; side++) {
        const struct jg_code *code = &pair[side]->code;
        unplaced[side] = code->peak.bytes;
        JG_EACH_ITEM (row, &code->peak.builders, const struct jg_growth_row) {
            struct jg_weighed_line line = jg_weighed_line_of(
                &code->table, (struct jg_place){row->stack, row->pid}, (double)row->kib * JG_KIB);
            if (!row->stack)
                continue;
            jg_buffer_add(&lines[side], &line, sizeof line);
            unplaced[side] -= line.weight;
        }
        unplaced[side] = jg_larger(unplaced[side], 0);
        thresholds.least = jg_larger(thresholds.least, LEAST_SHARE_OF_PEAK * code->peak.bytes);
    }
    /* What has no place in either job is likely the same thing, such as another program. */
    for (int side = 0; side < 2; side++)
        thresholds.unseen[side] = jg_larger(unplaced[side] - unplaced[!side], 0);
    list_changes(changes, lines, &thresholds);
}
