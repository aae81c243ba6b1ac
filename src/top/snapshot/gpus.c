/* The job's GPUs, each once. Ranks' own parts of one add up, and the device's figures do not. */
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "top/snapshot/parts.h"

enum {
    MOST_GPU_METERS = 8
};

static const struct jg_column columns[] = {
    {"GPU", JG_COLUMN_TEXT, 0},
    {"Host", JG_COLUMN_TEXT, 2},
    {"Name", JG_COLUMN_LONG_TEXT, 3},
    {"Busy", JG_COLUMN_NUMBER, 0},
    {"", JG_COLUMN_BAR, 9},
    {"Mean", JG_COLUMN_NUMBER, 6},
    {"Occupancy", JG_COLUMN_NUMBER, 5},
    {"Memory", JG_COLUMN_NUMBER, 0},
    {"Peak", JG_COLUMN_NUMBER, 8},
    {"Total", JG_COLUMN_NUMBER, 1},
    {"Power", JG_COLUMN_NUMBER, 4},
    {"Temp", JG_COLUMN_NUMBER, 4},
    {"Note", JG_COLUMN_TEXT, 7},
    {NULL, JG_COLUMN_TEXT, 0},
};

struct gpu {
    const struct jg_gpu_use *use;
    /* Of the moment while the job runs; else means, and the peaks of memory and heat. */
    double percent, occupancy_percent, bytes, watts, celsius, throttled;
    struct jg_chart busy, memory;
};

static int by_identity(const void *a, const void *b)
{
    const struct jg_gpu_use *left = (*(struct gpu *const *)a)->use;
    const struct jg_gpu_use *right = (*(struct gpu *const *)b)->use;
    int order = strcmp(jg_gpu_key(left->record), jg_gpu_key(right->record));
    return order ? order : strcmp(left->host, right->host);
}

enum jg_metric jg_member_gpu_util(const struct jg_source *member, const char *device)
{
    return jg_source_history_on(member, JG_GPU_JOB_UTIL, device) ? JG_GPU_JOB_UTIL : JG_GPU_UTIL;
}

static double combine(double all, double one, bool adds_up, double most)
{
    return adds_up ? jg_sum_at_most(all, one, most) : jg_larger(all, one);
}

static void add_view(const struct jg_stage *stage, struct gpu *gpu, const struct jg_source *member,
                     const struct jg_gpu_record *record)
{
    const char *device = record->device;
    enum jg_metric util = jg_member_gpu_util(member, device);
    bool own_memory = !gpu->use->memory_is_the_devices;
    bool own_util = util == JG_GPU_JOB_UTIL && record->has_others_work != 1 && own_memory;
    enum jg_metric memory = own_memory ? JG_GPU_JOB_MEMORY : JG_MEMORY;
    float busy[JG_CHART_POINTS], bytes[JG_CHART_POINTS];
    jg_stage_outline(stage, member, jg_source_history_on(member, util, device), busy);
    jg_stage_outline(stage, member, jg_source_history_on(member, memory, device), bytes);
    for (int i = 0; i < JG_CHART_POINTS; i++) {
        gpu->busy.points[i] = (float)combine(gpu->busy.points[i], 100.0 * busy[i], own_util, 100);
        gpu->memory.points[i] = (float)combine(gpu->memory.points[i], bytes[i], own_memory, 1e38);
    }
    if (!member->is_running)
        return;
#define NOW(metric) jg_source_latest(member, metric, device)
    gpu->percent = combine(gpu->percent, 100 * NOW(util), own_util, 100);
    gpu->bytes = combine(gpu->bytes, NOW(memory), own_memory, INFINITY);
    gpu->occupancy_percent = jg_larger(gpu->occupancy_percent, 100 * NOW(JG_GPU_SM_OCCUPANCY));
    gpu->watts = jg_larger(gpu->watts, NOW(JG_GPU_POWER));
    gpu->celsius = jg_larger(gpu->celsius, NOW(JG_GPU_TEMPERATURE));
    gpu->throttled = jg_larger(gpu->throttled, NOW(JG_GPU_THROTTLED));
}

