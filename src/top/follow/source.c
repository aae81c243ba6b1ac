#include "top/follow/source.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/digest/digest.h"
#include "analysis/outcome/judge.h"
#include "base/clock.h"
#include "base/files.h"

enum {
    CHUNK_BYTES = 64 << 10
};

struct charted {
    int index;                  /* of the series */
    struct jg_history *history; /* NULL until it has a value worth drawing */
};

static struct charted *find_charted(const struct jg_source *source, int index)
{
    JG_EACH_ITEM (charted, &source->charted, struct charted) {
        if (charted->index == index)
            return charted;
    }
    return NULL;
}

static bool is_charted(const struct jg_series *series)
{
    switch (series->scope) {
    case JG_TREE:
        return series->metric == JG_MEMORY || series->metric == JG_MEMORY_SHARED ||
               series->metric == JG_CPU_CORES ||
               (series->metric >= JG_DISK_READ && series->metric <= JG_IO_WRITTEN);
    case JG_HOST:
    case JG_POD:
        return series->metric >= JG_NETWORK_RECEIVED && series->metric <= JG_INFINIBAND_SENT;
    case JG_GPU:
        return series->metric == JG_MEMORY || series->metric == JG_GPU_JOB_MEMORY ||
               series->metric == JG_GPU_UTIL || series->metric == JG_GPU_JOB_UTIL;
    default:
        return series->scope == JG_OWN_GAUGE;
    }
}

static void choose_series(struct jg_source *source, const struct jg_reader *reader)
{
    source->definitions = reader->definitions;
    source->peak_index = jg_reader_find(reader, JG_MEMORY_PEAK, jg_scope_names[JG_TREE]);
    for (int i = 0; i < reader->series_count; i++) {
        if (is_charted(&reader->series[i]) && !find_charted(source, i))
            jg_buffer_add(&source->charted, &(struct charted){i, NULL}, sizeof(struct charted));
    }
}

/* The job's memory, with any spike since the sample before. */
static struct jg_reading with_spike(struct jg_source *source, const struct jg_reader *reader,
                                    int index)
{
    struct jg_reading reading = reader->sample.readings[index];
    const struct jg_series *series = &reader->series[index];
    if (series->scope != JG_TREE || series->metric != JG_MEMORY)
        return reading;
    double peak = jg_reader_value(reader, source->peak_index);
    enum jg_peak_rise rise =
        jg_peak_rise(&source->peak_bytes, peak, jg_reader_value(reader, index));
    double stored = peak / jg_series_scale(series, 1);
    if (rise == JG_PEAK_SINCE_LAST_SAMPLE && series->multiplier && fabs(stored) < 0x1p62)
        reading.high = jg_max(reading.high, (int64_t)stored);
    return reading;
}

static void take_sample(void *context, const struct jg_reader *reader)
{
    struct jg_source *source = context;
    int64_t to_us = source->digest->last_sample_us;
    if (source->definitions != reader->definitions)
        choose_series(source, reader);

    JG_EACH_ITEM (charted, &source->charted, struct charted) {
        const struct jg_series *series = &reader->series[charted->index];
        enum jg_metric metric = series->metric;
        if (!jg_reader_has(reader, charted->index))
            continue;
        /* Most jobs have next to none of these, and a history for each rank is not free. */
        bool is_rare =
            metric == JG_MEMORY_SHARED || series->scope == JG_HOST || series->scope == JG_POD;
        if (!charted->history && (!is_rare || jg_reader_value(reader, charted->index) >= JG_MIB))
            charted->history = jg_history_new(metric == JG_MEMORY || metric == JG_MEMORY_SHARED ||
                                              metric == JG_GPU_JOB_MEMORY);
        struct jg_reading reading = with_spike(source, reader, charted->index);
        if (charted->history)
            jg_history_add(charted->history, series, &reading, to_us - source->digest->last_gap_us,
                           to_us);
    }
}

static void drop_contents(struct jg_source *source)
{
    JG_EACH_ITEM (charted, &source->charted, struct charted)
        free(charted->history);
    jg_buffer_free(&source->charted);
    jg_digest_free(&source->digest);
}

struct jg_source *jg_source_new(const char *path, int64_t serial)
{
    struct jg_source *source = calloc(1, sizeof *source + strlen(path) + 1);
    if (source)
        *source = (struct jg_source){.path = memcpy(source + 1, path, strlen(path) + 1),
                                     .serial = serial};
    return source;
}

void jg_source_free(struct jg_source *source)
{
    drop_contents(source);
    free(source);
}

