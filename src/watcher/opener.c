#include "watcher/opener.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "base/thread.h"
#include "recorder/messages.h"

enum {
    MOST_THREADS = 4
};

/* Static, since a thread that allocates takes 64 MiB of the job's limit on address space. */
static struct request {
    void (*answer)(const struct request *request);
    int socket_fd;
    atomic_bool is_taken;
    char pids[sizeof((struct jg_message *)0)->text];
} requests[MOST_THREADS];

static void send_memories(const struct request *request)
{
    const char *at = request->pids;
    for (int64_t pid; (pid = jg_take_integer(&at)) > 0 && pid <= INT32_MAX;) {
        JG_AUTO_CLOSE fd = jg_open("/proc/%d/mem", (pid_t)pid);
        char text[16];
        snprintf(text, sizeof text, "%d", (pid_t)pid);
        if (fd >= 0)
            jg_message_send_fd(request->socket_fd, JG_MESSAGE_MEMORY, text, fd);
    }
}

/* The kernel checks the right to this file at every read, so its descriptor would be no use. */
static void send_call(const struct request *request)
{
    const char *at = request->pids;
    long long pid = jg_take_integer(&at), thread = jg_take_integer(&at);
    JG_AUTO_CLOSE fd = jg_open("/proc/%lld/task/%lld/syscall", pid, thread);
    char text[256];
    ssize_t size = read(fd, text, sizeof text);
    if (size > 0)
        send(request->socket_fd, text, (size_t)size, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static void *serve(void *context)
{
    struct request *request = context;
    request->answer(request);
    jg_close(&request->socket_fd);
    request->is_taken = false;
    return NULL;
}

static void start(int socket_fd, const char *pids, void (*answer)(const struct request *request))
{
    struct request *request = requests;
    while (request < requests + MOST_THREADS && request->is_taken)
        request++;
    if (request == requests + MOST_THREADS)
        return; /* the recorder asks again */
    request->is_taken = true;
    request->answer = answer;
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

void jg_open_memories(int socket_fd, const char *pids)
{
    start(socket_fd, pids, send_memories);
}

void jg_read_call(int socket_fd, const char *ids)
{
    start(socket_fd, ids, send_call);
}
