/* Many runs, each in a few hundred bytes: what `list` shows, filters and groups. A run is a job of
 * the catalog's: one recording, or those of one launch of ranks. */
#pragma once

#include "analysis/job/read.h"
#include "analysis/runs/overview.h"
#include "base/map.h"

enum jg_run_text {
    JG_RUN_NAME,
    JG_RUN_PROGRAM, /* "train.py" */
    JG_RUN_USER,
    JG_RUN_ACCOUNT,
    JG_RUN_PARTITION,
    JG_RUN_HOST,
    JG_RUN_JOB, /* the scheduler's id, or $JOBGAUGE_JOB_ID */
    JG_RUN_ARRAY,
    JG_RUN_ID,
    JG_RUN_PATH, /* of the rank that explains its outcome */
    JG_RUN_COMMAND,
    JG_RUN_TEXTS
};

/* The key of a label or the name of a gauge, which some run has. */
struct jg_run_key {
    char name[JG_LONGEST_LABEL_KEY + 1];
    bool is_gauge;
};

struct jg_run_value {
    size_t key;    /* an index of the keys */
    size_t text;   /* of a label */
    double number; /* a gauge's last value, or that of a label which is a number; else NAN */
};

struct jg_waste {
    double core_hours, gpu_hours, gib_hours;
};

struct jg_listed_run {
    struct jg_overview overview;
    size_t texts[JG_RUN_TEXTS]; /* offsets, for jg_run_text() */
    size_t command_size;        /* each of its words is followed by a NUL */
    size_t first_value, value_count;
    size_t first_entry, entry_count; /* in the catalog */
    double array_index, array_tasks;
    uint64_t labels_hash;  /* with its name; 0 without either */
    bool has_mixed_labels; /* see rank_labels.h */
    bool has_overview;
    bool has_head;  /* its first records can be read again */
    bool is_nested; /* in a run of another name or other labels, whose figures include its own */

    /* See allocations.h. */
    struct jg_waste waste;
    size_t allocation; /* 1 + an index of those, if other runs share its scheduler's job; else 0 */
    bool lacks_array_tasks;
};

/* Zeroed, it is empty. */
struct jg_runs {
    struct jg_buffer list; /* of struct jg_listed_run, the oldest first */
    struct jg_catalog catalog;
    struct jg_map keys;           /* of struct jg_run_key */
    struct jg_buffer values;      /* of struct jg_run_value */
    struct jg_buffer text;        /* starts with an empty string */
    struct jg_buffer allocations; /* see allocations.h */
    struct jg_buffer by_allocation;
    struct jg_buffer complaints; /* a string for each file or folder that cannot be read */
};

/* Reads the ends of these files, and of the recordings at any depth in these folders. */
int jg_runs_find(struct jg_runs *runs, const char *const *paths, size_t count,
                 struct jg_error *error);
/* Gives every run its overview, from the cache or by reading it in full if it has none, and drops
 * those that cannot be read. */
int jg_runs_complete(struct jg_runs *runs, struct jg_error *error);
void jg_runs_free(struct jg_runs *runs);
#define JG_AUTO_RUNS __attribute__((cleanup(jg_runs_free))) struct jg_runs

/* Empty if unknown. */
static inline const char *jg_run_text(const struct jg_runs *runs, const struct jg_listed_run *run,
                                      enum jg_run_text which)
{
    return runs->text.data + run->texts[which];
}

static inline const char *jg_run_name_or_program(const struct jg_runs *runs,
                                                 const struct jg_listed_run *run)
{
    return jg_run_text(runs, run, run->texts[JG_RUN_NAME] ? JG_RUN_NAME : JG_RUN_PROGRAM);
}

static inline const struct jg_catalog_entry *jg_run_entries(const struct jg_runs *runs,
                                                            const struct jg_listed_run *run)
{
    return JG_ITEMS(&runs->catalog.entries, struct jg_catalog_entry) + run->first_entry;
}

/* Its words, in a buffer that is borrowed. */
struct jg_buffer jg_run_command_of(const struct jg_runs *runs, const struct jg_listed_run *run);
/* NULL if it has none of this key. */
const struct jg_run_value *jg_run_value_of(const struct jg_runs *runs,
                                           const struct jg_listed_run *run, size_t key);
/* NAN unless all of the text is a number, such as 0.01 or 1e-4. */
double jg_label_number(const char *text);
