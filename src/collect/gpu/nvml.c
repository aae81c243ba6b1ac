/* The NVIDIA back end: lists GPUs through NVML, and reads their memory, utilisation and power. */

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/allocation/allocation.h"
#include "collect/gpu/nvidia.h"

#define NOT_AVAILABLE (~0U)
#define LEAST_CONTEXT_KIB (64 * JG_KIB)
/* The oldest call counts the driver's own reserve as used. */
#define LARGEST_RESERVE_KIB (1024 * JG_KIB)

/* For the calls without which the job's memory is unknown. */
static void warn_of_failure(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu,
                            const char *what)
{
    struct jg_nvidia *nvidia = gpu->handle;
    int code = nvidia->last_code;
    const char *device = gpu->state.record.device;
    if (code == JG_NVML_SUCCESS || code == JG_NVML_NOT_SUPPORTED || gpu->is_lost || !device[0] ||
        nvidia->has_warned)
        return;
    nvidia->has_warned = true;
    char topic[32];
    snprintf(topic, sizeof topic, "%s calls", device);
    jg_gpu_warn(
        inventory, topic,
        "The %s of %s cannot be read, so its figures may be incomplete: %s (NVML error %d).", what,
        device, jg_nvml_explain(code), code);
}

static struct jg_gpu *add_device(struct jg_gpu_inventory *inventory, void *device, void *parent,
                                 unsigned index)
{
    struct jg_nvidia *nvidia = calloc(1, sizeof *nvidia);
    struct jg_gpu *gpu =
        nvidia ? jg_gpu_inventory_add(inventory, &jg_nvml_backend, "nvidia") : NULL;
    if (!gpu) {
        free(nvidia);
        return NULL;
    }
    nvidia->device = device;
    nvidia->parent = parent;
    nvidia->energy_reading_mj = JG_UNKNOWN;
    gpu->handle = nvidia;
    gpu->index = (int)index;
    const struct jg_gpu *before =
        inventory->count > 1 ? inventory->gpus[inventory->count - 2] : NULL;
    gpu->ordinal = before ? before->ordinal + (before->index != gpu->index) : 0;
    struct jg_gpu_record *record = &gpu->state.record;
    if (JG_NVML(uuid, device, record->uuid, sizeof record->uuid) != JG_NVML_SUCCESS)
        record->uuid[0] = '\0';
    if (JG_NVML(name, device, record->name, sizeof record->name) != JG_NVML_SUCCESS)
        record->name[0] = '\0';
    if (JG_NVML(driver_version, record->driver, sizeof record->driver) != JG_NVML_SUCCESS)
        record->driver[0] = '\0';
    unsigned number;
    if (JG_NVML(minor_number, parent, &number) == JG_NVML_SUCCESS)
        gpu->minor = (int)number;
    return gpu;
}

/* Slots may be empty between those that are used. */
static void add_instances(struct jg_gpu_inventory *inventory, void *parent, unsigned index)
{
    unsigned slots;
    if (JG_NVML(mig_slots, parent, &slots) != JG_NVML_SUCCESS)
        return;
    for (unsigned slot = 0; slot < slots && slot < JG_MOST_GPUS; slot++) {
        void *device;
        struct jg_gpu *gpu = JG_NVML(mig_handle, parent, slot, &device) == JG_NVML_SUCCESS
                                 ? add_device(inventory, device, parent, index)
                                 : NULL;
        unsigned id;
        if (!gpu)
            continue;
        if (JG_NVML(uuid, parent, gpu->parent_uuid, sizeof gpu->parent_uuid) != JG_NVML_SUCCESS)
            strcpy(gpu->parent_uuid, "GPU");
        gpu->instance = JG_NVML(instance, device, &id) == JG_NVML_SUCCESS ? (int)id : -1;
        gpu->compute_instance =
            JG_NVML(compute_instance, device, &id) == JG_NVML_SUCCESS ? (int)id : -1;
    }
}

static void open_nvml(struct jg_gpu_inventory *inventory)
{
    unsigned count = 0;
    int code = jg_nvml_load() ? jg_nvml.init() : JG_NVML_DRIVER_NOT_LOADED;
    if (code == JG_NVML_SUCCESS)
        code = JG_NVML(count, &count);
    if (code != JG_NVML_SUCCESS && code != JG_NVML_DRIVER_NOT_LOADED)
        jg_gpu_warn(inventory, "nvml", "NVIDIA GPUs cannot be read: %s (NVML error %d).",
                    jg_nvml_explain(code), code);
    for (unsigned index = 0; code == JG_NVML_SUCCESS && index < count && index < JG_MOST_GPUS;
         index++) {
        void *device;
        unsigned mig, pending;
        int found = JG_NVML(handle, index, &device);
        if (found != JG_NVML_SUCCESS)
            jg_gpu_warn(inventory, found == JG_NVML_NO_PERMISSION ? "forbidden" : "handle",
                        "NVIDIA GPU %u is left out: %s (NVML error %d).", index,
                        jg_nvml_explain(found), found);
        else if (JG_NVML(mig_mode, device, &mig, &pending) == JG_NVML_SUCCESS && mig == 1)
            add_instances(inventory, device, index);
        else
            add_device(inventory, device, device, index);
    }
}

