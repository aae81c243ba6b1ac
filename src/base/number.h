/* Whole-number readings, which may be unknown. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* The smallest integer, so that jg_max() prefers any known value. Doubles use NAN. */
#define JG_UNKNOWN INT64_MIN

#define JG_KIB INT64_C(1024)
#define JG_MIB (1024 * JG_KIB)
#define JG_GIB (1024 * JG_MIB)

static inline bool jg_known(int64_t value)
{
    return value != JG_UNKNOWN;
}

static inline int64_t jg_or(int64_t value, int64_t fallback)
{
    return jg_known(value) ? value : fallback;
}

/* An unknown value stays unknown. */
static inline int64_t jg_divided(int64_t value, int64_t divisor)
{
    return jg_known(value) ? value / divisor : JG_UNKNOWN;
}

static inline double jg_real(int64_t value)
{
    return jg_known(value) ? (double)value : NAN;
}

static inline int64_t jg_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t jg_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t jg_clamp(int64_t value, int64_t low, int64_t high)
{
    return jg_min(jg_max(value, low), high);
}

static inline int64_t jg_distance(int64_t a, int64_t b)
{
    return a > b ? a - b : b - a;
}

static inline int64_t jg_bits_of(double value)
{
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline double jg_double_of(int64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* As fmax() and fmin(), which would make every start load libm. A known value beats NAN. */
static inline double jg_larger(double a, double b)
{
    return isnan(a) || b > a ? b : a;
}

static inline double jg_smaller(double a, double b)
{
    return isnan(a) || b < a ? b : a;
}

/* Unlike jg_smaller(), it leaves an unknown value unknown. */
static inline double jg_at_most(double value, double most)
{
    return value > most ? most : value;
}

/* Of those that are known. */
static inline double jg_sum_at_most(double a, double b, double most)
{
    return isnan(a) || isnan(b) ? jg_larger(a, b) : jg_smaller(a + b, most);
}

static inline double jg_sum(double a, double b)
{
    return jg_sum_at_most(a, b, INFINITY);
}

/* -1, 0 or 1, as qsort() wants. */
#define JG_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int jg_compare_doubles(const void *a, const void *b)
{
    return JG_COMPARE(*(const double *)a, *(const double *)b);
}
