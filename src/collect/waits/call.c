#include "collect/waits/call.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

/* Where a call has its time limit: in an argument that is a pointer, or one of milliseconds. */
enum {
    UNTIMED = -1,
    ALWAYS_TIMED = -2,
    MILLISECONDS = 8,
};

#define CALL(name) SYS_##name, #name

static const struct known_call {
    long number;
    const char *name;
    enum jg_wait_kind wait;
    enum jg_call_object object;
    int limit;
} known_calls[] = {
    {CALL(read), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(readv), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(pread64), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(splice), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(write), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(writev), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(pwrite64), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(sendfile), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(fsync), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(fdatasync), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(getdents64), JG_WAIT_FILE, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(ioctl), JG_WAIT_FILE, JG_ON_DESCRIPTOR, ALWAYS_TIMED},
    {CALL(flock), JG_WAIT_LOCK, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(fcntl), JG_WAIT_LOCK, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(openat), JG_WAIT_FILE, JG_ON_SECOND_PATH, UNTIMED},
    {CALL(newfstatat), JG_WAIT_FILE, JG_ON_SECOND_PATH, UNTIMED},
    {CALL(statx), JG_WAIT_FILE, JG_ON_SECOND_PATH, UNTIMED},
    {CALL(statfs), JG_WAIT_FILE, JG_ON_PATH, UNTIMED},
    {CALL(recvfrom), JG_WAIT_SOCKET, JG_ON_DESCRIPTOR, ALWAYS_TIMED},
    {CALL(recvmsg), JG_WAIT_SOCKET, JG_ON_DESCRIPTOR, ALWAYS_TIMED},
    {CALL(sendto), JG_WAIT_SOCKET, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(sendmsg), JG_WAIT_SOCKET, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(connect), JG_WAIT_SOCKET, JG_ON_DESCRIPTOR, ALWAYS_TIMED},
    {CALL(accept), JG_WAIT_SOCKET, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(accept4), JG_WAIT_SOCKET, JG_ON_DESCRIPTOR, UNTIMED},
    {CALL(ppoll), JG_WAIT_POLL, JG_ON_POLL_LIST, 2},
    {CALL(pselect6), JG_WAIT_POLL, JG_ON_SELECT_SET, 4},
    {CALL(epoll_pwait), JG_WAIT_POLL, JG_ON_NOTHING, MILLISECONDS + 3},
    {CALL(futex), JG_WAIT_LOCK, JG_ON_NOTHING, 3},
    {CALL(semop), JG_WAIT_LOCK, JG_ON_NOTHING, UNTIMED},
    {CALL(semtimedop), JG_WAIT_LOCK, JG_ON_NOTHING, 3},
    {CALL(wait4), JG_WAIT_CHILD, JG_ON_NOTHING, UNTIMED},
    {CALL(waitid), JG_WAIT_CHILD, JG_ON_NOTHING, UNTIMED},
    {CALL(rt_sigsuspend), JG_WAIT_CHILD, JG_ON_NOTHING, UNTIMED},
    {CALL(rt_sigtimedwait), JG_WAIT_CHILD, JG_ON_NOTHING, 2},
    {CALL(nanosleep), JG_WAIT_SLEEP, JG_ON_NOTHING, ALWAYS_TIMED},
    {CALL(clock_nanosleep), JG_WAIT_SLEEP, JG_ON_NOTHING, ALWAYS_TIMED},
    {SYS_restart_syscall, "a sleep", JG_WAIT_SLEEP, JG_ON_NOTHING, ALWAYS_TIMED},
#ifdef __x86_64__
    {CALL(open), JG_WAIT_FILE, JG_ON_PATH, UNTIMED},
    {CALL(stat), JG_WAIT_FILE, JG_ON_PATH, UNTIMED},
    {CALL(lstat), JG_WAIT_FILE, JG_ON_PATH, UNTIMED},
    {CALL(poll), JG_WAIT_POLL, JG_ON_POLL_LIST, MILLISECONDS + 2},
    {CALL(select), JG_WAIT_POLL, JG_ON_SELECT_SET, 4},
    {CALL(epoll_wait), JG_WAIT_POLL, JG_ON_NOTHING, MILLISECONDS + 3},
    {CALL(pause), JG_WAIT_SLEEP, JG_ON_NOTHING, ALWAYS_TIMED},
#endif
};

static void take_known(struct jg_call *call, const struct known_call *known)
{
    call->name = known->name;
    call->wait = known->wait;
    call->object = known->object;
    call->is_reading =
        known->number == SYS_read || known->number == SYS_readv || known->number == SYS_splice;
    call->is_timed = known->limit >= MILLISECONDS
                         ? (int32_t)call->arguments[known->limit - MILLISECONDS] >= 0
                     : known->limit >= 0 ? call->arguments[known->limit] != 0
                                         : known->limit == ALWAYS_TIMED;
    /* With nothing to watch, these only sleep. Python's sleep is such a call until 3.10. */
    if ((call->object == JG_ON_SELECT_SET && (uint32_t)call->arguments[0] == 0) ||
        (call->object == JG_ON_POLL_LIST && (uint32_t)call->arguments[1] == 0))
        call->wait = JG_WAIT_SLEEP;
}

struct jg_call jg_call_parse(const char *text)
{
    struct jg_call call = {0};
    char *at;
    long number = strtol(text, &at, 10);
    if (at == text)
        return call;
    /* Outside a call, as in a page fault, there are no arguments. */
    for (size_t i = 0; number >= 0 && i < JG_COUNT(call.arguments); i++)
        call.arguments[i] = strtoull(at, &at, 16);
    call.stack_pointer = strtoull(at, &at, 16);
    call.program_counter = strtoull(at, &at, 16);
    for (size_t i = 0; i < JG_COUNT(known_calls); i++) {
        if (known_calls[i].number == number)
            take_known(&call, &known_calls[i]);
    }
    return call;
}

