/* The collector of memory in use against a limit that no cgroup enforces: a scheduler's request,
 * --memory-limit or the machine's size. It also reads /dev/shm, which has a limit of its own. It
 * runs after the collectors of the tree, the cgroup and the host. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/allocation/allocation.h"
#include "collect/collector.h"

/* While the job itself does nothing to it. */
#define READ_SHM_EVERY_US (500 * JG_MILLISECOND)

struct headroom {
    const struct jg_allocation *allocation;
    bool has_cgroup_limit;
    int shm_fd;
    int64_t shm_read_us;
    int64_t host_kib, others_kib;
    int used, limit, shm_used, shm_size;
    int tree_used, group_used, host_used;
};

static void close_headroom(void *state)
{
    struct headroom *headroom = state;
    jg_close(&headroom->shm_fd);
    free(headroom);
}

static int find_or_add(struct jg_frame *frame, enum jg_metric metric)
{
    int index = jg_frame_find(frame, metric, JG_ALLOCATION);
    return index >= 0 ? index : jg_frame_add(frame, metric, JG_ALLOCATION);
}

static void *open_headroom(const struct jg_target *target, struct jg_frame *frame,
                           struct jg_error *error)
{
    struct headroom *headroom = malloc(sizeof *headroom);
    if (!headroom) {
        jg_fail(error, ENOMEM, "cannot start");
        return NULL;
    }
    *headroom = (struct headroom){
        .allocation = &target->resources->allocation,
        .has_cgroup_limit = target->resources->cgroups.level_count > 0,
        .shm_fd = open("/dev/shm", O_PATH | O_CLOEXEC),
        .used = find_or_add(frame, JG_MEMORY),
        .limit = find_or_add(frame, JG_MEMORY_LIMIT),
        .shm_used = jg_frame_add(frame, JG_SHM_USED, JG_HOST),
        .shm_size = jg_frame_add(frame, JG_SHM_SIZE, JG_HOST),
        .tree_used = jg_frame_find(frame, JG_MEMORY, JG_TREE),
        .group_used = -1,
        .host_used = jg_frame_find(frame, JG_MEMORY, JG_HOST),
    };
    return headroom;
}

/* The room in /dev/shm is a fact about that mount, which others fill too. */
static void read_shm(const struct headroom *headroom, struct jg_frame *frame)
{
    struct statfs shm;
    if (fstatfs(headroom->shm_fd, &shm) < 0 || shm.f_blocks == 0)
        return;
    jg_frame_set(frame, headroom->shm_used,
                 (int64_t)(shm.f_blocks - shm.f_bavail) * shm.f_bsize / JG_KIB);
    jg_frame_set(frame, headroom->shm_size, (int64_t)shm.f_blocks * shm.f_bsize / JG_KIB);
}

static int64_t used_kib(struct headroom *headroom, const struct jg_frame *frame)
{
    int64_t job_kib = jg_frame_get(frame, headroom->tree_used);
    /* A request is for all of a scheduler's job, but --memory-limit is for this command alone. */
    if (jg_known(job_kib) && headroom->allocation->memory_kind == JG_LIMIT_GIVEN)
        return job_kib;
    if (headroom->allocation->owns_cgroup == 1 && headroom->group_used < 0)
        headroom->group_used = jg_frame_find(frame, JG_MEMORY, JG_CGROUP);
    job_kib = jg_max(jg_frame_get(frame, headroom->group_used), job_kib);
    int64_t host_kib = jg_frame_get(frame, headroom->host_used);
    if (headroom->allocation->memory_kind != JG_LIMIT_MACHINE || !jg_known(job_kib) ||
        !jg_known(host_kib))
        return jg_or(job_kib, host_kib);
    /* The machine is read less often than the job, so between readings it follows the job. */
    if (host_kib != headroom->host_kib)
        headroom->others_kib = jg_max(host_kib - job_kib, 0);
    headroom->host_kib = host_kib;
    return headroom->others_kib + job_kib;
}

static void sample_headroom(void *state, struct jg_frame *frame, bool thorough)
{
    struct headroom *headroom = state;
    const struct jg_allocation *allocation = headroom->allocation;
    if (thorough || !frame->is_job_unchanged ||
        frame->time_us - headroom->shm_read_us >= jg_max(READ_SHM_EVERY_US, frame->rest_us)) {
        read_shm(headroom, frame);
        headroom->shm_read_us = frame->time_us;
    }
    if (!jg_known(allocation->memory_bytes) || allocation->memory_kind == JG_LIMIT_ENFORCED)
        return;
    int64_t limit = allocation->memory_bytes / JG_KIB;
    int64_t used = used_kib(headroom, frame);
    int64_t other_limit = jg_frame_get(frame, headroom->limit);
    int64_t other_used = jg_frame_get(frame, headroom->used);
    /* The kernel's limit is higher then, but others may have filled it. */
    if (headroom->has_cgroup_limit && other_limit != limit && jg_known(other_used) &&
        other_limit - other_used < limit - jg_or(used, 0))
        return;
    jg_frame_set(frame, headroom->used, used);
    jg_frame_set(frame, headroom->limit, limit);
}

const struct jg_collector jg_headroom_collector = {"headroom", open_headroom, sample_headroom,
                                                   close_headroom};
