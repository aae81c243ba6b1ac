/* What is on the screen, and how keys change that. */
#pragma once

#include "top/screen/grid.h"
#include "top/snapshot/snapshot.h"

enum jg_view {
    JG_VIEW_OVERVIEW,
    JG_VIEW_HISTORY,
    JG_VIEW_PROCESSES,
    JG_VIEW_GPUS,
    JG_VIEW_RANKS,
    JG_VIEW_PHASES,
    JG_VIEW_ALERTS,
    JG_VIEW_FINDINGS,
    JG_VIEWS
};

/* Zeroed, it waits for its first snapshot. */
struct jg_screen {
    struct jg_snapshot *snapshot; /* owned; the latest that was not of loading, or NULL */
    struct jg_snapshot *loading;  /* owned; NULL unless more is being read */
    struct jg_wish wish;
    enum jg_view view;
    bool is_paused, shows_help;
    int page_rows; /* that a page key moves by */
    struct jg_grid grids[JG_VIEWS];
    int scrolls[JG_VIEWS + 1]; /* of the views without a grid, and last of the help */
};

/* Takes over the snapshot. */
void jg_screen_show(struct jg_screen *screen, struct jg_snapshot *snapshot);
/* Returns false for a key that quits. */
bool jg_screen_press(struct jg_screen *screen, int key);
void jg_screen_draw(struct jg_screen *screen);
void jg_screen_free(struct jg_screen *screen);

/* For the files that draw. The table is NULL for a view that is no table, or without a snapshot. */
const struct jg_table *jg_screen_table(const struct jg_screen *screen, enum jg_view view);
bool jg_screen_has(const struct jg_screen *screen, enum jg_view view);
int jg_screen_next_zoom(const struct jg_screen *screen);
void jg_screen_draw_overview(const struct jg_screen *screen, struct jg_box box);
void jg_screen_draw_view(struct jg_screen *screen, struct jg_box box);
void jg_screen_draw_help(struct jg_screen *screen, struct jg_box box);
