#include "views/style.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum {
    USUAL_COLUMNS = 80,
    LEVELS = 8,
    LONGEST_PARAGRAPH = 1024
};

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

/* No locale at all is usual in a container, whose terminal speaks UTF-8 nonetheless. */
static bool speaks_unicode(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < JG_COUNT(names); i++) {
        const char *locale = setting(names[i]);
        if (locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return true;
}

struct jg_style jg_style_for(int fd)
{
    struct winsize size = {0};
    if (ioctl(fd, TIOCGWINSZ, &size) < 0)
        return (struct jg_style){0};
    const char *terminal = setting("TERM");
    return (struct jg_style){
        .fancy = !setting("NO_COLOR") && !(terminal && strcmp(terminal, "dumb") == 0),
        .unicode = speaks_unicode(),
        .columns = size.ws_col ? size.ws_col : USUAL_COLUMNS,
    };
}

void jg_style_ink(struct jg_buffer *out, const struct jg_style *style, enum jg_ink ink)
{
    static const char *const codes[] = {
        [JG_PLAIN] = "0",       [JG_BOLD] = "0;1", [JG_FAINT] = "0;2",  [JG_GOOD] = "0;32",
        [JG_DOUBTFUL] = "0;33", [JG_BAD] = "1;31", [JG_CHART] = "0;36",
    };
    if (style->fancy)
        jg_buffer_printf(out, "\033[%sm", codes[ink]);
}

void jg_style_sparkline(struct jg_buffer *out, const struct jg_style *style,
                        const struct jg_track *track, int64_t span_us, double top, int width)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[LEVELS] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    double highs[JG_TRACK_BUCKETS];
    jg_track_outline(track, span_us, highs, width);
    jg_style_ink(out, style, JG_CHART);
    for (int i = 0; i < width; i++) {
        double part = top > 0 ? jg_smaller(jg_larger(highs[i] / top, 0), 1) : 0;
        int level = (int)(part * (LEVELS - 1) + 0.5);
        jg_buffer_add_text(out, isnan(highs[i]) ? " " : (style->unicode ? blocks : letters)[level]);
    }
    jg_style_ink(out, style, JG_PLAIN);
}

void jg_style_paragraph(struct jg_buffer *out, const struct jg_style *style, const char *text)
{
    JG_AUTO_BUFFER safe = {0};
    jg_text_add_printable(&safe, text, LONGEST_PARAGRAPH);
    size_t room = style->columns > 20 ? (size_t)style->columns - 3 : SIZE_MAX;
    for (const char *line = jg_buffer_text(&safe); *line; line += strspn(line, " ")) {
        const char *blank = strlen(line) > room ? memrchr(line, ' ', room + 1) : NULL;
        size_t length = blank ? (size_t)(blank - line) : strlen(line);
        jg_buffer_printf(out, "  %.*s\n", (int)length, line);
        line += length + (length == 0);
    }
}
