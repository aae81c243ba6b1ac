#include "views/model/line_matching.h"

#include <stdlib.h>

#include "base/number.h"

/* What speaks for two lines of a function being the same. Of all pairings that keep the lines'
 * order, the one with the highest sum is taken. */
#define SCORE_OF_PAIR 1.0
#define SCORE_OF_EQUAL_WEIGHT 2.0
#define SCORE_OF_EQUAL_SHIFT 0.5
#define SCORE_OF_EQUAL_CALLEE 1.0
/* A line with less of its function's weight may have had no sample in the other job, so its score
 * counts for less. */
#define SURELY_SEEN_SHARE 0.05
/* If one shift gives all other lines a partner, an edit inside the function must score this much
 * more to be believed. Else noise in the weights of neighbouring lines would pass for one. */
#define SCORE_OF_NO_EDIT 2.0

enum {
    /* Matching takes time as the square of this. */
    MOST_LINES = 512
};

struct function {
    struct jg_weighed_line *lines;
    size_t count;
    double weight;
    bool has_namesake; /* the other job has a file with the same last name */
    struct function *best;
    int best_likeness;
};

struct step {
    double score;
    int64_t shift; /* of the last pair on the way here */
    enum {
        SKIP_A,
        SKIP_B,
        PAIR
    } move;
};

struct jg_weighed_line jg_weighed_line_of(const struct jg_stack_table *table, struct jg_place place,
                                          double weight)
{
    jg_stack cut = jg_stack_cut_at_place(table, place.stack), callee = 0;
    for (jg_stack at = place.stack; at && at != cut; at = jg_stack_top(table, at).caller)
        callee = at;
    struct jg_code_frame frame = jg_stack_top(table, cut);
    return (struct jg_weighed_line){place, frame, jg_stack_top(table, callee).function,
                                    !jg_stack_is_of_user(table, frame.caller), .weight = weight};
}

static int heaviest_first(const void *a, const void *b)
{
    return JG_COMPARE(((const struct jg_weighed_line *)b)->weight,
                      ((const struct jg_weighed_line *)a)->weight);
}

static int by_function(const struct jg_weighed_line *one, const struct jg_weighed_line *other)
{
    int order = strcmp(one->frame.file, other->frame.file);
    return order ? order : strcmp(one->frame.function, other->frame.function);
}

static int by_line(const void *a, const void *b)
{
    const struct jg_weighed_line *one = a, *other = b;
    int order = by_function(one, other);
    return order ? order : JG_COMPARE(one->frame.line, other->frame.line);
}

static void list_functions(struct jg_buffer *functions, struct jg_buffer *lines)
{
    jg_buffer_sort(lines, sizeof(struct jg_weighed_line), heaviest_first);
    if (JG_ITEM_COUNT(lines, struct jg_weighed_line) > MOST_LINES)
        lines->size = MOST_LINES * sizeof(struct jg_weighed_line);
    jg_buffer_sort(lines, sizeof(struct jg_weighed_line), by_line);
    struct function *last = NULL;
    JG_EACH_ITEM (line, lines, struct jg_weighed_line) {
        if (!last || by_function(last->lines, line) != 0)
            last = jg_buffer_push(functions, &(struct function){.lines = line}, sizeof *last);
        if (!last)
            return;
        last->count++;
        last->weight += line->weight;
    }
}

/* How many of their last components two paths share. */
static int shared_components(const char *one, const char *other)
{
    const char *a = one + strlen(one), *b = other + strlen(other);
    int count = 0;
    for (; a > one && b > other && a[-1] == b[-1]; a--, b--)
        count += a[-1] == '/';
    return count + ((a == one || a[-1] == '/') && (b == other || b[-1] == '/'));
}

/* 0 if they are not the same function. A file of the user's may have been renamed, as when one
 * compares before.py with after.py. */
static int likeness(const struct function *a, const struct function *b)
{
    const struct jg_weighed_line *one = a->lines, *other = b->lines;
    if (strcmp(one->frame.function, other->frame.function) != 0)
        return 0;
    int shared = shared_components(one->frame.file, other->frame.file);
    if (shared > 0)
        return 1 + shared;
    return !a->has_namesake && !b->has_namesake && one->frame.kind >= JG_CODE_WITHOUT_FILE &&
           other->frame.kind >= JG_CODE_WITHOUT_FILE &&
           (strcmp(one->frame.function, "<module>") != 0 ||
            (one->is_in_script && other->is_in_script));
}

static void offer(struct function *function, struct function *other, int how_alike)
{
    if (how_alike > function->best_likeness) {
        function->best = other;
        function->best_likeness = how_alike;
    }
}

static void pair(struct jg_weighed_line *one, struct jg_weighed_line *other)
{
    one->match = other;
    other->match = one;
}

static double score_of(const struct jg_weighed_line *a, const struct jg_weighed_line *b,
                       int64_t shift, double surely_seen)
{
    double low = jg_smaller(a->weight, b->weight), high = jg_larger(a->weight, b->weight);
    double score = SCORE_OF_PAIR + SCORE_OF_EQUAL_WEIGHT * (high > 0 ? low / high : 1);
    score += (int64_t)b->frame.line - a->frame.line == shift ? SCORE_OF_EQUAL_SHIFT : 0;
    if (strcmp(a->callee, b->callee) != 0)
        score -= SCORE_OF_EQUAL_CALLEE;
    else if (a->callee[0])
        score += SCORE_OF_EQUAL_CALLEE;
    return low < surely_seen ? score * low / surely_seen : score;
}

