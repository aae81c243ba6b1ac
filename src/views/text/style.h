/* Colour and line breaks, where the reader's terminal can show them. */
#pragma once

#include "base/buffer.h"
#include "views/model/tone.h"

/* Zeroed, it is plain text for a log file. */
struct jg_style {
    bool fancy;
    bool unicode;
    int columns; /* 0 if lines need no breaking */
};

struct jg_style jg_style_for(int fd);
/* Switches to a tone, until the next call. */
void jg_style_tone(struct jg_buffer *out, const struct jg_style *style, enum jg_tone tone);
/* Appends any bytes as an indented paragraph, broken at blanks to fit the terminal. */
void jg_style_paragraph(struct jg_buffer *out, const struct jg_style *style, const char *text);