/* Stores a call's value, or that it is unknown. What is not supported is not asked for again. */
static void store(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu, enum jg_metric metric,
                  int code, int64_t value)
{
    struct jg_nvidia *nvidia = gpu->handle;
    nvidia->unsupported[metric] =
        code == JG_NVML_NOT_SUPPORTED || code == JG_NVML_FUNCTION_NOT_FOUND;
    gpu->state.figures[metric] = jg_nvidia_check(inventory, gpu, code) ? value : JG_UNKNOWN;
}

static bool wants(const struct jg_gpu *gpu, enum jg_metric metric)
{
    return !gpu->is_lost && !((const struct jg_nvidia *)gpu->handle)->unsupported[metric];
}

static int64_t small(unsigned value)
{
    return value == NOT_AVAILABLE ? JG_UNKNOWN : value;
}

static int64_t kib_of(unsigned long long bytes)
{
    return bytes > INT64_MAX ? JG_UNKNOWN : (int64_t)bytes / JG_KIB;
}

static void read_memory(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    struct jg_nvml_memory memory = {.version = JG_NVML_MEMORY_VERSION};
    int code = nvidia->has_only_v1_memory ? JG_NVML_FUNCTION_NOT_FOUND
                                          : JG_NVML(memory, nvidia->device, &memory);
    if (code == JG_NVML_FUNCTION_NOT_FOUND || code == JG_NVML_ARGUMENT_VERSION_MISMATCH ||
        code == JG_NVML_NOT_SUPPORTED) {
        struct jg_nvml_memory_v1 old = {0};
        code = JG_NVML(memory_v1, nvidia->device, &old);
        nvidia->has_only_v1_memory = true;
        memory = (struct jg_nvml_memory){.total = old.total, .used = old.used};
    }
    /* A GPU that shares the machine's memory has no figure, or that of the machine. */
    int64_t machine = jg_or(inventory->target->resources->machine_bytes, 0);
    bool is_unified = code == JG_NVML_NOT_SUPPORTED ||
                      (code == JG_NVML_SUCCESS &&
                       (memory.total == 0 ||
                        jg_distance(jg_or(kib_of(memory.total), 0), machine / JG_KIB) < JG_KIB));
    if (is_unified)
        gpu->state.record.is_unified = 1;
    gpu->idle_kib = nvidia->has_only_v1_memory ? LARGEST_RESERVE_KIB : LEAST_CONTEXT_KIB;
    code = is_unified ? JG_NVML_NOT_SUPPORTED : code;
    store(inventory, gpu, JG_MEMORY, code, kib_of(memory.used));
    store(inventory, gpu, JG_MEMORY_TOTAL, code, kib_of(memory.total));
    store(inventory, gpu, JG_MEMORY_LIMIT, code, kib_of(memory.total - memory.reserved));
}

static void list_device_processes(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    if (wants(gpu, JG_MEMORY)) {
        read_memory(inventory, gpu);
        warn_of_failure(inventory, gpu, "memory");
    }
    if (!gpu->is_lost)
        jg_nvidia_list_processes(inventory, gpu);
    warn_of_failure(inventory, gpu, "processes");
}

static int64_t percent(unsigned value)
{
    return value > 100 ? JG_UNKNOWN : value * JG_PERCENT;
}

static void read_temperature(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu, void *card)
{
    struct jg_nvml_temperature reading = {.version = JG_NVML_TEMPERATURE_VERSION};
    int code = JG_NVML(temperature, card, &reading);
    unsigned celsius = (unsigned)reading.celsius;
    if (code == JG_NVML_FUNCTION_NOT_FOUND || code == JG_NVML_ARGUMENT_VERSION_MISMATCH ||
        code == JG_NVML_NOT_SUPPORTED)
        code = JG_NVML(old_temperature, card, 0, &celsius);
    store(inventory, gpu, JG_GPU_TEMPERATURE, code, small(celsius));
}

