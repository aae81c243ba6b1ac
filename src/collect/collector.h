/* The interface of a collector, which reads one source (the process tree, the host, a cgroup, GPUs)
 * into each frame's series. One thread at a time calls it. */
#pragma once

#include <sys/types.h>

#include "base/error.h"
#include "recording/series.h"

struct jg_resources;
struct jg_gpu_record;

/* The GPU options of the command line. Zeroed, they are the defaults. */
struct jg_gpu_options {
    const char *list; /* the value of --gpus */
    bool without_counters;
};

enum {
    JG_PROBE_EVENT = -2 /* in the place of a descriptor */
};

/* What is being watched. It outlives the collectors. */
struct jg_target {
    pid_t main_pid;
    pid_t watcher_pid; /* the jobgauge process that the user started */
    pid_t logger_pid;  /* of --log-to, or 0 */
    bool attached;     /* if not, the watcher is the job's parent and adopts its orphans */
    int reaped_fd;     /* delivers a struct jg_reaped for each child of the watcher; or -1 */
    int events_fd;     /* an epoll set in which a JG_PROBE_EVENT asks for a probe; or -1 */
    const struct jg_resources *resources;
    struct jg_gpu_options gpus;
    bool keeps_totals;      /* a cgroup's counters run from its birth, not from now */
    bool wants_host_always; /* and not only every few seconds */

    /* Says why a figure is unknown or in doubt. Only the first note of a topic is kept. */
    void (*note)(void *context, const char *topic, const char *text);
    /* The same, and the user is told at once. */
    void (*warn)(void *context, const char *topic, const char *text);
    /* Records a GPU that is the job's, and again when it changes. */
    void (*describe_gpu)(void *context, const struct jg_gpu_record *record);
    /* Appends the pid_t of each process of the job. NULL if there is no tree. */
    void (*list_processes)(void *context, struct jg_buffer *pids);
    void *context;
};

struct jg_collector {
    const char *name;
    /* Adds its series to the frame, and returns its state; or NULL with the reason. */
    void *(*open)(const struct jg_target *target, struct jg_frame *frame, struct jg_error *error);
    /* `thorough` asks it to read everything, also what it normally reads less often. */
    void (*sample)(void *state, struct jg_frame *frame, bool thorough);
    void (*close)(void *state);
};

extern const struct jg_collector jg_tree_collector;
extern const struct jg_collector jg_host_collector;
extern const struct jg_collector jg_cgroup_collector;
extern const struct jg_collector jg_headroom_collector;
extern const struct jg_collector jg_gpu_collector;
