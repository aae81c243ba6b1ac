/* The views after the first, and the help. */
#include <stdio.h>

#include "top/screen/chart.h"
#include "top/screen/prose.h"
#include "top/screen/screen.h"

enum {
    GOOD_CHART_HEIGHT = 7,
    LEAST_WIDTH_FOR_TWO = 2 * JG_LEAST_CHART_WIDTH,
    KEY_WIDTH = 16
};

static struct jg_box inset(struct jg_box box)
{
    jg_take_left(&box, 1);
    jg_take_right(&box, 1);
    return box;
}

static void say_more(struct jg_box *box, int left, const char *what)
{
    char text[64];
    snprintf(text, sizeof text, "%s %d more %s%s", jg_glyph(JG_GLYPH_FALLING), left, what,
             left == 1 ? "" : "s");
    struct jg_box line = jg_take_bottom(box, 1);
    jg_put_right(&line, JG_FAINT, left > 0 ? text : "");
}

static void draw_text(struct jg_box box, const struct jg_passage *passages, size_t count,
                      int *scrolled)
{
    int all = jg_draw_passages((struct jg_box){.width = box.width}, passages, count, 0, 0);
    int room = box.height - (all > box.height && box.height > 2);
    *scrolled = (int)jg_clamp(*scrolled, 0, jg_max(all - room, 0));
    if (room < box.height)
        say_more(&box, all - room - *scrolled, "line");
    jg_draw_passages(box, passages, count, 0, *scrolled);
}

/* Charts have the whole width while they all fit so. */
static void draw_history(struct jg_screen *screen, struct jg_box box)
{
    const struct jg_snapshot *snapshot = screen->snapshot;
    int count = (int)JG_ITEM_COUNT(&snapshot->charts, struct jg_chart);
    int down = (int)jg_max(box.height / GOOD_CHART_HEIGHT, 1);
    int across = count > down && box.width >= LEAST_WIDTH_FOR_TWO ? 2 : 1;
    int rows = (count + across - 1) / across;
    int *scrolled = &screen->scrolls[JG_VIEW_HISTORY];
    *scrolled = (int)jg_clamp(*scrolled, 0, jg_max(rows - down, 0));
    screen->page_rows = down;
    int first = *scrolled * across, shown = (int)jg_min(count - first, across * down);
    if (rows > down && box.height > JG_LEAST_CHART_HEIGHT)
        say_more(&box, count - first - shown, "chart");
    if (count == 0)
        jg_put(&box, JG_FAINT, "The recording has no samples to draw.");
    else
        jg_draw_charts(box, snapshot, JG_ITEMS(&snapshot->charts, struct jg_chart) + first, shown,
                       across);
}

/* Under the table is the history of the GPU that the cursor is on. */
static void draw_gpus(struct jg_screen *screen, struct jg_box box)
{
    const struct jg_snapshot *snapshot = screen->snapshot;
    struct jg_grid *grid = &screen->grids[JG_VIEW_GPUS];
    int wanted = (int)jg_max((int64_t)jg_table_count(&snapshot->gpus), 3) + 2;
    bool has_charts = box.height >= 2 * GOOD_CHART_HEIGHT - 2;
    jg_grid_draw(grid,
                 jg_take_top(&box, has_charts ? (int)jg_min(wanted, box.height / 2) : box.height),
                 &snapshot->gpus);
    if (has_charts && (size_t)grid->id < JG_ITEM_COUNT(&snapshot->gpu_charts, struct jg_chart) / 2)
        jg_draw_charts(
            inset(box), snapshot, JG_ITEMS(&snapshot->gpu_charts, struct jg_chart) + 2 * grid->id,
            2, box.height < 2 * GOOD_CHART_HEIGHT && box.width >= LEAST_WIDTH_FOR_TWO ? 2 : 1);
}

void jg_screen_draw_view(struct jg_screen *screen, struct jg_box box)
{
    static const struct jg_passage absences[JG_VIEWS] = {
        [JG_VIEW_PROCESSES] = {.text = "The recording names no process."},
        [JG_VIEW_GPUS] = {.text =
                              "No GPU was recorded. `jobgauge info` tells what can be measured."},
        [JG_VIEW_RANKS] = {.text = "This job has one recording. Give `jobgauge top` a folder to "
                                   "follow all the ranks of a job."},
        [JG_VIEW_PHASES] = {.text = "The job has marked no phase. It can with `jobgauge mark`, or "
                                    "jobgauge.phase() in Python."},
        [JG_VIEW_ALERTS] = {.text = "No alert has been raised."},
    };
    enum jg_view view = screen->view;
    const struct jg_table *table = jg_screen_table(screen, view);
    const struct jg_buffer *text =
        view == JG_VIEW_ALERTS ? &screen->snapshot->alerts : &screen->snapshot->findings;
    if (!jg_screen_has(screen, view)) {
        jg_take_top(&box, box.height > 3);
        jg_draw_passages(inset(box), &absences[view], 1, 0, 0);
    } else if (view == JG_VIEW_OVERVIEW) {
        jg_screen_draw_overview(screen, box);
    } else if (view == JG_VIEW_HISTORY) {
        draw_history(screen, inset(box));
    } else if (view == JG_VIEW_GPUS) {
        draw_gpus(screen, box);
    } else if (table) {
        jg_grid_draw(&screen->grids[view], box, table);
    } else {
        draw_text(inset(box), JG_ITEMS(text, struct jg_passage),
                  JG_ITEM_COUNT(text, struct jg_passage), &screen->scrolls[view]);
    }
}

void jg_screen_draw_help(struct jg_screen *screen, struct jg_box box)
{
    static const char *const entries[][2] = {
        {"1 to 8", "Choose a view; Tab, Left and Right go through them"},
        {"Up Down j k", "Move or scroll; so do PgUp, PgDn, Home and End"},
        {"s r", "Sort a table by its next column; reverse the order"},
        {"z", "Zoom the charts: the whole job, or the last hour to 10 s"},
        {"Enter", "Open the rank under the cursor"},
        {"Esc", "Go back"},
        {"p Space", "Pause the screen; the job and its recording go on"},
        {"Ctrl-L", "Draw the screen again"},
        {"q Ctrl-C", "Quit; the job is not affected"},
        {"", ""},
        {"Memory", "What the job cannot run without: anonymous and shared pages, each once, and no "
                   "page cache"},
        {"Meters", "Use against the allocation: now, with a mark at the peak; or over the whole "
                   "of a job that has ended"},
        {"Charts", "Peaks of memory and means of the rest. A dashed line is the limit, and ! on "
                   "the axis an alert"},
    };
    struct jg_passage passages[JG_COUNT(entries)] = {0};
    for (size_t i = 0; i < JG_COUNT(entries); i++) {
        passages[i].label_ink = JG_INFO;
        snprintf(passages[i].label, sizeof passages[i].label, "%-*s",
                 box.width > 3 * KEY_WIDTH ? KEY_WIDTH - 3 : 0, entries[i][0]);
        snprintf(passages[i].text, sizeof passages[i].text, "%s", entries[i][1]);
    }
    jg_take_top(&box, box.height > 18);
    draw_text(inset(box), passages, JG_COUNT(passages), &screen->scrolls[JG_VIEWS]);
}
