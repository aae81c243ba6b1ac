/* Finds the recordings that a user's paths stand for, and sorts them into jobs. */
#pragma once

#include "analysis/catalog/grouping.h"
#include "base/number.h"

/* Zeroed, it is empty. */
struct jg_catalog {
    struct jg_buffer entries;
    struct jg_buffer folders; /* whose recordings were added as neighbours */
};

/* Which of a folder's recordings to open, as far as their names tell: the latest. */
struct jg_recent {
    int64_t since_us; /* the time of day, or unknown */
    size_t most;
};
#define JG_ALL_RECORDINGS ((struct jg_recent){JG_UNKNOWN, SIZE_MAX})

enum jg_folder_choice {
    JG_LATEST_JOB,
    JG_EVERY_JOB,
};

/* Adds a file, or recordings of a folder with their jobs oldest first. A NULL path is the default
 * folder. Fails if there are none, or if the latest job there would be another user's. */
int jg_catalog_add(struct jg_catalog *catalog, const char *path, enum jg_folder_choice choice,
                   struct jg_error *error);
/* Adds a recording without reading it. */
void jg_catalog_add_known(struct jg_catalog *catalog, const char *path,
                          const struct jg_identity *identity);
/* Adds the recordings in the folder of the file `path`. Returns false if it left some out. */
bool jg_catalog_add_neighbours(struct jg_catalog *catalog, const char *path,
                               struct jg_recent choice);
/* Call after adding. Each job takes the place of the first of its recordings. */
void jg_catalog_group(struct jg_catalog *catalog);
size_t jg_catalog_count(const struct jg_catalog *catalog);
const char *jg_catalog_path(const struct jg_catalog *catalog, size_t index);
/* The entries of the job that starts at `first`, and how many there are. */
const struct jg_catalog_entry *jg_catalog_job(const struct jg_catalog *catalog, size_t first,
                                              size_t *count);
/* The same for the job of the recording that began last: of this user's, if there are any. There
 * must be one. */
const struct jg_catalog_entry *jg_catalog_latest_job(const struct jg_catalog *catalog,
                                                     size_t *count);
/* Fails if the recordings of the default folder are all other users'. */
int jg_catalog_require_own(const struct jg_catalog *catalog, struct jg_error *error);
void jg_catalog_free(struct jg_catalog *catalog);
#define JG_AUTO_CATALOG __attribute__((cleanup(jg_catalog_free))) struct jg_catalog
