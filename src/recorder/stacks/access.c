#include "recorder/stacks/access.h"

#include <fcntl.h>

#include "base/files.h"
#include "base/number.h"
#include "collect/procfs.h"

enum {
    MOST_HANDOVERS = 2048,
    /* So that a job which hands over more than we can read leaves descriptors for all else. */
    DESCRIPTORS_PER_HANDOVER = 8,
};

struct handover {
    pid_t pid;
    int fd;
    int64_t serial;
};

int jg_yama_scope(void)
{
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "%s/proc/sys/kernel/yama/ptrace_scope", jg_sysroot());
    const char *at = jg_buffer_text(&text);
    return (int)jg_clamp(jg_take_integer(&at), 0, 3);
}

enum jg_access_route jg_access_route(int yama_scope, bool has_watcher)
{
    return yama_scope == 0                  ? JG_ACCESS_DIRECT
           : yama_scope == 1 && has_watcher ? JG_ACCESS_BY_WATCHER
                                            : JG_ACCESS_BY_JOB;
}

static struct handover *find(const struct jg_handovers *handovers, pid_t pid)
{
    JG_EACH_ITEM (handover, &handovers->all, struct handover) {
        if (handover->pid == pid)
            return handover;
    }
    return NULL;
}

void jg_handovers_add(struct jg_handovers *handovers, pid_t pid, int fd)
{
    struct handover *handover = find(handovers, pid);
    int64_t most = jg_min(jg_raise_descriptor_limit() / DESCRIPTORS_PER_HANDOVER, MOST_HANDOVERS);
    if (!handover && (int64_t)JG_ITEM_COUNT(&handovers->all, struct handover) >= most)
        jg_handovers_sweep(handovers);
    if (!handover && (int64_t)JG_ITEM_COUNT(&handovers->all, struct handover) < most)
        handover =
            jg_buffer_push(&handovers->all, &(struct handover){pid, -1, 0}, sizeof *handover);
    if (!handover)
        return;
    jg_close(&handover->fd);
    handover->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
    handover->serial = ++handovers->count;
}

int jg_handovers_take(const struct jg_handovers *handovers, pid_t pid, int64_t *tried)
{
    const struct handover *handover = find(handovers, pid);
    if (!handover || handover->serial == *tried)
        return -1;
    *tried = handover->serial;
    return fcntl(handover->fd, F_DUPFD_CLOEXEC, 0);
}

void jg_handovers_sweep(struct jg_handovers *handovers)
{
    size_t kept = 0;
    JG_EACH_ITEM (handover, &handovers->all, struct handover) {
        if (jg_is_gone(handover->pid))
            jg_close(&handover->fd);
        else
            JG_ITEMS(&handovers->all, struct handover)[kept++] = *handover;
    }
    handovers->all.size = kept * sizeof(struct handover);
}

void jg_handovers_free(struct jg_handovers *handovers)
{
    JG_EACH_ITEM (handover, &handovers->all, struct handover)
        jg_close(&handover->fd);
    jg_buffer_free(&handovers->all);
}
