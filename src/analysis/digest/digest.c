#include "analysis/digest/digest.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"

enum {
    MOST_NOTES = 64,
    MOST_EVENTS = 256,
    MOST_PROCESS_ROWS = 1024
};

/* The rate of growth is a moving average over about this long, since memory grows in steps. */
#define GROWTH_AVERAGE_SECONDS 0.5
/* Use that is less far above the limit than this may be an error of measurement. */
#define CLEARLY_OVER_LIMIT 1.01
/* A process is named as the cause of a kill only if it gained this share of the limit. */
#define LEAST_GAIN_OF_LIMIT 0.05

static void find_followed(struct jg_digest *digest)
{
    static const struct {
        enum jg_metric metric;
        enum jg_scope scope;
    } wanted[JG_FOLLOWED_COUNT] = {
        [JG_FOLLOWED_STORED] = {JG_SHM_USED, JG_TREE},
        [JG_FOLLOWED_HELD] = {JG_MEMORY, JG_TREE},
        [JG_FOLLOWED_SHARED] = {JG_MEMORY_SHARED, JG_TREE},
        [JG_FOLLOWED_PROCESSES] = {JG_PROCESSES, JG_TREE},
        [JG_FOLLOWED_USED] = {JG_MEMORY, JG_ALLOCATION},
        [JG_FOLLOWED_LIMIT] = {JG_MEMORY_LIMIT, JG_ALLOCATION},
    };
    for (int i = 0; i < JG_FOLLOWED_COUNT; i++)
        digest->followed[i] =
            jg_reader_find(&digest->reader, wanted[i].metric, jg_scope_names[wanted[i].scope]);
    digest->followed_definitions = digest->reader.definitions;
}

static double latest(const struct jg_digest *digest, enum jg_followed figure)
{
    return jg_reader_value(&digest->reader, digest->followed[figure]);
}

/* The latest value, and the extremes since the sample before. */
struct range {
    double last, low, high;
};

static struct range range_of(const struct jg_digest *digest, enum jg_followed figure)
{
    const struct jg_reader *reader = &digest->reader;
    int index = digest->followed[figure];
    double last = latest(digest, figure);
    if (isnan(last) || !reader->sample.has_ranges)
        return (struct range){last, last, last};
    const struct jg_reading *reading = &reader->sample.readings[index];
    return (struct range){last, jg_series_scale(&reader->series[index], reading->low),
                          jg_series_scale(&reader->series[index], reading->high)};
}

static void follow_tree(struct jg_digest *digest)
{
    struct range held = range_of(digest, JG_FOLLOWED_HELD);
    struct range shared = range_of(digest, JG_FOLLOWED_SHARED);
    double stored = jg_larger(latest(digest, JG_FOLLOWED_STORED), 0);
    digest->most_with_stored_bytes = jg_larger(digest->most_with_stored_bytes, held.last + stored);
    digest->most_unshared_bytes = jg_larger(
        digest->most_unshared_bytes, jg_larger(held.last - shared.last, held.high - shared.high));
    jg_lower_bound_add(&digest->lower_bound, digest->last_sample_us,
                       (struct jg_held_memory){held.last, held.last - shared.last},
                       (struct jg_held_memory){held.low, held.low - shared.high});
}

static void follow_last_memory(struct jg_digest *digest)
{
    struct jg_last_memory *last_memory = &digest->last_memory;
    double used = latest(digest, JG_FOLLOWED_USED);
    if (isnan(used) || latest(digest, JG_FOLLOWED_PROCESSES) == 0)
        return;
    double seconds = jg_seconds(digest->last_sample_us - last_memory->time_us);
    double gain = isnan(last_memory->used_bytes) ? 0 : used - last_memory->used_bytes;
    double span = jg_smaller(jg_seconds(last_memory->time_us), GROWTH_AVERAGE_SECONDS);
    *last_memory = (struct jg_last_memory){
        used, latest(digest, JG_FOLLOWED_LIMIT),
        (last_memory->bytes_per_second * span + gain) / jg_larger(span + seconds, 1e-3),
        last_memory->seconds_over +
            (last_memory->used_bytes > CLEARLY_OVER_LIMIT * last_memory->limit_bytes ? seconds : 0),
        digest->last_sample_us};
}

