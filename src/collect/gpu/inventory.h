/* The GPUs of this machine, as the polling thread knows them. Nothing here is thread-safe. */
#pragma once

#include "collect/collector.h"
#include "recording/records.h"

enum {
    JG_MOST_GPUS = 128
};

struct jg_gpu_process {
    pid_t pid;
    int64_t bytes;
    int64_t busy;       /* in the unit of JG_GPU_UTIL, if the back end has read it */
    bool is_mps_client; /* whose work the driver may credit to the server */
};

/* What the recorder gets of a GPU. */
struct jg_gpu_state {
    struct jg_gpu_record record;      /* `device` is set once it is known to be the job's */
    int64_t figures[JG_METRIC_COUNT]; /* in their stored units */
};

struct jg_gpu_inventory;
struct jg_gpu;

struct jg_gpu_backend {
    /* Adds the GPUs that it finds. */
    void (*open)(struct jg_gpu_inventory *inventory);
    /* Lists a GPU's processes. It must be cheap, and wake no card that sleeps. */
    void (*list_processes)(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
    /* Reads the figures of one of the job's. */
    void (*read)(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu);
};
extern const struct jg_gpu_backend jg_nvml_backend, jg_drm_backend;

struct jg_gpu {
    struct jg_gpu_state state;
    const struct jg_gpu_backend *backend;
    void *handle;     /* the back end's */
    int index;        /* among its vendor's, in the order of the PCI bus; AMD's as ROCm counts */
    int ordinal;      /* the same among those that we may use, as CUDA counts; or -1 */
    int64_t idle_kib; /* the most that it shows in use with no process; or unknown */
    int minor;        /* of /dev/nvidiaN, or -1 */
    char parent_uuid[96]; /* these three of a MIG instance */
    int instance, compute_instance;
    bool is_lost;

    struct jg_buffer processes; /* of struct jg_gpu_process */
    bool lists_processes;
    bool is_shared; /* with a process that is not the job's */
    bool hides_pids;
    bool hides_work; /* its processes' own figures leave some out */
};

struct jg_gpu_inventory {
    const struct jg_target *target;
    struct jg_gpu *gpus[JG_MOST_GPUS];
    int count;
    int64_t now_us;
    bool thorough;
    bool is_in_container, sees_own_pids;
    bool is_denied_amd_gpus;   /* by a device cgroup or a container */
    bool guesses_amd_order;    /* of several cards, with no KFD topology */
    bool may_use_another;      /* as the next, where pids are hidden */
    bool uses_another;         /* than those that it seemed to be given */
    struct jg_buffer tree;     /* of pid_t: the job's processes, a moment ago */
    struct jg_buffer warnings; /* strings in pairs: a topic and a sentence */
};

/* NULL if there is no room. */
struct jg_gpu *jg_gpu_inventory_add(struct jg_gpu_inventory *inventory,
                                    const struct jg_gpu_backend *backend, const char *vendor);
/* The user is told once for each topic. */
void jg_gpu_warn(struct jg_gpu_inventory *inventory, const char *topic, const char *format, ...)
    JG_PRINTF(3);
/* A process that is listed twice keeps the larger size. */
struct jg_gpu_process *jg_gpu_add_process(struct jg_gpu *gpu, pid_t pid, int64_t bytes);
void jg_gpu_forget_figures(struct jg_gpu *gpu);

/* Work that is repeated no more often than its cost allows. Zeroed, it is due. */
struct jg_periodic_task {
    int64_t due_us;
    int64_t first_us;
    int64_t cpu_us; /* this thread's, when it began */
};
bool jg_periodic_task_begin(struct jg_periodic_task *task,
                            const struct jg_gpu_inventory *inventory);
/* It is due again after `shortest_us`, or when it will have cost a thousandth of the time: sooner
 * than that while the job is young. */
void jg_periodic_task_end(struct jg_periodic_task *task, const struct jg_gpu_inventory *inventory,
                          int64_t shortest_us);

struct jg_open_device {
    pid_t pid;
    const char *path;      /* what follows the prefix */
    const char *info_path; /* of its fdinfo */
};

/* Calls `take` for each descriptor of the job whose path starts with `prefix`. */
void jg_each_open_device(const struct jg_gpu_inventory *inventory, const char *prefix,
                         void (*take)(void *context, const struct jg_open_device *device),
                         void *context);
