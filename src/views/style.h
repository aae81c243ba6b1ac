/* Colour and sparklines, where the reader's terminal can show them. */
#ifndef JG_VIEWS_STYLE_H
#define JG_VIEWS_STYLE_H

#include "analysis/digest/track.h"
#include "base/buffer.h"

/* Zeroed, it is plain text for a log file. */
struct jg_style {
    bool fancy;
    bool unicode;
    int columns; /* 0 if lines need no breaking */
};

enum jg_ink {
    JG_PLAIN,
    JG_BOLD,
    JG_FAINT,
    JG_GOOD,
    JG_DOUBTFUL,
    JG_BAD,
    JG_CHART
};

struct jg_style jg_style_for(int fd);
/* Switches to an ink, until the next call. */
void jg_style_ink(struct jg_buffer *out, const struct jg_style *style, enum jg_ink ink);
/* Draws a gauge from 0 to `top` over the first `span_us`, in `width` characters up to 64. */
void jg_style_sparkline(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_track *track, int64_t span_us, double top, int width);
/* Appends any bytes as an indented paragraph, broken at blanks to fit the terminal. */
void jg_style_paragraph(struct jg_buffer *out, const struct jg_style *style, const char *text);

#endif
