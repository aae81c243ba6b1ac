#include "recorder/alerts/trend.h"

#include <string.h>

#include "base/clock.h"

/* Each rise must be this part of an even share of the whole. */
#define LEAST_SHARE 0.3

void jg_trend_add(struct jg_trend *trend, int64_t now_us, double value)
{
    int last = trend->count - 1;
    if (last >= 0 && now_us - trend->cells[last].from_us < jg_pause_for_period(trend->cell_us)) {
        trend->cells[last].low = jg_smaller(trend->cells[last].low, value);
        return;
    }
    if (trend->count > JG_TREND_CELLS)
        memmove(trend->cells, trend->cells + 1, (size_t)--trend->count * sizeof trend->cells[0]);
    trend->cells[trend->count].from_us = now_us;
    trend->cells[trend->count++].low = value;
}

struct jg_growth jg_trend_growth(const struct jg_trend *trend)
{
    if (trend->count <= JG_TREND_CELLS)
        return (struct jg_growth){0};
    const int last = JG_TREND_CELLS - 1;
    struct jg_growth growth = {trend->cells[last].low - trend->cells[0].low,
                               jg_seconds(trend->cells[last].from_us - trend->cells[0].from_us)};
    /* The open stretch too, so that growth which has just ended is not carried on. */
    for (int i = 1; i <= JG_TREND_CELLS; i++) {
        if (trend->cells[i].low - trend->cells[i - 1].low <= LEAST_SHARE * growth.amount / last)
            return (struct jg_growth){0};
    }
    return growth.amount > 0 ? growth : (struct jg_growth){0};
}

double jg_trend_recent_low(const struct jg_trend *trend)
{
    double low = NAN;
    for (int i = (int)jg_max(trend->count - 3, 0); i < trend->count; i++)
        low = jg_smaller(low, trend->cells[i].low);
    return low;
}
