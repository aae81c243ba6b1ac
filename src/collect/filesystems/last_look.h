/* Looks at the filesystems once more when the job has ended. After a failure it also looks at those
 * that the job may have written to between two samples, and for the files that filled one. */
#pragma once

#include "collect/filesystems/watch.h"

struct jg_last_look {
    bool has_failed;
    const struct jg_buffer *command; /* each word followed by a NUL */
    int64_t started_unix_us;         /* by the coarse clock, which stamps files */
    int64_t file_size_limit;         /* in bytes, or 0 */
    int64_t deadline_us;

    /* What it finds after a failure. The caller frees `records`. */
    struct jg_buffer records;        /* of struct jg_filesystem_record */
    char capped_file[JG_PATH_BYTES]; /* that the job wrote up to its size limit, or "" */
    int64_t capped_us;
};

/* Call after the last update of the watch. */
void jg_take_last_look(struct jg_last_look *look, struct jg_filesystem_watch *watch,
                       struct jg_frame *frame);
