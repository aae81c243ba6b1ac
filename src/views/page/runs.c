#include "views/page/runs.h"

#include "base/text.h"
#include "views/listing/group_request.h"
#include "views/model/sentences.h"
#include "views/page/data.h"
#include "views/page/model.h"

/* Of the jobs' own pages, and of the recordings that are read for them. */
#define MOST_PAGE_BYTES (8 * JG_MIB)
#define MOST_READ_BYTES (256 * JG_MIB)

enum interest {
    OUTLIER = 1,
    FAILED,
    ORDINARY,
};

/* One for each of all the runs, also those that are no row. */
struct place {
    size_t row;
    enum interest interest;
};

static struct place *place_of(const struct jg_buffer *places, const struct jg_runs *runs,
                              const struct jg_listed_run *run)
{
    return JG_ITEMS(places, struct place) + (run - JG_ITEMS(&runs->list, struct jg_listed_run));
}

static void put_column(struct jg_json *json, struct jg_listing *listing,
                       const struct jg_list_column *column)
{
    JG_AUTO_BUFFER text = {0};
    JG_AUTO_BUFFER printable = {0};
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "key", column->key);
    jg_json_string(json, "title", column->title);
    jg_json_open(json, "texts", '[');
    JG_EACH_ROW (row, listing) {
        jg_buffer_clear(&text);
        jg_listing_describe(&text, listing, column, *row);
        jg_buffer_clear(&printable);
        jg_text_add_printable(&printable, jg_buffer_text(&text), SIZE_MAX);
        jg_json_name(json, NULL, jg_buffer_text(&printable));
    }
    jg_json_close(json, ']');
    jg_json_bool(json, "is_text", column->kind >= JG_LIST_TEXT);
    jg_json_open(json, "numbers", '[');
    JG_EACH_ROW (row, listing) {
        if (column->kind >= JG_LIST_GAUGE && column->kind != JG_LIST_TEXT)
            jg_json_exact(json, NULL, jg_listing_value(listing, column, *row).number);
        else if (column->kind != JG_LIST_TEXT)
            jg_json_number(json, NULL, jg_listing_value(listing, column, *row).number);
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

static void put_columns(struct jg_json *json, struct jg_listing *listing)
{
    jg_json_open(json, "columns", '[');
    JG_EACH_COLUMN (column, listing) {
        if (jg_listing_shows(listing, column))
            put_column(json, listing, column);
    }
    jg_json_close(json, ']');
}

static void put_text(struct jg_json *json, const char *key, struct jg_buffer *text)
{
    jg_json_name(json, key, jg_buffer_text(text));
    jg_buffer_clear(text);
}

static void put_group(struct jg_json *json, struct jg_listing *listing,
                      const struct jg_run_group *group, const struct jg_buffer *places)
{
    const struct jg_runs *runs = listing->runs;
    JG_AUTO_BUFFER text = {0};
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "title", jg_group_title(group));
    jg_describe_group_heading(&text, group);
    put_text(json, "heading", &text);
    jg_describe_group_request(&text, runs, group, &group->advice);
    put_text(json, "line", &text);
    jg_describe_request_for_rest(&text, runs, group);
    put_text(json, "rest", &text);
    jg_list_group_notes(&text, listing, group);
    jg_json_strings(json, "notes", &text);
    jg_json_open(json, "rows", '[');
    JG_EACH_MEMBER_OF (member, group) {
        struct place *place = place_of(places, runs, member->run);
        place->interest = jg_is_outlier(member) ? OUTLIER : place->interest;
        jg_json_integer(json, NULL, (int64_t)place->row);
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

static void put_grouping(struct jg_json *json, struct jg_grouping *grouping,
                         const struct jg_buffer *places)
{
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "title", grouping->title);
    put_columns(json, &grouping->listing);
    jg_json_open(json, "groups", '[');
    JG_EACH_ROW (row, &grouping->listing)
        put_group(json, &grouping->listing, *row, places);
    jg_json_close(json, ']');
    jg_json_close(json, '}');
    json->out->failed |= jg_listing_has_failed(&grouping->listing);
}

static bool has_a_key(const struct jg_grouping *grouping)
{
    JG_EACH_ITEM (group, &grouping->groups.list, const struct jg_run_group) {
        if (group->key[0])
            return true;
    }
    return false;
}

static void put_groupings(struct jg_json *json, struct jg_listing *runs, struct jg_grouping *first,
                          const struct jg_buffer *places)
{
    static const char *const usual[] = {"name", "array", "user", "account"};
    jg_json_open(json, "groupings", '[');
    if (first)
        put_grouping(json, first, places);
    for (size_t i = 0; i < JG_COUNT(usual); i++) {
        JG_AUTO_GROUPING grouping = {0};
        struct jg_error not_chosen;
        if (!(first && strcmp(first->key, usual[i]) == 0) &&
            jg_grouping_make(&grouping, runs, usual[i], &not_chosen) == 0 && has_a_key(&grouping))
            put_grouping(json, &grouping, places);
    }
    jg_json_close(json, ']');
}

static void put_rows(struct jg_json *json, const struct jg_listing *listing)
{
    JG_AUTO_BUFFER paths = {0};
    jg_json_open(json, "rows", '[');
    JG_EACH_ROW (row, listing) {
        const struct jg_listed_run *run = *row;
        for (size_t i = 0; i < run->entry_count; i++) {
            jg_buffer_add_text(&paths, i > 0 ? " " : "");
            jg_text_add_shell_word(&paths, jg_run_entries(listing->runs, run)[i].path);
        }
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "id", jg_run_text(listing->runs, run, JG_RUN_ID));
        jg_json_string(json, "tone", jg_page_tone(jg_outcome_tone(run->overview.outcome)));
        jg_json_bool(json, "is_nested", run->is_nested);
        put_text(json, "paths", &paths);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

struct room {
    int64_t page_bytes, read_bytes;
};

static void put_page(struct jg_json *json, const struct jg_runs *runs,
                     const struct jg_listed_run *run, size_t row, struct room *room)
{
    const struct jg_catalog_entry *entries = jg_run_entries(runs, run);
    int64_t bytes = 0;
    for (size_t i = 0; i < run->entry_count; i++)
        bytes += entries[i].identity.file_bytes;
    if (bytes == 0 || bytes > room->read_bytes || room->page_bytes <= 0)
        return;
    room->read_bytes -= bytes;
    JG_AUTO_JOB job;
    JG_AUTO_BUFFER data = {0};
    struct jg_error ignored;
    if (jg_job_read(&job, entries, run->entry_count, &ignored) < 0 ||
        jg_page_data(&data, &job, &ignored) < 0)
        return;
    room->page_bytes -= (int64_t)data.size;
    jg_buffer_printf(json->out, "%s\"%zu\": ", json->has_member ? ", " : "", row);
    jg_buffer_add(json->out, data.data, data.size);
    json->has_member = true;
}

/* Outliers first, then failures, and then the last rows. */
static void put_pages(struct jg_json *json, const struct jg_listing *listing,
                      const struct jg_buffer *places)
{
    struct room room = {MOST_PAGE_BYTES, MOST_READ_BYTES};
    jg_json_open(json, "pages", '{');
    for (enum interest interest = OUTLIER; interest <= ORDINARY; interest++) {
        for (size_t row = jg_listing_count(listing); row-- > 0;) {
            const struct jg_listed_run *run = JG_ITEMS(&listing->rows, const void *)[row];
            if (place_of(places, listing->runs, run)->interest == interest)
                put_page(json, listing->runs, run, row, &room);
        }
    }
    jg_json_close(json, '}');
}

void jg_page_runs_data(struct jg_buffer *out, struct jg_listing *runs, struct jg_grouping *first,
                       bool has_pages)
{
    JG_AUTO_BUFFER places = {0};
    JG_EACH_ITEM (run, &runs->runs->list, const struct jg_listed_run) {
        struct place place = {0, jg_outcome_is_failure(run->overview.outcome) ? FAILED : ORDINARY};
        jg_buffer_add(&places, &place, sizeof place);
    }
    out->failed |= places.failed || jg_listing_has_failed(runs);
    if (out->failed)
        return;
    size_t count = 0;
    JG_EACH_ROW (row, runs)
        place_of(&places, runs->runs, *row)->row = count++;

    struct jg_json json = {.out = out};
    jg_json_open(&json, NULL, '{');
    jg_json_integer(&json, "count", (int64_t)JG_ITEM_COUNT(&places, struct place));
    put_rows(&json, runs);
    put_columns(&json, runs);
    put_groupings(&json, runs, first, &places);
    if (has_pages)
        put_pages(&json, runs, &places);
    jg_json_close(&json, '}');
}
