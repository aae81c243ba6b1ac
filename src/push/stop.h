/* The request to stop (a signal, or a closed pipe), which leaves a grace period for a last try. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct jg_stop {
    int fd;              /* can be read once it has come */
    int64_t deadline_us; /* 0 until then */
};

bool jg_stop_is_requested(struct jg_stop *stop);
bool jg_stop_is_overdue(struct jg_stop *stop);
/* Sleeps until a request to stop. During the grace period it sleeps 0.1 s. */
void jg_stop_sleep(struct jg_stop *stop, int64_t microseconds);
