/* Finds the processes whose memory was growing, for a leak or an OOM kill. It uses the flight
 * recorder's lists of the largest processes, and the tables of processes that a recording repeats.
 */
#pragma once

#include "recording/records.h"

enum {
    JG_LISTED_NAMES = 5,
    JG_KEPT_LISTS = 48,
    JG_KEPT_TABLES = 4
};

struct jg_name_list {
    int64_t time_us;
    struct jg_process_row rows[JG_LISTED_NAMES]; /* with the size of the moment as `peak_kib` */
};

struct jg_past_table {
    int64_t time_us;
    struct jg_buffer rows; /* of struct jg_process_row */
};

/* Zeroed, it is empty. */
struct jg_growth_log {
    struct jg_buffer lists;   /* of struct jg_name_list, thinned as they come */
    struct jg_buffer largest; /* of struct jg_process_row: the single processes of the latest */
    struct jg_past_table tables[JG_KEPT_TABLES]; /* the latest first */
};

struct jg_growing_process {
    char name[JG_NAME_BYTES]; /* empty if nothing grew */
    int64_t processes;
    double bytes_per_second;
    double seconds;
};

/* Takes the payload of a record of the largest processes. */
void jg_growth_log_add(struct jg_growth_log *log, struct jg_cursor payload);
/* The name that gained most, and `least_bytes` at least, in one straight climb up to this time. */
struct jg_growing_process jg_growth_log_find(const struct jg_growth_log *log, int64_t time_us,
                                             double least_bytes);
/* Takes each table of processes, as a buffer of struct jg_process_row. */
void jg_growth_log_add_table(struct jg_growth_log *log, const struct jg_buffer *rows);
/* The name whose peaks rose most from about `since_us` to the table `rows`. */
struct jg_growing_process jg_growth_log_compare(const struct jg_growth_log *log,
                                                const struct jg_buffer *rows, int64_t since_us);
void jg_growth_log_free(struct jg_growth_log *log);
