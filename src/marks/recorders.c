#include "marks/recorders.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

enum {
    MOST_RECORDERS = 32,
    UNREAD = -1
};

struct recorder {
    char address[JG_MARKS_ADDRESS_BYTES];
    bool has_region;
    bool came_late; /* so it must not count what the region holds already */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int cancel_state;
static struct recorder recorders[MOST_RECORDERS];
static _Atomic int count = UNREAD;
static _Atomic bool is_wanted;
static void (*forget_region)(void); /* NULL while this process has no region */
unsigned jg_region_generation = 1;

static void lock_for_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void unlock_after_fork(void)
{
    pthread_mutex_unlock(&lock);
}

static void start_anew(void)
{
    for (int i = 0; i < count; i++)
        recorders[i].has_region = recorders[i].came_late = false;
    is_wanted = true;
    jg_region_generation++;
    if (forget_region)
        forget_region();
    forget_region = NULL;
    pthread_mutex_unlock(&lock);
}

static bool add(const char *address)
{
    size_t length = strlen(address);
    for (int i = 0; i < count; i++) {
        if (strcmp(recorders[i].address, address) == 0)
            return true;
    }
    if (count == MOST_RECORDERS || length == 0 || length >= JG_MARKS_ADDRESS_BYTES)
        return false;
    recorders[count] = (struct recorder){.came_late = forget_region != NULL};
    memcpy(recorders[count].address, address, length);
    count++;
    is_wanted = true;
    return true;
}

static void read_environment(void)
{
    pthread_atfork(lock_for_fork, unlock_after_fork, start_anew);
    const char *list = secure_getenv(JG_MARKS_VARIABLE);
    int found = 0;
    for (const char *at = list; at && *at && found < MOST_RECORDERS; at += strspn(at, ",")) {
        size_t length = strcspn(at, ",");
        if (length > 0 && length < JG_MARKS_ADDRESS_BYTES)
            memcpy(recorders[found++].address, at, length);
        at += length;
    }
    is_wanted = true;
    count = found;
}

static void prepare(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_environment);
}

void jg_marks_lock(void)
{
    prepare();
    pthread_mutex_lock(&lock);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
}

void jg_marks_unlock(void)
{
    int state = cancel_state;
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(state, NULL);
}

bool jg_recorders_exist(void)
{
    if (count == UNREAD)
        prepare();
    return count > 0;
}

bool jg_recorders_add(const char *address)
{
    jg_marks_lock();
    bool has_room = add(address);
    jg_marks_unlock();
    return has_room;
}

static void remove_at(int index)
{
    recorders[index] = recorders[count - 1];
    count--;
}

void jg_recorders_remove(const char *address)
{
    jg_marks_lock();
    for (int i = count; i-- > 0;) {
        if (strcmp(recorders[i].address, address) == 0)
            remove_at(i);
    }
    jg_marks_unlock();
}

/* Anyone can take an abstract name that is free, as it is once its recorder has ended. */
static bool is_of_our_user(int link)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* The kernel queues the connection and its message, so the recorder need not be awake, and we keep
 * no descriptor that the job could close or inherit. Returns 0 or an errno. */
static int call(struct jg_mark_message *message, size_t size, int fd)
{
    struct sockaddr_un name;
    socklen_t length = jg_marks_socket_name(&name, message->address, "");
    JG_AUTO_CLOSE link = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (link < 0 || connect(link, (struct sockaddr *)&name, length) < 0)
        return errno;
    if (message->type == JG_MARK_MEMORY && !is_of_our_user(link))
        return EPERM;

    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(sizeof fd)];
    } control = {.head = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.head), &fd, sizeof fd);
    struct iovec body = {message, offsetof(struct jg_mark_message, strings) + size};
    struct msghdr whole = {.msg_iov = &body,
                           .msg_iovlen = 1,
                           .msg_control = fd < 0 ? NULL : &control,
                           .msg_controllen = fd < 0 ? 0 : sizeof control};
    if (sendmsg(link, &whole, MSG_NOSIGNAL) >= 0)
        return 0;
    /* Older kernels report a hang-up in the middle of the call as a refusal. */
    return errno == ECONNREFUSED ? EPIPE : errno;
}

