#include "recording/labels.h"

#include <errno.h>

#include "base/text.h"

const struct jg_field jg_labels_fields[] = {
    JG_FIELD(TEXT, struct jg_labels, name),
    JG_FIELD(BUFFER, struct jg_labels, pairs),
    {0},
};

int jg_labels_set_name(struct jg_labels *labels, const char *name, struct jg_error *error)
{
    struct jg_trimmed trimmed = jg_text_trim(name, strlen(name));
    if (trimmed.size > JG_LONGEST_RUN_NAME)
        return jg_refuse(error, "a name may have %d bytes at most", JG_LONGEST_RUN_NAME);
    jg_text_copy(labels->name, trimmed.size + 1, trimmed.at);
    return 0;
}

static int add_pair(struct jg_labels *labels, const char *pair, size_t size, struct jg_error *error)
{
    const char *equals = memchr(pair, '=', size);
    struct jg_trimmed key = jg_text_trim(pair, equals ? (size_t)(equals - pair) : 0);
    if (key.size == 0)
        return jg_refuse(error, "'%.*s' is not KEY=VALUE, such as lr=0.01",
                         size < 60 ? (int)size : 60, pair);
    struct jg_trimmed value = jg_text_trim(equals + 1, (size_t)(pair + size - equals) - 1);
    if (key.size > JG_LONGEST_LABEL_KEY || value.size > JG_LONGEST_LABEL_VALUE)
        return jg_refuse(error,
                         "'%.30s...' is too long: a key may have %d bytes at most, and a value %d",
                         key.at, JG_LONGEST_LABEL_KEY, JG_LONGEST_LABEL_VALUE);
    struct jg_buffer *pairs = &labels->pairs;
    int count = 0;
    JG_EACH_STRING (other, pairs) {
        if (strncmp(other, key.at, key.size) == 0 && other[key.size] == '=') {
            jg_buffer_remove(pairs, (char *)other, strlen(other) + 1);
            break;
        }
        count++;
    }
    if (count == JG_MOST_LABELS)
        return jg_refuse(error, "a run may have %d labels at most", JG_MOST_LABELS);
    jg_buffer_add(pairs, key.at, key.size);
    jg_buffer_add_byte(pairs, '=');
    jg_buffer_add(pairs, value.at, value.size);
    jg_buffer_add_byte(pairs, '\0');
    return pairs->failed ? jg_fail(error, ENOMEM, "cannot keep the labels") : 0;
}

int jg_labels_add(struct jg_labels *labels, const char *pair, struct jg_error *error)
{
    return add_pair(labels, pair, strlen(pair), error);
}

int jg_labels_add_list(struct jg_labels *labels, const char *list, struct jg_error *error)
{
    static const char separators[] = ",\n";
    while (*list) {
        const char *end = list + strcspn(list, separators);
        /* What has no key of its own goes on with the value before it. */
        for (const char *at = end; *at == ',' && at[1 + strcspn(at + 1, ",\n=")] != '=';) {
            size_t size = strcspn(++at, separators);
            end = jg_text_trim(at, size).size > 0 ? at + size : end;
            at += size;
        }
        size_t size = (size_t)(end - list);
        if (jg_text_trim(list, size).size > 0 && add_pair(labels, list, size, error) < 0)
            return -error->code;
        list = end + strspn(end, separators);
    }
    return 0;
}

void jg_labels_get(struct jg_labels *labels, struct jg_cursor payload)
{
    jg_fields_get(payload, jg_labels_fields, labels);
    JG_AUTO_BUFFER recorded = labels->pairs;
    labels->pairs = (struct jg_buffer){0};
    struct jg_error ignored;
    JG_EACH_STRING (pair, &recorded)
        jg_labels_add(labels, pair, &ignored);
}