static void digest_sample(struct jg_digest *digest, const struct jg_reader *reader)
{
    int64_t to_us =
        jg_clamp(reader->sample.time_us, jg_or(digest->last_sample_us, 0), JG_LATEST_TIME_US);
    int64_t from_us = jg_or(digest->last_sample_us, to_us);
    digest->last_sample_us = to_us;
    digest->last_gap_us = to_us - from_us;

    int64_t run_us =
        jg_max(jg_run_time_us(&digest->suspensions, to_us), jg_or(digest->sampled_run_us, 0));
    jg_batch_add(&digest->batch, reader, jg_or(digest->sampled_run_us, run_us), run_us);
    digest->sampled_run_us = run_us;
    if (digest->followed_definitions != reader->definitions)
        find_followed(digest);
    follow_tree(digest);
    follow_last_memory(digest);
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    struct jg_digest *digest = context;
    if (!digest->skips_samples)
        digest_sample(digest, reader);
    if (digest->listener.sample)
        digest->listener.sample(digest->listener.context, reader);
}

static void flush_batch(void *context, const struct jg_reader *reader)
{
    jg_batch_flush(context, reader);
}

static void take_processes(struct jg_digest *digest, struct jg_cursor payload)
{
    jg_buffer_clear(&digest->processes);
    struct jg_process_row row;
    for (int i = 0; i < MOST_PROCESS_ROWS && jg_cursor_has_more(&payload); i++) {
        if (jg_process_row_get(&payload, &row))
            jg_buffer_add(&digest->processes, &row, sizeof row);
    }
    jg_growth_log_add_table(&digest->growth, &digest->processes);
}

/* Reads a record into a new item of a list. A full list drops its middle item, since the first and
 * the last events explain the most. */
static void *take_item(struct jg_buffer *list, size_t size, size_t most,
                       const struct jg_field *fields, struct jg_cursor payload)
{
    if (list->size == most * size) {
        char *middle = list->data + most / 2 * size;
        list->size -= size;
        memmove(middle, middle + size, (size_t)(list->data + list->size - middle));
    }
    if (!jg_buffer_reserve(list, size))
        return NULL;
    void *item = memset(list->data + list->size, 0, size);
    list->size += size;
    jg_fields_get(payload, fields, item);
    return item;
}

static void take_kill(struct jg_digest *digest, struct jg_cursor payload)
{
    struct jg_digested_kill *found =
        take_item(&digest->kills, sizeof *found, MOST_EVENTS, jg_kill_fields, payload);
    if (found)
        found->grower =
            jg_growth_log_find(&digest->growth, found->kill.time_us,
                               jg_real(found->kill.limit_kib) * JG_KIB * LEAST_GAIN_OF_LIMIT);
}

static void take_alert(struct jg_digest *digest, struct jg_cursor payload)
{
    struct jg_alert *alert =
        take_item(&digest->alerts, sizeof *alert, MOST_EVENTS, jg_alert_fields, payload);
    if (alert)
        alert->stack = jg_stack_decode(&digest->code.decoder, alert->stack);
}

static void take_signal(struct jg_digest *digest, struct jg_cursor payload)
{
    const struct jg_signal *signal =
        take_item(&digest->signals, sizeof *signal, MOST_EVENTS, jg_signal_fields, payload);
    if (signal && signal->is_ignored != 1)
        jg_code_take_signal(&digest->code, signal->time_us);
}

static void take_gpu(struct jg_digest *digest, struct jg_cursor payload)
{
    struct jg_gpu_record record;
    jg_fields_get(payload, jg_gpu_record_fields, &record);
    jg_gpu_records_keep(&digest->gpus, &record);
}

/* The scheduler's own word counts for more than the end of the script, which it may have caused. */
static void take_stop(struct jg_digest *digest, struct jg_cursor payload)
{
    struct jg_stop_record stop;
    jg_fields_get(payload, jg_stop_record_fields, &stop);
    for (enum jg_stop_reason reason = JG_STOP_CANCELLED; reason < JG_STOP_REASONS; reason++) {
        if (strcmp(stop.reason, jg_stop_reason_names[reason]) == 0 &&
            (digest->stop_reason == JG_STOP_UNEXPLAINED || reason != JG_STOP_SCRIPT_ENDED)) {
            digest->stop_reason = reason;
            digest->stop_us = jg_clamp(stop.time_us, 0, JG_LATEST_TIME_US);
        }
    }
}

