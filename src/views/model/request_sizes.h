/* Sizes as schedulers take them. */
#pragma once

#include <stdio.h>

#include "base/number.h"
#include "base/units.h"

/* Rounded up to whole MiB, and in GiB where those are whole. */
static inline struct jg_label jg_request_size(double bytes, const char *mebi, const char *gibi)
{
    struct jg_label label;
    long long mib = (long long)jg_smaller((bytes + JG_MIB - 1) / JG_MIB, 0x1p52);
    snprintf(label.text, sizeof label.text, "%lld%s", mib % 1024 ? mib : mib / 1024,
             mib % 1024 ? mebi : gibi);
    return label;
}
