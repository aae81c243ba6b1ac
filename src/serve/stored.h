/* One file of the collector's folder, and the little that is kept of it in memory. */
#pragma once

#include <sys/stat.h>

#include "base/clock.h"
#include "views/export/points.h"

/* The names of the files that the collector made, the only ones that it writes to or deletes. */
#define JG_PUSHED_PREFIX "pushed-"

struct jg_stored {
    char *path;
    char id[24];  /* plain; empty while the file shows no Start record */
    char job[24]; /* the id of the first recording of its job */
    bool is_pushed;
    bool is_listed; /* false without an id, and for a second copy of a recording */
    bool was_seen;  /* by the scan in progress */
    size_t place;   /* in the store's list */
    ino_t inode;
    int64_t size;
    int64_t modified_us;
    int64_t synced_size; /* what this process has seen reach the disk */
    bool is_syncing;

    struct jg_start start;
    struct jg_allocation allocation;
    struct jg_end end;
    bool has_allocation, has_end;
    struct jg_buffer gpus;                 /* of struct jg_gpu_record */
    struct jg_event_metrics event_metrics; /* while there is a reader */
    bool is_judged;
    enum jg_outcome_kind outcome; /* if so */

    /* With the series and the latest sample. NULL once the file has been quiet for a while. */
    struct jg_reader *reader;
    uint32_t checksum; /* of the whole file, if it was last read in full */
};

/* NULL if memory has run out. It has read nothing yet. */
struct jg_stored *jg_stored_new(const char *path, bool is_pushed);
void jg_stored_free(struct jg_stored *stored);

/* Catches up with the file. Of one that is quiet, only the two ends are read, unless `in_full`. */
int jg_stored_read(struct jg_stored *stored, int fd, bool in_full);
/* Whether the file is not as it was when it was last read. */
bool jg_stored_is_behind(const struct jg_stored *stored, const struct stat *file);
/* Gives up the reader if the file has been quiet for long, or `at_once`. */
void jg_stored_release_reader(struct jg_stored *stored, bool at_once);
/* It has no end, and is still being written for all we know. */
bool jg_stored_is_live(const struct jg_stored *stored);

int64_t jg_modified_us(const struct stat *file);
/* Writes 16 hexadecimal digits that stand for the bytes. */
void jg_fingerprint(char digits[24], const void *bytes, size_t size);
