#include "base/thread.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_int refused;

bool jg_thread_start(pthread_t *thread, size_t stack_bytes, void *(*run)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, stack_bytes);
    bool has_started = pthread_create(thread, &attributes, run, context) == 0;
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    refused += !has_started;
    return has_started;
}

int jg_threads_refused(void)
{
    return refused;
}
