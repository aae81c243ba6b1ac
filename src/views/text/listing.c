#include "views/text/listing.h"

#include <limits.h>

#include "base/text.h"
#include "views/listing/group_columns.h"
#include "views/listing/group_request.h"
#include "views/text/grid.h"

static void fill(struct jg_text_grid *grid, struct jg_listing *listing, bool has_room)
{
    JG_AUTO_BUFFER shown = {0};
    JG_AUTO_BUFFER cell = {0};
    JG_EACH_COLUMN (column, listing) {
        if ((has_room || column->presence != JG_IF_ROOM) && jg_listing_shows(listing, column) &&
            jg_buffer_push(&shown, column, sizeof *column))
            jg_text_grid_add_column(grid, column->title,
                                    column->kind < JG_LIST_DATE || column->kind == JG_LIST_GAUGE);
    }
    JG_EACH_ROW (row, listing) {
        JG_EACH_ITEM (column, &shown, const struct jg_list_column) {
            jg_buffer_clear(&cell);
            jg_listing_describe(&cell, listing, column, *row);
            jg_text_grid_add_cell(grid, 0, cell.size ? cell.data : "-", PATH_MAX);
        }
    }
    grid->cells.failed |= shown.failed || cell.failed;
}

void jg_view_listing(struct jg_buffer *out, const struct jg_style *style,
                     struct jg_listing *listing)
{
    JG_AUTO_TEXT_GRID grid = {0};
    if (jg_listing_count(listing) == 0)
        return;
    fill(&grid, listing, true);
    if (style->columns > 0 && jg_text_grid_width(&grid) > style->columns &&
        !listing->are_columns_chosen) {
        jg_text_grid_free(&grid);
        fill(&grid, listing, false);
    }
    jg_text_grid_print(out, style, &grid, "");
}

/* sbatch and qsub pass over a directive that is indented. */
static void add_line(struct jg_buffer *out, const struct jg_style *style,
                     const struct jg_buffer *line)
{
    jg_style_tone(out, style, JG_BOLD);
    JG_AUTO_BUFFER copy = {0};
    jg_buffer_add_text(&copy, jg_buffer_text(line));
    for (char *rest = copy.data, *part; (part = strsep(&rest, "\n"));) {
        jg_text_add_printable(out, part, SIZE_MAX);
        jg_buffer_add_text(out, rest ? "\n" : "");
    }
    jg_style_tone(out, style, JG_PLAIN);
    jg_buffer_add_byte(out, '\n');
}

static void add_request(struct jg_buffer *out, const struct jg_style *style,
                        struct jg_listing *listing, const struct jg_run_group *group)
{
    const struct jg_runs *runs = listing->runs;
    JG_AUTO_BUFFER line = {0};
    JG_AUTO_BUFFER notes = {0};
    jg_buffer_add_byte(out, '\n');
    jg_text_add_printable(out, jg_group_title(group), SIZE_MAX);
    jg_describe_group_request(&line, runs, group, &group->advice);
    if (line.size > 0) {
        jg_buffer_add_text(out, ". ");
        jg_describe_group_heading(out, group);
    }
    jg_buffer_add_text(out, ":\n");
    if (line.size > 0)
        add_line(out, style, &line);
    jg_list_group_notes(&notes, listing, group);
    JG_EACH_STRING (note, &notes)
        jg_style_paragraph(out, style, note);
    jg_buffer_clear(&line);
    jg_describe_request_for_rest(&line, runs, group);
    if (line.size > 0)
        jg_style_paragraph(out, &(struct jg_style){0}, jg_buffer_text(&line));
}

void jg_view_group_requests(struct jg_buffer *out, const struct jg_style *style,
                            struct jg_listing *groups)
{
    JG_EACH_ROW (row, groups)
        add_request(out, style, groups, *row);
}
