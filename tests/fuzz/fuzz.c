#include "fuzz.h"

#include <dirent.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"

#define STEP "\n@@ "

/* In the library, which is not there when the linter reads this. */
// NOLINTNEXTLINE(bugprone-reserved-identifier)
void __sanitizer_report_error_summary(const char *summary);

/* Not to stderr, which the commands under test write to and the runner closes. */
void fail(const char *condition, const char *file, int line)
{
    char text[512];
    snprintf(text, sizeof text, "SUMMARY: %s:%d: this does not hold: %s", file, line, condition);
    __sanitizer_report_error_summary(text);
    abort();
}

struct script script_over(const uint8_t *data, size_t size)
{
    return (struct script){.at = (const char *)data, .end = (const char *)data + size};
}

static const char *find(const char *at, const char *end, const char *text)
{
    const char *found = memmem(at, (size_t)(end - at), text, strlen(text));
    return found ? found : end;
}

bool script_next(struct script *script)
{
    jg_buffer_free(&script->body);
    const char *line = find(script->at, script->end, STEP);
    if (line == script->end)
        return false;
    line += strlen(STEP);
    script->at = find(line, script->end, STEP);
    const char *body = find(line, script->at, "\n");
    snprintf(script->line, sizeof script->line, "%.*s", (int)(body - line), line);
    body += body < script->at;
    /* With no room to spare, so that the sanitizer sees a parser that passes the NUL. */
    size_t size = (size_t)(script->at - body);
    script->body = (struct jg_buffer){calloc(size + 1, 1), size, size + 1, false};
    memcpy(script->body.data, body, size);
    return true;
}

const char *script_says(const struct script *script, const char *verb)
{
    size_t length = strlen(verb);
    return strncmp(script->line, verb, length) == 0 && script->line[length] == ' '
               ? script->line + length + 1
               : NULL;
}

/* It would cost more than the code under test if the fuzzer followed it. */
#ifdef __clang__
__attribute__((no_sanitize("coverage", "address", "undefined")))
#endif
void require_printable(const struct jg_buffer *text)
{
    for (size_t at = 0, length = 1; at < text->size; at += length) {
        uint32_t character = (unsigned char)text->data[at];
        length = 1;
        if (character == '\n' || (character >= ' ' && character <= '~'))
            continue;
        length = jg_text_decode(text->data + at, &character);
        REQUIRE(length > 0 && !jg_text_is_control(character));
    }
}

void empty_folder(const char *name)
{
    mkdir(name, 0700);
    DIR *folder = opendir(name);
    REQUIRE(folder);
    for (struct dirent *entry; (entry = readdir(folder));) {
        if (entry->d_name[0] != '.')
            unlinkat(dirfd(folder), entry->d_name, 0);
    }
    closedir(folder);
}
