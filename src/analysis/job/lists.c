#include "analysis/job/lists.h"

#include <stdlib.h>

#include "base/text.h"

#define LARGEST_SUM (INT64_C(1) << 61)

enum {
    MOST_ALERTS = 256,
    MOST_NAMES = 256,
    MOST_NOTES = 16
};

static int64_t sum(int64_t a, int64_t b)
{
    if (!jg_known(a) || !jg_known(b))
        return jg_max(a, b);
    return jg_clamp(a, -LARGEST_SUM, LARGEST_SUM) + jg_clamp(b, -LARGEST_SUM, LARGEST_SUM);
}

/* For a figure of which a part would pass for the whole. */
static int64_t sum_of_all(int64_t a, int64_t b)
{
    return jg_known(a) && jg_known(b) ? sum(a, b) : JG_UNKNOWN;
}

/* -1 without memory. `guess` is tried first, since ranks mostly have the same phases. */
static int64_t find_phase(struct jg_lists *lists, const char *name, int64_t guess, int64_t parent)
{
    const struct jg_phase_row *rows = JG_ITEMS(&lists->marks.phases, struct jg_phase_row);
    int64_t count = (int64_t)JG_ITEM_COUNT(&lists->marks.phases, struct jg_phase_row);
    for (int64_t i = 0; i < count; i++) {
        if (strcmp(rows[(guess + i) % count].name, name) == 0)
            return (guess + i) % count;
    }
    struct jg_phase_row fresh = {.index = count,
                                 .parent = parent,
                                 .peak_kib = JG_UNKNOWN,
                                 .gpu_peak_kib = JG_UNKNOWN,
                                 .gpu_added_kib = JG_UNKNOWN};
    /* The place after the last is for all the rest. */
    if (count > JG_MOST_PHASES)
        return JG_MOST_PHASES;
    jg_text_copy(fresh.name, sizeof fresh.name, count == JG_MOST_PHASES ? "" : name);
    jg_buffer_add(&lists->marks.phases, &fresh, sizeof fresh);
    jg_buffer_add(&lists->phase_spreads, &(struct jg_phase_spread){0},
                  sizeof(struct jg_phase_spread));
    return lists->marks.phases.failed || lists->phase_spreads.failed ? -1 : count;
}

static void add_phases(struct jg_lists *lists, const struct jg_summary *summary, size_t recording)
{
    int64_t indices[JG_MOST_PHASES];
    memset(indices, -1, sizeof indices);
    JG_EACH_ITEM (row, &summary->marks->phases, const struct jg_phase_row) {
        int64_t parent = row->parent >= 0 && row->parent < row->index ? indices[row->parent] : -1;
        int64_t index = row->count > 0 ? find_phase(lists, row->name, row->index, parent) : -1;
        if (index < 0)
            continue;
        indices[row->index] = index;
        struct jg_phase_row *all = &JG_ITEMS(&lists->marks.phases, struct jg_phase_row)[index];
        all->count = sum(all->count, row->count);
        all->wall_ns = sum(all->wall_ns, row->wall_ns);
        all->cpu_ns = sum_of_all(all->cpu_ns, row->cpu_ns);
        all->added_kib = sum_of_all(all->added_kib, row->added_kib);
        all->gpu_added_kib = sum(all->gpu_added_kib, row->gpu_added_kib);
        all->longest_ns = jg_max(all->longest_ns, row->longest_ns);
        all->peak_kib = jg_max(all->peak_kib, row->peak_kib);
        all->gpu_peak_kib = jg_max(all->gpu_peak_kib, row->gpu_peak_kib);
        /* A rank whose samples missed the phase may have been the largest. */
        if (!jg_known(all->cpu_ns))
            all->peak_kib = all->gpu_peak_kib = JG_UNKNOWN;
        all->is_function |= row->is_function == 1;
        if (!all->metadata[0])
            memcpy(all->metadata, row->metadata, sizeof all->metadata);
        struct jg_phase_spread *spread =
            &JG_ITEMS(&lists->phase_spreads, struct jg_phase_spread)[index];
        if (spread->recordings++ == 0 || row->wall_ns < spread->least_ns)
            spread->least_ns = row->wall_ns;
        if (row->wall_ns > spread->most_ns) {
            spread->most_ns = row->wall_ns;
            spread->most_in = recording;
        }
    }
    lists->marks.dropped_spans = sum(lists->marks.dropped_spans, summary->marks->dropped_spans);
    lists->marks.lost_phases = sum(lists->marks.lost_phases, summary->marks->lost_phases);
}

/* Each rank's own parts of a GPU add up. The device's figures were seen by all, and count once. */
static void add_view_of_gpu(struct jg_gpu_use *all, struct jg_gpu_record *record,
                            const struct jg_gpu_use *use)
{
    all->memory_is_the_devices |= use->memory_is_the_devices;
    record->has_others_work =
        jg_max(record->has_others_work,
               use->record->is_used == 1 ? use->record->has_others_work : JG_UNKNOWN);
    record->is_used = jg_max(record->is_used, use->record->is_used);
    record->is_shared = jg_max(record->is_shared, use->record->is_shared);
#define MOST(figure) (all->figure = jg_larger(all->figure, use->figure))
#define SUM(figure, most) (all->figure = jg_sum_at_most(all->figure, use->figure, most))
    MOST(total_bytes), MOST(device_peak_bytes), MOST(device_util_percent), MOST(occupancy_percent);
    MOST(sm_active_percent), MOST(tensor_percent), MOST(throttled_percent), MOST(mean_watts);
    MOST(energy_joules), MOST(peak_celsius), MOST(xids);
    double largest_bytes =
        jg_larger(all->device_peak_bytes, jg_larger(all->peak_bytes, use->peak_bytes));
    SUM(peak_bytes, largest_bytes), SUM(main_peak_bytes, largest_bytes),
        SUM(descendants_peak_bytes, largest_bytes);
    SUM(util_percent,
        jg_larger(all->device_util_percent, jg_larger(all->util_percent, use->util_percent)));
    /* The strangers that one rank saw were the other ranks, if together they account for it. */
    if (!all->memory_is_the_devices && all->peak_bytes >= 0.95 * all->device_peak_bytes)
        record->is_shared = JG_UNKNOWN;
}

