#include "views/text/style.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"

enum {
    USUAL_COLUMNS = 80,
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

void jg_style_tone(struct jg_buffer *out, const struct jg_style *style, enum jg_tone tone)
{
    static const char *const codes[] = {
        [JG_PLAIN] = "0",       [JG_BOLD] = "0;1", [JG_FAINT] = "0;2", [JG_GOOD] = "0;32",
        [JG_DOUBTFUL] = "0;33", [JG_BAD] = "1;31", [JG_INFO] = "0;36",
    };
    if (style->fancy)
        jg_buffer_printf(out, "\033[%sm", codes[tone]);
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
