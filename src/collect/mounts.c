#include "collect/mounts.h"

#include "base/files.h"
#include "base/text.h"

/* mountinfo spells blanks and backslashes in octal. */
static char *unescape(char *word)
{
    char *to = word;
    for (const char *at = word; *at; at++) {
        bool octal = at[0] == '\\' && strspn(at + 1, "01234567") >= 3;
        *to++ = (char)(octal ? (at[1] - '0') * 64 + (at[2] - '0') * 8 + (at[3] - '0') : *at);
        at += octal ? 3 : 0;
    }
    *to = '\0';
    return word;
}

bool jg_parse_mount(char *line, struct jg_mount *mount)
{
    char *tail = strstr(line, " - ");
    if (!tail)
        return false;
    *tail = '\0';
    tail += strlen(" - ");
    mount->type = strsep(&tail, " ");
    char *source = strsep(&tail, " ");
    mount->source = source ? unescape(source) : "";
    mount->options = tail ? tail : "";
    const char *id = strsep(&line, " ");
    mount->id = jg_take_integer(&id);
    strsep(&line, " ");
    mount->device = strsep(&line, " ");
    char *root = strsep(&line, " ");
    char *point = strsep(&line, " ");
    if (!root || !point)
        return false;
    mount->root = strcmp(root, "/") == 0 ? "" : unescape(root);
    mount->point = unescape(point);
    mount->is_writable = line && jg_text_starts(line, "rw");
    return true;
}
