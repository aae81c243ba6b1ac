/* A libnvidia-ml.so.1 that knows only NVIDIA's header. GENERATION picks the symbols of a driver of
 * the past: 1 and 2 for the oldest process calls, 3 for early R535, 4 for today.
 *
 * Sizes in a scenario are MiB. "fail_NAME=CODE" makes the calls for a figure fail, "lost=CODE" all
 * of a device's, and "hang=NAME" one that never returns. A figure that is not set is unsupported.
 */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#pragma GCC visibility push(default)
#include <nvml.h>
#pragma GCC visibility pop

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "scenario.h"

#define MIB 1048576.0
#define TRY(call)                 \
    do {                          \
        nvmlReturn_t code = call; \
        if (code)                 \
            return code;          \
    } while (0)

enum {
    DEVICES = 64,
    JUNK = 0xa5
};

static char handles[DEVICES];
static pid_t owner;
static double started_at;

static int number_of(nvmlDevice_t device)
{
    forbid((char *)device < handles || (char *)device >= handles + DEVICES,
           "a handle that was never given");
    return (int)((char *)device - handles);
}

/* Begins every call, and fills its output with junk for the case that it fails. */
static nvmlReturn_t enter(int device, const char *name, void *out, size_t size)
{
    forbid(!owner, "a call before nvmlInit");
    scenario_refresh();
    memset(out, JUNK, size);
    char key[48] = "fail_";
    const char *hang = scenario_text(device, "hang");
    if (hang && strcmp(hang, name) == 0)
        sleep(1000);
    if (scenario_text(-1, "call_seconds"))
        usleep((useconds_t)(scenario_number(-1, "call_seconds", 0) * 1e6));
    strncat(key, name, sizeof key - sizeof "fail_");
    return (nvmlReturn_t)scenario_number(device, "lost", scenario_number(device, key, 0));
}

static nvmlReturn_t get(nvmlDevice_t device, const char *name, double scale, unsigned *out)
{
    TRY(enter(number_of(device), name, out, sizeof *out));
    if (!scenario_text(number_of(device), name))
        return NVML_ERROR_NOT_SUPPORTED;
    *out = (unsigned)(scenario_number(number_of(device), name, 0) * scale + 0.5);
    return NVML_SUCCESS;
}

static nvmlReturn_t get_text(int device, const char *name, char *out, unsigned size)
{
    TRY(enter(device, name, out, size));
    const char *text = scenario_text(device, name);
    if (!text)
        return NVML_ERROR_NOT_SUPPORTED;
    return snprintf(out, size, "%s", text) < (int)size ? NVML_SUCCESS
                                                       : NVML_ERROR_INSUFFICIENT_SIZE;
}

nvmlReturn_t nvmlInitWithFlags(unsigned flags)
{
    (void)flags;
    forbid(owner && owner != getpid(), "nvmlInit after a fork");
    scenario_refresh();
    if (scenario_text(-1, "banner"))
        dprintf(STDOUT_FILENO, "WARNING: this is a stub library\n");
    usleep((useconds_t)(scenario_number(-1, "init_seconds", 0) * 1e6));
    nvmlReturn_t code = (nvmlReturn_t)scenario_number(-1, "fail_init", 0);
    owner = code ? 0 : getpid();
    started_at = seconds_now();
    return code;
}

nvmlReturn_t nvmlInit_v2(void)
{
    return nvmlInitWithFlags(0);
}
nvmlReturn_t nvmlShutdown(void)
{
    return NVML_SUCCESS;
}
const char *nvmlErrorString(nvmlReturn_t code)
{
    (void)code;
    return "an error";
}
nvmlReturn_t nvmlSystemGetDriverVersion(char *out, unsigned size)
{
    return get_text(-1, "driver", out, size);
}
nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *out, unsigned size)
{
    return get_text(number_of(device), "uuid", out, size);
}
nvmlReturn_t nvmlDeviceGetName(nvmlDevice_t device, char *out, unsigned size)
{
    return get_text(number_of(device), "name", out, size);
}
nvmlReturn_t nvmlDeviceGetCount_v2(unsigned *count)
{
    return get((nvmlDevice_t)handles, "count", 1, count);
}