/* A Python parent tells of its dead workers in failure records. Returns whether this is one. */
static bool take_reported_death(struct jg_digest *digest, struct jg_cursor payload)
{
    struct jg_failure failure = {0};
    jg_fields_get(payload, jg_failure_fields, &failure);
    jg_failure_free(&failure);
    if (strcmp(failure.kind, "death") != 0)
        return false;
    const char *at = failure.message;
    struct jg_process_death death = {.exit_code = JG_UNKNOWN};
    death.pid = jg_take_integer(&at);
    death.signal = jg_take_integer(&at);
    int64_t now_us = jg_clamp(failure.time_us, 0, JG_LATEST_TIME_US);
    death.after_us = death.time_us = now_us - jg_clamp(jg_take_integer(&at), 0, now_us);
    if (JG_ITEM_COUNT(&digest->deaths, struct jg_process_death) < MOST_EVENTS)
        jg_buffer_add(&digest->deaths, &death, sizeof death);
    return true;
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    struct jg_digest *digest = context;
    switch (record->type) {
    case JG_RECORD_START:
        jg_fields_get(record->payload, jg_start_fields, &digest->start);
        break;
    case JG_RECORD_LABELS:
        jg_labels_get(&digest->labels, record->payload);
        break;
    case JG_RECORD_ALLOCATION:
        jg_fields_get(record->payload, jg_allocation_fields, &digest->allocation);
        break;
    case JG_RECORD_END:
        jg_fields_get(record->payload, jg_end_fields, &digest->end);
        digest->has_end = true;
        break;
    case JG_RECORD_PEAK:
        jg_fields_get(record->payload, jg_peak_fields, &digest->peak);
        digest->has_peak = true;
        break;
    case JG_RECORD_PROCESSES:
        take_processes(digest, record->payload);
        break;
    case JG_RECORD_NOTE:
        take_item(&digest->notes, sizeof(struct jg_note), MOST_NOTES, jg_note_fields,
                  record->payload);
        break;
    case JG_RECORD_ALERT:
        take_alert(digest, record->payload);
        break;
    case JG_RECORD_SIGNAL:
        take_signal(digest, record->payload);
        break;
    case JG_RECORD_SUSPENSION:
        jg_suspension_log_add(&digest->suspensions, record->payload);
        break;
    case JG_RECORD_DEATH:
        take_item(&digest->deaths, sizeof(struct jg_process_death), MOST_EVENTS,
                  jg_process_death_fields, record->payload);
        break;
    case JG_RECORD_STOP:
        take_stop(digest, record->payload);
        break;
    case JG_RECORD_LIMIT:
    case JG_RECORD_FILESYSTEM:
    case JG_RECORD_JAVA:
    case JG_RECORD_LOG:
        jg_limit_records_add(&digest->system, record);
        break;
    case JG_RECORD_GPU:
        take_gpu(digest, record->payload);
        break;
    case JG_RECORD_KILL:
        take_kill(digest, record->payload);
        break;
    case JG_RECORD_LARGEST:
        jg_growth_log_add(&digest->growth, record->payload);
        break;
    case JG_RECORD_FAILURE:
        if (!take_reported_death(digest, record->payload))
            jg_mark_log_add(&digest->marks, record, &digest->code.table);
        break;
    default:
        jg_code_take_record(&digest->code, record);
        jg_mark_log_add(&digest->marks, record, &digest->code.table);
        break;
    }
    if (digest->listener.record)
        digest->listener.record(digest->listener.context, reader, record);
}

