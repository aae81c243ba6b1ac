#include "collect/gpu/owners.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/gpu/choice.h"
#include "collect/procfs.h"

#define OWNER_CACHE_US (5 * JG_SECOND)

enum {
    DEEPEST_TREE = 64,
    KNOWN_PIDS = 256
};

enum owner {
    ABSENT, /* from this PID namespace */
    STRANGER,
    OURS
};

static bool is_in_tree(const struct jg_gpu_inventory *inventory, pid_t pid)
{
    JG_EACH_ITEM (member, &inventory->tree, const pid_t) {
        if (*member == pid)
            return true;
    }
    return pid == inventory->target->main_pid;
}

/* By its ancestors too, since a process can be on a GPU before the tree has been sampled. */
static enum owner find_owner(const struct jg_gpu_inventory *inventory, pid_t pid)
{
    JG_AUTO_BUFFER text = {0};
    for (int depth = 0; depth < DEEPEST_TREE && pid > 0; depth++) {
        struct jg_stat stat;
        if (is_in_tree(inventory, pid))
            return OURS;
        if (jg_read_stat(pid, &stat, &text) < 0)
            return depth == 0 ? ABSENT : STRANGER;
        pid = stat.parent;
    }
    return STRANGER;
}

static enum owner owner_of(const struct jg_gpu_inventory *inventory, pid_t pid)
{
    static struct {
        pid_t pid;
        enum owner owner;
        int64_t until_us;
    } known[KNOWN_PIDS];
    size_t slot = (size_t)pid % KNOWN_PIDS;
    bool is_known = known[slot].pid == pid;
    if (is_known && known[slot].owner != OURS && is_in_tree(inventory, pid))
        known[slot].owner = OURS;
    if (is_known && inventory->now_us < known[slot].until_us)
        return known[slot].owner;
    enum owner owner = find_owner(inventory, pid);
    /* The driver lists a process for a moment after its end. */
    known[slot].owner = owner == ABSENT && is_known ? known[slot].owner : owner;
    known[slot].pid = pid;
    known[slot].until_us = inventory->now_us + OWNER_CACHE_US;
    return known[slot].owner;
}

struct open_devices {
    uint64_t nvidia_minors;
    bool rocm;
};

static void take_device(void *context, const struct jg_open_device *device)
{
    struct open_devices *found = context;
    int64_t minor = jg_text_starts(device->path, "nvidia")
                        ? jg_parse_count(device->path + strlen("nvidia"))
                        : -1;
    if (minor >= 0 && minor < 64)
        found->nvidia_minors |= UINT64_C(1) << minor;
    found->rocm |= strcmp(device->path, "kfd") == 0;
}

static bool holds_open(const struct jg_gpu_inventory *inventory, const struct jg_gpu *gpu)
{
    static struct jg_periodic_task scan;
    static struct open_devices found;
    if (inventory->tree.size > 0 && jg_periodic_task_begin(&scan, inventory)) {
        jg_each_open_device(inventory, "/dev/", take_device, &found);
        jg_periodic_task_end(&scan, inventory, JG_SECOND / 2);
    }
    if (strcmp(gpu->state.record.vendor, "amd") == 0)
        return found.rocm;
    return gpu->minor >= 0 && gpu->minor < 64 && found.nvidia_minors >> gpu->minor & 1;
}

