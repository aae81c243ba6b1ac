/* Tells steady growth from a step, a spike or a sawtooth: by the lowest value in each of five
 * stretches of time, which must all rise. */
#pragma once

#include <stdint.h>

enum {
    JG_TREND_CELLS = 5
};

/* Zero it, and set `cell_us`. */
struct jg_trend {
    int64_t cell_us;
    int count; /* with the last, which is still open */
    struct {
        int64_t from_us;
        double low;
    } cells[JG_TREND_CELLS + 1];
};

struct jg_growth {
    double amount; /* 0 unless it is steady */
    double seconds;
};

void jg_trend_add(struct jg_trend *trend, int64_t now_us, double value);
struct jg_growth jg_trend_growth(const struct jg_trend *trend);
/* The lowest value in the open stretch and the two before it. */
double jg_trend_recent_low(const struct jg_trend *trend);
