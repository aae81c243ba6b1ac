/* What a recording says of the system's limits, and of its filesystems at the end. */
#pragma once

#include "recording/system_limits.h"

/* Zeroed, it is empty. */
struct jg_limit_records {
    struct jg_buffer limits;      /* of struct jg_limit_record */
    struct jg_buffer jvms;        /* of struct jg_java_record */
    struct jg_buffer filesystems; /* of struct jg_filesystem_record */
    struct jg_log_record log;
};

/* Ignores records of other types. */
void jg_limit_records_add(struct jg_limit_records *records, const struct jg_record *record);
void jg_limit_records_free(struct jg_limit_records *records);