nvmlReturn_t nvmlDeviceGetHandleByIndex_v2(unsigned index, nvmlDevice_t *device)
{
    TRY(enter((int)index, "handle", device, sizeof(void *)));
    *device = (nvmlDevice_t)&handles[index];
    return NVML_SUCCESS;
}

#define FIGURE(function, name, scale)                         \
    nvmlReturn_t function(nvmlDevice_t device, unsigned *out) \
    {                                                         \
        return get(device, name, scale, out);                 \
    }
FIGURE(nvmlDeviceGetMinorNumber, "minor", 1)
FIGURE(nvmlDeviceGetPowerUsage, "watts", 1000)
FIGURE(nvmlDeviceGetEnforcedPowerLimit, "watt_limit", 1000)
FIGURE(nvmlDeviceGetMaxMigDeviceCount, "mig_slots", 1)
FIGURE(nvmlDeviceGetGpuInstanceId, "instance", 1)
FIGURE(nvmlDeviceGetComputeInstanceId, "compute_instance", 1)
FIGURE(nvmlDeviceGetFanSpeed, "fan", 1)

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned *out)
{
    *out = (unsigned)number_of(device);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *out,
                                             unsigned *period_us)
{
    *period_us = 0;
    return get(device, "encoder", 1, out);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *out,
                                             unsigned *period_us)
{
    *period_us = 0;
    return get(device, "decoder", 1, out);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *mode, unsigned *pending)
{
    *pending = 0;
    return get(device, "mig", 1, mode);
}

/* "slot3=17" puts device 17 of the scenario in that slot. */
nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned slot,
                                                 nvmlDevice_t *out)
{
    char name[24];
    snprintf(name, sizeof name, "slot%u", slot);
    TRY(enter(number_of(device), name, out, sizeof(void *)));
    if (!scenario_text(number_of(device), name))
        return NVML_ERROR_NOT_FOUND;
    *out = (nvmlDevice_t)&handles[(int)scenario_number(number_of(device), name, 0)];
    return NVML_SUCCESS;
}

