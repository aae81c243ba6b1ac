#include "serve/workers.h"

#include <errno.h>
#include <sys/eventfd.h>

static struct jg_request *pop(struct jg_requests *queue)
{
    struct jg_request *request = STAILQ_FIRST(queue);
    if (request)
        STAILQ_REMOVE_HEAD(queue, queued);
    return request;
}

static void *work(void *context)
{
    struct jg_workers *workers = context;
    pthread_mutex_lock(&workers->lock);
    for (;;) {
        struct jg_request *request = pop(&workers->waiting);
        if (!request) {
            pthread_cond_wait(&workers->has_work, &workers->lock);
            continue;
        }
        pthread_mutex_unlock(&workers->lock);
        request->deferred(request);
        pthread_mutex_lock(&workers->lock);
        if (STAILQ_EMPTY(&workers->done))
            eventfd_write(workers->done_fd, 1);
        STAILQ_INSERT_TAIL(&workers->done, request, queued);
    }
    return NULL;
}

static int add_thread(struct jg_workers *workers)
{
    pthread_t thread;
    int cause = pthread_create(&thread, NULL, work, workers);
    workers->threads += cause == 0;
    return cause;
}

int jg_workers_start(struct jg_workers *workers, int most_threads, struct jg_error *error)
{
    *workers = (struct jg_workers){.done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                                   .most_threads = most_threads,
                                   .lock = PTHREAD_MUTEX_INITIALIZER,
                                   .has_work = PTHREAD_COND_INITIALIZER};
    STAILQ_INIT(&workers->waiting);
    STAILQ_INIT(&workers->done);
    int cause = workers->done_fd < 0 ? errno : add_thread(workers);
    return cause ? jg_fail(error, cause, "cannot start the collector") : 0;
}

void jg_workers_give(struct jg_workers *workers, struct jg_request *request)
{
    /* If no more may be started, those that there are do the work. */
    if (++workers->count > workers->threads && workers->threads < workers->most_threads)
        add_thread(workers);
    pthread_mutex_lock(&workers->lock);
    STAILQ_INSERT_TAIL(&workers->waiting, request, queued);
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->has_work);
}

struct jg_request *jg_workers_take(struct jg_workers *workers)
{
    pthread_mutex_lock(&workers->lock);
    struct jg_request *request = pop(&workers->done);
    if (request && STAILQ_EMPTY(&workers->done))
        eventfd_read(workers->done_fd, &(eventfd_t){0});
    pthread_mutex_unlock(&workers->lock);
    workers->count -= request != NULL;
    return request;
}
