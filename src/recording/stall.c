#include "recording/stall.h"

#include "base/number.h"

const struct jg_field jg_stall_fields[] = {
    JG_FIELD(INTEGER, struct jg_stall, time_us),
    JG_FIELD(INTEGER, struct jg_stall, since_us),
    JG_FIELD(INTEGER, struct jg_stall, threads),
    JG_FIELD(INTEGER, struct jg_stall, ended_us),
    JG_FIELD(INTEGER, struct jg_stall, overdue),
    JG_FIELD(INTEGER, struct jg_stall, resumed_us),
    {0},
};

const struct jg_field jg_stalled_thread_fields[] = {
    JG_FIELD(INTEGER, struct jg_stalled_thread, pid),
    JG_FIELD(INTEGER, struct jg_stalled_thread, parent),
    JG_FIELD(INTEGER, struct jg_stalled_thread, rank),
    JG_FIELD(INTEGER, struct jg_stalled_thread, count),
    JG_FIELD(INTEGER, struct jg_stalled_thread, stack),
    JG_FIELD(INTEGER, struct jg_stalled_thread, main),
    JG_FIELD(INTEGER, struct jg_stalled_thread, aside),
    JG_FIELD(INTEGER, struct jg_stalled_thread, still),
    JG_FIELD(INTEGER, struct jg_stalled_thread, spinning),
    JG_FIELD(INTEGER, struct jg_stalled_thread, stopped),
    JG_FIELD(INTEGER, struct jg_stalled_thread, ended),
    JG_FIELD(TEXT, struct jg_stalled_thread, name),
    JG_FIELD(TEXT, struct jg_stalled_thread, wait),
    JG_FIELD(TEXT, struct jg_stalled_thread, function),
    JG_FIELD(TEXT, struct jg_stalled_thread, call),
    {0},
};

struct jg_stalled_thread jg_ended_rank(int64_t rank)
{
    struct jg_stalled_thread thread = {0};
    jg_fields_reset(jg_stalled_thread_fields, &thread);
    thread.rank = rank;
    thread.stack = 0;
    thread.count = thread.main = thread.ended = 1;
    return thread;
}
