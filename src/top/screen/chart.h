/* Draws time series as area charts, in block characters. */
#pragma once

#include "top/screen/canvas.h"
#include "top/snapshot/snapshot.h"

enum {
    JG_LEAST_CHART_WIDTH = 36,
    JG_LEAST_CHART_HEIGHT = 4
};

/* Draws them in reading order, `across` to a row, in rows of equal height. */
void jg_draw_charts(struct jg_box box, const struct jg_snapshot *snapshot,
                    const struct jg_chart *charts, int count, int across);