/* A recorder with many idle clients drops the oldest, which may only have been preempted. */
static int deliver(const struct recorder *recorder, struct jg_mark_message *message, size_t size,
                   int fd)
{
    enum {
        MOST_CALLS = 8
    };
    memcpy(message->address, recorder->address, sizeof message->address);
    message->version = JG_MARKS_VERSION;
    message->time_ns = jg_marks_now_ns();
    for (int i = 0; i < MOST_CALLS; i++) {
        int cause = call(message, size, fd);
        if (cause != EPIPE)
            return cause;
    }
    return EAGAIN;
}

/* Guarded by the lock, and static since a thread's stack may be small. */
static struct jg_mark_message message;

/* Returns how much of the message's strings is used. */
static size_t compose(struct jg_mark_message *to, enum jg_mark_type type, int64_t number,
                      const char *const *strings)
{
    to->type = (int32_t)type;
    to->number = number;
    size_t size = 0;
    for (; *strings && size + strlen(*strings) < sizeof to->strings; strings++) {
        memcpy(to->strings + size, *strings, strlen(*strings) + 1);
        size += strlen(*strings) + 1;
    }
    return size;
}

int jg_recorders_send(enum jg_mark_type type, int64_t number, const char *const *strings)
{
    jg_marks_lock();
    size_t size = compose(&message, type, number, strings);
    int busy = 0;
    for (int i = 0; i < count; i++)
        busy += deliver(&recorders[i], &message, size, -1) == EAGAIN;
    jg_marks_unlock();
    return busy;
}

int jg_recorders_send_to(const char *address, enum jg_mark_type type, int64_t number,
                         const char *const *strings)
{
    jg_marks_lock();
    int cause = ENOENT;
    for (int i = 0; i < count; i++) {
        if (strcmp(recorders[i].address, address) == 0)
            cause = deliver(&recorders[i], &message, compose(&message, type, number, strings), -1);
    }
    jg_marks_unlock();
    return cause;
}

void jg_recorders_send_in_handler(enum jg_mark_type type, int64_t number,
                                  const char *const *strings)
{
    static struct jg_mark_message own;
    size_t size = compose(&own, type, number, strings);
    for (int i = 0; i < count; i++)
        deliver(&recorders[i], &own, size, -1);
}

int jg_recorders_send_memory(const char *address, pid_t pid)
{
    struct recorder recorder = {0};
    jg_text_copy(recorder.address, sizeof recorder.address, address);
    JG_AUTO_CLOSE memory = pid ? jg_open("/proc/%d/mem", pid) : jg_open("/proc/self/mem");
    if (memory < 0)
        return -memory;
    jg_marks_lock();
    size_t size = compose(&message, JG_MARK_MEMORY, pid, (const char *[]){NULL});
    int cause = deliver(&recorder, &message, size, memory);
    jg_marks_unlock();
    return cause;
}

void jg_recorders_ask_for_probes(int reasons)
{
    jg_marks_lock();
    int link = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    for (int i = 0; link >= 0 && i < count; i++) {
        struct jg_probe_request request = {.reasons = reasons};
        memcpy(request.address, recorders[i].address, sizeof request.address);
        struct sockaddr_un name;
        socklen_t length = jg_marks_socket_name(&name, request.address, JG_PROBES_SUFFIX);
        sendto(link, &request, sizeof request, MSG_NOSIGNAL, (struct sockaddr *)&name, length);
    }
    jg_close(&link);
    jg_marks_unlock();
}

void jg_recorders_note_region(void (*forget)(void))
{
    forget_region = forget;
}

bool jg_recorders_want_region(void)
{
    return is_wanted;
}

void jg_recorders_offer(int region_fd)
{
    jg_marks_lock();
    is_wanted = false;
    for (int i = count; i-- > 0;) {
        message.type = JG_MARK_JOIN;
        message.number = recorders[i].came_late;
        int cause = recorders[i].has_region ? 0 : deliver(&recorders[i], &message, 0, region_fd);
        recorders[i].has_region = cause == 0;
        if (cause == EAGAIN || cause == EMFILE || cause == ENFILE || cause == ETOOMANYREFS)
            is_wanted = true;
        else if (cause != 0)
            remove_at(i);
    }
    jg_marks_unlock();
}