static void add_views(const struct jg_stage *stage, const struct jg_buffer *gpus)
{
    JG_AUTO_BUFFER index = {0};
    JG_EACH_ITEM (gpu, gpus, struct gpu)
        jg_buffer_add(&index, &gpu, sizeof(struct gpu *));
    size_t count = JG_ITEM_COUNT(&index, struct gpu *);
    if (count == 0)
        return;
    qsort(index.data, count, sizeof(struct gpu *), by_identity);
    for (size_t i = 0; i < stage->count; i++) {
        const struct jg_digest *digest = stage->members[i]->digest;
        JG_EACH_ITEM (record, &digest->gpus, const struct jg_gpu_record) {
            struct jg_gpu_use use = {.record = record};
            jg_text_copy(use.host, sizeof use.host, digest->start.host);
            struct gpu wanted;
            wanted.use = &use;
            struct gpu **found = bsearch(&(struct gpu *){&wanted}, index.data, count,
                                         sizeof(struct gpu *), by_identity);
            if (found)
                add_view(stage, *found, stage->members[i], record);
        }
    }
}

static double mean_percent_of(const struct jg_gpu_use *use)
{
    return isnan(use->util_percent) ? use->device_util_percent : use->util_percent;
}

static struct gpu gpu_of(const struct jg_gpu_use *use, bool is_running)
{
    struct gpu gpu = {use,
                      is_running ? NAN : mean_percent_of(use),
                      is_running ? NAN : use->occupancy_percent,
                      is_running ? NAN : use->peak_bytes,
                      is_running ? NAN : use->mean_watts,
                      is_running ? NAN : use->peak_celsius,
                      is_running ? NAN : use->throttled_percent / 100,
                      jg_chart_of("GPU busy", jg_format_percent, JG_HUE_GPU),
                      jg_chart_of("GPU memory", jg_format_size, JG_HUE_MEMORY)};
    gpu.busy.least_top = 100;
    gpu.memory.limit = use->total_bytes;
    return gpu;
}

static const char *note_on(const struct gpu *gpu)
{
    return gpu->use->xids > 0                 ? "Xid errors"
           : gpu->throttled >= 0.1            ? "throttled"
           : jg_gpu_was_unused(gpu->use)      ? "not used"
           : gpu->use->memory_is_the_devices  ? "whole device"
           : gpu->use->record->is_shared == 1 ? "shared"
                                              : "";
}

/* As in the report. Ranks each count from 0, so theirs are counted anew. */
static size_t number_of(const struct jg_stage *stage, const struct gpu *gpu, size_t place)
{
    const char *device = gpu->use->record->device;
    int64_t number = jg_parse_count(device + strcspn(device, "0123456789"));
    return stage->count == 1 && jg_known(number) ? (size_t)number : place;
}

static void add_row(const struct jg_stage *stage, struct gpu *gpu, size_t number)
{
    struct jg_sheet *sheet = &stage->snapshot->gpus;
    const struct jg_gpu_use *use = gpu->use;
    bool is_running = stage->snapshot->is_running;
    jg_sheet_row(sheet, (int64_t)jg_sheet_count(sheet), use->xids > 0 ? JG_BAD : JG_PLAIN, "");
    jg_sheet_cell(sheet, (double)number, "%zu", number);
    jg_sheet_text(sheet, stage->job->host_count > 1 ? use->host : "");
    jg_sheet_text(sheet, use->record->name);
    jg_sheet_cell(sheet, gpu->percent, "%.0f%%", gpu->percent);
    jg_sheet_bar(sheet, gpu->percent / 100);
    jg_sheet_cell(sheet, is_running ? mean_percent_of(use) : NAN, "%.0f%%", mean_percent_of(use));
    jg_sheet_cell(sheet, gpu->occupancy_percent, "%.0f%%", gpu->occupancy_percent);
    jg_sheet_size(sheet, gpu->bytes);
    jg_sheet_size(sheet, is_running ? use->peak_bytes : NAN);
    jg_sheet_size(sheet, use->total_bytes);
    jg_sheet_cell(sheet, gpu->watts, "%.0f W", gpu->watts);
    jg_sheet_cell(sheet, gpu->celsius, "%.0f C", gpu->celsius);
    jg_sheet_text(sheet, note_on(gpu));
    snprintf(gpu->busy.title, sizeof gpu->busy.title, "GPU %zu busy", number);
    snprintf(gpu->memory.title, sizeof gpu->memory.title, "GPU %zu memory", number);
    jg_buffer_add(&stage->snapshot->gpu_charts, &gpu->busy, sizeof gpu->busy);
    jg_buffer_add(&stage->snapshot->gpu_charts, &gpu->memory, sizeof gpu->memory);
}

