/* Follows one recording as it grows, as `tail -f` does, into a digest and the histories of charts.
 */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "top/follow/history.h"

struct jg_digest;

struct jg_source {
    char *path;
    int64_t serial;           /* an id among the job's recordings */
    struct jg_digest *digest; /* NULL until it is read */
    struct jg_error problem;  /* its code is 0 unless the file cannot be read */
    bool is_blank;            /* the problem is only that too little has been written */
    bool is_running;
    bool has_end; /* all of it has been read, with the record of its end */

    int64_t size, position;
    ino_t inode;
    bool is_listed;           /* scratch for the list of the job */
    bool is_concluded;        /* the reader was told that no more bytes will come */
    struct jg_buffer charted; /* the series that charts use, with their histories */
    int peak_index;           /* of the series with the job's peak of memory, or -1 */
    double peak_bytes;        /* its value so far */
    int64_t definitions;      /* the reader's count of them when `charted` was filled */
};

/* NULL without memory. */
struct jg_source *jg_source_new(const char *path, int64_t serial);
/* Notes how far the file has grown. Returns whether anything is different. */
bool jg_source_look(struct jg_source *source);
/* Reads on until it has caught up, which it returns, or the monotonic deadline has passed. */
bool jg_source_read(struct jg_source *source, int64_t deadline_us);
void jg_source_free(struct jg_source *source);

/* NULL for a series that is not there, or is of no use to a chart. */
const struct jg_history *jg_source_history(const struct jg_source *source, size_t index);
const struct jg_history *jg_source_history_on(const struct jg_source *source, enum jg_metric metric,
                                              const char *device);
/* The value in the latest sample, or NAN. */
double jg_source_latest(const struct jg_source *source, enum jg_metric metric, const char *device);