static unsigned long long bytes(int device, const char *name)
{
    return (unsigned long long)(scenario_number(device, name, 0) * MIB);
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *out)
{
    int i = number_of(device);
    TRY(enter(i, "memory", out, sizeof *out));
    out->total = bytes(i, "total");
    out->used = bytes(i, "used") + bytes(i, "reserved");
    out->free = out->total - out->used;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *out)
{
    TRY(get(device, "util", 1, &out->gpu));
    out->memory = (unsigned)scenario_number(number_of(device), "memory_util", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensor,
                                      unsigned *out)
{
    forbid(sensor != NVML_TEMPERATURE_GPU, "another sensor");
    return get(device, "celsius", 1, out);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *out)
{
    return get(device,
               type == NVML_CLOCK_SM    ? "sm_clock"
               : type == NVML_CLOCK_MEM ? "memory_clock"
                                        : "clock",
               1, out);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *out)
{
    TRY(enter(number_of(device), "throttles", out, sizeof *out));
    *out = (unsigned long long)scenario_number(number_of(device), "throttles", 0);
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *out)
{
    int i = number_of(device);
    TRY(enter(i, "energy", out, sizeof *out));
    double watts = scenario_number(i, "meter_watts", scenario_number(i, "watts", 0));
    *out = (unsigned long long)(1000 * (scenario_number(i, "joules", 1e6) +
                                        watts * (seconds_now() - started_at)));
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetFieldValues(nvmlDevice_t device, int count, nvmlFieldValue_t *fields)
{
    for (int i = 0; i < count; i++) {
        fields[i].valueType = NVML_VALUE_TYPE_UNSIGNED_INT;
        fields[i].nvmlReturn =
            get(device, fields[i].fieldId == NVML_FI_DEV_MEMORY_TEMP ? "memory_celsius" : "field",
                1, &fields[i].value.uiVal);
    }
    return NVML_SUCCESS;
}

/* "compute=PID:MIB PID:MIB", where -1 MiB is "not available". The first entry's members are those
 * of every generation. With "grows=1" the list has grown by the time that it is asked for again. */
static nvmlReturn_t list(nvmlDevice_t device, const char *kind, unsigned *count, void *out,
                         size_t stride)
{
    TRY(enter(number_of(device), kind, out ? out : count, out ? *count * stride : 0));
    const char *at = scenario_text(number_of(device), kind);
    unsigned found = 0;
    for (char *end; at && *at; at = end + strspn(end, " "), found++) {
        nvmlProcessInfo_v2_t entry = {
            .pid = (unsigned)strtoul(at, &end, 10), .gpuInstanceId = ~0U, .computeInstanceId = ~0U};
        double mib = strtod(end + 1, &end);
        entry.usedGpuMemory = mib < 0 ? (unsigned long long)NVML_VALUE_NOT_AVAILABLE
                                      : (unsigned long long)(mib * MIB);
        if (out && found < *count)
            memcpy((char *)out + found * stride, &entry,
                   stride < sizeof entry ? stride : sizeof entry);
    }
    bool fits = found <= *count;
    *count = !fits && scenario_text(-1, "grows") ? *count + 1 : found;
    return fits ? NVML_SUCCESS : NVML_ERROR_INSUFFICIENT_SIZE;
}

#define LISTS(suffix, type, stride)                                               \
    LIST(nvmlDeviceGetComputeRunningProcesses##suffix, "compute", type, stride)   \
    LIST(nvmlDeviceGetGraphicsRunningProcesses##suffix, "graphics", type, stride) \
    LIST(nvmlDeviceGetMPSComputeRunningProcesses##suffix, "mps", type, stride)
#define LIST(function, kind, type, stride)                                 \
    nvmlReturn_t function(nvmlDevice_t device, unsigned *count, type *out) \
    {                                                                      \
        return list(device, kind, count, out, stride);                     \
    }
LISTS(, nvmlProcessInfo_v1_t, sizeof(nvmlProcessInfo_v1_t))
#if GENERATION >= 2
LISTS(_v2, nvmlProcessInfo_v2_t, sizeof(nvmlProcessInfo_v2_t))
#endif

/* "busy=PID:PERCENT PID:PERCENT" */
nvmlReturn_t nvmlDeviceGetProcessUtilization(nvmlDevice_t device,
                                             nvmlProcessUtilizationSample_t *out, unsigned *count,
                                             unsigned long long since_us)
{
    if (!out) {
        *count = 100;
        return NVML_ERROR_INSUFFICIENT_SIZE;
    }
    TRY(enter(number_of(device), "busy", out, *count * sizeof *out));
    const char *at = scenario_text(number_of(device), "busy");
    unsigned found = 0;
    for (char *end; at && *at && found < *count; at = end + strspn(end, " "), found++) {
        out[found] = (nvmlProcessUtilizationSample_t){.pid = (unsigned)strtoul(at, &end, 10),
                                                      .timeStamp = since_us + 1};
        out[found].smUtil = (unsigned)strtoul(end + 1, &end, 10);
    }
    *count = found ? found : *count;
    return found ? NVML_SUCCESS : NVML_ERROR_NOT_FOUND;
}

static bool registered[DEVICES];

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    *set = (nvmlEventSet_t)registered;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
                                      nvmlEventSet_t set)
{
    forbid(set != (nvmlEventSet_t)registered, "an event set that was never given");
    registered[number_of(device)] = types == nvmlEventTypeXidCriticalError;
    return registered[number_of(device)] ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
}

/* "xid=79" comes twice. */
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *out, unsigned timeout_ms)
{
    static int told[DEVICES];
    forbid(set != (nvmlEventSet_t)registered || timeout_ms > 0,
           "a wait that holds up the other GPUs");
    for (int i = 0; i < DEVICES; i++) {
        if (!registered[i] || !scenario_text(i, "xid") || told[i]++ >= 2)
            continue;
        *out = (nvmlEventData_t){(nvmlDevice_t)&handles[i], nvmlEventTypeXidCriticalError,
                                 (unsigned long long)scenario_number(i, "xid", 0), ~0U, ~0U};
        return NVML_SUCCESS;
    }
    return NVML_ERROR_TIMEOUT;
}

#if GENERATION >= 3
nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *out)
{
    int i = number_of(device);
    forbid(out->version != nvmlMemory_v2, "a wrong version word");
    TRY(enter(i, "memory", out, sizeof *out));
    *out = (nvmlMemory_v2_t){nvmlMemory_v2, bytes(i, "total"), bytes(i, "reserved"), 0,
                             bytes(i, "used")};
    out->free = out->total - out->reserved - out->used;
    return NVML_SUCCESS;
}

LISTS(_v3, nvmlProcessInfo_t, GENERATION == 3 ? 32 : sizeof(nvmlProcessInfo_t))

nvmlReturn_t nvmlDeviceGetConfComputeMemSizeInfo(nvmlDevice_t device,
                                                 nvmlConfComputeMemSizeInfo_t *out)
{
    return enter(number_of(device), "confidential", out, sizeof *out) | NVML_ERROR_NOT_SUPPORTED;
}
#endif

#if GENERATION >= 4
nvmlReturn_t nvmlDeviceGetRunningProcessDetailList(nvmlDevice_t device,
                                                   nvmlProcessDetailList_t *out)
{
    return enter(number_of(device), "details", out, sizeof *out) | NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *out)
{
    forbid(out->version != nvmlTemperature_v1 || out->sensorType != NVML_TEMPERATURE_GPU,
           "a wrong version word");
    return get(device, "celsius", 1, (unsigned *)&out->temperature);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *out)
{
    return nvmlDeviceGetCurrentClocksThrottleReasons(device, out);
}

struct sample {
    int device;
    double at;
};

nvmlReturn_t nvmlGpmQueryDeviceSupport(nvmlDevice_t device, nvmlGpmSupport_t *out)
{
    forbid(out->version != NVML_GPM_SUPPORT_VERSION, "a wrong version word");
    out->isSupportedDevice = scenario_text(number_of(device), "gpm3") != NULL;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleAlloc(nvmlGpmSample_t *out)
{
    static struct sample samples[2 * DEVICES];
    static int used;
    forbid(used == 2 * DEVICES, "samples without end");
    *out = (nvmlGpmSample_t)&samples[used++];
    return NVML_SUCCESS;
}

static nvmlReturn_t take_sample(int device, nvmlGpmSample_t out)
{
    TRY(enter(device, "gpm", out, sizeof(struct sample)));
    *(struct sample *)out = (struct sample){device, seconds_now()};
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlGpmSampleGet(nvmlDevice_t device, nvmlGpmSample_t out)
{
    return take_sample(number_of(device), out);
}

/* The instance's figures are those of the device with its number. */
nvmlReturn_t nvmlGpmMigSampleGet(nvmlDevice_t parent, unsigned instance, nvmlGpmSample_t out)
{
    forbid(!scenario_text(number_of(parent), "mig"), "a MIG sample without its parent");
    return take_sample((int)instance, out);
}

/* The part of a span after "gpm_idle_seconds", which count from the first span's start. */
static double busy_part(const struct sample *older, const struct sample *newer)
{
    static double first_at;
    first_at = first_at > 0 ? first_at : older->at;
    double busy_from = first_at + scenario_number(-1, "gpm_idle_seconds", 0);
    double part = (newer->at - busy_from) / (newer->at - older->at);
    return part < 0 ? 0 : part > 1 ? 1 : part;
}

/* "gpm3=14.1" gives metric 3. */
nvmlReturn_t nvmlGpmMetricsGet(nvmlGpmMetricsGet_t *request)
{
    const struct sample *older = (struct sample *)request->sample1;
    const struct sample *newer = (struct sample *)request->sample2;
    forbid(request->version != NVML_GPM_METRICS_GET_VERSION, "a wrong version word");
    forbid(older->device != newer->device || !(newer->at - older->at > 0.1),
           "samples under 100 ms apart");
    for (double until = seconds_now() + scenario_number(-1, "gpm_cpu_seconds", 0);
         seconds_now() < until;)
        continue;
    memset(&request->metrics[NVML_GPM_METRIC_MAX - 1], JUNK, sizeof request->metrics[0]);
    for (unsigned i = 0; i < request->numMetrics; i++) {
        char name[16];
        snprintf(name, sizeof name, "gpm%u", request->metrics[i].metricId);
        request->metrics[i].value =
            scenario_number(newer->device, name, 55) * busy_part(older, newer);
        request->metrics[i].nvmlReturn =
            scenario_text(newer->device, name) ? NVML_SUCCESS : NVML_ERROR_NOT_SUPPORTED;
    }
    return NVML_SUCCESS;
}
#endif
