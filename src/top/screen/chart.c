#include "top/screen/chart.h"

#include "analysis/series/downsample.h"

enum {
    EIGHTHS = 8,
    SCALE_WIDTH = 8,
    GAP = 2
};

/* Below this part of its limit a series would be too flat to read, and has a scale of its own. */
#define LEAST_SHARE_OF_LIMIT 0.25
/* A series that overshoots its limit by no more than this keeps the limit as its scale. */
#define MOST_SHARE_OF_LIMIT 1.02
#define LEAST_VISIBLE_SHARE 0.001

struct scale {
    double bottom, top;
};

static double round_up(double value, bool is_of_bytes)
{
    static const double steps[] = {1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10};
    double unit = 1, decade = 1;
    while (is_of_bytes && value / unit > 1000)
        unit *= 1024;
    while (value / unit > 10 * decade)
        decade *= 10;
    while (value > 0 && value / unit < decade)
        decade /= 10;
    size_t step = 0;
    while (step + 1 < JG_COUNT(steps) && steps[step] * decade * unit < value * (1 - 1e-6))
        step++;
    return steps[step] * decade * unit;
}

static struct scale scale_of(const struct jg_chart *chart, double lowest, double highest)
{
    struct scale scale = {lowest < 0 ? -round_up(-lowest, false) : 0, chart->limit};
    if (!(chart->limit > 0 && highest >= LEAST_SHARE_OF_LIMIT * chart->limit &&
          highest <= MOST_SHARE_OF_LIMIT * chart->limit))
        scale.top = lowest < 0 && highest <= 0
                        ? 0
                        : round_up(jg_larger(highest, chart->least_top), chart->is_of_bytes);
    return scale;
}

static double value_at(const struct jg_chart *chart, int column, int width)
{
    struct jg_time_grid grid = jg_time_grid_of_points(JG_CHART_POINTS);
    return jg_bucket_get(
        jg_time_grid_resample(&grid, chart->points, 0, JG_CHART_POINTS, column, width),
        chart->keeps_peaks ? JG_BUCKET_HIGH : JG_BUCKET_MEAN);
}

static int eighths_of(double value, struct scale scale, int height)
{
    double share = jg_smaller(jg_larger((value - scale.bottom) / (scale.top - scale.bottom), 0), 1);
    return (int)jg_larger(share * height * EIGHTHS + 0.5, share > LEAST_VISIBLE_SHARE);
}

static void draw_area(struct jg_box box, const struct jg_chart *chart, struct scale scale)
{
    if (chart->limit > 0 && chart->limit <= scale.top) {
        int row = (eighths_of(chart->limit, scale, box.height) - 1) / EIGHTHS;
        jg_fill((struct jg_box){box.x, box.y + box.height - 1 - row, box.width, 1},
                chart->keeps_peaks ? JG_BAD : JG_FAINT, jg_glyph(JG_GLYPH_LIMIT));
    }
    for (int column = 0; column < box.width; column++) {
        double value = value_at(chart, column, box.width);
        int left = isnan(value) ? 0 : eighths_of(value, scale, box.height);
        for (int y = box.y + box.height - 1; left > 0; y--, left -= EIGHTHS)
            jg_put(&(struct jg_box){box.x + column, y, 1, 1}, JG_INK_MEMORY + (int)chart->hue,
                   jg_glyph(JG_GLYPH_EIGHTH + (int)jg_min(left, EIGHTHS) - 1));
    }
}

/* "1.50 GiB/s" as "1.5 G/s", and "2.00" as "2". */
static struct jg_label brief(struct jg_label label)
{
    char *end = label.text + strspn(label.text, "-0123456789."), *cut = end;
    if (memchr(label.text, '.', (size_t)(end - label.text))) {
        while (cut[-1] == '0')
            cut--;
        cut -= cut[-1] == '.';
    }
    memmove(cut, end, strlen(end) + 1);
    char *unit = strstr(label.text, "iB/s");
    if (unit)
        memmove(unit, unit + 2, sizeof "/s");
    return label;
}

