/* Takes command lines apart: their options, and wrappers such as `env` before the program. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* A place in a command's words, which end with NULL. */
typedef const char *const *jg_word_list;

/* Zeroed, it has no words. A list is valid until the next call that is given the struct. */
struct jg_words {
    struct jg_buffer text, pointers;
};

void jg_words_free(struct jg_words *words);
#define JG_AUTO_WORDS __attribute__((cleanup(jg_words_free))) struct jg_words

/* From strings that each end with a NUL. */
jg_word_list jg_words_copy(struct jg_words *words, const struct jg_buffer *strings);
/* From the first `size` bytes of a line, at its blanks. */
jg_word_list jg_words_split(struct jg_words *words, const char *line, size_t size);
/* A process has none once it has ended, and for a moment during exec. */
jg_word_list jg_words_read(struct jg_words *words, pid_t pid);
/* Moves past wrappers, to the program that they run. The plain line of an `sh -c` takes the place
 * of all the words. */
jg_word_list jg_words_unwrap(struct jg_words *words);
jg_word_list jg_words_first(const struct jg_words *words);
/* Whether `phrase` is in a word, as whole words or the end of a path. Quoted lines count. */
bool jg_words_mention(jg_word_list list, const char *phrase);
/* Whether they have `jobgauge run`, so that what the command starts records itself. */
bool jg_words_start_jobgauge(jg_word_list list);

/* `names` has a blank before and after each name, as all such lists here do. It may be NULL. */
bool jg_is_listed(const char *names, const char *word);

/* Which of a program's options take a value: the `valued` ones, or all but the `switches`. With
 * neither its syntax is not known, and any of its words may be an option. */
struct jg_syntax {
    const char *valued, *switches;
};

/* The first word that is no option, nor the value of one. */
jg_word_list jg_options_skip(jg_word_list list, struct jg_syntax syntax);
/* Whether one of these is among the options before that word. */
bool jg_options_have(jg_word_list list, struct jg_syntax syntax, const char *names);
