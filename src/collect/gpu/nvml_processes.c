/* Lists the processes on an NVIDIA GPU, with whichever of three NVML versions the driver has. */
#include <dlfcn.h>
#include <stdio.h>

#include "base/clock.h"
#include "collect/gpu/nvidia.h"

enum {
    OLDEST_ENTRY_BYTES = offsetof(struct jg_nvml_process, instance),
    /* Early R535 drivers write this much from the newest calls. */
    WIDEST_ENTRY_BYTES = 32,
    FIRST_ROOM = 32,
    MOST_ROOM = 16384,
    MOST_TRIES = 5,
    LARGEST_PID = 1 << 22,
    SAMPLE_ROOM = 256,
};

struct list_call {
    int (*function)(void *device, unsigned *count, void *entries);
    size_t entry_bytes;
    bool lists_mps;
};

static struct list_call find_call(const char *kind)
{
    static const char *const suffixes[] = {"_v3", "_v2", ""};
    bool is_early_r535 = dlsym(jg_nvml.library, "nvmlDeviceGetConfComputeMemSizeInfo") &&
                         !dlsym(jg_nvml.library, "nvmlDeviceGetRunningProcessDetailList");
    const size_t sizes[] = {is_early_r535 ? WIDEST_ENTRY_BYTES : sizeof(struct jg_nvml_process),
                            sizeof(struct jg_nvml_process), OLDEST_ENTRY_BYTES};
    struct list_call call = {.lists_mps = strcmp(kind, "MPSCompute") == 0};
    for (size_t i = 0; i < JG_COUNT(suffixes) && !call.function; i++) {
        char symbol[64];
        snprintf(symbol, sizeof symbol, "nvmlDeviceGet%sRunningProcesses%s", kind, suffixes[i]);
        *(void **)&call.function = dlsym(jg_nvml.library, symbol);
        call.entry_bytes = sizes[i];
    }
    return call;
}

/* The list can grow between the call that gives its length and the next. */
static bool add_list(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu,
                     const struct list_call *call)
{
    static struct jg_buffer entries;
    static unsigned room = FIRST_ROOM;
    int code = call->function ? JG_NVML_INSUFFICIENT_SIZE : JG_NVML_FUNCTION_NOT_FOUND;
    unsigned count = 0;
    for (int tries = 0; code == JG_NVML_INSUFFICIENT_SIZE && tries < MOST_TRIES; tries++) {
        if (tries > 0)
            room = (unsigned)jg_min(2 * jg_max(count, room) + 5, MOST_ROOM);
        if (!jg_buffer_reserve(&entries, (size_t)room * WIDEST_ENTRY_BYTES))
            return false;
        memset(entries.data, 0, (size_t)room * WIDEST_ENTRY_BYTES);
        count = room;
        code = call->function(((struct jg_nvidia *)gpu->handle)->device, &count, entries.data);
    }
    if (!jg_nvidia_check(inventory, gpu, code))
        return false;
    for (unsigned i = 0; i < count && i < room; i++) {
        struct jg_nvml_process entry;
        memcpy(&entry, entries.data + i * call->entry_bytes, OLDEST_ENTRY_BYTES);
        if (entry.pid == 0 || entry.pid > LARGEST_PID)
            continue;
        /* Under WSL2 the size is all ones, with a good status. */
        struct jg_gpu_process *process = jg_gpu_add_process(
            gpu, (pid_t)entry.pid, entry.bytes >> 56 ? JG_UNKNOWN : (int64_t)entry.bytes);
        if (process)
            process->is_mps_client |= call->lists_mps;
    }
    return true;
}

void jg_nvidia_list_processes(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    static const char *const kinds[JG_NVML_PROCESS_LISTS] = {"Graphics", "MPSCompute", "Compute"};
    static struct list_call calls[JG_NVML_PROCESS_LISTS];
    jg_buffer_clear(&gpu->processes);
    gpu->lists_processes = false;
    for (int i = 0; i < JG_NVML_PROCESS_LISTS && !gpu->is_lost; i++) {
        if (calls[i].entry_bytes == 0)
            calls[i] = find_call(kinds[i]);
        gpu->lists_processes = add_list(inventory, gpu, &calls[i]);
    }
}

/* The driver gives each process's mean since the time asked for. It leaves idle ones out, and
 * sometimes adds junk. */
static void take_samples(struct jg_gpu *gpu, const struct jg_nvml_process_sample *samples,
                         unsigned count)
{
    struct jg_nvidia *nvidia = gpu->handle;
    unsigned long long since_us = nvidia->newest_sample_us;
    for (unsigned i = 0; i < count && i < SAMPLE_ROOM; i++) {
        const struct jg_nvml_process_sample *sample = &samples[i];
        bool is_listed = false;
        JG_EACH_ITEM (process, &gpu->processes, const struct jg_gpu_process)
            is_listed |= (unsigned)process->pid == sample->pid;
        bool is_latest = is_listed && sample->sm <= 100 && sample->time_us > since_us;
        for (unsigned other = 0; other < count && other < SAMPLE_ROOM; other++)
            is_latest &=
                samples[other].pid != sample->pid || samples[other].time_us <= sample->time_us;
        if (!is_latest)
            continue;
        struct jg_gpu_process process = {.pid = (pid_t)sample->pid,
                                         .busy = sample->sm * JG_PERCENT};
        jg_buffer_add(&nvidia->busy_processes, &process, sizeof process);
        if (sample->time_us > nvidia->newest_sample_us)
            nvidia->newest_sample_us = sample->time_us;
    }
}

/* It takes 1.5 ms of CPU time, so it is asked only of a GPU that the job shares. */
void jg_nvidia_read_process_utilization(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    if (jg_periodic_task_begin(&nvidia->process_utilization, inventory)) {
        struct jg_nvml_process_sample samples[SAMPLE_ROOM] = {0};
        unsigned count = SAMPLE_ROOM;
        int code =
            JG_NVML(process_utilization, nvidia->device, samples, &count, nvidia->newest_sample_us);
        jg_buffer_clear(&nvidia->busy_processes);
        take_samples(gpu, samples, jg_nvidia_check(inventory, gpu, code) ? count : 0);
        jg_periodic_task_end(&nvidia->process_utilization, inventory, JG_SECOND / 2);
    }
    JG_EACH_ITEM (process, &gpu->processes, struct jg_gpu_process) {
        process->busy = nvidia->busy_processes.size > 0 && !process->is_mps_client ? 0 : JG_UNKNOWN;
        JG_EACH_ITEM (sample, &nvidia->busy_processes, const struct jg_gpu_process)
            process->busy = sample->pid == process->pid ? sample->busy : process->busy;
    }
}
