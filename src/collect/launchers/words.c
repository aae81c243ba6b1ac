#include "collect/launchers/words.h"

#include "base/files.h"
#include "base/text.h"

/* Programs that run the rest of their command line as their descendant. */
static const struct wrapper {
    const char *names;
    const char *valued; /* its options that take a value */
    int operands;       /* before the command */
} wrappers[] = {
    {" nohup setsid unbuffer command ", " ", 0},
    {" exec ", " -a ", 0},
    {" env ", " -u -C -a --unset --chdir --argv0 ", 0},
    {" nice ", " -n --adjustment ", 0},
    {" ionice ", " -c -n --class --classdata ", 0},
    {" time ", " -f -o --format --output ", 0},
    {" timeout ", " -k -s --kill-after --signal ", 1},
    {" stdbuf ", " -i -o -e --input --output --error ", 0},
    {" taskset ", " ", 1},
    {" chrt ", " -T -P -D --sched-runtime --sched-period --sched-deadline ", 1},
    {" flock ", " -w -E --wait --timeout --conflict-exit-code ", 1},
    {" prlimit ", " -o --output ", 0},
    {" numactl ",
     " -i -w -m -N -C -p -P --interleave --weighted-interleave --membind --cpunodebind "
     "--physcpubind --preferred --preferred-many ",
     0},
    {" sudo doas runuser ",
     " -u -g -C -D -h -p -R -r -t -T -U --user --group --close-from --chdir --host --prompt "
     "--chroot --role --type --command-timeout --other-user ",
     0},
    {" setpriv ", " --reuid --regid --groups --inh-caps --bounding-set --pdeathsig ", 0},
};

/* salloc is one too: it runs its command on this host, and only an srun in that leaves. */
static const struct jg_syntax salloc_syntax = {
    .switches = " -H -I -k -K -O -Q -s -v --bell --contiguous --exclusive --hold --immediate "
                "--kill-command --no-bell --no-kill --overcommit --oversubscribe --quiet "
                "--spread-job --use-min-nodes --verbose --x11 "};

bool jg_is_listed(const char *names, const char *word)
{
    if (!names || !*word || strchr(word, ' '))
        return false;
    for (const char *at = names; (at = strstr(at, word)); at++) {
        if (at[-1] == ' ' && at[strlen(word)] == ' ')
            return true;
    }
    return false;
}

static bool takes_value(struct jg_syntax syntax, const char *option)
{
    return syntax.switches ? !jg_is_listed(syntax.switches, option)
                           : jg_is_listed(syntax.valued, option);
}

/* Returns how many words the option has. Short ones may be joined, as in `-tp22`. */
static int read_option(const char *word, struct jg_syntax syntax, const char *names, bool *is_named)
{
    if (word[1] == '-') {
        *is_named |= jg_is_listed(names, word);
        return !strchr(word, '=') && takes_value(syntax, word) ? 2 : 1;
    }
    for (const char *letter = word + 1; *letter; letter++) {
        char option[] = {'-', *letter, '\0'};
        *is_named |= jg_is_listed(names, option);
        if (takes_value(syntax, option))
            return letter[1] ? 1 : 2;
    }
    return 1;
}

static jg_word_list read_options(jg_word_list list, struct jg_syntax syntax, const char *names,
                                 bool *is_named)
{
    while (*list && (*list)[0] == '-') {
        if (strcmp(*list, "--") == 0)
            return list + 1;
        list += read_option(*list, syntax, names, is_named) == 2 && list[1] ? 2 : 1;
    }
    return list;
}

jg_word_list jg_options_skip(jg_word_list list, struct jg_syntax syntax)
{
    return read_options(list, syntax, NULL, &(bool){false});
}

bool jg_options_have(jg_word_list list, struct jg_syntax syntax, const char *names)
{
    bool is_named = false;
    if (syntax.valued || syntax.switches) {
        read_options(list, syntax, names, &is_named);
        return is_named;
    }
    while (*list && !jg_is_listed(names, *list))
        list++;
    return *list != NULL;
}

void jg_words_free(struct jg_words *words)
{
    jg_buffer_free(&words->text);
    jg_buffer_free(&words->pointers);
}

