#include "serve/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

#include "base/files.h"

enum {
    THREADS = 2,
    MOST_WAITING = 256, /* which fit the smallest pipe */
    POINTER_BYTES = sizeof(void *)
};

static void *work(void *context)
{
    const struct jg_workers *workers = context;
    for (struct jg_request *request; read(workers->waiting[0], &request, POINTER_BYTES) > 0;) {
        request->deferred(request);
        jg_write_all(workers->done[1], &request, POINTER_BYTES);
    }
    return NULL;
}

int jg_workers_start(struct jg_workers *workers, struct jg_error *error)
{
    if (pipe2(workers->waiting, O_CLOEXEC) < 0 || pipe2(workers->done, O_CLOEXEC | O_NONBLOCK) < 0)
        return jg_fail(error, errno, "cannot start the collector");
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        int cause = pthread_create(&thread, NULL, work, workers);
        if (cause)
            return jg_fail(error, cause, "cannot start the collector");
    }
    return 0;
}

bool jg_workers_give(struct jg_workers *workers, struct jg_request *request)
{
    if (workers->count == MOST_WAITING ||
        jg_write_all(workers->waiting[1], &request, POINTER_BYTES) < 0)
        return false;
    workers->count++;
    return true;
}

struct jg_request *jg_workers_take(struct jg_workers *workers)
{
    struct jg_request *request;
    if (workers->count == 0 || read(workers->done[0], &request, POINTER_BYTES) <= 0)
        return NULL;
    workers->count--;
    return request;
}
