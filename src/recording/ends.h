/* The two ends of a recording: its first records, which say whose it is, and the overview of its
 * figures that the recorder left last. Reading them takes the same time at any length. */
#pragma once

#include "recording/identity.h"
#include "recording/labels.h"

/* The checksum of all that lies between a recording's first Allocation and its overview. It is
 * several times as quick to verify as those of the single records. Zeroed, it is of nothing. */
struct jg_body_checksum {
    bool has_begun;
    uint32_t value;
};
/* Takes the recording's next records. The first call has its header, and all up to that Allocation.
 */
void jg_body_checksum_add(struct jg_body_checksum *checksum, const struct jg_buffer *records);

/* Appends the record. analysis/runs/overview.h makes its `figures`. */
void jg_put_overview(struct jg_buffer *out, struct jg_body_checksum checksum,
                     const struct jg_buffer *figures);

/* Zero it. It may be used for one file after another. */
struct jg_ends {
    struct jg_identity identity;
    struct jg_start start;
    struct jg_labels labels;
    struct jg_allocation allocation;
    /* Empty if there is none, if another version wrote it, or if the file shows damage. */
    struct jg_cursor overview;
    struct jg_buffer bytes;
};

/* For a regular file. Returns false if it cannot be read or its first records are not intact. */
bool jg_ends_read(struct jg_ends *ends, const char *path);
void jg_ends_free(struct jg_ends *ends);
#define JG_AUTO_ENDS __attribute__((cleanup(jg_ends_free))) struct jg_ends

/* Whether a file of this size has an End among its last records, which it then reads. */
bool jg_read_end(int fd, int64_t size, struct jg_end *end);
