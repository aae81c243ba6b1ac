#include "collect/tree/largest.h"

#include "base/text.h"

enum {
    LISTED = 5,
    NAMES = 32
};

static struct jg_process_row *smallest(struct jg_process_row *rows, size_t count)
{
    struct jg_process_row *found = rows;
    for (size_t i = 1; i < count; i++)
        found = rows[i].peak_kib < found->peak_kib ? &rows[i] : found;
    return found;
}

static void keep_if_large(struct jg_process_row *rows, size_t count,
                          const struct jg_process_row *row)
{
    struct jg_process_row *place = smallest(rows, count);
    if (place->peak_kib < row->peak_kib)
        *place = *row;
}

static void add_to_name(struct jg_process_row *names, struct jg_process_row row)
{
    for (size_t i = 0; i < NAMES; i++) {
        if (names[i].count && strcmp(names[i].name, row.name) == 0) {
            names[i].count++;
            names[i].peak_kib += row.peak_kib;
            return;
        }
    }
    row.pid = 0;
    keep_if_large(names, NAMES, &row);
}

void jg_largest_put(const struct jg_members *members, const struct jg_memory_meter *memory,
                    int64_t now_us, struct jg_buffer *out)
{
    struct jg_process_row names[NAMES] = {0};
    struct jg_process_row listed[2 * LISTED] = {0};
    JG_EACH_MEMBER (member, members) {
        struct jg_process_row row = {
            .pid = member->pid, .count = 1, .peak_kib = jg_memory_of_member(memory, member)};
        jg_text_copy(row.name, sizeof row.name, member->stat.name);
        keep_if_large(listed, LISTED, &row);
        add_to_name(names, row);
    }
    for (size_t i = 0; i < NAMES; i++)
        keep_if_large(listed + LISTED, LISTED, &names[i]);
    jg_put_signed(out, now_us);
    for (size_t i = 0; i < JG_COUNT(listed); i++) {
        if (listed[i].count)
            jg_process_row_put(out, &listed[i]);
    }
}
