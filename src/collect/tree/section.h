/* A section of the main process's work, such as one test: what that process and the processes that
 * it starts for it have used. Those that it had started before are outsiders, with all their
 * descendants. Every size was reached for sure: nothing is inferred. Not thread-safe. */
#pragma once

#include "collect/tree/branch_memory.h"
#include "collect/tree/tree.h"

/* Zeroed, it is ready. */
struct jg_section {
    bool is_open;
    int64_t start_kib, kib, peak_kib;
    int64_t cpu_us;
    int64_t moved_us; /* when it began, a process joined it, or its memory last changed notably */

    pid_t fork_server; /* an outsider whose new children are the section's; or 0 */
    int64_t moved_kib;
    int64_t job_cpu_us, hidden_cpu_us, job_written_kib, job_dirtied_kib;
    struct jg_branch_memory memory;
    int64_t objects_at_start_kib, job_objects_at_start_kib;
};

/* Call before a reading that is to leave no doubt about memory, whatever the looks cost. */
void jg_section_prepare_reading(struct jg_tree *tree);
/* Call after a reading. All descendants so far become outsiders. A later orphan is the section's if
 * it has `variable`, a NAME=VALUE, in its environment. */
void jg_section_disown(struct jg_section *section, struct jg_tree *tree, const char *variable,
                       pid_t fork_server);
/* Call after a reading, from which the figures then count. */
void jg_section_begin(struct jg_section *section, struct jg_tree *tree);
/* Call after each reading of the tree. */
void jg_section_read(struct jg_section *section, struct jg_tree *tree);
