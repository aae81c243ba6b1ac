#include "collect/gpu/descriptors.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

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
