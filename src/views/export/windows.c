#include "views/export/windows.h"

#include <stdlib.h>

#include "analysis/digest/digest.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/number.h"

/* A brief job gets a curve, most get MLflow's own pace, and a week stays near 12,000 rows. */
static const struct {
    int64_t until_us, window_us;
} paces[] = {
    {60 * JG_SECOND, JG_SECOND},
    {6 * 3600 * JG_SECOND, 10 * JG_SECOND},
    {INT64_MAX, 60 * JG_SECOND},
};
/* CPU time comes in ticks of up to 10 ms, so a shorter window has no true rate. */
#define SHORTEST_RATE_US (250 * JG_MILLISECOND)

/* One series within the open window. */
struct tally {
    double sum, seconds;
    double high;
    double before; /* its value when the window began */
};

struct jg_windows {
    struct jg_digest *digest;
    struct jg_buffer *lines;
    int64_t began_us, latest_us, due_us;
    struct tally tallies[JG_MOST_SERIES];
};

static double last(const struct jg_windows *windows, enum jg_metric metric, const char *device)
{
    const struct jg_reader *reader = &windows->digest->reader;
    return jg_reader_value(reader, jg_reader_find(reader, metric, device));
}

static struct tally tally(const struct jg_windows *windows, enum jg_metric metric,
                          const char *device)
{
    int index = jg_reader_find(&windows->digest->reader, metric, device);
    return index < 0 ? (struct tally){.high = NAN, .before = NAN} : windows->tallies[index];
}

static double mean(const struct jg_windows *windows, enum jg_metric metric, const char *device)
{
    struct tally found = tally(windows, metric, device);
    return found.seconds > 0 ? found.sum / found.seconds : NAN;
}

static void put_gpu(const struct jg_windows *windows, struct jg_json *json,
                    const struct jg_gpu_record *gpu)
{
    double util = mean(windows, JG_GPU_JOB_UTIL, gpu->device);
    double bytes = tally(windows, JG_GPU_JOB_MEMORY, gpu->device).high;
    /* Where the driver does not tell processes apart, the card's figures have to do. */
    if (isnan(util) && gpu->is_shared != 1)
        util = mean(windows, JG_GPU_UTIL, gpu->device);
    if (isnan(bytes) && gpu->is_shared != 1)
        bytes = tally(windows, JG_MEMORY, gpu->device).high;
    double watts = mean(windows, JG_GPU_POWER, gpu->device);
    jg_json_open(json, gpu->device, '{');
    jg_json_number(json, "gpu_percent", 100 * util);
    jg_json_number(json, "gpu_memory_bytes", bytes);
    jg_json_number(json, "gpu_memory_percent",
                   100 * bytes / last(windows, JG_MEMORY_TOTAL, gpu->device));
    jg_json_number(json, "gpu_watts", watts);
    jg_json_number(json, "gpu_power_percent",
                   100 * watts / last(windows, JG_GPU_POWER_LIMIT, gpu->device));
    jg_json_close(json, '}');
}

static void put_tree(const struct jg_windows *windows, struct jg_json *json)
{
    const struct jg_allocation *allocation = &windows->digest->allocation;
    double bytes = tally(windows, JG_MEMORY, "tree").high;
    /* A spike between samples shows only in the peak. */
    struct tally peak = tally(windows, JG_MEMORY_PEAK, "tree");
    if (peak.high > peak.before)
        bytes = jg_larger(bytes, peak.high);
    int64_t length_us = windows->latest_us - windows->began_us;
    double cpu = last(windows, JG_CPU_TIME, "tree") - tally(windows, JG_CPU_TIME, "tree").before;
    double cores = length_us < SHORTEST_RATE_US ? NAN : cpu / jg_seconds(length_us);
    jg_json_open(json, "tree", '{');
    jg_json_number(json, "memory_bytes", bytes);
    jg_json_number(json, "memory_limit_bytes", jg_real(allocation->memory_bytes));
    jg_json_number(json, "memory_percent", 100 * bytes / jg_real(allocation->memory_bytes));
    jg_json_number(json, "cores", cores);
    jg_json_number(json, "cpu_percent", 100 * cores / (jg_real(allocation->centicores) / 100));
    jg_json_number(json, "disk_read_bytes", last(windows, JG_DISK_READ, "tree"));
    jg_json_number(json, "disk_written_bytes", last(windows, JG_DISK_WRITTEN, "tree"));
    jg_json_number(json, "io_read_bytes", last(windows, JG_IO_READ, "tree"));
    jg_json_number(json, "io_written_bytes", last(windows, JG_IO_WRITTEN, "tree"));
    jg_json_close(json, '}');
}

