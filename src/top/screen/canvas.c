#include "top/screen/canvas.h"

#include <curses.h>
#include <wchar.h>

#include "base/text.h"

enum {
    LONGEST_ESCAPE = 12
};

#define LEAST_VISIBLE_SHARE 0.005

static bool is_utf8_terminal, draws_blocks;
static attr_t attributes[JG_INKS];
static bool is_coloured[JG_INKS];

void jg_canvas_begin(bool is_utf8, bool has_blocks, bool may_colour)
{
    static const struct {
        short front, back;
        attr_t with_colour, without;
    } inks[JG_INKS] = {
        [JG_PLAIN] = {-1, -1, A_NORMAL, A_NORMAL},
        [JG_BOLD] = {-1, -1, A_BOLD, A_BOLD},
        [JG_FAINT] = {-1, -1, A_DIM, A_DIM},
        [JG_GOOD] = {COLOR_GREEN, -1, A_NORMAL, A_NORMAL},
        [JG_DOUBTFUL] = {COLOR_YELLOW, -1, A_NORMAL, A_BOLD},
        [JG_BAD] = {COLOR_RED, -1, A_BOLD, A_BOLD},
        [JG_INFO] = {COLOR_CYAN, -1, A_NORMAL, A_NORMAL},
        [JG_INK_MEMORY] = {COLOR_CYAN, -1, A_NORMAL, A_NORMAL},
        [JG_INK_CPU] = {COLOR_GREEN, -1, A_NORMAL, A_NORMAL},
        [JG_INK_GPU] = {COLOR_MAGENTA, -1, A_NORMAL, A_NORMAL},
        [JG_INK_OTHER] = {COLOR_BLUE, -1, A_BOLD, A_NORMAL},
        [JG_INK_HEADING] = {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_BOLD | A_UNDERLINE},
        [JG_INK_CHOSEN] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
        [JG_INK_KEY] = {COLOR_CYAN, -1, A_BOLD, A_BOLD},
    };
    is_utf8_terminal = is_utf8;
    draws_blocks = has_blocks;
    bool has_colour =
        may_colour && has_colors() && start_color() == OK && use_default_colors() == OK;
    for (int i = 0; i < JG_INKS; i++) {
        attributes[i] = has_colour ? inks[i].with_colour : inks[i].without;
        is_coloured[i] = has_colour && inks[i].front >= 0 &&
                         init_pair((short)i, inks[i].front, inks[i].back) == OK;
    }
}

const char *jg_glyph(int glyph)
{
    static const char *const glyphs[][2] = {
        [JG_GLYPH_BAR] = {"#", "■"},
        [JG_GLYPH_TRACK] = {".", "·"},
        [JG_GLYPH_PEAK] = {"|", "│"},
        [JG_GLYPH_LIMIT] = {"-", "╌"},
        [JG_GLYPH_RULE] = {"-", "─"},
        [JG_GLYPH_AXIS] = {"|", "│"},
        [JG_GLYPH_CORNER] = {"+", "└"},
        [JG_GLYPH_TRUNK] = {"|  ", "│  "},
        [JG_GLYPH_BRANCH] = {"|- ", "├─ "},
        [JG_GLYPH_LAST_BRANCH] = {"`- ", "└─ "},
        [JG_GLYPH_CUT] = {"~", "…"},
        [JG_GLYPH_RISING] = {"^", "▲"},
        [JG_GLYPH_FALLING] = {"v", "▼"},
        [JG_GLYPH_UP_DOWN] = {"j/k", "↑↓"},
        [JG_GLYPH_LEFT_RIGHT] = {"Tab", "←→"},
        [JG_GLYPH_EIGHTH] = {"_", "▁"},
        {"_", "▂"},
        {".", "▃"},
        {".", "▄"},
        {":", "▅"},
        {":", "▆"},
        {"#", "▇"},
        {"#", "█"},
    };
    return glyphs[glyph][draws_blocks];
}

struct jg_box jg_take_top(struct jg_box *box, int height)
{
    struct jg_box part = {box->x, box->y, box->width, (int)jg_clamp(height, 0, box->height)};
    box->y += part.height;
    box->height -= part.height;
    return part;
}

struct jg_box jg_take_bottom(struct jg_box *box, int height)
{
    height = (int)jg_clamp(height, 0, box->height);
    box->height -= height;
    return (struct jg_box){box->x, box->y + box->height, box->width, height};
}

