/* The process tree collector's functions besides sampling. `tree` is that collector's state. */
#pragma once

#include "collect/reaped.h"
#include "collect/tree/deaths.h"
#include "collect/tree/exits.h"

struct jg_tree;

/* The memory and CPU time of one process and its descendants, for attributing them to phases. */
struct jg_process_view {
    bool is_alive;
    int64_t anonymous_kib;
    int64_t cpu_us;
    int64_t descendants_cpu_us; /* of those that live, and those that were waited for */
    int64_t first_child_us;     /* when the eldest child that may have run in this tick began */
};

/* Starts a thread that finds the files which the job writes to /dev/shm between samples. */
void jg_tree_watch_shm(struct jg_tree *tree);
/* Accounts for a process that the watcher has reaped. It shows in the next sample. */
void jg_tree_take_reaped(struct jg_tree *tree, const struct jg_reaped *reaped);
/* The time from one reading to the next that the figures need, and a shorter one that would help
 * while memory moves or CPU time is being lost. */
int64_t jg_tree_longest_gap_us(const struct jg_tree *tree);
int64_t jg_tree_wanted_gap_us(const struct jg_tree *tree);
/* Whether nothing but CPU time has changed for a while. */
bool jg_tree_only_computes(const struct jg_tree *tree);
/* Call when a JG_PROBE_EVENT has come. */
void jg_tree_wake(struct jg_tree *tree, int64_t now_us);
/* Whether a probe would find nothing, as the job sleeps or computes. It counts as a reading. */
bool jg_tree_skip_probe(struct jg_tree *tree, int64_t now_us);
/* Replaces the record with what is known of the peak so far. */
void jg_tree_describe_peak(const struct jg_tree *tree, struct jg_peak *record);
/* Appends the payload of a processes record. */
void jg_tree_put_processes(const struct jg_tree *tree, struct jg_buffer *out);
/* The same for a record of the largest processes. */
void jg_tree_put_largest(const struct jg_tree *tree, struct jg_buffer *out);
/* Whether a process that may have been killed ended in the latest tick. */
bool jg_tree_has_lost(const struct jg_tree *tree);
/* The likeliest victim of a kill since the tick before that. */
struct jg_death jg_tree_find_victim(struct jg_tree *tree);
/* The processes that have failed so far. */
const struct jg_exits *jg_tree_exits(const struct jg_tree *tree);
/* See stops.h. */
bool jg_tree_is_stopped(const struct jg_tree *tree);
bool jg_tree_ignores(const struct jg_tree *tree, int signal);
/* Returns false for a process that the latest tick did not have. */
bool jg_tree_view(struct jg_tree *tree, pid_t pid, struct jg_process_view *view);
/* The processes of the latest tick. */
struct jg_members *jg_tree_members(struct jg_tree *tree);
/* Call just before the target becomes an attached one. */
void jg_tree_lose_watcher(struct jg_tree *tree);
/* Appends the pid_t of every process of the latest tick. */
void jg_tree_list(const struct jg_tree *tree, struct jg_buffer *pids);
/* Appends the oldest `most` processes that still run, as "sleep (pid 4121), tail (pid 4130)". */
void jg_tree_name_running(const struct jg_tree *tree, int most, struct jg_buffer *text);
