/* What stands around every view: the job's name and verdict, the tabs and the keys. */
#include <ctype.h>
#include <curses.h>
#include <stdio.h>

#include "top/screen/prose.h"
#include "top/screen/screen.h"

enum {
    LEAST_COMMAND_WIDTH = 16,
    LEAST_HEIGHT_FOR_KEYS = 5,
    LEAST_HEIGHT_FOR_TABS = 8,
    LEAST_HEIGHT_FOR_AIR = 30,
    NOTICE_WIDTH = 64
};

static const char *const titles[JG_VIEWS] = {"Overview", "History", "Processes", "GPUs",
                                             "Ranks",    "Phases",  "Alerts",    "Findings"};

static void draw_headline(struct jg_box line, const struct jg_snapshot *snapshot)
{
    const char *command = jg_buffer_text(&snapshot->command),
               *place = jg_buffer_text(&snapshot->place);
    int verdict_width = jg_width_of(jg_buffer_text(&snapshot->verdict)) + 1;
    jg_take_left(&line, 1);
    int spare = line.width - verdict_width - jg_width_of(place) - 3;
    if (snapshot->is_focused) {
        jg_put(&line, JG_INK_CHOSEN, place);
        jg_take_left(&line, 1);
    } else if (spare >= jg_min(jg_width_of(command), 2 * LEAST_COMMAND_WIDTH)) {
        jg_take_right(&line, 1);
        jg_put_right(&line, JG_FAINT, place);
        jg_take_right(&line, 2);
    }
    int room = (int)jg_max(line.width - verdict_width, jg_min(LEAST_COMMAND_WIDTH, line.width / 3));
    struct jg_box name = jg_take_left(&line, (int)jg_min(room, jg_width_of(command)));
    jg_put(&name, JG_BOLD, command);
    jg_take_left(&line, 1);
    jg_put(&line, (int)snapshot->ink, jg_buffer_text(&snapshot->verdict));
}

static void draw_tabs(struct jg_box line, const struct jg_screen *screen)
{
    int needed = 0;
    for (int view = 0; view < JG_VIEWS; view++)
        needed += jg_width_of(titles[view]) + 3;
    bool has_titles = needed < line.width, is_roomy = needed + JG_VIEWS <= line.width;
    for (int view = 0; view < JG_VIEWS; view++) {
        bool is_chosen = view == (int)screen->view && !screen->shows_help;
        bool calls = (view == JG_VIEW_ALERTS && screen->snapshot->alert_times.size > 0) ||
                     (view == JG_VIEW_FINDINGS && screen->snapshot->finding_count > 0);
        bool has = jg_screen_has(screen, (enum jg_view)view);
        int ink = is_chosen ? JG_INK_CHOSEN : calls ? JG_DOUBTFUL : has ? JG_PLAIN : JG_FAINT;
        if (is_chosen)
            jg_put(&line, ink, " ");
        else
            jg_take_left(&line, 1);
        jg_put(&line,
               is_chosen ? ink
               : has     ? JG_INK_KEY
                         : JG_FAINT,
               (char[]){(char)('1' + view), '\0'});
        if (has_titles || is_chosen) {
            jg_put(&line, ink, " ");
            jg_put(&line, ink, titles[view]);
        }
        /* The blank before the next one's number, so that the tabs never shift. */
        struct jg_box after = line;
        jg_put(is_roomy ? &line : &after, ink, " ");
    }
}

static void add_key(struct jg_box *line, const char *key, const char *meaning)
{
    if (jg_width_of(key) + jg_width_of(meaning) + 2 > line->width)
        return;
    jg_take_left(line, 1);
    jg_put(line, JG_INK_KEY, key);
    jg_take_left(line, 1);
    jg_put(line, JG_PLAIN, meaning);
    jg_take_left(line, 1);
}

