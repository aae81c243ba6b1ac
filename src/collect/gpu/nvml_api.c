#include "collect/gpu/nvml_api.h"

#include <dlfcn.h>

struct jg_nvml jg_nvml;

bool jg_nvml_load(void)
{
    /* The name without its version is the toolkit's stub. WSL2 may keep it outside the cache. */
    jg_nvml.library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!jg_nvml.library)
        jg_nvml.library = dlopen("/usr/lib/wsl/lib/libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!jg_nvml.library)
        return false;
#define LOAD(name, symbol, parameters) *(void **)&jg_nvml.name = dlsym(jg_nvml.library, #symbol);
    JG_NVML_FUNCTIONS(LOAD, , , )
    JG_NVML_NEWER_FUNCTIONS(LOAD, , , )
    return jg_nvml.init != NULL;
}

const char *jg_nvml_explain(int code)
{
    switch (code) {
    case JG_NVML_NOT_SUPPORTED:
        return "not supported";
    case JG_NVML_NO_PERMISSION:
        return "no permission";
    case JG_NVML_GPU_IS_LOST:
        return "it has fallen off the bus";
    case JG_NVML_RESET_REQUIRED:
        return "it needs a reset";
    case JG_NVML_OPERATING_SYSTEM:
        return "the system or a cgroup blocks access to it";
    case JG_NVML_LIB_RM_VERSION_MISMATCH:
        return "the library and the kernel's driver have mismatched versions, which a reboot "
               "usually fixes";
    default:
        return "an unknown error";
    }
}
