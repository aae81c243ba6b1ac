/* What the commands that read recordings have in common. */
#pragma once

#include "analysis/runs/runs.h"
#include "options/command.h"

extern const struct jg_option jg_json_option;

/* Adds what the operands name, or else the usual folder. */
int jg_reading_find(struct jg_catalog *catalog, const struct jg_arguments *arguments,
                    enum jg_folder_choice choice, struct jg_error *error);
/* Shows each job that can be read, and complains of the others. Returns an exit code. */
int jg_reading_each(const struct jg_catalog *catalog,
                    void (*show)(void *context, struct jg_job *job), void *context);
/* The same for one job. It may leave out a recording in silence, unless it `complains`. */
int jg_reading_one(const struct jg_catalog_entry *entries, size_t count, bool complains,
                   void (*show)(void *context, struct jg_job *job), void *context);

/* Reads what the operands name, or else the usual folder, and complains of each file that cannot be
 * read. Without `needs_figures`, some runs may lack an overview. Returns an exit code. */
int jg_read_runs(struct jg_runs *runs, const struct jg_arguments *arguments, bool needs_figures);

/* Zero it. */
struct jg_read_job {
    struct jg_catalog catalog;
    struct jg_job job;
};
/* A file, or the latest job of a folder. A NULL path is the usual folder. */
int jg_read_job(struct jg_read_job *read, const char *path, struct jg_error *error);
void jg_read_job_free(struct jg_read_job *read);
#define JG_AUTO_READ_JOB __attribute__((cleanup(jg_read_job_free))) struct jg_read_job

/* A read that takes over a second shows a progress line on the terminal. This adds recordings to
 * those that are going to be read. */
void jg_progress_expect(const struct jg_catalog *catalog);
void jg_progress_end(void);
