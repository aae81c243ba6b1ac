/* One recording, of which each byte is read once as it grows. */
#ifndef JG_TOP_FOLLOW_SOURCE_H
#define JG_TOP_FOLLOW_SOURCE_H

#include <sys/types.h>

#include "analysis/digest/digest.h"
#include "top/follow/history.h"

/* Zero it, set `path` and `serial`, and leave it in place. */
struct jg_source {
    char *path;               /* owned */
    int64_t serial;           /* tells it from the job's others */
    struct jg_digest *digest; /* NULL until it is read */
    struct jg_error problem;  /* its code is 0 unless the file cannot be read */
    bool is_blank;            /* the problem is only that too little has been written */
    bool is_running;

    int64_t size, position;
    ino_t inode;
    bool is_concluded; /* the reader was told that no more bytes will come */
    struct jg_visitor digesting;
    struct jg_buffer histories; /* of struct jg_history *, by the index of the series */
    struct jg_buffer charted;   /* of int: the series that get one */
    int peak_index;             /* of the series with the job's peak of memory, or -1 */
    double peak_bytes;          /* its value so far */
    int64_t definitions;        /* the reader's count of them when those were chosen */
};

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

#endif
