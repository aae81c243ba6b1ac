/* The request to end, after which there is a short while for a last try. */
#ifndef JG_PUSH_GOODBYE_H
#define JG_PUSH_GOODBYE_H

#include <stdbool.h>
#include <stdint.h>

struct jg_goodbye {
    int fd;              /* can be read once it has come */
    int64_t deadline_us; /* 0 until then */
};

bool jg_goodbye_has_come(struct jg_goodbye *goodbye);
bool jg_goodbye_is_overdue(struct jg_goodbye *goodbye);
/* Sleeps, but wakes for the goodbye, and after that only dozes. */
void jg_goodbye_sleep(struct jg_goodbye *goodbye, int64_t microseconds);

#endif
