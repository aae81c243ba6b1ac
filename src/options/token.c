#include "options/token.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"

enum {
    LONGEST_TOKEN = 4096,
    LARGEST_FILE = 4 * LONGEST_TOKEN
};

const struct jg_option jg_token_file_option = {"token-file", 0, "FILE",
                                               "Read the token from FILE, not from\n"
                                               "$JOBGAUGE_TOKEN_FILE or $JOBGAUGE_TOKEN"};

/* Of UTF-16, which PowerShell writes, only the bytes of ASCII are kept. */
static int read_file(const char *path, struct jg_buffer *text, struct jg_error *error)
{
    JG_AUTO_BUFFER saved = {0};
    int status = jg_read_stream(path, LARGEST_FILE, &saved);
    if (status < 0)
        return jg_fail(error, -status, "cannot read the token in %s", path);
    const unsigned char *bytes = (const unsigned char *)saved.data;
    size_t size = saved.size;
    bool is_wide = size >= 2 && bytes[0] >= 0xfe && bytes[0] + bytes[1] == 0xfe + 0xff;
    for (size_t i = is_wide ? 2 : 0; i < size; i++) {
        if (bytes[i] || !is_wide)
            jg_buffer_add_byte(text, bytes[i] ? bytes[i] : 1);
    }
    return 0;
}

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
    if (path && read_file(path, &file, error) < 0)
        return -error->code;
    text = path ? jg_buffer_text(&file) : text;

    static const char blanks[] = " \t\r\n", byte_order_mark[] = "\xef\xbb\xbf";
    text += jg_text_starts(text, byte_order_mark) ? strlen(byte_order_mark) : 0;
    text += strspn(text, blanks);
    size_t length = 0;
    while (isgraph((unsigned char)text[length]))
        length++;
    if (length == 0 || length > LONGEST_TOKEN || text[length + strspn(text + length, blanks)])
        return jg_refuse(error,
                         "the token in %s%.300s must be one word of 1 to %d ASCII characters, such "
                         "as `openssl rand -hex 16` prints",
                         path ? "" : "$", path ? path : variable, LONGEST_TOKEN);
    jg_buffer_add(token, text, length);
    return token->failed ? jg_fail(error, ENOMEM, "cannot read the token") : 0;
}
