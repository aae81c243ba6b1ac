/* Recognises the words in which programs say that the system refused them something. */
#pragma once

#include <stddef.h>

enum jg_refusal {
    JG_NO_REFUSAL,
    JG_REFUSED_SPACE,
    JG_REFUSED_QUOTA,
    JG_REFUSED_WRITE, /* for a reason that the library keeps to itself */
    JG_REFUSED_FILE_SIZE,
    JG_REFUSED_FILE,
    JG_REFUSED_JAVA_HEAP,
    JG_REFUSED_TASK,
    JG_REFUSED_FOR_NOW, /* EAGAIN, which fork gives at a limit, and much else does too */
    JG_REFUSED_MEMORY,
};

struct jg_refusal_phrase {
    const char *text;
    enum jg_refusal refusal;
};

/* The most telling phrase in the text. Never NULL: without one its refusal is JG_NO_REFUSAL. */
const struct jg_refusal_phrase *jg_find_refusal(const char *text);
/* The same for the error that a log ends with. Lines of jobgauge's own do not count. */
const struct jg_refusal_phrase *jg_find_last_refusal(const char *log, size_t size);
