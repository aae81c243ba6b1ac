#include "recorder/alerts/traps.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

enum {
    LONGEST_SCRIPT_BYTES = 1 << 20
};

bool jg_is_shell(pid_t pid)
{
    static const char *const shells[] = {"/bash", "/dash", "/sh", "/zsh", "/ksh", "/busybox"};
    char link[32], program[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/%d/exe", pid);
    bool found = false;
    if (readlink(link, program, sizeof program - 1) > 0) {
        for (size_t i = 0; i < JG_COUNT(shells); i++)
            found |= jg_text_ends(program, shells[i]);
    }
    return found;
}

/* Returns the end of a word, within which quotes hide blanks and line breaks. */
static const char *skip_word(const char *at)
{
    for (char quote = 0; *at && (quote || !strchr(" \t\r\n;&|)", *at)); at++) {
        if (*at == '\\' && quote != '\'' && at[1])
            at++;
        else if (*at == quote)
            quote = 0;
        else if (!quote && (*at == '\'' || *at == '"'))
            quote = *at;
    }
    return at;
}

/* `at` follows the word "trap". Its first argument is the action, and the others are signals. */
static bool names_signal(const char *at, int signal)
{
    for (int argument = 0;; argument++) {
        at += strspn(at, " \t");
        const char *end = skip_word(at);
        if (end == at || *at == '#')
            return false;
        char word[32];
        at += *at == '\'' || *at == '"';
        snprintf(word, sizeof word, "%.*s", (int)jg_min(end - at, sizeof word), at);
        word[strcspn(word, "'\"")] = '\0';
        if (argument == 0 && strcmp(word, "-") == 0)
            return false;
        if (argument > 0 && jg_parse_signal(word) == signal)
            return true;
        at = end;
    }
}

static bool script_traps(const char *script, int signal)
{
    for (const char *at = script; *at; at++) {
        bool starts_word = at == script || strchr(" \t\n;&|({", at[-1]);
        if (starts_word && *at == '#')
            at += strcspn(at, "\n") - 1;
        else if (starts_word && jg_text_starts(at, "trap ") &&
                 names_signal(at + strlen("trap"), signal))
            return true;
    }
    return false;
}

bool jg_shell_traps(pid_t pid, int signal)
{
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "/proc/%d/cmdline", pid);
    JG_EACH_STRING (word, &text) {
        if (script_traps(word, signal))
            return true;
    }
    /* Where bash, and the other shells, keep their script open. */
    static const int script_fds[] = {255, 10};
    for (size_t i = 0; i < JG_COUNT(script_fds); i++) {
        char path[48];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, script_fds[i]);
        struct stat file;
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
            jg_read_stream(path, LONGEST_SCRIPT_BYTES, &text) == 0 &&
            script_traps(jg_buffer_text(&text), signal))
            return true;
    }
    return false;
}
