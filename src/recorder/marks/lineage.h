/* A `jobgauge mark` and its ancestors, as it saw them. It sends this along, since it and its shell
 * may have ended by the time that the recorder looks. */
#pragma once

#include "collect/tree/branch.h"

enum {
    JG_LONGEST_LINEAGE = 16
};

struct jg_ancestor {
    struct jg_process_id id;
    struct jg_branch_usage usage;
    bool is_parallel_make; /* whose children are lines of any of its recipes */
};

/* The mark itself comes first, and its shell second. Those two are always there. */
struct jg_lineage {
    struct jg_ancestor of[JG_LONGEST_LINEAGE];
    int count;
};

/* Appends that of this process, as one string of a message. */
void jg_lineage_describe_own(struct jg_buffer *text);
/* Returns false for another kind of string. It trusts nothing in it. The processes of another PID
 * namespace than that of `sender` get start times below -1, which no other process has. */
bool jg_lineage_parse(struct jg_lineage *lineage, const char *text, pid_t sender);
/* For a mark that could not read /proc. */
struct jg_lineage jg_lineage_of_shell(int64_t pid);
/* The place of a process in it, or -1. */
int jg_lineage_find(const struct jg_lineage *lineage, struct jg_process_id id);
