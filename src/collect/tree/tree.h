/* What the recorder asks of the tree collector besides samples. `tree` is that collector's state.
 */
#ifndef JG_COLLECT_TREE_TREE_H
#define JG_COLLECT_TREE_TREE_H

#include "collect/reaped.h"
#include "collect/tree/deaths.h"
#include "collect/tree/view.h"

struct jg_tree;

/* Starts a thread that finds the files which the job writes to /dev/shm between samples. */
void jg_tree_watch_shm(struct jg_tree *tree);
/* Accounts for a process that the watcher has reaped. It shows in the next sample. */
void jg_tree_take_reaped(struct jg_tree *tree, const struct jg_reaped *reaped);
/* Whether waiting this long for the next sample risks missing a peak or CPU time. */
bool jg_tree_is_restless(const struct jg_tree *tree, int64_t interval_us);
/* Appends the payload of a processes record. */
void jg_tree_put_processes(const struct jg_tree *tree, struct jg_buffer *out);
/* The same for a record of the largest processes. */
void jg_tree_put_largest(const struct jg_tree *tree, struct jg_buffer *out);
/* Whether a process that may have been killed ended in the latest tick. */
bool jg_tree_has_lost(const struct jg_tree *tree);
/* The likeliest victim of a kill since the tick before that. */
struct jg_death jg_tree_find_victim(struct jg_tree *tree);
/* Returns false for a process that the latest tick did not have. */
bool jg_tree_view(struct jg_tree *tree, pid_t pid, struct jg_process_view *view);
/* Call just before the target becomes an attached one. */
void jg_tree_lose_watcher(struct jg_tree *tree);
/* Appends the pid_t of every process of the latest tick. */
void jg_tree_list(const struct jg_tree *tree, struct jg_buffer *pids);

#endif
