/* A libdcgm.so.4, written by byte offsets so that it shares no declaration with jobgauge. It
 * numbers the GPUs backwards, and gives values in reverse. "dcgm1003=0.25" gives a field;
 * "dcgm_drop=1" ends the connection; "dcgm_most=2" refuses to watch more fields than that. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "scenario.h"

#define CALL(name, ...)                                           \
    __attribute__((visibility("default"))) int name(__VA_ARGS__); \
    int name(__VA_ARGS__)
#define UNUSED __attribute__((unused))

enum {
    VALUE_BYTES = 4128,
    FIRST_ID = 20,
    HANDLE = 77,
    NOT_WATCHED = -16,
    DUPLICATE_KEY = -26,
    CONNECTION_NOT_VALID = -21,
    NEEDS_SEVERAL_PASSES = -38,
};

static char field_group[64];
static int field_count;
static uint32_t members, watched;

CALL(dcgmInit, void)
{
    return 0;
}
CALL(dcgmDisconnect, UNUSED uintptr_t handle)
{
    return 0;
}
CALL(dcgmUpdateAllFields, UNUSED uintptr_t handle, UNUSED int waits)
{
    return 0;
}

CALL(dcgmConnect_v2, const char *address, const uint32_t *options, uintptr_t *handle)
{
    scenario_refresh();
    forbid(options[0] != 0x02000010 || options[1] != 0 || strcmp(address, "127.0.0.1") != 0,
           "wrong options");
    *handle = HANDLE;
    return scenario_text(-1, "dcgm1002") ? 0 : CONNECTION_NOT_VALID;
}

CALL(dcgmGetAllSupportedDevices, uintptr_t handle, unsigned *ids, int *count)
{
    forbid(handle != HANDLE, "a handle that was never given");
    *count = (int)scenario_number(-1, "count", 0);
    for (int i = 0; i < *count; i++)
        ids[i] = (unsigned)(FIRST_ID - i);
    return 0;
}

CALL(dcgmGroupCreate, UNUSED uintptr_t handle, int type, UNUSED const char *name, uintptr_t *group)
{
    static int groups;
    forbid(type != 1 || ++groups > 1, "more than one empty group");
    *group = 5;
    return 0;
}

CALL(dcgmGroupAddEntity, UNUSED uintptr_t handle, uintptr_t group, int kind, unsigned id)
{
    forbid(group != 5 || kind != 1, "a wrong group or kind");
    members |= 1U << id;
    return 0;
}

CALL(dcgmFieldGroupCreate, UNUSED uintptr_t handle, int count, UNUSED unsigned short *fields,
     const char *name, uintptr_t *group)
{
    if (strcmp(name, field_group) == 0)
        return DUPLICATE_KEY;
    snprintf(field_group, sizeof field_group, "%s", name);
    *group = (uintptr_t)(field_count = count);
    return 0;
}

CALL(dcgmFieldGroupDestroy, UNUSED uintptr_t handle, UNUSED uintptr_t group)
{
    return field_group[0] = '\0';
}

CALL(dcgmWatchFields, UNUSED uintptr_t handle, UNUSED uintptr_t group, UNUSED uintptr_t fields,
     UNUSED long long every_us, UNUSED double age, UNUSED int samples)
{
    if (field_count > scenario_number(-1, "dcgm_most", 64))
        return NEEDS_SEVERAL_PASSES;
    watched = members;
    return 0;
}

static void put_value(char *out, unsigned id, unsigned short field)
{
    int device = FIRST_ID - (int)id;
    char name[16];
    snprintf(name, sizeof name, "dcgm%u", field);
    bool is_integer = field >= 1009;
    double real = scenario_number(device, name, 140737488355328.0);
    int64_t integer = scenario_text(device, name) ? (int64_t)real : 0x7ffffffffffffff0;
    memcpy(out + 8, &id, 4);
    memcpy(out + 12, (unsigned short[]){field, field == 54 ? 's' : is_integer ? 'i' : 'd'}, 4);
    memcpy(out + 16, &(int){field == 54 || watched >> id & 1 ? 0 : NOT_WATCHED}, 4);
    memcpy(out + 24, &(int64_t){(int64_t)(seconds_now() * 1e6)}, 8);
    memcpy(out + 32, is_integer ? (void *)&integer : (void *)&real, 8);
    if (field == 54)
        snprintf(out + 32, 96, "%s", scenario_text(device, "uuid"));
}

CALL(dcgmEntitiesGetLatestValues, UNUSED uintptr_t handle, const unsigned *pairs,
     unsigned pair_count, const unsigned short *fields, unsigned count, UNUSED unsigned flags,
     char *out)
{
    scenario_refresh();
    forbid(pair_count != 1 || pairs[0] != 1, "not one GPU");
    if (scenario_text(-1, "dcgm_drop"))
        return CONNECTION_NOT_VALID;
    memset(out, 0, (size_t)count * VALUE_BYTES);
    for (unsigned i = 0; i < count; i++)
        put_value(out + (size_t)i * VALUE_BYTES, pairs[1], fields[count - 1 - i]);
    return 0;
}
