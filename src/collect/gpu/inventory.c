#include "collect/gpu/inventory.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

#define LONGEST_PAUSE_US (10 * JG_SECOND)

enum {
    WALL_PER_CPU = 1000,
    /* What a periodic task reads is this late at most, as a part of the time so far. */
    PAUSES_PER_AGE = 5,
};

void jg_gpu_forget_figures(struct jg_gpu *gpu)
{
    for (int i = 0; i < JG_METRIC_COUNT; i++)
        gpu->state.figures[i] = JG_UNKNOWN;
}

struct jg_gpu *jg_gpu_inventory_add(struct jg_gpu_inventory *inventory,
                                    const struct jg_gpu_backend *backend, const char *vendor)
{
    struct jg_gpu *gpu = inventory->count < JG_MOST_GPUS ? calloc(1, sizeof *gpu) : NULL;
    if (!gpu)
        return NULL;
    gpu->backend = backend;
    gpu->minor = -1;
    gpu->idle_kib = JG_UNKNOWN;
    jg_fields_reset(jg_gpu_record_fields, &gpu->state.record);
    jg_text_copy(gpu->state.record.vendor, sizeof gpu->state.record.vendor, vendor);
    jg_gpu_forget_figures(gpu);
    return inventory->gpus[inventory->count++] = gpu;
}

void jg_gpu_warn(struct jg_gpu_inventory *inventory, const char *topic, const char *format, ...)
{
    char text[sizeof((struct jg_note *)0)->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    jg_buffer_add_string(&inventory->warnings, "%s", topic);
    jg_buffer_add_string(&inventory->warnings, "%s", text);
}

struct jg_gpu_process *jg_gpu_add_process(struct jg_gpu *gpu, pid_t pid, int64_t bytes)
{
    JG_EACH_ITEM (process, &gpu->processes, struct jg_gpu_process) {
        if (process->pid == pid) {
            process->bytes = jg_max(process->bytes, bytes);
            return process;
        }
    }
    struct jg_gpu_process fresh = {.pid = pid, .bytes = bytes, .busy = JG_UNKNOWN};
    return jg_buffer_push(&gpu->processes, &fresh, sizeof fresh);
}

bool jg_periodic_task_begin(struct jg_periodic_task *task, const struct jg_gpu_inventory *inventory)
{
    if (inventory->now_us < task->due_us && !inventory->thorough)
        return false;
    task->cpu_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    return true;
}

void jg_periodic_task_end(struct jg_periodic_task *task, const struct jg_gpu_inventory *inventory,
                          int64_t shortest_us)
{
    int64_t cost_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - task->cpu_us;
    if (task->due_us == 0)
        task->first_us = inventory->now_us;
    int64_t longest_us =
        jg_min((inventory->now_us - task->first_us) / PAUSES_PER_AGE, LONGEST_PAUSE_US);
    /* The first time costs more than any other. */
    int64_t pause_us = task->due_us == 0
                           ? shortest_us
                           : jg_max(jg_min(cost_us * WALL_PER_CPU, longest_us), shortest_us);
    task->due_us = inventory->now_us + jg_pause_for_period(pause_us);
}

/* By the link and not by stat(), which would wait for a file on a hung mount. */
static bool scan(const char *root, pid_t pid, const char *prefix,
                 void (*take)(void *context, const struct jg_open_device *device), void *context)
{
    JG_AUTO_FOLDER folder = jg_open_folder("%s/proc/%d/fd", root, pid);
    for (const char *name; (name = jg_next_name(folder));) {
        char target[64] = "", path[PATH_MAX];
        if (readlinkat(dirfd(folder), name, target, sizeof target - 1) < 0 ||
            !jg_text_starts(target, prefix))
            continue;
        snprintf(path, sizeof path, "%s/proc/%d/fdinfo/%s", root, pid, name);
        take(context, &(struct jg_open_device){pid, target + strlen(prefix), path});
    }
    return folder != NULL;
}

void jg_each_open_device(const struct jg_gpu_inventory *inventory, const char *prefix,
                         void (*take)(void *context, const struct jg_open_device *device),
                         void *context)
{
    JG_EACH_ITEM (pid, &inventory->tree, const pid_t) {
        if (!scan(jg_sysroot(), *pid, prefix, take, context) && *jg_sysroot())
            scan("", *pid, prefix, take, context);
    }
}
