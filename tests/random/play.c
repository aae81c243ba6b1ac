/* Plays a script of page_model.py with real processes: `play SCRIPT TAG`.
 *
 * A line is a step, and holds one action for each process that takes part in it, such as
 * "1 write 4 0 512 1;2 write 5 0 512 1". Process 0 hands them out, and starts the next step when
 * all are done. The processes talk through pipes, so a job has no shared memory but its script's.
 * The number TAG makes the names of its files and the keys of its segments unique. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../workloads/lockstep.h"
#include "play.h"

#define PROCESSES 8
/* Fixed numbers, which outlast an exec. Each pipe has its writing end at the next number. */
#define DONE_PIPE 20
#define ACTION_PIPE(process) (22 + 2 * (process))
/* The main thread may have ended, and /proc/self/exe with it. */
#define PROGRAM "/proc/thread-self/exe"
#define FAILED (-1)

long tag;
static const char *script_path;
static int self;
/* Of process 0: where the next step begins, and how many actions of this one are not done. */
static long position, pending = 1;

/* `news` is 0, FAILED, or the pid of a process that is about to end. */
static void report_done(pid_t news)
{
    if (write(DONE_PIPE + 1, &news, sizeof news) < 0)
        _exit(1);
}

void require(bool condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    report_done(FAILED);
    _exit(1);
}

static void await_end(pid_t pid)
{
    struct pollfd end = {.fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN};
    if (end.fd < 0 && (errno == ESRCH || errno == EINVAL)) /* an orphan, and reaped already */
        return;
    require(end.fd >= 0 && poll(&end, 1, -1) == 1, "pidfd");
    close(end.fd);
}

static void await_step(void)
{
    for (; pending > 0; pending--) {
        pid_t news;
        require(read(DONE_PIPE, &news, sizeof news) == sizeof news, "read");
        if (news == FAILED)
            _exit(1);
        if (news > 0)
            await_end(news);
    }
}

static void start_step(void)
{
    char line[512] = "";
    int script = open(script_path, O_RDONLY);
    require(script >= 0 && pread(script, line, sizeof line - 1, position) >= 0, script_path);
    close(script);
    size_t length = strcspn(line, "\n");
    if (length == 0)
        _exit(0);
    line[length] = '\0';
    position += (long)length + 1;

    for (char *rest = line, *text; (text = strsep(&rest, ";")); pending++) {
        struct action action = {0};
        int process = (int)strtol(strsep(&text, " "), NULL, 10);
        snprintf(action.verb, sizeof action.verb, "%s", strsep(&text, " "));
        for (size_t i = 0; text && i < sizeof action.numbers / sizeof action.numbers[0]; i++)
            action.numbers[i] = strtoul(text, &text, 10);
        require(write(ACTION_PIPE(process) + 1, &action, sizeof action) > 0, "write");
    }
}

static struct action next_action(void)
{
    while (self == 0 && poll(&(struct pollfd){ACTION_PIPE(0), POLLIN, 0}, 1, 0) == 0) {
        await_step();
        start_step();
    }
    struct action action;
    if (read(ACTION_PIPE(self), &action, sizeof action) <= 0)
        _exit(1); /* process 0 has gone */
    return action;
}

static void become(int process)
{
    self = process;
    for (int other = 0; self != 0 && other < PROCESSES; other++)
        close(ACTION_PIPE(other) + 1);
}

static void run_program(int process, bool is_new)
{
    char numbers[4][24];
    const long values[] = {tag, process, position, pending};
    for (int i = 0; i < 4; i++)
        snprintf(numbers[i], sizeof numbers[i], "%ld", values[i]);
    char *words[] = {"play",     (char *)script_path, numbers[0], numbers[1],
                     numbers[2], numbers[3],          NULL};
    if (is_new)
        errno = posix_spawn(&(pid_t){0}, PROGRAM, NULL, NULL, words, environ);
    else
        execv(PROGRAM, words);
    require(errno == 0, "exec");
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    /* A stack of the usual size may get a huge page. */
    pthread_attr_setstacksize(&attributes, 256 << 10);
    errno = pthread_create(&thread, &attributes, run, argument);
    require(errno == 0, "pthread_create");
    return thread;
}

/* Prints, on one line, the numbers in the files that $PLAY_GAUGES lists. */
static void print_gauges(void)
{
    char paths[512];
    snprintf(paths, sizeof paths, "%s", getenv("PLAY_GAUGES"));
    for (char *rest = paths, *path; (path = strsep(&rest, " "));) {
        char text[32] = "";
        int gauge = open(path, O_RDONLY);
        require(gauge >= 0 && read(gauge, text, sizeof text - 1) > 0, path);
        close(gauge);
        dprintf(STDOUT_FILENO, "%ld%c", strtol(text, NULL, 10), rest ? ' ' : '\n');
    }
}

static void *serve(void *unused);

/* Returns false if another process is to say that the action is done. */
static bool perform(const struct action *action)
{
    size_t number = action->numbers[0];
    if (is(action, "fork")) {
        pid_t pid = fork();
        require(pid >= 0, "fork");
        if (pid > 0)
            return false;
        become((int)number);
    } else if (is(action, "spawn")) {
        run_program((int)number, true);
        return false;
    } else if (is(action, "exec")) {
        run_program(self, false);
    } else if (is(action, "exit")) {
        report_done(getpid());
        _exit(0);
    } else if (is(action, "reap")) {
        while (waitpid(-1, NULL, WNOHANG) > 0)
            continue;
    } else if (is(action, "thread") || is(action, "thread_and_end")) {
        start_thread(serve, NULL);
        while (is(action, "thread"))
            pause();
        syscall(SYS_exit, 0); /* pthread_exit() would load a library */
    } else if (is(action, "hold")) {
        poll(NULL, 0, (int)number);
    } else if (is(action, "samples")) {
        await_samples((int)number);
    } else if (is(action, "print")) {
        print_gauges();
    } else {
        perform_on_memory(action);
    }
    return true;
}

/* Every new program and serving thread comes of an action, which is done when it gets here. */
static void *serve(void *unused)
{
    report_done(0);
    for (;;) {
        struct action action = next_action();
        if (perform(&action))
            report_done(0);
    }
    return unused;
}

static void make_pipe(int at)
{
    int ends[2];
    require(pipe(ends) == 0 && dup2(ends[0], at) >= 0 && dup2(ends[1], at + 1) >= 0, "pipe");
    close(ends[0]);
    close(ends[1]);
}

int main(int count, char **words)
{
    if (count != 3 && count != 6) {
        fputs("usage: play SCRIPT TAG\n", stderr);
        return 2;
    }
    script_path = words[1];
    tag = strtol(words[2], NULL, 10);
    if (count == 3) {
        make_pipe(DONE_PIPE);
        for (int process = 0; process < PROCESSES; process++)
            make_pipe(ACTION_PIPE(process));
    } else {
        become((int)strtol(words[3], NULL, 10));
        position = strtol(words[4], NULL, 10);
        pending = strtol(words[5], NULL, 10);
    }
    serve(NULL);
}
