/* The precise metrics from a running DCGM host engine, for cards older than Hopper. We only ever
 * connect to one: an engine of our own would need root. Our groups end with the connection. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/gpu/dcgm_api.h"
#include "collect/gpu/nvidia.h"

#define WATCH_EVERY_US (100 * JG_MILLISECOND)
#define STALE_AFTER_US (3 * JG_SECOND)

enum {
    CONNECT_TIMEOUT_MS = 1000,
    /* The first two of jg_precise_metrics, which every card can count at once. */
    ESSENTIAL_METRICS = 2,
};

#define MEMBER(name, symbol, parameters) int(*name) parameters;
#define ENUM(theirs) unsigned
#define POINTER(ours, theirs) struct jg_dcgm_##ours *

/* A host engine has 64 groups for all its clients, so one serves all our GPUs. */
static struct {
    JG_DCGM_FUNCTIONS(MEMBER, ENUM, POINTER)
    bool was_tried, is_connected;
    uintptr_t handle, group, field_group;
    unsigned short fields[JG_PRECISE_METRICS];
    unsigned field_count;
    struct jg_dcgm_value values[JG_PRECISE_METRICS];
} dcgm;

static bool load(void)
{
    void *library = dlopen("libdcgm.so.4", RTLD_LAZY | RTLD_LOCAL);
    library = library ? library : dlopen("libdcgm.so.3", RTLD_LAZY | RTLD_LOCAL);
    bool whole = library != NULL;
#define LOAD(name, symbol, parameters) \
    whole = whole && (*(void **)&dcgm.name = dlsym(library, #symbol));
    JG_DCGM_FUNCTIONS(LOAD, , )
    return whole;
}

static bool connect_to_engine(void)
{
    const char *address = getenv("JOBGAUGE_DCGM");
    address = address && *address ? address : "127.0.0.1";
    struct jg_dcgm_connection options = {JG_DCGM_CONNECT_VERSION, 0, CONNECT_TIMEOUT_MS,
                                         address[0] == '/'};
    return load() && dcgm.init() == JG_DCGM_OK &&
           dcgm.connect(address, &options, &dcgm.handle) == JG_DCGM_OK;
}

static int read_values(unsigned id, unsigned short *fields, unsigned count, unsigned flags)
{
    for (unsigned i = 0; i < count; i++) {
        dcgm.values[i].version = JG_DCGM_VALUE_VERSION;
        dcgm.values[i].field = 0;
    }
    return dcgm.latest(dcgm.handle, &(struct jg_dcgm_entity){JG_DCGM_GPU_ENTITY, id}, 1, fields,
                       count, flags, dcgm.values);
}

/* The engine numbers the whole node's GPUs, not the job's. */
static bool find_id(const char *uuid, unsigned *id)
{
    unsigned ids[JG_DCGM_MOST_DEVICES];
    int count = 0;
    if (dcgm.devices(dcgm.handle, ids, &count) != JG_DCGM_OK)
        return false;
    for (int i = 0; i < count && i < JG_DCGM_MOST_DEVICES; i++) {
        *id = ids[i];
        if (read_values(*id, &(unsigned short){JG_DCGM_UUID_FIELD}, 1, JG_DCGM_LIVE_DATA) ==
                JG_DCGM_OK &&
            dcgm.values[0].status == JG_DCGM_OK && strcmp(dcgm.values[0].value.text, uuid) == 0)
            return true;
    }
    return false;
}

static int watch(const char *name, unsigned count)
{
    if (dcgm.field_count != count) {
        if (dcgm.field_count > 0)
            dcgm.destroy_fields(dcgm.handle, dcgm.field_group);
        for (unsigned i = 0; i < count; i++)
            dcgm.fields[i] = jg_precise_metrics[i].dcgm_field;
        int code =
            dcgm.create_fields(dcgm.handle, (int)count, dcgm.fields, name, &dcgm.field_group);
        dcgm.field_count = code == JG_DCGM_OK ? count : 0;
        if (code != JG_DCGM_OK)
            return code;
    }
    return dcgm.watch(dcgm.handle, dcgm.group, dcgm.field_group, WATCH_EVERY_US, 10, 0);
}

bool jg_dcgm_start(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    if (gpu->parent_uuid[0])
        return false;
    if (!dcgm.was_tried)
        dcgm.is_connected = connect_to_engine();
    dcgm.was_tried = true;
    if (!dcgm.is_connected || !find_id(gpu->state.record.uuid, &nvidia->dcgm_id))
        return false;

    /* Names are unique in the engine, and pids are not among containers. */
    char name[64];
    snprintf(name, sizeof name, "jobgauge-%d-%llx", getpid(), (unsigned long long)jg_now_us());
    int code = dcgm.field_count
                   ? JG_DCGM_OK
                   : dcgm.create_group(dcgm.handle, JG_DCGM_EMPTY_GROUP, name, &dcgm.group);
    if (code == JG_DCGM_OK)
        code = dcgm.add_entity(dcgm.handle, dcgm.group, JG_DCGM_GPU_ENTITY, nvidia->dcgm_id);
    /* Up to Ampere some fields share counters. */
    if (code == JG_DCGM_OK &&
        watch(name, dcgm.field_count ? dcgm.field_count : JG_PRECISE_METRICS) != JG_DCGM_OK)
        code = watch(name, ESSENTIAL_METRICS);
    if (code == JG_DCGM_OK)
        dcgm.update(dcgm.handle, 1);
    else
        jg_gpu_warn(inventory, "dcgm",
                    "The DCGM host engine refuses to report SM occupancy and the other "
                    "precise GPU metrics (DCGM error %d).",
                    code);
    return code == JG_DCGM_OK;
}

/* Values come in any order. A blank is a number too large to be sane, and one that is no longer
 * updated keeps its time. */
static double value_of(const struct jg_gpu_inventory *inventory, struct jg_nvidia *nvidia,
                       int index)
{
    for (unsigned i = 0; i < dcgm.field_count; i++) {
        const struct jg_dcgm_value *value = &dcgm.values[i];
        if (value->field != jg_precise_metrics[index].dcgm_field || value->status != JG_DCGM_OK)
            continue;
        if (value->time_us != nvidia->dcgm_times[index].theirs_us)
            nvidia->dcgm_times[index].ours_us = inventory->now_us;
        nvidia->dcgm_times[index].theirs_us = value->time_us;
        if (inventory->now_us - nvidia->dcgm_times[index].ours_us <= STALE_AFTER_US)
            return value->type == 'd' ? value->value.real : (double)value->value.integer;
    }
    return NAN;
}

void jg_dcgm_read(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct jg_nvidia *nvidia = gpu->handle;
    int code = dcgm.is_connected ? read_values(nvidia->dcgm_id, dcgm.fields, dcgm.field_count, 0)
                                 : JG_DCGM_CONNECTION_NOT_VALID;
    if (code == JG_DCGM_CONNECTION_NOT_VALID && dcgm.is_connected) {
        dcgm.is_connected = false;
        dcgm.disconnect(dcgm.handle);
        jg_gpu_warn(inventory, "dcgm",
                    "The connection to the DCGM host engine dropped, so SM occupancy and the "
                    "other precise GPU metrics are unknown from then on.");
    }
    for (int i = 0; i < JG_PRECISE_METRICS; i++)
        jg_precise_metric_set(gpu, &jg_precise_metrics[i],
                              code == JG_DCGM_OK ? value_of(inventory, nvidia, i) : NAN);
}
