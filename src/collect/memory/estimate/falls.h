/* Tells memory that went only because a process exited from memory that the job gave back and then
 * ran on without. A leak is of the first kind, even if the interpreter frees it on its way out. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it is ready. Sizes are KiB. */
struct jg_falls {
    int64_t by_exits; /* over all falls so far */
    int64_t level;    /* at the latest reading */
    /* The fall that is under way: */
    int64_t top;              /* less what is in `by_exits` already */
    int64_t fell_to, fell_us; /* when it last went notably further */
    bool is_exit;             /* the kernel may take seconds to free a large process */
};

/* Takes a reading of the job's memory, with the peaks of the processes that ended in the gap. */
void jg_falls_take(struct jg_falls *falls, int64_t now_us, int64_t level, int64_t ended);
/* Whether a process with this peak could explain the fall so far, so that it is worth asking
 * whether it is exiting. */
bool jg_falls_may_be_of(const struct jg_falls *falls, int64_t peak);
/* Takes the news that it is. */
void jg_falls_take_exiting(struct jg_falls *falls);