/* In a container a driver may list the host's pids, or none; which, only the lists can tell. */
void jg_gpu_find_owners(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    int counts[OURS + 1] = {0};
    JG_EACH_ITEM (process, &gpu->processes, const struct jg_gpu_process)
        counts[owner_of(inventory, process->pid)]++;
    inventory->sees_own_pids |= counts[OURS] > 0;
    bool is_in_use =
        gpu->state.figures[JG_MEMORY] >= jg_or(gpu->idle_kib, INT64_MAX) || gpu->processes.size > 0;
    /* A host pid may happen to exist in a container too. */
    bool may_hide = !inventory->sees_own_pids && is_in_use &&
                    (counts[STRANGER] == 0 || (inventory->is_in_container &&
                                               (counts[ABSENT] > 0 || holds_open(inventory, gpu))));
    gpu->hides_pids = !gpu->lists_processes || may_hide;
    gpu->is_shared = !gpu->hides_pids && counts[STRANGER] + counts[ABSENT] > 0;
    inventory->uses_another |=
        counts[OURS] > 0 && gpu->state.record.is_allocated != 1 && !inventory->target->gpus.list;
    if (inventory->target->main_pid == 0 || inventory->target->gpus.list || jg_gpu_is_the_jobs(gpu))
        return;
    if (counts[OURS] > 0 || (gpu->hides_pids && is_in_use && holds_open(inventory, gpu))) {
        jg_gpu_adopt(inventory, gpu, gpu->index);
        inventory->may_use_another = true;
    }
}

struct share {
    int64_t main_bytes, other_bytes, everyones_bytes, busy;
    bool is_ours;
};

static void add_known(int64_t *sum, int64_t value)
{
    *sum = jg_known(*sum) && jg_known(value) ? *sum + value : JG_UNKNOWN;
}

static struct share add_up(const struct jg_gpu_inventory *inventory, const struct jg_gpu *gpu)
{
    struct share share = {0};
    JG_EACH_ITEM (process, &gpu->processes, const struct jg_gpu_process) {
        add_known(&share.everyones_bytes, process->bytes);
        if (owner_of(inventory, process->pid) != OURS)
            continue;
        share.is_ours = true;
        add_known(process->pid == inventory->target->main_pid ? &share.main_bytes
                                                              : &share.other_bytes,
                  process->bytes);
        add_known(&share.busy, process->busy);
    }
    return share;
}

void jg_gpu_set_job_share(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    int64_t *figures = gpu->state.figures;
    struct share share = add_up(inventory, gpu);
    if (gpu->state.record.is_unified == 1)
        figures[JG_MEMORY] =
            gpu->lists_processes ? jg_divided(share.everyones_bytes, JG_KIB) : JG_UNKNOWN;
    if (inventory->target->main_pid == 0)
        return;
    int64_t job_bytes = share.main_bytes;
    add_known(&job_bytes, share.other_bytes);
    bool is_known = !gpu->hides_pids && jg_known(job_bytes);
    figures[JG_GPU_JOB_MEMORY] = is_known ? jg_divided(job_bytes, JG_KIB) : JG_UNKNOWN;
    figures[JG_GPU_MAIN_MEMORY] = is_known ? jg_divided(share.main_bytes, JG_KIB) : JG_UNKNOWN;
    figures[JG_GPU_DESCENDANTS_MEMORY] =
        is_known ? jg_divided(share.other_bytes, JG_KIB) : JG_UNKNOWN;

    if (gpu->hides_work)
        share.busy = JG_UNKNOWN;
    /* A MIG instance has only the precise metrics, and an Intel card only its clients'. */
    int64_t device_busy = jg_or(figures[JG_GPU_UTIL], figures[JG_GPU_ENGINE_ACTIVE]);
    bool by_process = gpu->is_shared || (!jg_known(device_busy) && share.is_ours);
    figures[JG_GPU_JOB_UTIL] =
        by_process && jg_known(share.busy) ? jg_min(share.busy, 100 * JG_PERCENT) : device_busy;
    if (gpu->is_shared)
        gpu->state.record.is_shared = 1;
    if (share.is_ours)
        gpu->state.record.is_used = 1;
    if (gpu->is_shared && !jg_known(share.busy) && device_busy > 0)
        gpu->state.record.has_others_work = 1;
    /* Then its environment did not tell what it was given, and this one cannot be called idle. */
    if ((inventory->uses_another ||
         (inventory->may_use_another && gpu->state.record.is_allocated == 1)) &&
        gpu->state.record.is_used != 1)
        figures[JG_GPU_JOB_UTIL] = JG_UNKNOWN;
}
