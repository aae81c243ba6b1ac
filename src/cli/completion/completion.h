/* Shell completion, made from the commands' tables. */
#pragma once

#include "options/command.h"

enum jg_offer {
    JG_OFFER_NOTHING,
    JG_OFFER_WORDS,
    JG_OFFER_KEYS, /* words that end with "=", which a value follows at once */
    JG_OFFER_FILES,
    JG_OFFER_FOLDERS,
    JG_OFFER_RECORDINGS,
    JG_OFFER_PIDS,
    JG_OFFER_COMMAND, /* a whole command line */
};

/* What to offer for a form such as FILE, jsonl|csv or [PATH...]. For words and keys, it appends
 * them to `words`, each after a blank. */
enum jg_offer jg_offer_for(const char *form, struct jg_buffer *words);

void jg_completion_bash(struct jg_buffer *out, const struct jg_command *const *commands);
void jg_completion_zsh(struct jg_buffer *out, const struct jg_command *const *commands);
