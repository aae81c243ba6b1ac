#include "analysis/summary/gpus.h"

#include "analysis/digest/digest.h"

/* The mean of a hardware counter: exact from its running `sum`, or else from the sampled `level`.
 */
static double counter_percent(const struct jg_digest *digest, const char *device,
                              enum jg_metric level, enum jg_metric sum)
{
    double share = jg_digest_track_on(digest, sum, device)->high /
                   jg_digest_track_on(digest, JG_GPU_COUNTED_TIME, device)->high;
    return 100 *
           (isfinite(share) ? share : jg_track_mean(jg_digest_track_on(digest, level, device)));
}

static struct jg_gpu_now now_of(const struct jg_digest *digest, const char *device,
                                bool is_device_wide)
{
    const struct jg_reader *reader = &digest->reader;
#define NOW(metric) jg_reader_value(reader, jg_reader_find(reader, metric, device))
    return (struct jg_gpu_now){
        .util_percent =
            100 * (isnan(NOW(JG_GPU_JOB_UTIL)) ? NOW(JG_GPU_UTIL) : NOW(JG_GPU_JOB_UTIL)),
        .occupancy_percent = 100 * NOW(JG_GPU_SM_OCCUPANCY),
        .throttled_percent = 100 * NOW(JG_GPU_THROTTLED),
        .bytes = NOW(is_device_wide ? JG_MEMORY : JG_GPU_JOB_MEMORY),
        .watts = NOW(JG_GPU_POWER),
        .celsius = NOW(JG_GPU_TEMPERATURE),
    };
}

static struct jg_gpu_use use_of(const struct jg_digest *digest, const struct jg_gpu_record *record)
{
#define TRACK(metric) jg_digest_track_on(digest, metric, record->device)
#define PERCENT(metric) (100 * jg_track_mean(TRACK(metric)))
    const struct jg_track *own = TRACK(JG_GPU_JOB_MEMORY);
    /* The job's share is 0 only if the driver said so whenever it reported the device's memory. */
    bool held_nothing = own->high == 0 && own->known_seconds >= TRACK(JG_MEMORY)->known_seconds;
    bool is_device_wide = !(own->high > 0) && !held_nothing;
    return (struct jg_gpu_use){
        .record = *record,
        .memory_is_device_wide = is_device_wide,
        .total_bytes = TRACK(JG_MEMORY_TOTAL)->high,
        .peak_bytes = is_device_wide ? TRACK(JG_MEMORY)->high : own->high,
        .main_peak_bytes = is_device_wide ? NAN : TRACK(JG_GPU_MAIN_MEMORY)->high,
        .descendants_peak_bytes = is_device_wide ? NAN : TRACK(JG_GPU_DESCENDANTS_MEMORY)->high,
        .device_peak_bytes = TRACK(JG_MEMORY)->high,
        .util_percent = PERCENT(JG_GPU_JOB_UTIL),
        .device_util_percent = PERCENT(JG_GPU_UTIL),
        .occupancy_percent =
            counter_percent(digest, record->device, JG_GPU_SM_OCCUPANCY, JG_GPU_SM_OCCUPANCY_TIME),
        .sm_active_percent =
            counter_percent(digest, record->device, JG_GPU_SM_ACTIVE, JG_GPU_SM_ACTIVE_TIME),
        .tensor_percent = counter_percent(digest, record->device, JG_GPU_TENSOR_ACTIVE,
                                          JG_GPU_TENSOR_ACTIVE_TIME),
        .throttled_percent = PERCENT(JG_GPU_THROTTLED),
        .mean_watts = jg_track_mean(TRACK(JG_GPU_POWER)),
        .energy_joules = TRACK(JG_GPU_ENERGY)->high,
        .peak_celsius = TRACK(JG_GPU_TEMPERATURE)->high,
        .xids = TRACK(JG_GPU_XIDS)->high,
        .now = now_of(digest, record->device, is_device_wide),
    };
}

static int by_name(const void *a, const void *b)
{
    return strverscmp(((const struct jg_gpu_use *)a)->record.device,
                      ((const struct jg_gpu_use *)b)->record.device);
}

void jg_gpu_uses_find(struct jg_buffer *uses, const struct jg_digest *digest)
{
    /* If the job used a GPU that it was not thought to have, the idle guesses are left out. */
    bool guessed_wrong = false;
    JG_EACH_ITEM (record, &digest->gpus, const struct jg_gpu_record)
        guessed_wrong |= record->is_used == 1 && record->is_allocated != 1;
    JG_EACH_ITEM (record, &digest->gpus, const struct jg_gpu_record) {
        struct jg_gpu_use use = use_of(digest, record);
        memcpy(use.host, digest->start.host, sizeof use.host);
        if (!(guessed_wrong && record->is_guessed == 1 && record->is_used != 1))
            jg_buffer_add(uses, &use, sizeof use);
    }
    jg_buffer_sort(uses, sizeof(struct jg_gpu_use), by_name);
}