static bool opens_fifo(const char *channel)
{
    return jg_text_starts(channel, "wait_for_partner") || jg_text_starts(channel, "fifo_open");
}

struct jg_call jg_call_of_wait_channel(const char *text)
{
    static const struct {
        const char *part, *name;
        enum jg_wait_kind wait;
        bool is_timed;
    } channels[] = {
        {"pipe_write", "write", JG_WAIT_PIPE, false},
        {"pipe_", "read", JG_WAIT_PIPE, false},
        {"futex", "futex", JG_WAIT_LOCK, true},
        {"do_wait", "wait4", JG_WAIT_CHILD, false},
        {"sigsuspend", "rt_sigsuspend", JG_WAIT_CHILD, false},
        {"nanosleep", "nanosleep", JG_WAIT_SLEEP, true},
        {"poll", "poll", JG_WAIT_POLL, true},
        {"select", "select", JG_WAIT_POLL, true},
        {"sk_wait_data", "recvfrom", JG_WAIT_SOCKET, true},
        {"unix_stream_", "recvfrom", JG_WAIT_SOCKET, true},
        {"inet_csk_accept", "accept", JG_WAIT_SOCKET, false},
        {"n_tty_read", "read", JG_WAIT_PERSON, false},
        /* That of a terminal's reader too, and nothing tells the two apart. */
        {"wait_woken", "read", JG_WAIT_PERSON, true},
    };
    if (opens_fifo(text))
        return (struct jg_call){.name = "openat", .wait = JG_WAIT_FIFO};
    for (size_t i = 0; i < JG_COUNT(channels); i++) {
        if (strstr(text, channels[i].part))
            return (struct jg_call){.name = channels[i].name,
                                    .wait = channels[i].wait,
                                    .is_timed = channels[i].is_timed};
    }
    return (struct jg_call){0};
}

static bool peek(int memory_fd, uint64_t address, void *bytes, size_t size)
{
    return address <= INT64_MAX / 2 && pread(memory_fd, bytes, size, (off_t)address) > 0;
}

/* The one descriptor that a call is on, or a negative number. */
static int find_descriptor(const struct jg_call *call, int memory_fd)
{
    int fd = -1;
    if (call->object == JG_ON_DESCRIPTOR)
        return (int)(call->arguments[0] & INT32_MAX);
    if (call->object == JG_ON_POLL_LIST && (uint32_t)call->arguments[1] == 1)
        peek(memory_fd, call->arguments[0], &fd, sizeof fd);
    return call->object == JG_ON_SELECT_SET && (uint32_t)call->arguments[0] == 1 ? STDIN_FILENO
                                                                                 : fd;
}

static enum jg_wait_kind wait_on_descriptor(const char *link, struct jg_call_target *target)
{
    uintmax_t inode = 0;
    bool is_pipe = sscanf(target->text, "pipe:[%ju]", &inode) == 1;
    bool is_socket = sscanf(target->text, "socket:[%ju]", &inode) == 1;
    target->inode = (ino_t)inode;
    if (is_pipe || is_socket)
        return is_pipe ? JG_WAIT_PIPE : JG_WAIT_SOCKET;
    if (jg_text_starts(target->text, "/dev/pts/") || jg_text_starts(target->text, "/dev/tty"))
        return JG_WAIT_PERSON;
    /* This does not ask the file's server, which may be what hangs. */
    struct statx file;
    return statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &file) == 0 &&
                   S_ISFIFO(file.stx_mode)
               ? JG_WAIT_FIFO
               : JG_WAIT_FILE;
}

struct jg_call_target jg_call_find_target(struct jg_call *call, pid_t pid, pid_t thread,
                                          int memory_fd)
{
    struct jg_call_target target = {0};
    if (call->object >= JG_ON_PATH) {
        JG_AUTO_BUFFER channel = {0};
        jg_read_path(&channel, "/proc/%d/task/%d/wchan", pid, thread);
        call->wait = opens_fifo(jg_buffer_text(&channel)) ? JG_WAIT_FIFO : JG_WAIT_FILE;
        peek(memory_fd, call->arguments[call->object - JG_ON_PATH], target.text,
             sizeof target.text - 1);
        return target;
    }
    int fd = find_descriptor(call, memory_fd);
    char link[64];
    snprintf(link, sizeof link, "/proc/%d/task/%d/fd/%d", pid, thread, fd);
    if (fd < 0 || readlink(link, target.text, sizeof target.text - 1) < 0)
        return target;
    enum jg_wait_kind wait = wait_on_descriptor(link, &target);
    if (call->wait == JG_WAIT_FILE || (call->wait == JG_WAIT_POLL && wait != JG_WAIT_FILE))
        call->wait = wait;
    return target;
}

void jg_call_describe(struct jg_buffer *out, const struct jg_call *call,
                      const struct jg_call_target *target, const char *peer)
{
    if (!call->name)
        return;
    jg_buffer_add_text(out, call->name);
    if (call->wait == JG_WAIT_FIFO)
        jg_buffer_printf(out, " on %s FIFO%s%s", target->text[0] ? "the" : "a",
                         target->text[0] ? " " : "", target->text);
    else if (*peer)
        jg_buffer_printf(out, " on the socket %s", peer);
    else if (target->text[0])
        jg_buffer_printf(out, " on %s", target->text);
    else if (call->wait == JG_WAIT_PIPE)
        jg_buffer_add_text(out, " on a pipe");
}