struct jg_box jg_take_left(struct jg_box *box, int width)
{
    struct jg_box part = {box->x, box->y, (int)jg_clamp(width, 0, box->width), box->height};
    box->x += part.width;
    box->width -= part.width;
    return part;
}

struct jg_box jg_take_right(struct jg_box *box, int width)
{
    width = (int)jg_clamp(width, 0, box->width);
    box->width -= width;
    return (struct jg_box){box->x + box->width, box->y, width, box->height};
}

/* What the screen shows for the next character of a text. */
struct shape {
    wchar_t text[LONGEST_ESCAPE];
    int width;
    size_t bytes;
};

static struct shape shape_at(const char *text)
{
    if (*text >= ' ' && *text <= '~')
        return (struct shape){{*text}, 1, 1};
    uint32_t code;
    size_t bytes = jg_text_decode(text, &code);
    bool is_text = bytes > 0 && !jg_text_is_control(code);
    int width = is_text && is_utf8_terminal ? wcwidth((wchar_t)code) : -1;
    if (width >= 0)
        return (struct shape){{(wchar_t)code}, width, bytes};
    struct shape shape = {.bytes = is_text ? bytes : 1};
    shape.width = is_text ? swprintf(shape.text, LONGEST_ESCAPE, L"?")
                          : swprintf(shape.text, LONGEST_ESCAPE, L"\\x%02x", (unsigned char)*text);
    return shape;
}

int jg_width_of(const char *text)
{
    int width = 0;
    while (*text) {
        struct shape shape = shape_at(text);
        width += shape.width;
        text += shape.bytes;
    }
    return width;
}

size_t jg_break_of(const char *text, int width)
{
    size_t at = 0, blank = 0;
    while (text[at]) {
        struct shape shape = shape_at(text + at);
        blank = text[at] == ' ' && at > 0 && text[at - 1] != ' ' ? at : blank;
        if ((width -= shape.width) < 0 && at > 0)
            return blank ? blank : at;
        at += shape.bytes;
    }
    return at;
}

static void put_shape(struct jg_box *line, const struct shape *shape)
{
    struct jg_box part = jg_take_left(line, shape->width);
    mvwaddwstr(stdscr, part.y, part.x, shape->text);
}

void jg_put(struct jg_box *line, int ink, const char *text)
{
    if (line->height < 1 || line->width < 1)
        return;
    wattr_set(stdscr, attributes[ink], (short)(is_coloured[ink] ? ink : 0), NULL);
    bool is_cut = jg_width_of(text) > line->width;
    for (int first_x = line->x; *text;) {
        struct shape shape = shape_at(text);
        if (shape.width > line->width - is_cut)
            break;
        /* A combining mark needs a character of the same text before it, and a place after that. */
        if (shape.width > 0 || (line->x > first_x && line->x < COLS))
            put_shape(line, &shape);
        text += shape.bytes;
    }
    if (is_cut) {
        struct shape mark = shape_at(jg_glyph(JG_GLYPH_CUT));
        put_shape(line, &mark);
    }
}

void jg_put_right(struct jg_box *line, int ink, const char *text)
{
    struct jg_box part = jg_take_right(line, jg_width_of(text));
    jg_put(&part, ink, text);
}

void jg_fill(struct jg_box line, int ink, const char *character)
{
    while (line.width > 0 && line.height > 0)
        jg_put(&line, ink, character);
}

/* A share that rounds to 1% or more fills one cell at least. */
static int cells_of(double share, int width)
{
    return share > 0 ? (int)jg_smaller(jg_larger(share * width + 0.5, share >= LEAST_VISIBLE_SHARE),
                                       width)
                     : 0;
}

void jg_draw_bar(struct jg_box line, int ink, double share, double peak_share)
{
    int filled = cells_of(share, line.width), peak = cells_of(peak_share, line.width);
    jg_fill(line, JG_FAINT, jg_glyph(JG_GLYPH_TRACK));
    if (peak > filled)
        jg_put(&(struct jg_box){line.x + peak - 1, line.y, 1, line.height}, ink,
               jg_glyph(JG_GLYPH_PEAK));
    jg_fill(jg_take_left(&line, filled), ink, jg_glyph(JG_GLYPH_BAR));
}
