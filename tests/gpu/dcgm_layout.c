/* Holds our declarations against DCGM's headers. It only has to compile. No registry has them, so
 * it is built where DCGM is installed, or with -DDCGM_HEADERS=FOLDER. */
#include <dcgm_agent.h>

#include "collect/gpu/dcgm_api.h"
#include "same.h"

SAME_VALUE(JG_DCGM_OK, DCGM_ST_OK);
SAME_VALUE(JG_DCGM_CONNECTION_NOT_VALID, DCGM_ST_CONNECTION_NOT_VALID);
SAME_VALUE(JG_DCGM_CONNECT_VERSION, dcgmConnectV2Params_version2);
SAME_VALUE(JG_DCGM_VALUE_VERSION, dcgmFieldValue_version2);
SAME_VALUE(JG_DCGM_MOST_DEVICES, DCGM_MAX_NUM_DEVICES);
SAME_VALUE(JG_DCGM_EMPTY_GROUP, DCGM_GROUP_EMPTY);
SAME_VALUE(JG_DCGM_GPU_ENTITY, DCGM_FE_GPU);
SAME_VALUE(JG_DCGM_UUID_FIELD, DCGM_FI_DEV_UUID);
SAME_VALUE(JG_DCGM_LIVE_DATA, DCGM_FV_FLAG_LIVE_DATA);
SAME_VALUE(1001, DCGM_FI_PROF_GR_ENGINE_ACTIVE);
SAME_VALUE(1002, DCGM_FI_PROF_SM_ACTIVE);
SAME_VALUE(1003, DCGM_FI_PROF_SM_OCCUPANCY);
SAME_VALUE(1004, DCGM_FI_PROF_PIPE_TENSOR_ACTIVE);
SAME_VALUE(1005, DCGM_FI_PROF_DRAM_ACTIVE);
SAME_VALUE(1006, DCGM_FI_PROF_PIPE_FP64_ACTIVE);
SAME_VALUE(1007, DCGM_FI_PROF_PIPE_FP32_ACTIVE);
SAME_VALUE(1008, DCGM_FI_PROF_PIPE_FP16_ACTIVE);
SAME_VALUE(1009, DCGM_FI_PROF_PCIE_TX_BYTES);
SAME_VALUE(1010, DCGM_FI_PROF_PCIE_RX_BYTES);
SAME_VALUE(1011, DCGM_FI_PROF_NVLINK_TX_BYTES);
SAME_VALUE(1012, DCGM_FI_PROF_NVLINK_RX_BYTES);

SAME_SIZE(jg_dcgm_connection, dcgmConnectV2Params_t);
SAME_MEMBER(jg_dcgm_connection, persists, dcgmConnectV2Params_t, persistAfterDisconnect);
SAME_MEMBER(jg_dcgm_connection, timeout_ms, dcgmConnectV2Params_t, timeoutMs);
SAME_MEMBER(jg_dcgm_connection, is_unix_socket, dcgmConnectV2Params_t, addressIsUnixSocket);
SAME_SIZE(jg_dcgm_entity, dcgmGroupEntityPair_t);
SAME_MEMBER(jg_dcgm_entity, kind, dcgmGroupEntityPair_t, entityGroupId);
SAME_MEMBER(jg_dcgm_entity, id, dcgmGroupEntityPair_t, entityId);
SAME_SIZE(jg_dcgm_value, dcgmFieldValue_v2);
SAME_MEMBER(jg_dcgm_value, entity_id, dcgmFieldValue_v2, entityId);
SAME_MEMBER(jg_dcgm_value, field, dcgmFieldValue_v2, fieldId);
SAME_MEMBER(jg_dcgm_value, type, dcgmFieldValue_v2, fieldType);
SAME_MEMBER(jg_dcgm_value, status, dcgmFieldValue_v2, status);
SAME_MEMBER(jg_dcgm_value, time_us, dcgmFieldValue_v2, ts);
SAME_MEMBER(jg_dcgm_value, value.real, dcgmFieldValue_v2, value.dbl);

#define SAME_FUNCTION(name, symbol, parameters)                                               \
    _Static_assert(__builtin_types_compatible_p(__typeof__(symbol), dcgmReturn_t parameters), \
                   #symbol);
#define ENUM(theirs) theirs
#define POINTER(ours, theirs) theirs *
JG_DCGM_FUNCTIONS(SAME_FUNCTION, ENUM, POINTER)
