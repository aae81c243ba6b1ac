/* Decides whether a signal was sent to the watcher alone, to its process group or to every process,
 * from what the witnesses got at about the same time. It makes no system call: the caller gives it
 * the time. */
#pragma once

#include <sys/signalfd.h>

#include "base/buffer.h"
#include "base/clock.h"

/* How far apart a sender that goes from process to process may reach two of ours. */
#define JG_SIGNAL_SPREAD_US (50 * JG_MILLISECOND)

enum jg_signal_scope {
    JG_WATCHER_ALONE,
    JG_WHOLE_GROUP,
    JG_EVERY_PROCESS,
};

enum jg_witness_place {
    JG_IN_OUR_GROUP,
    JG_IN_OWN_GROUP,
    JG_WITNESSES
};

struct jg_arrival {
    struct signalfd_siginfo info;
    int64_t time_us;     /* when the watcher learnt of it */
    int64_t earliest_us; /* when it had last looked: on a busy machine, much earlier */
};

/* Zeroed, it is empty. Each buffer has struct jg_arrival, oldest first. */
struct jg_arrivals {
    struct jg_buffer own;
    struct jg_buffer witnessed[JG_WITNESSES];
};

/* Removes the watcher's oldest signal, which must exist, and the witnesses' copies of it. */
enum jg_signal_scope jg_arrivals_take(struct jg_arrivals *arrivals, struct signalfd_siginfo *info);
/* Forgets what the witnesses got too long ago to be part of a sending that is yet to be taken. All
 * of the watcher's signals until `now_us` must have been added. */
void jg_arrivals_expire(struct jg_arrivals *arrivals, int64_t now_us);
/* When the next would be forgotten, or INT64_MAX. */
int64_t jg_arrivals_expiry_us(const struct jg_arrivals *arrivals);
void jg_arrivals_free(struct jg_arrivals *arrivals);
