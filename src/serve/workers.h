/* Threads that do the deferred work of requests, so that neither a long summary nor a slow disk
 * holds up the main thread, whose functions these are. */
#pragma once

#include <pthread.h>

#include "serve/request.h"

struct jg_workers {
    int done_fd; /* can be read when some are done */
    int count;   /* of the requests that they have */
    int threads, most_threads;
    pthread_mutex_t lock; /* of the two queues */
    pthread_cond_t has_work;
    struct jg_requests waiting, done;
};

/* One thread starts now, and the others when there is work for them. */
int jg_workers_start(struct jg_workers *workers, int most_threads, struct jg_error *error);
/* The request is theirs until they hand it back. */
void jg_workers_give(struct jg_workers *workers, struct jg_request *request);
/* A finished request, or NULL. */
struct jg_request *jg_workers_take(struct jg_workers *workers);