static void draw_keys(struct jg_box line, const struct jg_screen *screen, bool has_job)
{
    char state[40] = "";
    if (screen->is_paused)
        snprintf(state, sizeof state, " paused ");
    else if (has_job && screen->loading)
        snprintf(state, sizeof state, " reading %.0f%% ", 100 * screen->loading->progress);
    jg_put_right(&line, JG_INK_CHOSEN, state);
    add_key(&line, "q", "quit");
    add_key(&line, screen->shows_help ? "Esc" : "?", screen->shows_help ? "back" : "help");
    if (!has_job || screen->shows_help)
        return;
    enum jg_view view = screen->view;
    add_key(&line, jg_glyph(JG_GLYPH_LEFT_RIGHT), "views");
    if (screen->wish.focus)
        add_key(&line, "Esc", "all ranks");
    if (view == JG_VIEW_RANKS && jg_screen_has(screen, view))
        add_key(&line, "Enter", "open");
    if (view != JG_VIEW_OVERVIEW && jg_screen_has(screen, view))
        add_key(&line, jg_glyph(JG_GLYPH_UP_DOWN), "move");
    if (jg_screen_table(screen, view) && jg_screen_has(screen, view))
        add_key(&line, "s", "sort");
    if (screen->grids[view].sorted_by)
        add_key(&line, "r", "reverse");
    snprintf(state, sizeof state, "zoom: %s", jg_zooms[screen->wish.zoom].title);
    if ((view <= JG_VIEW_HISTORY || view == JG_VIEW_GPUS) &&
        jg_screen_next_zoom(screen) != screen->wish.zoom)
        add_key(&line, "z", state);
    if (screen->snapshot->is_running)
        add_key(&line, "p", screen->is_paused ? "resume" : "pause");
}

/* While there is no job to show. */
static void draw_notice(struct jg_box box, const struct jg_snapshot *snapshot)
{
    jg_take_left(&box, (box.width - NOTICE_WIDTH) / 2);
    box.width = (int)jg_min(box.width, NOTICE_WIDTH);
    jg_take_top(&box, (box.height - 5) / 2);
    struct jg_passage passage = {.ink = JG_BOLD};
    snprintf(passage.text, sizeof passage.text, "%.550s",
             snapshot ? snapshot->message : "Looking for the job's recordings");
    passage.text[0] = (char)toupper((unsigned char)passage.text[0]);
    jg_take_top(&box, jg_draw_passages(box, &passage, 1, 0, 0));
    if (snapshot && snapshot->kind == JG_SNAPSHOT_WAITING) {
        jg_put(&box, JG_FAINT, "Waiting for a job to write there.");
    } else if (snapshot) {
        char percent[16];
        snprintf(percent, sizeof percent, " %3.0f%%", 100 * snapshot->progress);
        jg_put_right(&box, JG_PLAIN, percent);
        jg_draw_bar(box, JG_INFO, snapshot->progress, NAN);
    }
}

void jg_screen_draw(struct jg_screen *screen)
{
    werase(stdscr);
    struct jg_box box = {0, 0, COLS, LINES};
    bool has_job = screen->snapshot && screen->snapshot->kind == JG_SNAPSHOT_JOB;
    draw_keys(jg_take_bottom(&box, LINES >= LEAST_HEIGHT_FOR_KEYS), screen, has_job);
    if (has_job) {
        draw_headline(jg_take_top(&box, 1), screen->snapshot);
        draw_tabs(jg_take_top(&box, LINES >= LEAST_HEIGHT_FOR_TABS), screen);
        jg_take_top(&box, LINES >= LEAST_HEIGHT_FOR_AIR);
    }
    screen->page_rows = (int)jg_max(box.height - 2, 1);
    if (screen->shows_help)
        jg_screen_draw_help(screen, box);
    else if (has_job)
        jg_screen_draw_view(screen, box);
    else
        draw_notice(box, screen->loading ? screen->loading : screen->snapshot);
    wrefresh(stdscr);
}
