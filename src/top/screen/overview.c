/* The first view: meters, what needs attention, charts and a table, each as far as there is room.
 */
#include "top/screen/chart.h"
#include "top/screen/prose.h"
#include "top/screen/screen.h"

enum {
    LABEL_WIDTH = 8,
    TEXT_WIDTH = 26,
    LEAST_HEIGHT_FOR_MINOR_METERS = 14,
    ROWS_BESIDE_METERS = 12,
    LEAST_FIRST_TEXT_WIDTH = 11,
    LEAST_BAR_WIDTH = 6,
    LEAST_REMARK_WIDTH = 12,
    WIDEST_BAR = 50,
    LEAST_TABLE_ROWS = 4,
    GOOD_CHART_HEIGHT = 6,
    TALLEST_CHART = 18
};

struct columns {
    int label, bar, text;
    int first_text; /* of a line with two meters */
};

static void draw_meter(struct jg_box *line, const struct jg_meter *meter, int bar_width,
                       int text_width)
{
    struct jg_meter_text words = jg_meter_text(meter, true);
    if (isnan(meter->share)) {
        text_width = jg_width_of(words.text) + (words.text[0] ? 2 : 0);
    } else if (bar_width > 0) {
        jg_draw_bar(jg_take_left(line, bar_width),
                    meter->tone == JG_PLAIN ? JG_INK_MEMORY + (int)meter->hue : (int)meter->tone,
                    meter->share, meter->peak_share);
        jg_take_left(line, 1);
    }
    struct jg_box text = jg_take_left(line, text_width);
    jg_put(&text, (int)meter->tone, words.text);
}

static struct jg_box begin_line(struct jg_box *box, struct columns columns, const char *label)
{
    struct jg_box line = jg_take_top(box, 1);
    struct jg_box margin = jg_take_left(&line, columns.label);
    jg_put(&margin, JG_BOLD, label);
    return line;
}

/* Details lose whole clauses rather than be cut, unless they are all that a meter says. */
static void draw_details(struct jg_box line, const struct jg_meter *meter)
{
    struct jg_meter copy = *meter;
    for (char *comma; meter->value.text[0] && jg_width_of(copy.details) > line.width;)
        *((comma = strrchr(copy.details, ',')) ? comma : copy.details) = '\0';
    jg_put(&line, JG_FAINT, copy.details);
}

static bool is_continued(const struct jg_buffer *meters, const struct jg_meter *meter)
{
    return (const char *)(meter + 1) < meters->data + meters->size && meter[1].continues;
}

static struct columns choose_columns(const struct jg_buffer *meters, int width)
{
    struct columns columns = {.label = LABEL_WIDTH, .text = TEXT_WIDTH};
    JG_EACH_ITEM (meter, meters, const struct jg_meter) {
        if (meter->continues || meter->prominence == JG_METER_FOOTNOTE)
            continue;
        int text = jg_width_of(jg_meter_text(meter, true).text) + 2;
        columns.label = (int)jg_max(columns.label, jg_width_of(meter->label) + 1);
        if (is_continued(meters, meter))
            columns.first_text =
                (int)jg_max(columns.first_text, jg_max(text, LEAST_FIRST_TEXT_WIDTH));
        else if (!isnan(meter->share))
            columns.text = (int)jg_max(columns.text, text);
    }
    int spare = width - columns.label - columns.text - 1;
    columns.bar = (int)jg_min(spare < 3 * LEAST_REMARK_WIDTH ? spare : spare * 9 / 20, WIDEST_BAR);
    columns.bar = columns.bar < LEAST_BAR_WIDTH ? 0 : columns.bar;
    return columns;
}

static int count_lines(const struct jg_buffer *meters)
{
    int count = 0;
    JG_EACH_ITEM (meter, meters, const struct jg_meter)
        count += !meter->continues;
    return count;
}

static void draw_meters(struct jg_box *box, const struct jg_snapshot *snapshot)
{
    int more_lines = count_lines(&snapshot->per_gpu_meters) - count_lines(&snapshot->meters);
    const struct jg_buffer *meters = more_lines < (box->height - ROWS_BESIDE_METERS) / 2
                                         ? &snapshot->per_gpu_meters
                                         : &snapshot->meters;
    enum jg_prominence least =
        box->height < LEAST_HEIGHT_FOR_MINOR_METERS ? JG_METER_MAIN : JG_METER_MINOR;
    struct columns columns = choose_columns(meters, box->width);
    JG_EACH_ITEM (meter, meters, const struct jg_meter) {
        if (meter->continues || meter->prominence > least)
            continue;
        struct jg_box line = begin_line(box, columns, meter->label);
        if (!is_continued(meters, meter)) {
            draw_meter(&line, meter, columns.bar, columns.text);
            draw_details(line, meter);
            continue;
        }
        draw_meter(&line, meter, columns.bar, columns.first_text);
        int text = jg_width_of(jg_meter_text(meter + 1, true).text);
        int bar = (int)jg_min(line.width - jg_max(text + 1, TEXT_WIDTH), WIDEST_BAR / 2);
        if (line.width >= text)
            draw_meter(&line, meter + 1, bar < LEAST_BAR_WIDTH ? 0 : bar, line.width);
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
    enum jg_view listed = jg_table_count(&snapshot->ranks) > 0 && !snapshot->is_focused
                              ? JG_VIEW_RANKS
                              : JG_VIEW_PROCESSES;
    const struct jg_table *table = jg_screen_table(screen, listed);
    struct jg_box inner = box;
    jg_take_left(&inner, 1);
    jg_take_right(&inner, 1);
    draw_meters(&inner, snapshot);
    draw_notices(&inner, snapshot);
    jg_take_top(&inner, inner.height > 12);
    int rows = (int)jg_table_count(table);
    draw_charts(&inner, snapshot, rows > 0 ? rows + 1 : 0);
    jg_take_top(&box, box.height - inner.height);
    jg_grid_draw_start(&screen->grids[listed], box, table);
}
