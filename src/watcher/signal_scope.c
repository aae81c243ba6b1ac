#include "watcher/signal_scope.h"

#include <signal.h>

/* `timeout` signals its child and then its group, which a bare job nearly always gets as one. */
#define ONE_SENDING_US (10 * JG_MILLISECOND)

enum {
    FIRST_QUEUED_SIGNAL = 32 /* below it, the kernel keeps one of each */
};

/* The sender may differ: `xargs -n 1 kill` starts one for each process. */
static bool is_same(const struct signalfd_siginfo *a, const struct signalfd_siginfo *b)
{
    return a->ssi_signo == b->ssi_signo && (a->ssi_code == SI_QUEUE) == (b->ssi_code == SI_QUEUE) &&
           a->ssi_ptr == b->ssi_ptr;
}

/* Returns when the witness's report came, or JG_UNKNOWN if it did not get the signal. */
static int64_t take_witnessed(struct jg_buffer *witnessed, const struct signalfd_siginfo *info)
{
    JG_EACH_ITEM (arrival, witnessed, struct jg_arrival) {
        if (is_same(&arrival->info, info)) {
            int64_t time_us = arrival->time_us;
            jg_buffer_remove(witnessed, arrival, sizeof *arrival);
            return time_us;
        }
    }
    return JG_UNKNOWN;
}

/* The kernel may have merged these for the job and the witness, though not for the watcher. */
static void drop_repeats(struct jg_arrivals *arrivals, const struct signalfd_siginfo *info,
                         int64_t until_us)
{
    for (size_t i = JG_ITEM_COUNT(&arrivals->own, struct jg_arrival); i-- > 0;) {
        struct jg_arrival *later = &JG_ITEMS(&arrivals->own, struct jg_arrival)[i];
        if (later->time_us > until_us || later->info.ssi_pid != info->ssi_pid ||
            !is_same(&later->info, info))
            continue;
        jg_buffer_remove(&arrivals->own, later, sizeof *later);
        for (int place = 0; place < JG_WITNESSES; place++)
            take_witnessed(&arrivals->witnessed[place], info);
    }
}

enum jg_signal_scope jg_arrivals_take(struct jg_arrivals *arrivals, struct signalfd_siginfo *info)
{
    struct jg_arrival first = *JG_ITEMS(&arrivals->own, struct jg_arrival);
    jg_buffer_drop_front(&arrivals->own, sizeof first);
    *info = first.info;
    if (info->ssi_code == SI_KERNEL)
        return JG_WATCHER_ALONE;
    int64_t witnessed_us = take_witnessed(&arrivals->witnessed[JG_IN_OUR_GROUP], info);
    if (!jg_known(witnessed_us))
        return JG_WATCHER_ALONE;
    bool went_further = jg_known(take_witnessed(&arrivals->witnessed[JG_IN_OWN_GROUP], info));
    if (info->ssi_signo < FIRST_QUEUED_SIGNAL)
        drop_repeats(arrivals, info, jg_max(first.time_us + ONE_SENDING_US, witnessed_us));
    return went_further ? JG_EVERY_PROCESS : JG_WHOLE_GROUP;
}

void jg_arrivals_expire(struct jg_arrivals *arrivals, int64_t now_us)
{
    if (arrivals->own.size > 0)
        now_us = JG_ITEMS(&arrivals->own, struct jg_arrival)->earliest_us;
    for (int place = 0; place < JG_WITNESSES; place++) {
        size_t stale = 0;
        JG_EACH_ITEM (arrival, &arrivals->witnessed[place], const struct jg_arrival)
            stale += arrival->time_us + JG_SIGNAL_SPREAD_US <= now_us;
        jg_buffer_drop_front(&arrivals->witnessed[place], stale * sizeof(struct jg_arrival));
    }
}

int64_t jg_arrivals_expiry_us(const struct jg_arrivals *arrivals)
{
    int64_t expiry_us = INT64_MAX;
    for (int place = 0; place < JG_WITNESSES; place++) {
        JG_EACH_ITEM (arrival, &arrivals->witnessed[place], const struct jg_arrival)
            expiry_us = jg_min(expiry_us, arrival->time_us + JG_SIGNAL_SPREAD_US);
    }
    return expiry_us;
}

void jg_arrivals_free(struct jg_arrivals *arrivals)
{
    jg_buffer_free(&arrivals->own);
    for (int place = 0; place < JG_WITNESSES; place++)
        jg_buffer_free(&arrivals->witnessed[place]);
}
