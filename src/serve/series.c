/* The samples of a recording, thinned in one pass to a number of points that keep the extremes. */
#include <microhttpd.h>
#include <stdlib.h>

#include "serve/routes.h"

enum {
    USUAL_POINTS = 500,
    MOST_POINTS = 100000, /* of all series together */
};

struct point {
    int64_t time_us; /* of its last sample */
    struct jg_reading reading;
};

struct pass {
    const char *name, *device; /* or NULL for all */
    double from_seconds, to_seconds;
    int64_t most_points;
    int64_t window_us; /* samples of one window make one point; doubles as needed */
    int64_t last_us;
    int64_t total;
    struct jg_buffer points[JG_MOST_SERIES];
    struct jg_reader reader;
};

static bool joins(const struct pass *pass, struct point *last, const struct point *next)
{
    if (last->time_us / pass->window_us != next->time_us / pass->window_us)
        return false;
    *last = (struct point){next->time_us,
                           {next->reading.value, jg_min(last->reading.low, next->reading.low),
                            jg_max(last->reading.high, next->reading.high)}};
    return true;
}

/* Returns the most points that a series still has. */
static int64_t widen_window(struct pass *pass)
{
    pass->window_us *= 2;
    pass->total = 0;
    int64_t most = 0;
    for (int i = 0; i < pass->reader.series_count; i++) {
        struct point *points = JG_ITEMS(&pass->points[i], struct point);
        int64_t kept = 0;
        JG_EACH_ITEM (point, &pass->points[i], const struct point) {
            if (kept == 0 || !joins(pass, &points[kept - 1], point))
                points[kept++] = *point;
        }
        pass->points[i].size = (size_t)kept * sizeof *points;
        pass->total += kept;
        most = jg_max(most, kept);
    }
    return most;
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    struct pass *pass = context;
    /* Bounded and in order, so that a wide enough window holds them all. */
    pass->last_us = jg_clamp(reader->sample.time_us, pass->last_us, INT64_C(1) << 60);
    double seconds = jg_seconds(pass->last_us);
    if (seconds < pass->from_seconds || seconds > pass->to_seconds)
        return;
    int64_t most = 0;
    for (int i = 0; i < reader->series_count; i++) {
        if (!jg_reader_has(reader, i) ||
            (pass->name && strcmp(pass->name, reader->series[i].name) != 0) ||
            (pass->device && strcmp(pass->device, reader->series[i].device) != 0))
            continue;
        struct point point = {pass->last_us, reader->sample.readings[i]};
        struct jg_buffer *points = &pass->points[i];
        size_t count = JG_ITEM_COUNT(points, struct point);
        if (count > 0 && joins(pass, JG_ITEMS(points, struct point) + count - 1, &point))
            continue;
        jg_buffer_add(points, &point, sizeof point);
        pass->total++;
        most = jg_max(most, (int64_t)count + 1);
    }
    while (most > pass->most_points || pass->total > MOST_POINTS)
        most = widen_window(pass);
}

static void add_series(struct jg_json *json, const struct jg_series *series,
                       const struct jg_buffer *points)
{
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "name", series->name);
    jg_json_string(json, "device", series->device);
    jg_json_name(json, "unit", series->unit);
    jg_json_string(json, "kind", series->kind == JG_COUNTER ? "counter" : "gauge");
    jg_json_open(json, "points", '[');
    void (*add)(struct jg_json *, const char *, double) =
        series->scope == JG_OWN_GAUGE ? jg_json_exact : jg_json_number;
    JG_EACH_ITEM (point, points, const struct point) {
        jg_json_open(json, NULL, '[');
        jg_json_number(json, NULL, jg_seconds(point->time_us));
        add(json, NULL, jg_series_scale(series, point->reading.value));
        add(json, NULL, jg_series_scale(series, point->reading.low));
        add(json, NULL, jg_series_scale(series, point->reading.high));
        jg_json_close(json, ']');
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

static bool read_seconds(struct jg_request *request, const char *name, double *seconds)
{
    const char *text = jg_request_parameter(request, name);
    char *end = NULL;
    *seconds = text ? strtod(text, &end) : NAN;
    return !text || (end != text && !*end && isfinite(*seconds)) ||
           jg_request_refuse(request, MHD_HTTP_BAD_REQUEST,
                             "%s must be seconds since the start, not '%.60s'", name, text);
}

static void read_and_add(struct jg_request *request, struct pass *pass)
{
    const struct jg_source *source = JG_ITEMS(&request->sources, struct jg_source);
    struct jg_error error;
    if (jg_reader_read_file(&pass->reader, source->path, &error) < 0) {
        jg_request_refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "%s", error.text);
        return;
    }
    struct jg_json *json = &request->json;
    jg_json_open(json, NULL, '{');
    jg_json_number(json, "started_at", jg_seconds(source->unix_us));
    jg_json_open(json, "series", '[');
    for (int i = 0; i < pass->reader.series_count; i++) {
        request->reply.failed |= pass->points[i].failed;
        if (pass->points[i].size > 0)
            add_series(json, &pass->reader.series[i], &pass->points[i]);
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

void jg_read_series(struct jg_request *request)
{
    struct pass *pass = calloc(1, sizeof *pass);
    if (!pass) {
        request->reply.failed = true;
        return;
    }
    pass->name = jg_request_parameter(request, "name");
    pass->device = jg_request_parameter(request, "device");
    pass->most_points = USUAL_POINTS;
    pass->window_us = 1;
    pass->reader.visitor = (struct jg_visitor){pass, take_sample, NULL};
    if (jg_request_count(request, "points", 1, MOST_POINTS, &pass->most_points) &&
        read_seconds(request, "from", &pass->from_seconds) &&
        read_seconds(request, "to", &pass->to_seconds))
        read_and_add(request, pass);
    for (int i = 0; i < pass->reader.series_count; i++)
        jg_buffer_free(&pass->points[i]);
    jg_reader_free(&pass->reader);
    free(pass);
}