static void begin_window(struct jg_windows *windows)
{
    for (int i = 0; i < JG_MOST_SERIES; i++)
        windows->tallies[i] =
            (struct tally){.high = NAN, .before = jg_reader_value(&windows->digest->reader, i)};
    windows->began_us = windows->latest_us;
}

static void end_window(struct jg_windows *windows)
{
    struct jg_json json = {.out = windows->lines};
    jg_json_open(&json, NULL, '{');
    jg_json_number(&json, "timestamp",
                   jg_seconds(jg_or(windows->digest->start.unix_us, 0)) +
                       jg_seconds(windows->latest_us));
    jg_json_open(&json, "devices", '{');
    put_tree(windows, &json);
    JG_EACH_ITEM (gpu, &windows->digest->gpus, const struct jg_gpu_record) {
        if (gpu->is_allocated == 1 || gpu->is_used == 1)
            put_gpu(windows, &json, gpu);
    }
    jg_json_close(&json, '}');
    jg_json_close(&json, '}');
    begin_window(windows);
}

static int64_t next_due_us(int64_t time_us)
{
    size_t pace = 0;
    while (pace + 1 < JG_COUNT(paces) && time_us >= paces[pace].until_us)
        pace++;
    int64_t start_us = time_us - time_us % paces[pace].window_us;
    return jg_min(start_us, INT64_MAX - paces[pace].window_us) + paces[pace].window_us;
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    struct jg_windows *windows = context;
    int64_t time_us = jg_max(reader->sample.time_us, jg_max(windows->latest_us, 0));
    double seconds = jg_seconds(time_us - jg_max(windows->latest_us, 0));
    for (int i = 0; i < reader->series_count; i++) {
        if (!jg_reader_has(reader, i))
            continue;
        struct tally *tally = &windows->tallies[i];
        tally->sum += jg_reader_value(reader, i) * seconds;
        tally->seconds += seconds;
        tally->high = jg_larger(
            tally->high, jg_series_scale(&reader->series[i], reader->sample.readings[i].high));
    }
    if (windows->latest_us < 0)
        windows->began_us = time_us;
    windows->latest_us = time_us;
    if (time_us < windows->due_us)
        return;
    end_window(windows);
    windows->due_us = next_due_us(time_us);
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    if (record->type != JG_RECORD_EVENT)
        return;
    struct jg_event event = {0};
    jg_fields_get(record->payload, jg_event_fields, &event);
    struct jg_json json = {.out = ((struct jg_windows *)context)->lines};
    jg_json_open(&json, NULL, '{');
    jg_json_string(&json, "event", event.name);
    jg_json_integer(&json, "pid", event.pid);
    jg_json_string(&json, "text", jg_buffer_text(&event.text));
    jg_json_close(&json, '}');
    jg_buffer_free(&event.text);
}

struct jg_windows *jg_windows_new(void)
{
    struct jg_windows *windows = calloc(1, sizeof *windows);
    if (!windows || !(windows->digest = jg_digest_new())) {
        free(windows);
        return NULL;
    }
    windows->digest->listener = (struct jg_visitor){windows, take_sample, take_record};
    windows->digest->skips_samples = true;
    windows->latest_us = -1;
    begin_window(windows);
    return windows;
}

void jg_windows_free(struct jg_windows *windows)
{
    jg_digest_free(&windows->digest);
    free(windows);
}

int jg_windows_feed(struct jg_windows *windows, const void *bytes, size_t size, bool ends_window,
                    struct jg_buffer *lines, struct jg_error *error)
{
    windows->lines = lines;
    int status = jg_reader_feed(&windows->digest->reader, bytes, size, error);
    if (status == 0 && ends_window && windows->latest_us > windows->began_us)
        end_window(windows);
    windows->lines = NULL;
    return status;
}

int64_t jg_windows_latest_us(const struct jg_windows *windows)
{
    return windows->latest_us;
}
