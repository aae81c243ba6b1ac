/* Runs a call that may never return, such as statfs on a hung mount, on a thread of its own. The
 * thread ends with the call, so that it takes none of the job's limit on processes for long. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct jg_errand;

/* `run` gets a copy of `data`, which must own nothing. NULL if no thread can be started. */
struct jg_errand *jg_errand_start(void (*run)(void *data), const void *data, size_t size);
/* That copy once `run` has returned, or NULL at the deadline, which is by jg_now_us(). */
void *jg_errand_await(struct jg_errand *errand, int64_t deadline_us);
int64_t jg_errand_started_us(const struct jg_errand *errand);
/* Frees it, or leaves that to its thread. */
void jg_errand_drop(struct jg_errand **errand);
/* While they are held, none starts. */
void jg_errands_hold(bool holds);
bool jg_errands_are_held(void);
