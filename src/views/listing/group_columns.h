/* A listing whose rows are groups of runs. */
#pragma once

#include "analysis/runs/groups.h"
#include "views/listing/listing.h"

/* Zero it. */
struct jg_grouping {
    const char *key, *title; /* of the column that the runs are grouped by */
    struct jg_run_groups groups;
    struct jg_listing listing;
};

/* Groups the rows of a listing of runs by a label, or by a column such as name or user. The
 * grouping borrows from that listing. */
int jg_grouping_make(struct jg_grouping *grouping, struct jg_listing *runs, const char *name,
                     struct jg_error *error);
void jg_grouping_free(struct jg_grouping *grouping);
#define JG_AUTO_GROUPING __attribute__((cleanup(jg_grouping_free))) struct jg_grouping

static inline const char *jg_group_title(const struct jg_run_group *group)
{
    return group->key[0] ? group->key : "(none)";
}
