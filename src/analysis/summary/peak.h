/* A recording's peak memory: its size, how it was measured, and its parts (private memory, shared
 * memory, files in memory, huge pages). */
#pragma once

#include "recording/records.h"

struct jg_digest;

enum jg_peak_part {
    JG_PART_PRIVATE,
    JG_PART_SHARED,
    JG_PART_TMPFS,
    JG_PART_HUGE,
    JG_PEAK_PARTS
};

/* The parts add up to the peak, or all are NAN. */
struct jg_peak_parts {
    double bytes[JG_PEAK_PARTS];
};

/* The best estimate of the process tree's peak, and an upper bound. */
double jg_peak_bytes(const struct jg_digest *digest);
double jg_possible_peak_bytes(const struct jg_digest *digest);
/* The peak of unmapped files in /dev/shm, which a recording of release 1.0 leaves out of the
 * tree's memory. 0 for later recordings. */
double jg_uncounted_shm_bytes(const struct jg_digest *digest);
/* The highest sample, those files included. */
double jg_most_held_bytes(const struct jg_digest *digest);

enum jg_peak_source jg_peak_source_find(const struct jg_digest *digest);
struct jg_peak_parts jg_peak_parts_find(const struct jg_digest *digest);
/* Appends each struct jg_shared_object of the peak once. They add up to no more than the peak. */
void jg_peak_objects_find(struct jg_buffer *objects, const struct jg_digest *digest);
/* Cuts the other parts down to the peak, and makes the rest of it private. */
void jg_peak_parts_fit(struct jg_peak_parts *parts, double peak_bytes);

/* The large parts other than private memory: "512 MiB in files in memory (tmpfs, memfd) and 200 MiB
 * in huge pages", or "". */
struct jg_parts_label {
    char text[160];
} jg_describe_peak_parts(const struct jg_peak_parts *parts);
