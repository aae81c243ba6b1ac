/* The state of the screen, and what each key does to it. */
#include <curses.h>

#include "top/screen/screen.h"

enum {
    ESCAPE = 27,
    CONTROL_L = 12,
    FAR = 1 << 24
};

void jg_screen_show(struct jg_screen *screen, struct jg_snapshot *snapshot)
{
    jg_snapshot_free(screen->loading);
    screen->loading = snapshot->kind == JG_SNAPSHOT_LOADING ? snapshot : NULL;
    if (screen->loading)
        return;
    /* A job that ends trades its live tree for recorded rows, which have other columns. */
    if (screen->snapshot && screen->snapshot->has_live_processes != snapshot->has_live_processes)
        screen->grids[JG_VIEW_PROCESSES] = (struct jg_grid){0};
    jg_snapshot_free(screen->snapshot);
    screen->snapshot = snapshot;
}

void jg_screen_free(struct jg_screen *screen)
{
    jg_snapshot_free(screen->loading);
    jg_snapshot_free(screen->snapshot);
}

const struct jg_table *jg_screen_table(const struct jg_screen *screen, enum jg_view view)
{
    const struct jg_snapshot *snapshot = screen->snapshot;
    return !snapshot                   ? NULL
           : view == JG_VIEW_PROCESSES ? &snapshot->processes
           : view == JG_VIEW_GPUS      ? &snapshot->gpus
           : view == JG_VIEW_RANKS     ? &snapshot->ranks
           : view == JG_VIEW_PHASES    ? &snapshot->phases
                                       : NULL;
}

bool jg_screen_has(const struct jg_screen *screen, enum jg_view view)
{
    const struct jg_table *table = jg_screen_table(screen, view);
    if (table)
        return jg_table_count(table) > 0;
    return view != JG_VIEW_ALERTS || (screen->snapshot && screen->snapshot->alerts.size > 0);
}

/* It passes over those that would show the whole job anyway. */
int jg_screen_next_zoom(const struct jg_screen *screen)
{
    for (int zoom = screen->wish.zoom + 1; screen->snapshot && zoom < JG_ZOOMS; zoom++) {
        if (jg_zooms[zoom].seconds < screen->snapshot->seconds)
            return zoom;
    }
    return 0;
}

static void turn(struct jg_screen *screen, int step)
{
    screen->shows_help = false;
    do
        screen->view = (enum jg_view)(((int)screen->view + step + JG_VIEWS) % JG_VIEWS);
    while (!jg_screen_has(screen, screen->view));
}

static void scroll_by(struct jg_screen *screen, int rows)
{
    const struct jg_table *table = jg_screen_table(screen, screen->view);
    int *scrolled = &screen->scrolls[screen->shows_help ? JG_VIEWS : screen->view];
    if (table && !screen->shows_help)
        jg_grid_move(&screen->grids[screen->view], table, rows);
    else
        *scrolled = (int)jg_clamp(*scrolled + rows, 0, FAR);
}

static void enter(struct jg_screen *screen)
{
    if (screen->shows_help || screen->view != JG_VIEW_RANKS || !screen->snapshot)
        return;
    scroll_by(screen, 0);
    screen->wish.focus = screen->grids[JG_VIEW_RANKS].id;
    screen->view = JG_VIEW_OVERVIEW;
    screen->is_paused = false;
}

static void go_back(struct jg_screen *screen)
{
    if (screen->shows_help) {
        screen->shows_help = false;
        return;
    }
    screen->view = screen->wish.focus ? JG_VIEW_RANKS : JG_VIEW_OVERVIEW;
    screen->is_paused &= !screen->wish.focus;
    screen->wish.focus = 0;
}

static bool press_arrow(struct jg_screen *screen, int key)
{
    const struct {
        int keys[3], step;
        void (*move)(struct jg_screen *screen, int step);
    } moves[] = {
        {{KEY_RIGHT, 'l', '\t'}, 1, turn},
        {{KEY_LEFT, 'h', KEY_BTAB}, -1, turn},
        {{KEY_DOWN, 'j'}, 1, scroll_by},
        {{KEY_UP, 'k'}, -1, scroll_by},
        {{KEY_NPAGE}, screen->page_rows, scroll_by},
        {{KEY_PPAGE}, -screen->page_rows, scroll_by},
        {{KEY_END, 'G'}, FAR, scroll_by},
        {{KEY_HOME, 'g'}, -FAR, scroll_by},
    };
    for (size_t i = 0; key && i < JG_COUNT(moves); i++) {
        if (key == moves[i].keys[0] || key == moves[i].keys[1] || key == moves[i].keys[2]) {
            moves[i].move(screen, moves[i].step);
            return true;
        }
    }
    return false;
}

bool jg_screen_press(struct jg_screen *screen, int key)
{
    const struct jg_table *table = jg_screen_table(screen, screen->view);
    struct jg_grid *grid = &screen->grids[screen->view];
    if (press_arrow(screen, key))
        return true;
    if (key >= '1' && key < '1' + JG_VIEWS) {
        screen->view = (enum jg_view)(key - '1');
        screen->shows_help = false;
    } else if (key == '?' || key == KEY_F(1)) {
        screen->shows_help = !screen->shows_help;
    } else if (key == '\r' || key == '\n' || key == KEY_ENTER) {
        enter(screen);
    } else if (key == ESCAPE || key == KEY_BACKSPACE) {
        go_back(screen);
    } else if (key == 'z') {
        screen->wish.zoom = jg_screen_next_zoom(screen);
        screen->is_paused = false;
    } else if (key == 's' && table) {
        jg_grid_sort_next(grid, table, COLS);
    } else if (key == 'r' && table) {
        *grid = (struct jg_grid){.sorted_by = grid->sorted_by, .is_reversed = !grid->is_reversed};
    } else if (key == 'p' || key == ' ') {
        screen->is_paused = !screen->is_paused && screen->snapshot && screen->snapshot->is_running;
    } else if (key == CONTROL_L) {
        clearok(curscr, true);
    }
    return key != 'q' && key != 'Q' && key != KEY_F(10);
}
