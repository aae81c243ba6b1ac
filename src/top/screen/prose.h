/* Passages of text, broken at blanks to fit a box. */
#pragma once

#include "top/screen/canvas.h"
#include "top/snapshot/snapshot.h"

/* Draws from line `first` on, with labels padded to `label_width`. Returns how many lines they have
 * in all, so that a box without height measures them. */
int jg_draw_passages(struct jg_box box, const struct jg_passage *passages, size_t count,
                     int label_width, int first);
