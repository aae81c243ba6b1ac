#include "options/token.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"

/* The byte order mark, which Notepad puts first. */
#define UTF8_MARK "\xef\xbb\xbf"

enum {
    LONGEST_TOKEN = 4096,
    LARGEST_FILE = 4 * LONGEST_TOKEN
};

const struct jg_option jg_token_file_option = {"token-file", 0, "FILE",
                                               "Read the token from FILE, not from\n"
                                               "$JOBGAUGE_TOKEN_FILE or $JOBGAUGE_TOKEN"};

int jg_read_token(const struct jg_arguments *arguments, const char *variable,
                  struct jg_buffer *token, struct jg_error *error)
{
    const char *path = jg_arguments_get(arguments, &jg_token_file_option);
    char file_variable[64];
    snprintf(file_variable, sizeof file_variable, "%s_FILE", variable);
    const char *named = getenv(file_variable), *text = getenv(variable);
    if (!path && named && *named)
        path = named;
    if (!path && !(text && *text))
        return 0;
    JG_AUTO_BUFFER file = {0};
    int status = path ? jg_read_stream(path, LARGEST_FILE, &file) : 0;
    if (status < 0)
        return jg_fail(error, -status, "cannot read the token in %s", path);
    text = path ? jg_buffer_text(&file) : text;

    if (strlen(text) < file.size)
        return jg_refuse(
            error, "%.250s holds NUL bytes, so it is probably UTF-16: save it as UTF-8", path);
    text += jg_text_starts(text, UTF8_MARK) ? strlen(UTF8_MARK) : 0;

    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    size_t length = 0;
    while (isgraph((unsigned char)text[length]))
        length++;
    if (length == 0 || length > LONGEST_TOKEN || text[length + strspn(text + length, blanks)])
        return jg_refuse(error,
                         "the token in %s%.250s must be one word of 1 to %d ASCII characters, such "
                         "as `openssl rand -hex 16` prints%s",
                         path ? "" : "$", path ? path : variable, LONGEST_TOKEN,
                         *text ? "" : "; it is empty");
    jg_buffer_add(token, text, length);
    return token->failed ? jg_fail(error, ENOMEM, "cannot read the token") : 0;
}
