/* Threads that finish deferred requests, so that a long summary holds up no upload. */
#ifndef JG_SERVE_WORKERS_H
#define JG_SERVE_WORKERS_H

#include "serve/request.h"

/* Each queue is a pipe of pointers. */
struct jg_workers {
    int waiting[2];
    int done[2]; /* poll the first */
    int count;   /* of the requests in either, or being worked on */
};

int jg_workers_start(struct jg_workers *workers, struct jg_error *error);
/* False if too many wait. Otherwise the request is theirs until they hand it back. */
bool jg_workers_give(struct jg_workers *workers, struct jg_request *request);
/* A finished request, or NULL. */
struct jg_request *jg_workers_take(struct jg_workers *workers);

#endif
