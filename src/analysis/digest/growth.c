#include "analysis/digest/growth.h"

#include "base/clock.h"
#include "base/text.h"

#define LOOK_BACK_SECONDS 360.0
/* A climb is straight if no point is further from its line than this share of its gain. */
#define STRAIGHT_WITHIN 0.15
/* A later or shorter climb replaces the best so far only if it gained this much more. */
#define CLEARLY_MORE 1.02
/* A table is kept if the job is this many times older than at the last: a few reach far back. */
#define TABLE_AGE_RATIO 1.8
/* The least share of a climb's time, or of the largest gain, that counts. */
#define NOTABLE_SHARE 0.25

static void thin_out(struct jg_buffer *buffer, int64_t now_us)
{
    struct jg_name_list *lists = JG_ITEMS(buffer, struct jg_name_list);
    size_t kept = 0;
    for (size_t i = 0; i < JG_KEPT_LISTS; i++) {
        bool recent = jg_seconds(now_us) - jg_seconds(lists[i].time_us) <= LOOK_BACK_SECONDS;
        if (recent && i % 2 == 0)
            lists[kept++] = lists[i];
    }
    buffer->size = kept * sizeof *lists;
}

void jg_growth_log_add(struct jg_growth_log *log, struct jg_cursor payload)
{
    struct jg_name_list list = {.time_us = jg_get_signed(&payload)};
    JG_AUTO_BUFFER singles = {0};
    struct jg_process_row row;
    for (size_t names = 0; jg_cursor_has_more(&payload) && jg_process_row_get(&payload, &row);) {
        if (row.pid == 0 && names < JG_LISTED_NAMES)
            list.rows[names++] = row;
        else if (row.pid != 0 && JG_ITEM_COUNT(&singles, struct jg_process_row) < JG_LISTED_NAMES)
            jg_buffer_add(&singles, &row, sizeof row);
    }
    if (singles.size == 0)
        return;
    jg_buffer_clear(&log->largest);
    jg_buffer_add(&log->largest, singles.data, singles.size);
    if (JG_ITEM_COUNT(&log->lists, struct jg_name_list) == JG_KEPT_LISTS)
        thin_out(&log->lists, list.time_us);
    jg_buffer_add(&log->lists, &list, sizeof list);
}

static double bytes_of(const struct jg_name_list *list, const char *name)
{
    for (size_t i = 0; i < JG_LISTED_NAMES; i++) {
        if (list->rows[i].count > 0 && strcmp(list->rows[i].name, name) == 0)
            return (double)list->rows[i].peak_kib * JG_KIB;
    }
    return 0;
}

static double seconds_between(const struct jg_name_list *earlier, const struct jg_name_list *later)
{
    return jg_seconds(later->time_us) - jg_seconds(earlier->time_us);
}

static bool is_straight(const struct jg_name_list *foot, const struct jg_name_list *top,
                        const char *name)
{
    double gain = bytes_of(top, name) - bytes_of(foot, name);
    for (const struct jg_name_list *list = foot + 1; list < top; list++) {
        double expected =
            bytes_of(foot, name) + gain * seconds_between(foot, list) / seconds_between(foot, top);
        if (!(fabs(bytes_of(list, name) - expected) <= gain * STRAIGHT_WITHIN))
            return false;
    }
    return true;
}

