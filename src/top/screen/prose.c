#include "top/screen/prose.h"

#include "base/text.h"

enum {
    WIDEST_PROSE = 120
};

int jg_draw_passages(struct jg_box box, const struct jg_passage *passages, size_t count,
                     int label_width, int first)
{
    int number = 0;
    box.width = (int)jg_min(box.width, WIDEST_PROSE);
    for (const struct jg_passage *passage = passages; passage < passages + count; passage++) {
        int margin = passage->indent;
        if (passage->label[0])
            margin += (int)jg_max(jg_width_of(passage->label) + 1, label_width);
        const char *text = passage->text;
        do {
            struct jg_box line = jg_take_top(&box, number++ >= first);
            struct jg_box label = jg_take_left(&line, margin);
            jg_take_left(&label, passage->indent);
            if (text == passage->text)
                jg_put(&label, (int)passage->label_ink, passage->label);
            char part[sizeof passage->text];
            size_t length = jg_break_of(text, line.width);
            /* The last line that fits shows that there is more. */
            jg_text_copy(part, label_width > 0 && box.height == 0 ? sizeof part : length + 1, text);
            jg_put(&line, (int)passage->ink, part);
            text += length + strspn(text + length, " ");
        } while (*text);
    }
    return number;
}
