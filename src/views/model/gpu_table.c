/* The table of a job's GPUs. */
#include "views/model/gpu_meters.h"
#include "views/model/tables.h"

/* Drivers lower the clocks for moments all the time. */
#define NOTABLY_THROTTLED_PERCENT 10

static const char *note_on(const struct jg_gpu_use *gpu, double throttled_percent)
{
    return gpu->xids > 0                                    ? "Xid errors"
           : throttled_percent >= NOTABLY_THROTTLED_PERCENT ? "throttled"
           : jg_gpu_was_unused(gpu)                         ? "not used"
           : jg_gpu_util_is_device_wide(gpu)                ? "whole device"
           : gpu->record.is_shared == 1                     ? "shared"
                                                            : "";
}

struct jg_table jg_table_of_gpus(const struct jg_job *job, enum jg_period period, size_t most_rows)
{
    static const struct jg_column columns[] = {
        JG_NUMBER("GPU", 0, jg_format_count),
        JG_TEXT("Host", 2),
        JG_LONG_TEXT("Name", 3),
        JG_NUMBER("Busy", 0, jg_format_percent),
        JG_BAR(9, JG_HUE_GPU),
        JG_NUMBER("Mean", 6, jg_format_percent),
        JG_NUMBER("Occupancy", 5, jg_format_percent),
        JG_NUMBER("Tensor", 10, jg_format_percent),
        JG_NUMBER("Memory", 0, jg_format_size),
        JG_NUMBER("Peak", 1, jg_format_size),
        JG_NUMBER("Total", 1, jg_format_size),
        JG_NUMBER("Watts", 4, jg_format_count),
        JG_NUMBER("Energy", 11, jg_format_energy),
        JG_NUMBER("Celsius", 4, jg_format_count),
        JG_NUMBER("Throttled", 12, jg_format_percent),
        JG_TEXT("Note", 7),
        {0},
    };
    struct jg_table table = {.columns = columns};
    bool is_now = period == JG_NOW;
    JG_EACH_ITEM (gpu, &job->gpus, const struct jg_gpu_use) {
        if (jg_table_count(&table) == most_rows) {
            table.left_out++;
            continue;
        }
        struct jg_gpu_now shown = jg_gpu_figures(gpu, period);
        jg_table_add_row(&table, (int64_t)jg_table_count(&table), gpu->xids > 0 ? JG_BAD : JG_PLAIN,
                         "");
        JG_TABLE_ADD(&table, (double)jg_gpu_number(job, gpu));
        jg_table_add_text(&table, job->host_count > 1 ? gpu->host : "");
        jg_table_add_text(&table, gpu->record.name);
        JG_TABLE_ADD(&table, shown.util_percent, shown.util_percent / 100,
                     is_now ? jg_gpu_mean_util_percent(gpu) : NAN, shown.occupancy_percent,
                     is_now ? NAN : gpu->tensor_percent, is_now ? shown.bytes : NAN,
                     gpu->peak_bytes, gpu->total_bytes, shown.watts, gpu->energy_joules,
                     shown.celsius, gpu->throttled_percent);
        jg_table_add_text(&table, note_on(gpu, shown.throttled_percent));
    }
    if (!is_now)
        strcpy(table.remark, "Means over the run, with the highest temperature");
    return table;
}