/* On a current driver each of these takes microseconds. */
static void read_quick(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    unsigned value = 0;
    if (wants(gpu, JG_GPU_UTIL)) {
        struct jg_nvml_utilization busy = {0};
        int code = JG_NVML(utilization, nvidia->device, &busy);
        store(inventory, gpu, JG_GPU_UTIL, code, percent(busy.gpu));
        store(inventory, gpu, JG_GPU_MEMORY_UTIL, code, percent(busy.memory));
    }
    if (wants(gpu, JG_GPU_POWER)) {
        int code = JG_NVML(power, nvidia->parent, &value);
        store(inventory, gpu, JG_GPU_POWER, code, small(value));
    }
    if (wants(gpu, JG_GPU_TEMPERATURE))
        read_temperature(inventory, gpu, nvidia->parent);
    static const enum jg_metric clocks[] = {
        [JG_NVML_CLOCK_SM] = JG_GPU_SM_CLOCK, [JG_NVML_CLOCK_MEM] = JG_GPU_MEMORY_CLOCK};
    for (unsigned clock = JG_NVML_CLOCK_SM; clock <= JG_NVML_CLOCK_MEM; clock++) {
        int code = wants(gpu, clocks[clock]) ? JG_NVML(clock, nvidia->parent, clock, &value)
                                             : JG_NVML_NOT_SUPPORTED;
        store(inventory, gpu, clocks[clock], code, small(value));
    }
    if (wants(gpu, JG_GPU_THROTTLED)) {
        unsigned long long reasons = 0;
        int code = jg_nvml.clock_events ? jg_nvml.clock_events(nvidia->parent, &reasons)
                                        : JG_NVML(throttles, nvidia->parent, &reasons);
        store(inventory, gpu, JG_GPU_THROTTLE_REASONS, code,
              (int64_t)(reasons & JG_NVML_THROTTLES));
        store(inventory, gpu, JG_GPU_THROTTLED, code,
              reasons & JG_NVML_THROTTLES ? 100 * JG_PERCENT : 0);
    }
}

/* Where the meter is missing, or has just been reset, power stands in for it. */
static void read_energy(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    unsigned long long meter = 0;
    int code =
        wants(gpu, JG_GPU_ENERGY) ? JG_NVML(energy, nvidia->parent, &meter) : JG_NVML_NOT_SUPPORTED;
    store(inventory, gpu, JG_GPU_ENERGY, code, meter > INT64_MAX ? JG_UNKNOWN : (int64_t)meter);
    int64_t reading = gpu->state.figures[JG_GPU_ENERGY];
    bool metered = jg_known(nvidia->energy_reading_mj) && reading >= nvidia->energy_reading_mj;
    nvidia->energy_mj +=
        metered ? reading - nvidia->energy_reading_mj : (int64_t)nvidia->unmetered_mj;
    nvidia->energy_reading_mj = reading;
    nvidia->unmetered_mj = 0;
    bool is_known = jg_known(reading) || jg_known(gpu->state.figures[JG_GPU_POWER]);
    gpu->state.figures[JG_GPU_ENERGY] = is_known ? nvidia->energy_mj : JG_UNKNOWN;
}

/* The energy meter alone takes 3 ms of CPU time. */
static void read_slow(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    read_energy(inventory, gpu);
    unsigned limit = 0;
    if (wants(gpu, JG_GPU_POWER_LIMIT)) {
        int code = JG_NVML(power_limit, nvidia->parent, &limit);
        store(inventory, gpu, JG_GPU_POWER_LIMIT, code, small(limit));
    }
    if (wants(gpu, JG_GPU_MEMORY_TEMPERATURE)) {
        struct jg_nvml_field field = {.id = JG_NVML_MEMORY_TEMP_FIELD};
        int code = JG_NVML(fields, nvidia->parent, 1, &field);
        store(inventory, gpu, JG_GPU_MEMORY_TEMPERATURE, code ? code : (int)field.status,
              field.value.small > 0 ? small(field.value.small) : JG_UNKNOWN);
    }
}

static void read_counters(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    if (nvidia->source == JG_COUNTERS_UNTRIED) {
        nvidia->source = inventory->target->gpus.without_counters ? JG_COUNTERS_NONE
                         : jg_gpm_start(gpu)                      ? JG_COUNTERS_GPM
                         : jg_dcgm_start(inventory, gpu)          ? JG_COUNTERS_DCGM
                                                                  : JG_COUNTERS_NONE;
        static const char *const names[] = {
            [JG_COUNTERS_GPM] = "gpm", [JG_COUNTERS_DCGM] = "dcgm", [JG_COUNTERS_NONE] = ""};
        jg_text_copy(gpu->state.record.counters, sizeof gpu->state.record.counters,
                     names[nvidia->source]);
    }
    if (nvidia->source == JG_COUNTERS_GPM)
        jg_gpm_read(inventory, gpu);
    else if (nvidia->source == JG_COUNTERS_DCGM)
        jg_dcgm_read(inventory, gpu);
}

static void read_device(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    read_quick(inventory, gpu);
    if (nvidia->power_read_us && jg_known(gpu->state.figures[JG_GPU_POWER]))
        nvidia->unmetered_mj += (double)gpu->state.figures[JG_GPU_POWER] *
                                jg_seconds(inventory->now_us - nvidia->power_read_us);
    nvidia->power_read_us = inventory->now_us;
    if (jg_periodic_task_begin(&nvidia->slow, inventory)) {
        read_slow(inventory, gpu);
        jg_periodic_task_end(&nvidia->slow, inventory, JG_SECOND);
    }
    if (!gpu->is_lost)
        read_counters(inventory, gpu);
    if (!gpu->is_lost && gpu->is_shared)
        jg_nvidia_read_process_utilization(inventory, gpu);
    jg_nvidia_watch_errors(inventory, gpu);
}

const struct jg_gpu_backend jg_nvml_backend = {open_nvml, list_device_processes, read_device};
