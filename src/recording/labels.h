/* The name and the labels that the user gave a run. */
#pragma once

#include "recording/allocation.h"

enum {
    JG_LONGEST_RUN_NAME = 1000,
    JG_LONGEST_LABEL_KEY = 100,
    JG_LONGEST_LABEL_VALUE = 1000,
    JG_MOST_LABELS = 100,
};

/* The owner frees `pairs`. */
struct jg_labels {
    char name[JG_LONGEST_RUN_NAME + 1];
    struct jg_buffer pairs; /* each KEY=VALUE and a NUL */
};
extern const struct jg_field jg_labels_fields[];

/* Each takes the user's text, and drops the blanks around it. A later value replaces an earlier. */
int jg_labels_set_name(struct jg_labels *labels, const char *name, struct jg_error *error);
int jg_labels_add(struct jg_labels *labels, const char *pair, struct jg_error *error);
/* Pairs with commas or line breaks between them. "layers=64,64,lr=0.1" is two. */
int jg_labels_add_list(struct jg_labels *labels, const char *list, struct jg_error *error);

/* Reads a record, and leaves out the pairs that jg_labels_add() would refuse. */
void jg_labels_get(struct jg_labels *labels, struct jg_cursor payload);

/* The name that was given, or else the scheduler's for the job; it may be empty. */
static inline const char *jg_run_name(const struct jg_labels *labels,
                                      const struct jg_allocation *allocation)
{
    return labels->name[0] ? labels->name : allocation->job_name;
}

static inline bool jg_labels_are_empty(const struct jg_labels *labels)
{
    return !labels->name[0] && labels->pairs.size == 0;
}