/* The score of pairing the lines that are `shift` apart, which it does if `takes`. NAN if that
 * leaves a line alone that was surely seen. */
static double pair_by_shift(const struct function *a, const struct function *b, int64_t shift,
                            double surely_seen, bool takes)
{
    double score = shift ? -SCORE_OF_EQUAL_SHIFT : 0;
    struct jg_weighed_line *one = a->lines, *other = b->lines;
    const struct jg_weighed_line *a_end = one + a->count, *b_end = other + b->count;
    while (one < a_end || other < b_end) {
        int order = one == a_end     ? 1
                    : other == b_end ? -1
                                     : JG_COMPARE(one->frame.line + shift, other->frame.line);
        if (order != 0 && (order < 0 ? one++ : other++)->weight >= surely_seen)
            return NAN;
        if (order != 0)
            continue;
        if (takes)
            pair(one, other);
        score += score_of(one++, other++, shift, surely_seen);
    }
    return score;
}

/* Returns whether it has paired the lines as those of a function that has only moved, or not. */
static bool pair_unedited(const struct function *a, const struct function *b, double surely_seen,
                          double score_of_edit)
{
    const struct jg_weighed_line *heaviest = a->lines;
    for (size_t i = 0; i < a->count; i++)
        heaviest = a->lines[i].weight > heaviest->weight ? &a->lines[i] : heaviest;
    double best = score_of_edit - SCORE_OF_NO_EDIT;
    int64_t best_shift = JG_UNKNOWN;
    for (size_t j = 0; j < b->count; j++) {
        int64_t shift = (int64_t)b->lines[j].frame.line - heaviest->frame.line;
        double score = pair_by_shift(a, b, shift, surely_seen, false);
        if (score > best) {
            best = score;
            best_shift = shift;
        }
    }
    if (jg_known(best_shift))
        pair_by_shift(a, b, best_shift, surely_seen, true);
    return jg_known(best_shift);
}

static size_t count_seen(const struct function *function, double surely_seen)
{
    size_t count = 0;
    for (size_t i = 0; i < function->count; i++)
        count += function->lines[i].weight >= surely_seen;
    return count;
}

/* Any two scripts have a <module>. Those of different names are one only if their lines fit. */
static bool pair_scripts(const struct function *a, const struct function *b, double surely_seen)
{
    if (strcmp(a->lines->frame.function, "<module>") != 0 ||
        shared_components(a->lines->frame.file, b->lines->frame.file) > 0)
        return false;
    if (count_seen(a, surely_seen) > 1 && count_seen(b, surely_seen) > 1)
        pair_unedited(a, b, surely_seen, 0);
    else if (!isnan(pair_by_shift(a, b, 0, surely_seen, false)))
        pair_by_shift(a, b, 0, surely_seen, true);
    return true;
}

static void align(const struct function *a, const struct function *b, double least_seen)
{
    double surely_seen =
        jg_larger(SURELY_SEEN_SHARE * jg_smaller(a->weight, b->weight), least_seen);
    if (pair_scripts(a, b, surely_seen))
        return;
    size_t width = b->count + 1;
    struct step *steps = calloc((a->count + 1) * width, sizeof *steps);
    if (!steps)
        return;
    for (size_t i = 1; i <= a->count; i++) {
        for (size_t j = 1; j <= b->count; j++) {
            const struct jg_weighed_line *one = &a->lines[i - 1], *other = &b->lines[j - 1];
            struct step *step = &steps[i * width + j];
            const struct step *above = step - width, *before = above - 1, *left = step - 1;
            *step = above->score >= left->score ? (struct step){above->score, above->shift, SKIP_A}
                                                : (struct step){left->score, left->shift, SKIP_B};
            double score = before->score + score_of(one, other, before->shift, surely_seen);
            if (score > step->score)
                *step = (struct step){score, (int64_t)other->frame.line - one->frame.line, PAIR};
        }
    }
    bool is_edited = !pair_unedited(a, b, surely_seen, steps[a->count * width + b->count].score);
    for (size_t i = a->count, j = b->count; is_edited && i > 0 && j > 0;) {
        const struct step *step = &steps[i * width + j];
        if (step->move == PAIR)
            pair(&a->lines[i - 1], &b->lines[j - 1]);
        i -= step->move != SKIP_B;
        j -= step->move != SKIP_A;
    }
    free(steps);
}

void jg_match_lines(struct jg_buffer lines[2], double least_seen)
{
    JG_AUTO_BUFFER of_a = {0};
    JG_AUTO_BUFFER of_b = {0};
    list_functions(&of_a, &lines[0]);
    list_functions(&of_b, &lines[1]);
    JG_EACH_ITEM (a, &of_a, struct function) {
        JG_EACH_ITEM (b, &of_b, struct function) {
            if (shared_components(a->lines->frame.file, b->lines->frame.file) > 0)
                a->has_namesake = b->has_namesake = true;
        }
    }
    JG_EACH_ITEM (a, &of_a, struct function) {
        JG_EACH_ITEM (b, &of_b, struct function) {
            int how_alike = likeness(a, b);
            offer(a, b, how_alike);
            offer(b, a, how_alike);
        }
    }
    JG_EACH_ITEM (a, &of_a, const struct function) {
        if (a->best && a->best->best == a)
            align(a, a->best, least_seen);
    }
}
