/* The first view: meters, what needs attention, charts and a table, each as far as there is room.
 */
#include "top/screen/chart.h"
#include "top/screen/prose.h"
#include "top/screen/screen.h"

enum {
    LABEL_WIDTH = 8,
    TEXT_WIDTH = 26,
    BUSY_WIDTH = 15,
    LEAST_BAR_WIDTH = 6,
    LEAST_REMARK_WIDTH = 12,
    WIDEST_BAR = 50,
    LEAST_TABLE_ROWS = 4,
    GOOD_CHART_HEIGHT = 6,
    TALLEST_CHART = 18
};

struct columns {
    int label, bar, text;
};

static int ink_of(const struct jg_meter *meter, int usual)
{
    return !meter->is_bad_if_full || meter->share < 0.8 ? usual
           : meter->share < 0.95                        ? JG_DOUBTFUL
                                                        : JG_BAD;
}

static void draw_gauge(struct jg_box *line, const struct jg_meter *meter, int ink, int bar_width,
                       int text_width)
{
    if (isnan(meter->share)) {
        text_width += bar_width + (bar_width > 0);
    } else if (bar_width > 0) {
        jg_draw_bar(jg_take_left(line, bar_width), ink_of(meter, ink), meter->share,
                    meter->peak_share);
        jg_take_left(line, 1);
    }
    struct jg_box text = jg_take_left(line, text_width);
    jg_put(&text, ink_of(meter, JG_PLAIN), meter->text);
}

static struct jg_box begin_line(struct jg_box *box, struct columns columns, const char *label)
{
    struct jg_box line = jg_take_top(box, 1);
    struct jg_box margin = jg_take_left(&line, columns.label);
    jg_put(&margin, JG_BOLD, label);
    return line;
}

/* A remark loses whole clauses rather than be cut. */
static void draw_remark(struct jg_box line, const struct jg_meter *meter)
{
    struct jg_meter copy = *meter;
    for (char *comma; jg_width_of(copy.remark) > line.width;)
        *((comma = strrchr(copy.remark, ',')) ? comma : copy.remark) = '\0';
    jg_put(&line, JG_FAINT, copy.remark);
}

static void draw_gpus(struct jg_box *box, const struct jg_snapshot *snapshot,
                      struct columns columns, int room)
{
    const struct jg_meter *meters = JG_ITEMS(&snapshot->gpu_meters, struct jg_meter);
    int pairs = (int)JG_ITEM_COUNT(&snapshot->gpu_meters, struct jg_meter) / 2;
    bool shows_each = pairs > 1 && pairs - 1 <= room;
    for (int i = shows_each; i < (shows_each ? pairs : jg_min(pairs, 1)); i++) {
        const struct jg_meter *busy = &meters[2 * i], *memory = busy + 1;
        struct jg_box line = begin_line(box, columns, busy->label);
        int busy_width = snapshot->is_running ? BUSY_WIDTH - 5 : BUSY_WIDTH - 1;
        draw_gauge(&line, busy, JG_INK_GPU, columns.bar, busy_width + 1);
        int bar = (int)jg_min(line.width - TEXT_WIDTH, WIDEST_BAR / 2);
        if (line.width >= jg_width_of(memory->text))
            draw_gauge(&line, memory, JG_INK_MEMORY, bar < LEAST_BAR_WIDTH ? 0 : bar, line.width);
    }
}

