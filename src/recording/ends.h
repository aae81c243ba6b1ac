/* The two ends of a recording: its first records, which say whose it is, and the overview of its
 * figures that the recorder left last. Reading them takes the same time at any length. */
#pragma once

#include "recording/identity.h"
#include "recording/labels.h"

/* Appends the record. analysis/runs/overview.h makes its `figures`. */
void jg_put_overview(struct jg_buffer *out, const struct jg_buffer *figures);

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
