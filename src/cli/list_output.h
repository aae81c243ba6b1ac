/* Writes what `list` has found, a piece at a time. */
#pragma once

#include "views/listing/group_columns.h"

enum jg_list_form {
    JG_AS_TABLE,
    JG_AS_CSV,
    JG_AS_JSON,
    JG_AS_PROFILE, /* only of groups */
    JG_AS_REPORTS, /* only of runs */
    JG_AS_PAGE,
};

/* Shows the groups if there is a grouping, and else the runs. Returns an exit code. */
int jg_list_output(enum jg_list_form form, struct jg_listing *runs, struct jg_grouping *grouping,
                   const char *page_path);
