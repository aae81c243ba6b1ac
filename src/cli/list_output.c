#include "cli/list_output.h"

#include <unistd.h>

#include "cli/page_file.h"
#include "cli/reading.h"
#include "options/console.h"
#include "views/export/listing.h"
#include "views/json/job.h"
#include "views/json/listing.h"
#include "views/page/page.h"
#include "views/text/listing.h"

enum {
    PIECE_BYTES = 64 << 10
};

static void add_report(void *json, struct jg_job *job)
{
    jg_view_json(json, job, SIZE_MAX);
}

/* Each row of JSON has a line to itself, unless it is a whole report. */
static int print_rows(enum jg_list_form form, struct jg_listing *listing, bool are_groups)
{
    const struct jg_runs *runs = listing->runs;
    JG_AUTO_BUFFER out = {0};
    struct jg_json array = {.out = &out, .indented = true};
    int exit_code = 0;
    if (form == JG_AS_CSV)
        jg_csv_add_keys(&out, listing);
    else
        jg_json_open(&array, NULL, '[');
    JG_EACH_ROW (row, listing) {
        const struct jg_listed_run *run = *row;
        if (form == JG_AS_CSV) {
            jg_csv_add_row(&out, listing, *row);
        } else if (are_groups) {
            jg_json_group(&array, listing, *row);
        } else if (form == JG_AS_REPORTS) {
            exit_code |= jg_reading_one(jg_run_entries(runs, run), run->entry_count,
                                        !run->has_overview, add_report, &array);
        } else {
            jg_buffer_add_text(&out, array.has_member ? ",\n" : "\n");
            jg_json_run(&(struct jg_json){.out = &out, .depth = 1}, runs, run);
            array.has_member = true;
        }
        if (out.size < PIECE_BYTES)
            continue;
        if (jg_print(&out) != 0)
            return JG_EXIT_FAILURE;
        jg_buffer_clear(&out);
    }
    if (form != JG_AS_CSV)
        jg_json_close(&array, ']');
    return jg_print(&out) | exit_code;
}

int jg_list_output(enum jg_list_form form, struct jg_listing *runs, struct jg_grouping *grouping,
                   const char *page_path)
{
    struct jg_listing *listing = grouping ? &grouping->listing : runs;
    JG_AUTO_BUFFER out = {.failed = jg_listing_has_failed(runs) || jg_listing_has_failed(listing)};
    struct jg_style style = jg_style_for(STDOUT_FILENO);
    if (out.failed)
        return jg_print(&out);
    if (form == JG_AS_PAGE) {
        JG_AUTO_BUFFER page = {0};
        jg_page_of_runs(&page, runs, grouping);
        int exit_code = jg_deliver_page(&out, &page, page_path);
        return exit_code | jg_print(&out);
    }
    if (form != JG_AS_TABLE && form != JG_AS_PROFILE)
        return print_rows(form, listing, grouping != NULL);
    if (form == JG_AS_PROFILE)
        jg_export_snakemake_profile(&out, listing);
    else
        jg_view_listing(&out, &style, listing);
    if (form == JG_AS_TABLE && grouping)
        jg_view_group_requests(&out, &style, listing);
    return jg_print(&out);
}
