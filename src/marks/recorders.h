/* The recorders that listen to this process, and the sending of messages to them. Thread-safe. */
#pragma once

#include <sys/types.h>

#include "marks/wire.h"

/* Rises at each fork. What was got from an earlier region means nothing in a later one. */
extern unsigned jg_region_generation;

/* At first, those that the environment names. */
bool jg_recorders_exist(void);
/* Returns false if there is no room for it. */
bool jg_recorders_add(const char *address);
void jg_recorders_remove(const char *address);

/* Sends `strings`, which ends with NULL. Returns how many of the recorders were too busy for it. */
int jg_recorders_send(enum jg_mark_type type, int64_t number, const char *const *strings);
/* The same for one of them. Returns 0 or an errno. */
int jg_recorders_send_to(const char *address, enum jg_mark_type type, int64_t number,
                         const char *const *strings);
/* The same for all, without the lock. Safe in a signal handler, for one thread at a time. */
void jg_recorders_send_in_handler(enum jg_mark_type type, int64_t number,
                                  const char *const *strings);
/* Lets the recorder at `address` read the memory of a descendant, or with pid 0 our own. Returns 0
 * or an errno: EPERM if another user listens there. */
int jg_recorders_send_memory(const char *address, pid_t pid);
/* Asks for quick readings of memory. `reasons` are bits of enum jg_probe_reason. */
void jg_recorders_ask_for_probes(int reasons);
/* Call with the lock held, once the region is made. The child of a fork then calls `forget`. */
void jg_recorders_note_region(void (*forget)(void));
/* Hands a region to those that do not have it yet, and forgets those that are gone. */
void jg_recorders_offer(int region_fd);
/* Whether the next call of that would have anything to do. */
bool jg_recorders_want_region(void);

/* One lock guards all that is rare in this folder. It is never held while waiting, and holds off
 * the thread's cancellation. The first call prepares for forks. */
void jg_marks_lock(void);
void jg_marks_unlock(void);
