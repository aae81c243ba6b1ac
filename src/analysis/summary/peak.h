/* Where a peak of memory comes from, and what it was made of. */
#ifndef JG_ANALYSIS_SUMMARY_PEAK_H
#define JG_ANALYSIS_SUMMARY_PEAK_H

#include "recording/records.h"

struct jg_digest;

enum jg_peak_part {
    JG_PART_PRIVATE,
    JG_PART_SHARED,
    JG_PART_TMPFS,
    JG_PART_HUGE,
    JG_PEAK_PARTS
};

/* They add up to the peak, or all are NAN. */
struct jg_peak_parts {
    double bytes[JG_PEAK_PARTS];
};

/* The best figure for the tree, and one that it cannot have exceeded. */
double jg_peak_bytes(const struct jg_digest *digest);
double jg_possible_peak_bytes(const struct jg_digest *digest);
/* Release 1.0 kept files in memory that no process maps out of the tree's memory. This is the most
 * that it had of them; 0 for later recordings. */
double jg_bytes_beside_peak(const struct jg_digest *digest);
/* The most that a sample saw, with those files. */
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

#endif
