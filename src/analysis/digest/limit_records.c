#include "analysis/digest/limit_records.h"

enum {
    MOST_RECORDS = 64
};

static void add(struct jg_buffer *list, const struct jg_field *fields, struct jg_cursor payload,
                void *item, size_t size)
{
    jg_fields_get(payload, fields, item);
    if (list->size < MOST_RECORDS * size)
        jg_buffer_add(list, item, size);
}

void jg_limit_records_add(struct jg_limit_records *records, const struct jg_record *record)
{
    if (record->type == JG_RECORD_LIMIT)
        add(&records->limits, jg_limit_record_fields, record->payload, &(struct jg_limit_record){0},
            sizeof(struct jg_limit_record));
    else if (record->type == JG_RECORD_JAVA)
        add(&records->jvms, jg_java_record_fields, record->payload, &(struct jg_java_record){0},
            sizeof(struct jg_java_record));
    else if (record->type == JG_RECORD_FILESYSTEM)
        add(&records->filesystems, jg_filesystem_record_fields, record->payload,
            &(struct jg_filesystem_record){0}, sizeof(struct jg_filesystem_record));
    else if (record->type == JG_RECORD_LOG)
        jg_fields_get(record->payload, jg_log_record_fields, &records->log);
}

void jg_limit_records_free(struct jg_limit_records *records)
{
    jg_buffer_free(&records->limits);
    jg_buffer_free(&records->jvms);
    jg_buffer_free(&records->filesystems);
}
