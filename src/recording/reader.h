/* Reads a recording as a stream, in constant memory, and steps over damage. Not thread-safe. */
#pragma once

#include "base/error.h"
#include "recording/sample.h"

struct jg_reader;

/* Either function may be NULL. What they are given is valid only during the call. */
struct jg_visitor {
    void *context;
    /* The new values are in `reader->sample`. */
    void (*sample)(void *context, const struct jg_reader *reader);
    /* Every record that is not a series or a sample, including types from later versions. */
    void (*record)(void *context, const struct jg_reader *reader, const struct jg_record *record);
};

struct jg_damage {
    int64_t skipped_bytes;   /* that were no valid record */
    int64_t skipped_samples; /* intact, but coded against a lost one */
    int64_t cut_bytes;       /* of an unfinished last record */
};

/* Zero it, then set `visitor`. */
struct jg_reader {
    struct jg_visitor visitor;
    /* If set, it is called when a feed or a file is used up, and before a series is defined. */
    void (*after_feeding)(void *context, const struct jg_reader *reader);
    void *after_context;
    struct jg_damage damage;
    int series_count;
    int64_t definitions; /* of series, so far */

    struct jg_buffer pending;
    bool header_is_read;
    bool has_key;
    int64_t wasted_bytes; /* checksummed in vain while looking for the next record */

    struct jg_series series[JG_MOST_SERIES];
    struct jg_sample sample;
};

/* Takes the next bytes, split anywhere. Fails on a foreign file or a newer format. */
int jg_reader_feed(struct jg_reader *reader, const void *bytes, size_t size,
                   struct jg_error *error);
/* Says that no more bytes will come. */
int jg_reader_finish(struct jg_reader *reader, struct jg_error *error);
/* Feeds a whole file and finishes. The error names the path. */
int jg_reader_read_file(struct jg_reader *reader, const char *path, struct jg_error *error);
void jg_reader_free(struct jg_reader *reader);

/* For a command's progress display: told the size of every piece that any reader takes. */
extern void (*jg_reader_progress)(size_t bytes);

/* The index of a series, or -1. */
int jg_reader_find(const struct jg_reader *reader, enum jg_metric metric, const char *device);

/* Whether series `index` is defined and has a value in the current sample. */
static inline bool jg_reader_has(const struct jg_reader *reader, int index)
{
    return index < reader->series_count && index < reader->sample.count &&
           reader->series[index].name[0] && jg_known(reader->sample.readings[index].value);
}

/* Its value there in its unit, or NAN, also for an index of -1. */
static inline double jg_reader_value(const struct jg_reader *reader, int index)
{
    return index >= 0 && jg_reader_has(reader, index)
               ? jg_series_scale(&reader->series[index], reader->sample.readings[index].value)
               : NAN;
}