struct jg_digest *jg_digest_new(void)
{
    struct jg_digest *digest = calloc(1, sizeof *digest);
    if (!digest)
        return NULL;
    jg_fields_reset(jg_start_fields, &digest->start);
    jg_fields_reset(jg_end_fields, &digest->end);
    jg_fields_reset(jg_allocation_fields, &digest->allocation);
    digest->last_memory.used_bytes = digest->last_memory.limit_bytes = NAN;
    digest->last_sample_us = digest->sampled_run_us = digest->modified_us = JG_UNKNOWN;
    digest->reader.visitor = (struct jg_visitor){digest, take_sample, take_record};
    digest->bucket_us = 10 * JG_MILLISECOND;
    digest->batch = (struct jg_batch){.tracks = &digest->tracks, .bucket_us = &digest->bucket_us};
    digest->reader.after_feeding = flush_batch;
    digest->reader.after_context = &digest->batch;
    find_followed(digest);
    return digest;
}

int jg_digest_read(struct jg_digest **digest, const char *path, struct jg_error *error)
{
    struct jg_digest *fresh = jg_digest_new();
    if (!fresh)
        return jg_fail(error, ENOMEM, "cannot read %s", path);
    int status = jg_reader_read_file(&fresh->reader, path, error);
    if (status < 0) {
        jg_digest_free(&fresh);
        return status;
    }
    struct stat file;
    if (stat(path, &file) == 0)
        fresh->modified_us = file.st_mtime * JG_SECOND;
    *digest = fresh;
    return 0;
}

void jg_digest_free(struct jg_digest **digest)
{
    if (!*digest)
        return;
    jg_buffer_free(&(*digest)->start.command);
    jg_buffer_free(&(*digest)->labels.pairs);
    jg_buffer_free(&(*digest)->peak.objects);
    jg_buffer_free(&(*digest)->lower_bound.list);
    jg_buffer_free(&(*digest)->notes);
    jg_buffer_free(&(*digest)->alerts);
    jg_buffer_free(&(*digest)->gpus);
    jg_buffer_free(&(*digest)->kills);
    jg_buffer_free(&(*digest)->signals);
    jg_buffer_free(&(*digest)->deaths);
    jg_buffer_free(&(*digest)->suspensions.ended);
    jg_mark_log_free(&(*digest)->marks);
    jg_code_free(&(*digest)->code);
    jg_limit_records_free(&(*digest)->system);
    jg_growth_log_free(&(*digest)->growth);
    jg_buffer_free(&(*digest)->processes);
    jg_buffer_free(&(*digest)->tracks);
    jg_buffer_free(&(*digest)->batch.sums);
    jg_reader_free(&(*digest)->reader);
    free(*digest);
    *digest = NULL;
}

const struct jg_track *jg_digest_track(const struct jg_digest *digest, enum jg_metric metric,
                                       enum jg_scope scope)
{
    return jg_digest_track_on(digest, metric, jg_scope_names[scope]);
}

const struct jg_track *jg_digest_track_on(const struct jg_digest *digest, enum jg_metric metric,
                                          const char *device)
{
    int index = jg_reader_find(&digest->reader, metric, device);
    return index >= 0 && (size_t)index < JG_ITEM_COUNT(&digest->tracks, struct jg_track)
               ? &JG_ITEMS(&digest->tracks, struct jg_track)[index]
               : &jg_no_track;
}

bool jg_digest_has_alert(const struct jg_digest *digest, const char *name)
{
    JG_EACH_ITEM (alert, &digest->alerts, const struct jg_alert) {
        if (strcmp(alert->name, name) == 0)
            return true;
    }
    return false;
}

bool jg_digest_has_note(const struct jg_digest *digest, const char *topic)
{
    JG_EACH_ITEM (note, &digest->notes, const struct jg_note) {
        if (strcmp(note->topic, topic) == 0)
            return true;
    }
    return false;
}

bool jg_digest_is_of_client(const struct jg_digest *digest)
{
    /* Recordings of release 1.0 have the second topic. */
    return jg_digest_has_note(digest, JG_TOPIC_ELSEWHERE) || jg_digest_has_note(digest, "command");
}

int64_t jg_digest_wall_us(const struct jg_digest *digest)
{
    return jg_or(digest->end.time_us, digest->last_sample_us);
}

int64_t jg_digest_run_us(const struct jg_digest *digest)
{
    return jg_run_time_us(&digest->suspensions, jg_digest_wall_us(digest));
}
