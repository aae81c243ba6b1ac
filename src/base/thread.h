/* Starts threads with small stacks, since we share the job's limit on address space. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* Enough for our own code, though not for a vendor's library. */
#define JG_SMALL_STACK_BYTES ((size_t)256 << 10)

/* The thread has all signals blocked. Returns whether it started. */
bool jg_thread_start(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *context);
/* How many have not. Each may count among the refusals of the job's cgroup. */
int jg_threads_refused(void);