jg_word_list jg_words_first(const struct jg_words *words)
{
    static const char *const none[] = {NULL};
    bool is_whole = words->pointers.size > 0 && !words->pointers.failed;
    return is_whole ? JG_ITEMS(&words->pointers, const char *) : none;
}

/* Takes over `text`. */
static jg_word_list point_into(struct jg_words *words, struct jg_buffer text, bool keeps_empty)
{
    jg_words_free(words);
    *words = (struct jg_words){.text = text};
    JG_EACH_STRING (word, &words->text) {
        if (*word || keeps_empty)
            jg_buffer_add(&words->pointers, (const void *)&word, sizeof word);
    }
    jg_buffer_add(&words->pointers, (const void *)&(const char *){NULL}, sizeof(const char *));
    return jg_words_first(words);
}

jg_word_list jg_words_copy(struct jg_words *words, const struct jg_buffer *strings)
{
    struct jg_buffer text = {0};
    jg_buffer_add(&text, jg_buffer_text(strings), strings->size);
    return point_into(words, text, true);
}

jg_word_list jg_words_split(struct jg_words *words, const char *line, size_t size)
{
    struct jg_buffer text = {0};
    for (size_t i = 0; i < size; i++)
        jg_buffer_add_byte(&text, line[i] == ' ' || line[i] == '\t' ? '\0' : line[i]);
    return point_into(words, text, false);
}

jg_word_list jg_words_read(struct jg_words *words, pid_t pid)
{
    struct jg_buffer text = {0};
    if (jg_read_path(&text, "%s/proc/%d/cmdline", jg_process_root(), pid) < 0)
        jg_buffer_clear(&text);
    return point_into(words, text, true);
}

static bool is_assignment(const char *word)
{
    size_t name = strcspn(word, "=/");
    return name > 0 && word[name] == '=';
}

/* The line of `sh -c LINE`, if it is one command that splits at its blanks; or NULL. */
static const char *plain_line_of(jg_word_list list)
{
    static const struct jg_syntax shell = {.valued = " -o -O --rcfile --init-file "};
    if (!jg_is_listed(" sh bash dash zsh ksh ", basename(*list)) ||
        !jg_options_have(list + 1, shell, " -c "))
        return NULL;
    const char *line = *jg_options_skip(list + 1, shell);
    return line && !strpbrk(line, ";&|\n()<>$`'\"\\*?[{~#") ? line : NULL;
}

/* NULL if the first word is no wrapper. */
static jg_word_list skip_wrapper(jg_word_list list)
{
    const char *name = basename(*list);
    if (is_assignment(*list))
        return list + 1;
    if (strcmp(name, "salloc") == 0)
        return jg_options_skip(list + 1, salloc_syntax);
    for (const struct wrapper *wrapper = wrappers; wrapper < wrappers + JG_COUNT(wrappers);
         wrapper++) {
        if (!jg_is_listed(wrapper->names, name))
            continue;
        struct jg_syntax syntax = {.valued = wrapper->valued};
        if (strcmp(name, "command") == 0 && jg_options_have(list + 1, syntax, " -v -V "))
            return NULL;
        list = jg_options_skip(list + 1, syntax);
        for (int i = 0; i < wrapper->operands && *list; i++)
            list++;
        return list;
    }
    return NULL;
}

jg_word_list jg_words_unwrap(struct jg_words *words)
{
    jg_word_list list = jg_words_first(words);
    while (*list) {
        const char *line = plain_line_of(list);
        jg_word_list next = line ? jg_words_split(words, line, strlen(line)) : skip_wrapper(list);
        if (!next)
            break;
        list = next;
    }
    return list;
}

bool jg_words_mention(jg_word_list list, const char *phrase)
{
    for (; *list; list++) {
        for (const char *at = *list; (at = strstr(at, phrase)); at++) {
            if ((at == *list || strchr(" /\"';=", at[-1])) && strchr(" \"'", at[strlen(phrase)]))
                return true;
        }
    }
    return false;
}

bool jg_words_start_jobgauge(jg_word_list list)
{
    for (jg_word_list word = list; *word && word[1]; word++) {
        if (strcmp(basename(*word), "jobgauge") == 0 && strcmp(word[1], "run") == 0)
            return true;
    }
    return jg_words_mention(list, "jobgauge run");
}