/* A line with the mean of how busy these are, and the memory of the fullest. */
static void add_meters(const struct jg_stage *stage, const char *label, const struct gpu *gpus,
                       size_t count)
{
    const struct gpu *fullest = gpus;
    double sum = 0, known = 0;
    for (const struct gpu *gpu = gpus; gpu < gpus + count; gpu++) {
        sum += jg_larger(gpu->percent, 0);
        known += isnan(gpu->percent) ? 0 : 1;
        fullest = isnan(fullest->bytes) || gpu->bytes > fullest->bytes ? gpu : fullest;
    }
    double percent = known > 0 ? sum / known : NAN, total = fullest->use->total_bytes;
    bool is_running = stage->snapshot->is_running;
    struct jg_meter meters[] = {{.share = percent / 100, .peak_share = NAN},
                                {.share = total > 0 ? fullest->bytes / total : NAN,
                                 .peak_share = fullest->use->peak_bytes / total,
                                 .is_bad_if_full = true}};
    jg_text_copy(meters[0].label, sizeof meters[0].label, label);
    snprintf(meters[0].text, sizeof meters[0].text, "%s%.8s busy", is_running ? "" : "mean ",
             jg_format_percent(percent).text);
    snprintf(meters[1].text, sizeof meters[1].text, "%s%.16s%s%.16s",
             count > 1    ? "most "
             : is_running ? ""
                          : "peak ",
             jg_format_size(fullest->bytes).text, total > 0 ? " of " : "",
             total > 0 ? jg_format_size(total).text : "");
    jg_buffer_add(&stage->snapshot->gpu_meters, meters, sizeof meters);
}

static void add_charts(const struct jg_stage *stage, const struct gpu *gpus, size_t count)
{
    struct gpu all = gpu_of(gpus->use, true);
    all.memory.limit = 0;
    for (size_t i = 0; i < count; i++) {
        jg_chart_add(&all.busy, gpus[i].busy.points);
        jg_chart_add(&all.memory, gpus[i].memory.points);
        all.memory.limit += gpus[i].memory.limit;
    }
    for (int i = 0; i < JG_CHART_POINTS; i++)
        all.busy.points[i] /= (float)count;
    if (count > 1) {
        snprintf(all.busy.title, sizeof all.busy.title, "GPUs busy, mean of %zu", count);
        snprintf(all.memory.title, sizeof all.memory.title, "GPU memory, all %zu", count);
    }
    jg_buffer_add(&stage->snapshot->charts, &all.busy, sizeof all.busy);
    jg_buffer_add(&stage->snapshot->charts, &all.memory, sizeof all.memory);
}

void jg_stage_gpus(const struct jg_stage *stage)
{
    JG_AUTO_BUFFER list = {0};
    JG_EACH_ITEM (use, &stage->job->summary.gpus, const struct jg_gpu_use) {
        struct gpu gpu = gpu_of(use, stage->snapshot->is_running);
        jg_buffer_add(&list, &gpu, sizeof gpu);
    }
    struct gpu *gpus = JG_ITEMS(&list, struct gpu);
    size_t count = JG_ITEM_COUNT(&list, struct gpu);
    if (count == 0)
        return;
    add_views(stage, &list);
    stage->snapshot->gpus.columns = columns;
    stage->snapshot->gpus.remark =
        stage->snapshot->is_running ? NULL : "Means over the job, and the peaks of memory and heat";
    char label[32];
    snprintf(label, sizeof label, count == 1 ? "GPU" : "%zu GPUs", count);
    add_meters(stage, label, gpus, count);
    for (size_t i = 0; i < count; i++) {
        size_t number = number_of(stage, &gpus[i], i);
        add_row(stage, &gpus[i], number);
        snprintf(label, sizeof label, "GPU %zu", number);
        if (count > 1 && count <= MOST_GPU_METERS)
            add_meters(stage, label, &gpus[i], 1);
    }
    add_charts(stage, gpus, count);
}