static void draw_meters(struct jg_box *box, const struct jg_snapshot *snapshot)
{
    struct columns columns = {.label = LABEL_WIDTH, .text = TEXT_WIDTH};
    if (snapshot->gpu_meters.size > 0)
        columns.label =
            (int)jg_max(columns.label,
                        jg_width_of(JG_ITEMS(&snapshot->gpu_meters, struct jg_meter)->label) + 1);
    int spare = box->width - columns.label - columns.text - 1;
    columns.bar = (int)jg_min(spare < 3 * LEAST_REMARK_WIDTH ? spare : spare * 9 / 20, WIDEST_BAR);
    columns.bar = columns.bar < LEAST_BAR_WIDTH ? 0 : columns.bar;
    int gpu_room = (int)jg_max((box->height - 12) / 2, 1), index = 0;
    JG_EACH_ITEM (meter, &snapshot->meters, const struct jg_meter) {
        struct jg_box line = begin_line(box, columns, meter->label);
        static const int inks[] = {JG_INK_MEMORY, JG_INK_CPU, JG_INK_OTHER};
        bool has_bar = columns.bar > 0 && !isnan(meter->share);
        draw_gauge(&line, meter, inks[jg_min(index, 2)], has_bar ? columns.bar : 0,
                   has_bar ? columns.text : jg_width_of(meter->text) + 2);
        draw_remark(line, meter);
        if (++index == 2)
            draw_gpus(box, snapshot, columns, gpu_room);
    }
    if (snapshot->phase.size > 0) {
        struct jg_box line = begin_line(box, columns, "Phase");
        jg_put(&line, JG_PLAIN, snapshot->phase.data);
    }
}

/* Where they do not all fit, each has one line. */
static void draw_notices(struct jg_box *box, const struct jg_snapshot *snapshot)
{
    const struct jg_passage *notices = JG_ITEMS(&snapshot->notices, struct jg_passage);
    size_t count = JG_ITEM_COUNT(&snapshot->notices, struct jg_passage);
    int room = (int)jg_max(box->height / 4, 3);
    for (size_t i = 0; i < count && room > 0; i++) {
        int wanted =
            jg_draw_passages((struct jg_box){.width = box->width}, &notices[i], 1, LABEL_WIDTH, 0);
        int lines = (int)jg_clamp(room - (int64_t)(count - i - 1), 1, wanted);
        jg_draw_passages(jg_take_top(box, lines), &notices[i], 1, LABEL_WIDTH, 0);
        room -= lines;
    }
}

static void draw_charts(struct jg_box *box, const struct jg_snapshot *snapshot, int table_rows)
{
    const struct jg_chart *charts = JG_ITEMS(&snapshot->charts, struct jg_chart);
    int count = 0;
    JG_EACH_ITEM (chart, &snapshot->charts, const struct jg_chart)
        count += !chart->is_minor;
    int room = box->height - (int)jg_min(table_rows, jg_max(LEAST_TABLE_ROWS, box->height * 2 / 5));
    int across = (int)jg_clamp(box->width / JG_LEAST_CHART_WIDTH, 1, jg_max(count, 1));
    across = across == 3 || (across == 4 && room >= 3 * GOOD_CHART_HEIGHT) ? 2 : across;
    int down = (int)jg_min((count + across - 1) / across, jg_max(room / GOOD_CHART_HEIGHT, 1));
    if (count == 0 || room < JG_LEAST_CHART_HEIGHT)
        return;
    int height = (int)jg_min(room / down, TALLEST_CHART);
    /* Of a job with GPUs, how busy they are matters more than its cores. */
    if (across * down == 2 && count > 2) {
        const struct jg_chart pair[] = {charts[0], charts[2]};
        jg_draw_charts(jg_take_top(box, down * height), snapshot, pair, 2, across);
        return;
    }
    jg_draw_charts(jg_take_top(box, down * height), snapshot, charts,
                   (int)jg_min(count, across * down), across);
}

void jg_screen_draw_overview(const struct jg_screen *screen, struct jg_box box)
{
    const struct jg_snapshot *snapshot = screen->snapshot;
    enum jg_view listed = jg_sheet_count(&snapshot->ranks) > 0 && !snapshot->is_focused
                              ? JG_VIEW_RANKS
                              : JG_VIEW_PROCESSES;
    const struct jg_sheet *sheet = jg_screen_sheet(screen, listed);
    struct jg_box inner = box;
    jg_take_left(&inner, 1);
    jg_take_right(&inner, 1);
    draw_meters(&inner, snapshot);
    draw_notices(&inner, snapshot);
    jg_take_top(&inner, inner.height > 12);
    int rows = (int)jg_sheet_count(sheet);
    draw_charts(&inner, snapshot, rows > 0 ? rows + 1 : 0);
    jg_take_top(&box, box.height - inner.height);
    jg_grid_draw_start(&screen->grids[listed], box, sheet);
}
