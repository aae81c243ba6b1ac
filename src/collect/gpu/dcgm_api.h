/* The few parts of NVIDIA's DCGM client library that we use. tests/gpu/dcgm_layout.c holds them
 * against the real headers. */
#pragma once

#include <stdint.h>

enum {
    JG_DCGM_OK = 0,
    JG_DCGM_CONNECTION_NOT_VALID = -21,
    JG_DCGM_CONNECT_VERSION = 0x02000010,
    JG_DCGM_VALUE_VERSION = 0x02001020,
    JG_DCGM_MOST_DEVICES = 32,
    JG_DCGM_EMPTY_GROUP = 1,
    JG_DCGM_GPU_ENTITY = 1,
    JG_DCGM_UUID_FIELD = 54,
    JG_DCGM_LIVE_DATA = 1,
};

struct jg_dcgm_connection {
    unsigned version, persists, timeout_ms, is_unix_socket;
};

struct jg_dcgm_entity {
    unsigned kind, id;
};

struct jg_dcgm_value {
    unsigned version, entity_kind, entity_id;
    unsigned short field, type;
    int status;
    unsigned unused;
    int64_t time_us;
    union {
        int64_t integer;
        double real;
        char text[4096];
    } value;
};

/* Our name, symbol and parameters. E is an enum, and P(ours, theirs) a struct pointer. */
/* clang-format off */
#define JG_DCGM_FUNCTIONS(F, E, P) \
    F(init, dcgmInit, (void)) \
    F(connect, dcgmConnect_v2, (const char *, P(connection, dcgmConnectV2Params_t), uintptr_t *)) \
    F(disconnect, dcgmDisconnect, (uintptr_t)) \
    F(devices, dcgmGetAllSupportedDevices, (uintptr_t, unsigned *, int *)) \
    F(create_group, dcgmGroupCreate, (uintptr_t, E(dcgmGroupType_t), const char *, uintptr_t *)) \
    F(add_entity, dcgmGroupAddEntity, \
      (uintptr_t, uintptr_t, E(dcgm_field_entity_group_t), unsigned)) \
    F(create_fields, dcgmFieldGroupCreate, \
      (uintptr_t, int, const unsigned short *, const char *, uintptr_t *)) \
    F(destroy_fields, dcgmFieldGroupDestroy, (uintptr_t, uintptr_t)) \
    F(watch, dcgmWatchFields, (uintptr_t, uintptr_t, uintptr_t, long long, double, int)) \
    F(update, dcgmUpdateAllFields, (uintptr_t, int)) \
    F(latest, dcgmEntitiesGetLatestValues, \
      (uintptr_t, P(entity, dcgmGroupEntityPair_t), unsigned, unsigned short *, unsigned, unsigned, \
       P(value, dcgmFieldValue_v2)))
/* clang-format on */