struct jg_growing_process jg_growth_log_find(const struct jg_growth_log *log, int64_t time_us,
                                             double least_bytes)
{
    const struct jg_name_list *lists = JG_ITEMS(&log->lists, struct jg_name_list);
    size_t count = JG_ITEM_COUNT(&log->lists, struct jg_name_list);
    struct jg_growing_process grower = {0};
    double most = jg_larger(least_bytes, JG_MIB);
    for (size_t name = 0; count > 1 && name < JG_LISTED_NAMES; name++) {
        const struct jg_name_list *top = &lists[count - 1];
        const struct jg_process_row *row = &top->rows[name];
        /* A list is made whenever memory moves, so memory has been flat since the last list. */
        double still = jg_seconds(time_us) - jg_seconds(top->time_us);
        for (const struct jg_name_list *foot = lists; foot < top; foot++) {
            double gain = bytes_of(top, row->name) - bytes_of(foot, row->name);
            double seconds = seconds_between(foot, top);
            if (!(seconds > 0 && seconds <= LOOK_BACK_SECONDS && gain > most * CLEARLY_MORE) ||
                still > jg_larger(seconds * NOTABLE_SHARE, 1) || !is_straight(foot, top, row->name))
                continue;
            most = gain;
            grower = (struct jg_growing_process){"", row->count, gain / seconds, seconds};
            jg_text_copy(grower.name, sizeof grower.name, row->name);
        }
    }
    return grower;
}

static int64_t time_of(const struct jg_buffer *rows)
{
    int64_t time_us = 0;
    JG_EACH_ITEM (row, rows, const struct jg_process_row)
        time_us = jg_max(time_us, row->end_us);
    return time_us;
}

void jg_growth_log_add_table(struct jg_growth_log *log, const struct jg_buffer *rows)
{
    int64_t time_us = time_of(rows);
    if (jg_seconds(time_us) <= TABLE_AGE_RATIO * jg_seconds(log->tables[0].time_us))
        return;
    struct jg_buffer spare = log->tables[JG_KEPT_TABLES - 1].rows;
    memmove(log->tables + 1, log->tables, (JG_KEPT_TABLES - 1) * sizeof *log->tables);
    jg_buffer_clear(&spare);
    jg_buffer_add(&spare, rows->data, rows->size);
    log->tables[0] = (struct jg_past_table){time_us, spare};
}

static double gain_since(const struct jg_past_table *past, const struct jg_process_row *row)
{
    double before = 0;
    JG_EACH_ITEM (old, &past->rows, const struct jg_process_row)
        before = old->pid == row->pid ? jg_real(old->peak_kib) : before;
    return (jg_real(row->peak_kib) - before) * JG_KIB;
}

struct jg_growing_process jg_growth_log_compare(const struct jg_growth_log *log,
                                                const struct jg_buffer *rows, int64_t since_us)
{
    /* The earliest table since `since_us`, unless that leaves too little time to grow in. */
    double now = jg_seconds(time_of(rows)), since = jg_seconds(since_us);
    const struct jg_past_table *past = log->tables;
    while (past < log->tables + JG_KEPT_TABLES - 1 &&
           (jg_seconds(past[1].time_us) >= since ||
            now - jg_seconds(past->time_us) < (now - since) * NOTABLE_SHARE))
        past++;
    struct jg_growing_process grower = {.seconds = now - jg_seconds(past->time_us)};
    double late = now - grower.seconds / 2, most = JG_MIB;
    JG_EACH_ITEM (row, rows, const struct jg_process_row) {
        double gain = row->pid && jg_seconds(row->end_us) >= late ? gain_since(past, row) : 0;
        if (gain > most && past->rows.size > 0 && grower.seconds > 0) {
            most = gain;
            jg_text_copy(grower.name, sizeof grower.name, row->name);
        }
    }
    JG_EACH_ITEM (row, rows, const struct jg_process_row) {
        if (!grower.name[0] || !row->pid || jg_seconds(row->end_us) < late ||
            strcmp(row->name, grower.name) != 0 || !(gain_since(past, row) >= most * NOTABLE_SHARE))
            continue;
        grower.processes++;
        grower.bytes_per_second += gain_since(past, row) / grower.seconds;
    }
    return grower;
}

void jg_growth_log_free(struct jg_growth_log *log)
{
    for (int i = 0; i < JG_KEPT_TABLES; i++)
        jg_buffer_free(&log->tables[i].rows);
    jg_buffer_free(&log->lists);
    jg_buffer_free(&log->largest);
}
