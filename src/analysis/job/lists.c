#include "analysis/job/lists.h"

#include <stdlib.h>

#include "analysis/digest/digest.h"
#include "base/text.h"

/* If the ranks together had this share of a GPU's memory, the "other processes" that each of them
 * saw there were the other ranks. */
#define WHOLE_GPU_SHARE 0.95

enum {
    MOST_ALERTS = 256,
    MOST_NAMES = 256,
    MOST_NOTES = 16
};

/* The ranks' own parts of a GPU add up. The device's figures were seen by all, and count once. */
static void merge_gpu(struct jg_gpu_use *all, const struct jg_gpu_use *use)
{
    struct jg_gpu_record *record = &all->record;
    all->memory_is_device_wide |= use->memory_is_device_wide;
    record->has_others_work =
        jg_max(record->has_others_work,
               use->record.is_used == 1 ? use->record.has_others_work : JG_UNKNOWN);
    record->is_used = jg_max(record->is_used, use->record.is_used);
    record->is_shared = jg_max(record->is_shared, use->record.is_shared);
#define MOST(figure) (all->figure = jg_larger(all->figure, use->figure))
#define SUM(figure, most) (all->figure = jg_sum_at_most(all->figure, use->figure, most))
    MOST(total_bytes), MOST(device_peak_bytes), MOST(device_util_percent), MOST(occupancy_percent);
    MOST(sm_active_percent), MOST(tensor_percent), MOST(throttled_percent), MOST(mean_watts);
    MOST(energy_joules), MOST(peak_celsius), MOST(xids);
    MOST(now.occupancy_percent), MOST(now.throttled_percent), MOST(now.watts), MOST(now.celsius);
    double largest_bytes =
        jg_larger(all->device_peak_bytes, jg_larger(all->peak_bytes, use->peak_bytes));
    SUM(peak_bytes, largest_bytes), SUM(main_peak_bytes, largest_bytes),
        SUM(descendants_peak_bytes, largest_bytes);
    SUM(util_percent,
        jg_larger(all->device_util_percent, jg_larger(all->util_percent, use->util_percent)));
    all->memory_is_device_wide ? MOST(now.bytes) : SUM(now.bytes, INFINITY);
    jg_gpu_util_is_device_wide(all) || isnan(use->util_percent) ? MOST(now.util_percent)
                                                                : SUM(now.util_percent, 100);
    if (!all->memory_is_device_wide && all->peak_bytes >= WHOLE_GPU_SHARE * all->device_peak_bytes)
        record->is_shared = JG_UNKNOWN;
}

/* Cards without a serial number go by their place on the bus, which other hosts have too. */
static bool is_same_gpu(const struct jg_gpu_use *a, const struct jg_gpu_use *b)
{
    return strcmp(a->record.uuid, b->record.uuid) == 0 &&
           (a->record.uuid[0] || strcmp(a->record.device, b->record.device) == 0) &&
           (jg_text_starts(a->record.uuid, "GPU-") || strcmp(a->host, b->host) == 0);
}

void jg_merge_gpus(struct jg_buffer *all, const struct jg_buffer *gpus, struct jg_rank *rank)
{
    size_t earlier = JG_ITEM_COUNT(all, struct jg_gpu_use);
    JG_EACH_ITEM (gpu, gpus, const struct jg_gpu_use) {
        struct jg_gpu_use use = *gpu, *known = JG_ITEMS(all, struct jg_gpu_use);
        if (rank->outcome.kind != JG_OUTCOME_RUNNING)
            use.now = (struct jg_gpu_now){NAN, NAN, NAN, NAN, NAN, NAN};
        size_t place = earlier;
        while (place > 0 && !is_same_gpu(&known[place - 1], &use))
            place--;
        struct jg_gpu_link link = {.index = place > 0 ? place - 1
                                                      : JG_ITEM_COUNT(all, struct jg_gpu_use)};
        memcpy(link.device, use.record.device, sizeof link.device);
        if (place > 0)
            merge_gpu(&known[place - 1], &use);
        else
            jg_buffer_add(all, &use, sizeof use);
        if (!all->failed)
            jg_buffer_add(&rank->gpus, &link, sizeof link);
    }
}

