/* Drawing within a box of the screen, in the characters and colours that the terminal has. */
#pragma once

#include "base/buffer.h"
#include "base/number.h"
#include "views/model/tone.h"

/* An ink is one of these or of enum jg_tone. */
enum {
    JG_INK_MEMORY = JG_INFO + 1, /* these four are in the order of enum jg_hue */
    JG_INK_CPU,
    JG_INK_GPU,
    JG_INK_OTHER,
    JG_INK_HEADING,
    JG_INK_CHOSEN,
    JG_INK_KEY,
    JG_INKS
};

enum jg_glyph {
    JG_GLYPH_BAR,
    JG_GLYPH_TRACK,
    JG_GLYPH_PEAK,
    JG_GLYPH_LIMIT,
    JG_GLYPH_RULE,
    JG_GLYPH_AXIS,
    JG_GLYPH_CORNER,
    JG_GLYPH_TRUNK,
    JG_GLYPH_BRANCH,
    JG_GLYPH_LAST_BRANCH,
    JG_GLYPH_CUT,
    JG_GLYPH_RISING,
    JG_GLYPH_FALLING,
    JG_GLYPH_UP_DOWN,
    JG_GLYPH_LEFT_RIGHT,
    JG_GLYPH_EIGHTH, /* and the seven higher blocks after it */
};

struct jg_box {
    int x, y, width, height;
};

void jg_canvas_begin(bool is_utf8, bool has_blocks, bool may_colour);
const char *jg_glyph(int glyph);

/* These take a part off a box, as much of it as there is. */
struct jg_box jg_take_top(struct jg_box *box, int height);
struct jg_box jg_take_bottom(struct jg_box *box, int height);
struct jg_box jg_take_left(struct jg_box *box, int width);
struct jg_box jg_take_right(struct jg_box *box, int width);

/* Texts may hold any bytes. What a terminal would obey or cannot show is spelled out. */
int jg_width_of(const char *text);
/* How many of its bytes fit a width: up to a blank if there is one, and one character at least. */
size_t jg_break_of(const char *text, int width);
/* Draws on the first line of a box, with a mark if it is cut, and takes that part off the box. */
void jg_put(struct jg_box *line, int ink, const char *text);
void jg_put_right(struct jg_box *line, int ink, const char *text);
/* Repeats a character over the first line of a box. */
void jg_fill(struct jg_box line, int ink, const char *character);
/* A bar filled to `share`, with a mark at `peak_share` unless that is NAN. */
void jg_draw_bar(struct jg_box line, int ink, double share, double peak_share);
