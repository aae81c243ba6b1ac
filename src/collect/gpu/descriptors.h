/* Looks through the job's open files for devices. */
#pragma once

#include "collect/gpu/inventory.h"

struct jg_open_device {
    pid_t pid;
    const char *path;      /* what follows the prefix */
    const char *info_path; /* of its fdinfo */
};

/* Calls `take` for each descriptor of the job whose path starts with `prefix`. */
void jg_each_open_device(const struct jg_gpu_inventory *inventory, const char *prefix,
                         void (*take)(void *context, const struct jg_open_device *device),
                         void *context);