static void merge_process(struct jg_process *all, const struct jg_process *process)
{
    all->count =
        (int64_t)jg_smaller(jg_larger(jg_real(all->count) + jg_real(process->count), 0), 0x1p62);
    all->cpu_seconds = jg_sum(all->cpu_seconds, process->cpu_seconds);
    all->peak_bytes = jg_larger(all->peak_bytes, process->peak_bytes);
    all->start_seconds = jg_smaller(all->start_seconds, process->start_seconds);
    all->end_seconds = jg_larger(all->end_seconds, process->end_seconds);
}

void jg_merge_process_names(struct jg_buffer *all, const struct jg_digest *digest)
{
    bool is_first = all->size == 0;
    JG_EACH_ITEM (row, &digest->processes, const struct jg_process_row) {
        if (row->pid != 0)
            continue;
        struct jg_process process = jg_process_of(row, digest), *same = NULL;
        JG_EACH_ITEM (other, all, struct jg_process)
            same = strcmp(other->name, row->name) == 0 ? other : same;
        if (same)
            merge_process(same, &process);
        else if (is_first || JG_ITEM_COUNT(all, struct jg_process) < MOST_NAMES)
            jg_buffer_add(all, &process, sizeof process);
    }
}

void jg_merge_notes(struct jg_buffer *all, const struct jg_digest *digest, size_t rank_index)
{
    JG_EACH_ITEM (note, &digest->notes, const struct jg_note) {
        bool is_new = JG_ITEM_COUNT(all, struct jg_first_note) < MOST_NOTES;
        JG_EACH_ITEM (first, all, const struct jg_first_note)
            is_new = is_new && strcmp(first->note.topic, note->topic) != 0;
        if (is_new)
            jg_buffer_add(all, &(struct jg_first_note){*note, rank_index},
                          sizeof(struct jg_first_note));
    }
}

static int by_time(const void *a, const void *b)
{
    const struct jg_alert *left = a, *right = b;
    return left->time_us != right->time_us ? (left->time_us > right->time_us ? 1 : -1)
                                           : JG_COMPARE(left->rank, right->rank);
}

static int severity(const struct jg_alert *alert)
{
    return strcmp(alert->level, "critical") == 0 ? 2 : strcmp(alert->level, "info") != 0;
}

static int by_severity(const void *a, const void *b)
{
    return severity(a) != severity(b) ? severity(b) - severity(a) : by_time(a, b);
}

/* Keeps the most severe, and of the level that does not fit its first and its last. */
void jg_thin_alerts(struct jg_buffer *alerts)
{
    struct jg_alert *all = JG_ITEMS(alerts, struct jg_alert);
    size_t count = JG_ITEM_COUNT(alerts, struct jg_alert);
    if (count > MOST_ALERTS) {
        qsort(all, count, sizeof *all, by_severity);
        size_t first = MOST_ALERTS, end = MOST_ALERTS;
        while (first > 0 && severity(&all[first - 1]) == severity(&all[MOST_ALERTS]))
            first--;
        while (end < count && severity(&all[end]) == severity(&all[MOST_ALERTS]))
            end++;
        size_t latest = (MOST_ALERTS - first) / 2;
        memmove(all + MOST_ALERTS - latest, all + end - latest, latest * sizeof *all);
        count = MOST_ALERTS;
    }
    if (count > 1)
        qsort(all, count, sizeof *all, by_time);
    alerts->size = count * sizeof *all;
}

void jg_merge_alerts(struct jg_buffer *all, struct jg_stack_table *table,
                     const struct jg_digest *digest)
{
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert) {
        struct jg_alert copy = *alert;
        copy.rank = digest->allocation.rank;
        copy.stack = jg_stack_copy(table, &digest->code.table, (jg_stack)alert->stack, NULL);
        jg_buffer_add(all, &copy, sizeof copy);
    }
    /* Not after every rank, since it sorts them. */
    if (JG_ITEM_COUNT(all, struct jg_alert) > (size_t)4 * MOST_ALERTS)
        jg_thin_alerts(all);
}
