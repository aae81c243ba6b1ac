/* Sorts a catalog's recordings into jobs. Ranks with the same key are one job, until a rank
 * repeats. A copy, or a recording nested in another, goes with that other one. */
#pragma once

#include "recording/identity.h"

struct jg_catalog_entry {
    char *path;
    struct jg_identity identity;
    size_t place;      /* how many were added before it */
    size_t job;        /* the same for the recordings of one job, which stand together */
    bool is_nested;    /* in another recording of the job, whose figures include it */
    bool is_copy;      /* of another recording of the job */
    bool is_of_folder; /* so the catalog has all of the job that its folder has */
};

/* Sets `job`, `is_nested` and `is_copy`, and sorts the entries by job. */
void jg_group_by_job(struct jg_catalog_entry *entries, size_t count);
