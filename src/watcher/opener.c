#include "watcher/opener.h"

#include <fcntl.h>
#include <stdatomic.h>

#include "base/files.h"
#include "base/text.h"
#include "base/thread.h"
#include "recorder/messages.h"

enum {
    MOST_THREADS = 4
};

/* Static, since a thread that allocates takes 64 MiB of the job's limit on address space. */
static struct request {
    atomic_bool is_taken;
    int socket_fd;
    char pids[sizeof((struct jg_message *)0)->text];
} requests[MOST_THREADS];

static void *serve(void *context)
{
    struct request *request = context;
    const char *at = request->pids;
    for (int64_t pid; (pid = jg_take_integer(&at)) > 0 && pid <= INT32_MAX;) {
        JG_AUTO_CLOSE fd = jg_open("/proc/%d/mem", (pid_t)pid);
        if (fd >= 0)
            jg_message_send_memory(request->socket_fd, (pid_t)pid, fd);
    }
    jg_close(&request->socket_fd);
    request->is_taken = false;
    return NULL;
}

void jg_open_memories(int socket_fd, const char *pids)
{
    struct request *request = requests;
    while (request < requests + MOST_THREADS && request->is_taken)
        request++;
    if (request == requests + MOST_THREADS)
        return; /* the recorder asks again */
    request->is_taken = true;
    request->socket_fd = fcntl(socket_fd, F_DUPFD_CLOEXEC, 3);
    jg_text_copy(request->pids, sizeof request->pids, pids);
    pthread_t thread;
    if (jg_thread_start(&thread, JG_SMALL_STACK_BYTES, serve, request)) {
        pthread_detach(thread);
    } else {
        jg_close(&request->socket_fd);
        request->is_taken = false;
    }
}