static void restart(struct jg_source *source, const struct stat *file)
{
    drop_contents(source);
    *source = (struct jg_source){.path = source->path,
                                 .serial = source->serial,
                                 .digest = jg_digest_new(),
                                 .inode = file->st_ino,
                                 .size = -1};
    if (source->digest)
        source->digest->listener = (struct jg_visitor){source, take_sample, NULL};
    else
        jg_fail(&source->problem, ENOMEM, "cannot read %s", source->path);
}

/* Once the job has stopped, bytes that look like half a record are damage. Finishing the reader
 * steps over them, to any good records behind. */
static void check_if_running(struct jg_source *source)
{
    struct jg_reader *reader = &source->digest->reader;
    struct jg_outcome outcome;
    jg_outcome_find(&outcome, source->digest);
    source->has_end = source->digest->has_end;
    source->is_running = !source->has_end && outcome.kind == JG_OUTCOME_RUNNING;
    if (source->is_running || (reader->header_is_read && reader->pending.size == 0))
        return;
    struct jg_error cause;
    source->is_concluded = true;
    source->is_blank = !reader->header_is_read;
    if (jg_reader_finish(reader, &cause) < 0)
        jg_refuse(&source->problem, "cannot read %s: %.200s", source->path, cause.text);
}

bool jg_source_look(struct jg_source *source)
{
    /* Opening makes a network filesystem ask for the size, where stat() may answer from a cache. */
    struct stat file;
    bool is_plain = stat(source->path, &file) < 0 || S_ISREG(file.st_mode);
    JG_AUTO_CLOSE fd = is_plain ? jg_open("%s", source->path) : -ESPIPE;
    if (fd < 0 || fstat(fd, &file) < 0) {
        /* What was read of a file that has gone is still worth showing. */
        if (source->digest) {
            file = (struct stat){.st_ino = source->inode, .st_size = source->position};
        } else if (is_plain) {
            jg_fail(&source->problem, fd < 0 ? -fd : errno, "cannot read %s", source->path);
            return false;
        } else {
            jg_refuse(&source->problem, "cannot follow %s: it is not a regular file", source->path);
            return false;
        }
    }
    bool has_grown = file.st_size != source->size;
    if (!source->digest || file.st_ino != source->inode || file.st_size < source->position ||
        (has_grown && (source->is_concluded || source->problem.code))) {
        restart(source, &file);
        has_grown = true;
    }
    source->size = file.st_size;
    if (source->problem.code)
        return has_grown;
    if (fd >= 0)
        source->digest->modified_us = file.st_mtime * JG_SECOND;
    bool was_running = source->is_running;
    if (source->position == source->size && (has_grown || was_running))
        check_if_running(source);
    return has_grown || was_running != source->is_running;
}

bool jg_source_read(struct jg_source *source, int64_t deadline_us)
{
    if (source->problem.code || source->position >= source->size)
        return true;
    JG_AUTO_CLOSE fd = jg_open("%s", source->path);
    while (source->position < source->size) {
        if (jg_now_us() > deadline_us)
            return false;
        char chunk[CHUNK_BYTES];
        size_t wanted = (size_t)jg_min(CHUNK_BYTES, source->size - source->position);
        ssize_t got = fd < 0 ? -1 : pread(fd, chunk, wanted, source->position);
        struct jg_error cause;
        if (got < 0)
            jg_fail(&source->problem, fd < 0 ? -fd : errno, "cannot read %s", source->path);
        else if (got == 0)
            source->size = source->position;
        else if (jg_reader_feed(&source->digest->reader, chunk, (size_t)got, &cause) < 0)
            jg_refuse(&source->problem, "cannot read %s: %.200s", source->path, cause.text);
        if (source->problem.code)
            return true;
        source->position += got;
    }
    check_if_running(source);
    /* With a thousand ranks, buffers of a chunk each would be most of our memory. */
    if (source->digest->reader.pending.size == 0)
        jg_buffer_free(&source->digest->reader.pending);
    return true;
}

const struct jg_history *jg_source_history(const struct jg_source *source, size_t index)
{
    const struct charted *charted = find_charted(source, (int)index);
    return charted ? charted->history : NULL;
}

const struct jg_history *jg_source_history_on(const struct jg_source *source, enum jg_metric metric,
                                              const char *device)
{
    int index = jg_reader_find(&source->digest->reader, metric, device);
    return index < 0 ? NULL : jg_source_history(source, (size_t)index);
}

double jg_source_latest(const struct jg_source *source, enum jg_metric metric, const char *device)
{
    const struct jg_reader *reader = &source->digest->reader;
    return jg_reader_value(reader, jg_reader_find(reader, metric, device));
}