static void draw_scale(struct jg_box box, const struct jg_chart *chart, struct scale scale)
{
    for (int row = 0; row < box.height; row++) {
        struct jg_box line = {box.x, box.y + row, box.width, 1};
        jg_put_right(&line, JG_FAINT, jg_glyph(JG_GLYPH_AXIS));
        if (row == 0)
            jg_put_right(&line, JG_PLAIN, brief(chart->format(scale.top)).text);
        else if (box.height >= 6 && box.height % 2 == 0 && row == box.height / 2)
            jg_put_right(&line, JG_FAINT,
                         brief(chart->format((scale.top + scale.bottom) / 2)).text);
    }
}

static void draw_axis(struct jg_box line, const struct jg_snapshot *snapshot,
                      const struct jg_chart *chart, struct scale scale)
{
    struct jg_box margin = jg_take_left(&line, SCALE_WIDTH + 1);
    jg_put_right(&margin, JG_FAINT, jg_glyph(JG_GLYPH_CORNER));
    jg_put_right(&margin, JG_FAINT, scale.bottom < 0 ? chart->format(scale.bottom).text : "0");
    struct jg_box whole = line;
    jg_fill(line, JG_FAINT, jg_glyph(JG_GLYPH_RULE));
    jg_put_right(&line, JG_FAINT, jg_format_duration(snapshot->seconds).text);
    jg_put_right(&line, JG_FAINT, " ");
    if (snapshot->from_seconds > 0 && line.width > 12) {
        jg_put(&line, JG_FAINT, jg_format_duration(snapshot->from_seconds).text);
        jg_put(&line, JG_FAINT, " ");
    }
    JG_EACH_ITEM (seconds, &snapshot->alert_times, const double) {
        double share =
            (*seconds - snapshot->from_seconds) / (snapshot->seconds - snapshot->from_seconds);
        if (share >= 0 && share <= 1 && line.width > 0) {
            int x = (int)jg_clamp(whole.x + (int)(share * whole.width), line.x,
                                  line.x + line.width - 1);
            jg_put(&(struct jg_box){x, line.y, 1, 1}, JG_DOUBTFUL, "!");
        }
    }
}

static void draw_chart(struct jg_box box, const struct jg_snapshot *snapshot,
                       const struct jg_chart *chart)
{
    double lowest = NAN, highest = NAN, last = NAN;
    for (int i = 0; i < JG_CHART_POINTS; i++) {
        lowest = jg_smaller(lowest, chart->points[i]);
        highest = jg_larger(highest, chart->points[i]);
        last = isnan(chart->points[i]) ? last : chart->points[i];
    }
    struct jg_box title = jg_take_top(&box, 1);
    jg_take_left(&title, SCALE_WIDTH + 1);
    jg_put(&title, JG_BOLD, chart->title);
    if (chart->is_minor && !isnan(last) && title.width > 14) {
        jg_put_right(&title, JG_PLAIN, chart->format(last).text);
        jg_put_right(&title, JG_FAINT, title.width > 6 ? "last " : "");
    }
    if (box.height < 2 || box.width < 2 * SCALE_WIDTH)
        return;
    struct scale scale = scale_of(chart, lowest, highest);
    draw_axis(jg_take_bottom(&box, 1), snapshot, chart, scale);
    draw_scale(jg_take_left(&box, SCALE_WIDTH + 1), chart, scale);
    draw_area(box, chart, scale);
}

void jg_draw_charts(struct jg_box box, const struct jg_snapshot *snapshot,
                    const struct jg_chart *charts, int count, int across)
{
    int height = count > 0 ? box.height / ((count + across - 1) / across) : 0;
    for (int first = 0; first < count; first += across) {
        struct jg_box row = jg_take_top(&box, height);
        int here = (int)jg_min(across, count - first);
        int width = (row.width - GAP * (here - 1)) / here;
        for (int i = 0; i < here; i++) {
            draw_chart(jg_take_left(&row, width), snapshot, &charts[first + i]);
            jg_take_left(&row, GAP);
        }
    }
}
