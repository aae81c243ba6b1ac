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
    LONGEST_SCRIPT_BYTES = 128 << 10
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

/* `at` follows the word "trap". Its first argument is the action, and the others are signals. A
 * variable may stand for any. */
static void read_trap(const char *at, int signal, bool *is_set)
{
    bool sets = true;
    for (int argument = 0;; argument++) {
        at += strspn(at, " \t");
        const char *end = skip_word(at);
        if (end == at || *at == '#')
            return;
        char word[32];
        at += *at == '\'' || *at == '"';
        snprintf(word, sizeof word, "%.*s", (int)jg_min(end - at, sizeof word), at);
        word[strcspn(word, "'\"")] = '\0';
        if (argument == 0)
            sets = strcmp(word, "-") != 0;
        else if (jg_parse_signal(word) == signal || word[0] == '$')
            *is_set = sets;
        at = end;
    }
}

/* `at` follows "<<". Returns the last character of the here-document. */
static const char *skip_here_document(const char *at)
{
    at += strspn(at, "-~ \t'\"\\");
    size_t length = strcspn(at, " \t\n'\";|&<>)");
    for (const char *line = strchr(at, '\n'); length > 0 && line; line = strchr(line + 1, '\n')) {
        const char *word = line + 1 + strspn(line + 1, "\t");
        if (strncmp(word, at, length) == 0 && strchr("\n", word[length]))
            return word + length - 1;
    }
    return at - 1;
}

static bool is_word(const char *at, const char *word)
{
    return jg_text_starts(at, word) && strchr(" \t\n;&|)", at[strlen(word)]);
}

/* A trap in parentheses is a subshell's. */
static enum jg_handling handling_in(const char *script, int signal)
{
    bool is_set = false, waits = false;
    int64_t depth = 0;
    for (const char *at = script; *at; at++) {
        bool starts_word = at == script || strchr(" \t\n;&|({", at[-1]);
        depth = jg_max(depth + (*at == '(') - (*at == ')'), 0);
        if (starts_word && *at == '#')
            at += strcspn(at, "\n") - 1;
        else if (jg_text_starts(at, "<<") && at[2] != '<' && depth == 0)
            at = skip_here_document(at + 2);
        else if (starts_word && depth == 0 && is_word(at, "trap"))
            read_trap(at + strlen("trap"), signal, &is_set);
        else
            waits |= starts_word && is_word(at, "wait");
    }
    return !is_set ? JG_DOES_NOT_HANDLE : waits ? JG_HANDLES : JG_MAY_HANDLE;
}

enum jg_handling jg_shell_handling(pid_t pid, int signal)
{
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "/proc/%d/cmdline", pid);
    enum jg_handling handling = JG_DOES_NOT_HANDLE;
    JG_EACH_STRING (word, &text)
        handling = (enum jg_handling)jg_max(handling, handling_in(word, signal));
    /* Where bash, and the other shells, keep their script open. */
    static const int script_fds[] = {255, 10};
    for (size_t i = 0; i < JG_COUNT(script_fds); i++) {
        jg_read_path(&text, "/proc/%d/fdinfo/%d", pid, script_fds[i]);
        int64_t read =
            jg_clamp(jg_keyed_number(jg_buffer_text(&text), "pos:"), 0, LONGEST_SCRIPT_BYTES);
        char path[48];
        snprintf(path, sizeof path, "/proc/%d/fd/%d", pid, script_fds[i]);
        struct stat file;
        if (stat(path, &file) == 0 && S_ISREG(file.st_mode) &&
            jg_read_stream(path, (size_t)read, &text) == 0)
            handling =
                (enum jg_handling)jg_max(handling, handling_in(jg_buffer_text(&text), signal));
    }
    return handling;
}
