/* For `info`: in which ways jobgauge can read Python stacks on this machine. */
#pragma once

#include "base/json.h"

struct jg_stack_access {
    int yama_scope;
    bool can_read_memory; /* even of its own process */
    bool by_run, by_attach;
};

struct jg_stack_access jg_stack_access_find(void);
/* Why `jobgauge run` reads none without further options; or NULL. */
const char *jg_stack_access_lack(const struct jg_stack_access *access);
/* Appends a list of strings. */
void jg_stack_access_describe(struct jg_buffer *lines, const struct jg_stack_access *access);
void jg_stack_access_put_json(struct jg_json *json, const struct jg_stack_access *access);
