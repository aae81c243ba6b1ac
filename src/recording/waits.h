/* What a thread can wait for, and the Python functions that are known to do so. */
#pragma once

#include <stdbool.h>

enum jg_wait_kind {
    JG_WAIT_NONE, /* it runs, or we cannot tell */
    JG_WAIT_COLLECTIVE,
    JG_WAIT_MESSAGE, /* from or to one rank */
    JG_WAIT_GPU,
    JG_WAIT_TORCH, /* such as backward, which computes and may also wait for the other ranks */
    JG_WAIT_LOADER,
    JG_WAIT_QUEUE,
    JG_WAIT_LOCK,
    JG_WAIT_JOIN, /* for threads or workers to finish something */
    JG_WAIT_CHILD,
    JG_WAIT_PIPE,
    JG_WAIT_FIFO,
    JG_WAIT_SOCKET,
    JG_WAIT_FILE,
    JG_WAIT_POLL,
    JG_WAIT_SLEEP,
    JG_WAIT_PERSON,    /* at a terminal or a notebook */
    JG_WAIT_ELSEWHERE, /* for work that a cluster does outside the job */
    JG_WAIT_KINDS
};
/* As recordings have them. */
extern const char *const jg_wait_names[JG_WAIT_KINDS];
/* JG_WAIT_NONE for a name that we do not know. */
enum jg_wait_kind jg_wait_named(const char *name);

/* Whether a thread may keep its core busy in such a wait, and achieve nothing. */
static inline bool jg_wait_may_spin(enum jg_wait_kind kind)
{
    return kind == JG_WAIT_COLLECTIVE || kind == JG_WAIT_MESSAGE || kind == JG_WAIT_GPU;
}

/* Whether a rank waits so when another rank is late. */
static inline bool jg_wait_is_for_ranks(enum jg_wait_kind kind)
{
    return jg_wait_may_spin(kind) || kind == JG_WAIT_TORCH;
}

struct jg_known_wait {
    const char *function;
    const char *file; /* a part of its path; "" for any */
    enum jg_wait_kind kind;
    const char *title; /* for people, if the function's name is not enough */
};

/* The first is no wait. */
extern const struct jg_known_wait jg_known_waits[];
/* An index of those. */
int jg_known_wait_find(const char *file, const char *function);
