/* Which open call of `jobgauge mark` a new one is inside, and which an end closes. `calls` is a
 * buffer of struct jg_call, the oldest first. Those that have ended are passed over. */
#pragma once

#include "recorder/marks/call.h"

/* The innermost call of its shell, or else of that shell's nearest ancestor; or NULL. */
struct jg_call *jg_calls_find_outer(const struct jg_buffer *calls, const struct jg_call *call);
/* NULL for none. */
struct jg_call *jg_calls_find_serial(const struct jg_buffer *calls, int64_t serial);
/* Tells a call and the open ones beside it of each other. Call it for a new one, and again once its
 * shell has worked. */
void jg_calls_introduce(const struct jg_buffer *calls, struct jg_call *call);
/* The call that an end with this name, or with none, closes; or NULL. */
struct jg_call *jg_calls_find_ended(const struct jg_buffer *calls, const char *name,
                                    const struct jg_lineage *closer);
