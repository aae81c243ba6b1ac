/* What one recording says that cannot be added up over ranks: its command, its single processes,
 * its gauges. Bytes and seconds; NAN where unknown. The texts are borrowed from the digest. */
#pragma once

#include "analysis/summary/allocators.h"
#include "recording/labels.h"
#include "recording/reader.h"
#include "recording/records.h"

/* One process, or with `pid` 0 all those of one name. The empty name stands for all the rest. */
struct jg_process {
    char name[JG_NAME_BYTES];
    int64_t pid, count;
    double start_seconds, end_seconds;
    double cpu_seconds, peak_bytes;
};

/* A value that the job reported itself, such as a loss. */
struct jg_own_gauge {
    const char *name;
    double last, low, high;
};

/* The whole machine, with the work of others. */
struct jg_machine_use {
    double cpu_seconds, memory_bytes, peak_bytes, swap_peak_bytes;
};

/* The room on a filesystem that the job wrote to, which others share. */
struct jg_filesystem_room {
    const char *mount;
    double size_bytes, free_bytes, least_free_bytes, free_inodes;
    bool is_quota;
};

struct jg_details {
    const struct jg_start *start;
    const struct jg_labels *labels;
    const struct jg_end *end; /* all unknown unless `has_end` */
    bool has_end;
    struct jg_damage damage;
    struct jg_machine_use machine;
    struct jg_buffer processes;    /* of struct jg_process: the largest and the busiest */
    struct jg_buffer last_largest; /* the same, with their sizes when they were last listed */
    struct jg_buffer gauges;       /* of struct jg_own_gauge */
    struct jg_buffer allocators;   /* of struct jg_allocator_use */
    struct jg_buffer filesystems;  /* of struct jg_filesystem_room */
};

void jg_details_find(struct jg_details *details, const struct jg_digest *digest);
void jg_details_free(struct jg_details *details);
struct jg_process jg_process_of(const struct jg_process_row *row, const struct jg_digest *digest);