static void add_gpus(struct jg_lists *lists, const struct jg_summary *summary)
{
    JG_EACH_ITEM (use, &summary->gpus, const struct jg_gpu_use) {
        struct jg_gpu_use *uses = JG_ITEMS(&lists->gpus, struct jg_gpu_use);
        struct jg_gpu_record *records = JG_ITEMS(&lists->gpu_records, struct jg_gpu_record);
        size_t place = JG_ITEM_COUNT(&lists->gpus, struct jg_gpu_use);
        /* Cards without a serial number go by their place on the bus, which other hosts have too.
         */
        while (place > 0 &&
               (strcmp(jg_gpu_key(&records[place - 1]), jg_gpu_key(use->record)) != 0 ||
                (!jg_text_starts(use->record->uuid, "GPU-") &&
                 strcmp(uses[place - 1].host, use->host) != 0)))
            place--;
        if (place > 0) {
            add_view_of_gpu(&uses[place - 1], &records[place - 1], use);
        } else if (jg_buffer_reserve(&lists->gpus, sizeof *use) &&
                   jg_buffer_reserve(&lists->gpu_records, sizeof *records)) {
            jg_buffer_add(&lists->gpus, use, sizeof *use);
            jg_buffer_add(&lists->gpu_records, use->record, sizeof *records);
        }
    }
}

static void add_processes(struct jg_lists *lists, const struct jg_summary *summary)
{
    JG_EACH_ITEM (row, summary->processes, const struct jg_process_row) {
        struct jg_process_row *same = NULL;
        JG_EACH_ITEM (other, &lists->processes, struct jg_process_row)
            same = strcmp(other->name, row->name) == 0 ? other : same;
        if (row->pid == 0 && same) {
            same->count = sum(same->count, row->count);
            same->cpu_us = sum(same->cpu_us, row->cpu_us);
            same->peak_kib = jg_max(same->peak_kib, row->peak_kib);
            same->start_us = jg_min(same->start_us, row->start_us);
            same->end_us = jg_max(same->end_us, row->end_us);
        } else if (row->pid == 0 &&
                   JG_ITEM_COUNT(&lists->processes, struct jg_process_row) < MOST_NAMES) {
            jg_buffer_add(&lists->processes, row, sizeof *row);
        }
    }
}

static void add_notes(struct jg_lists *lists, const struct jg_digest *digest, size_t recording)
{
    JG_EACH_ITEM (note, &digest->notes, const struct jg_note) {
        bool is_new = JG_ITEM_COUNT(&lists->notes, struct jg_first_note) < MOST_NOTES;
        JG_EACH_ITEM (first, &lists->notes, const struct jg_first_note)
            is_new = is_new && strcmp(first->note.topic, note->topic) != 0;
        if (is_new)
            jg_buffer_add(&lists->notes, &(struct jg_first_note){*note, recording},
                          sizeof(struct jg_first_note));
    }
}

static int by_time(const void *a, const void *b)
{
    const struct jg_alert *left = a, *right = b;
    return left->time_us != right->time_us
               ? (left->time_us > right->time_us ? 1 : -1)
               : (left->rank > right->rank) - (left->rank < right->rank);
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
static void thin_alerts(struct jg_buffer *alerts)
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

void jg_lists_add(struct jg_lists *lists, const struct jg_summary *summary, size_t index)
{
    add_phases(lists, summary, index);
    add_gpus(lists, summary);
    add_processes(lists, summary);
    add_notes(lists, summary->digest, index);
    JG_EACH_ITEM (finding, &summary->findings, const struct jg_finding)
        jg_findings_add(&lists->findings, finding);
    JG_EACH_ITEM (alert, summary->alerts, const struct jg_alert) {
        struct jg_alert copy = *alert;
        copy.rank = summary->digest->allocation.rank;
        jg_buffer_add(&lists->alerts, &copy, sizeof copy);
    }
    if (JG_ITEM_COUNT(&lists->alerts, struct jg_alert) > (size_t)4 * MOST_ALERTS)
        thin_alerts(&lists->alerts);
}

void jg_lists_finish(struct jg_lists *lists)
{
    thin_alerts(&lists->alerts);
    const struct jg_gpu_record *record = JG_ITEMS(&lists->gpu_records, struct jg_gpu_record);
    JG_EACH_ITEM (use, &lists->gpus, struct jg_gpu_use)
        use->record = record++;
}

void jg_lists_free(struct jg_lists *lists)
{
    jg_mark_log_free(&lists->marks);
    jg_findings_free(&lists->findings);
    struct jg_buffer *buffers[] = {&lists->phase_spreads, &lists->gpus,      &lists->gpu_records,
                                   &lists->alerts,        &lists->processes, &lists->notes};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
}
