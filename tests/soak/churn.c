/* A job that forks, execs, starts threads and marks without pause: `churn SECONDS [ROUNDS]`.
 *
 * It ends when both have passed. Each line of its output has the time of day and the CPU time that
 * the kernel has counted for all its processes, in seconds, and the rounds so far. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "jobgauge.h"

enum {
    BRIEF_THREADS = 3,
    ROUNDS_PER_ORPHAN = 16,
};

static atomic_bool is_over;
/* Shared with them, since nobody here can wait for an orphan. */
static _Atomic int64_t *orphans_us;

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static double cpu_seconds(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void work(const char *name, int steps)
{
    jobgauge_phase_begin(name);
    jobgauge_phase_note("by", name);
    for (int step = 0; step < steps; step++) {
        char text[32];
        snprintf(text, sizeof text, "step %d", step % 20);
        jobgauge_phase_begin(text);
        jobgauge_gauge(name, step);
        jobgauge_phase_end();
    }
    size_t size = (size_t)steps << 12;
    munmap(mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0), size);
    jobgauge_phase_end();
}

static void *work_briefly(void *unused)
{
    work("brief thread", 50);
    jobgauge_phase_begin("left open");
    return unused;
}

static void *work_throughout(void *unused)
{
    while (!is_over) {
        work("lasting thread", 200);
        usleep(1000);
    }
    return unused;
}

static pid_t fork_or_die(void)
{
    pid_t pid = fork();
    if (pid < 0)
        abort();
    return pid;
}

static void start_children(const char *program, long round)
{
    if (fork_or_die() == 0) {
        work("forked", round % 8 ? 100 : 5000);
        _exit(0);
    }
    if (fork_or_die() == 0) {
        jobgauge_phase_begin("before exec");
        execl(program, program, "child", NULL);
        abort();
    }
    if (round % ROUNDS_PER_ORPHAN == 0 && fork_or_die() == 0) {
        if (fork_or_die() == 0) {
            work("orphan", 100);
            *orphans_us += (int64_t)(1e6 * cpu_seconds(RUSAGE_SELF));
        }
        _exit(0);
    }
}

static void play_round(const char *program, long round)
{
    jobgauge_phase_begin("round");
    pthread_t threads[BRIEF_THREADS];
    for (int i = 0; i < BRIEF_THREADS; i++) {
        if (pthread_create(&threads[i], NULL, work_briefly, NULL) != 0)
            abort();
    }
    start_children(program, round);
    for (int i = 0; i < BRIEF_THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int status; wait(&status) > 0;) {
        if (status != 0)
            exit(1);
    }
    jobgauge_phase_end();
}

static void tell_progress(long rounds)
{
    double cpu =
        cpu_seconds(RUSAGE_SELF) + cpu_seconds(RUSAGE_CHILDREN) + (double)*orphans_us / 1e6;
    dprintf(STDOUT_FILENO, "%f %f %ld\n", seconds_on(CLOCK_REALTIME), cpu, rounds);
}

int main(int count, char **words)
{
    if (count < 2)
        return 2;
    if (strcmp(words[1], "child") == 0) {
        work("after exec", 100);
        return 0;
    }
    double end = seconds_on(CLOCK_MONOTONIC) + strtod(words[1], NULL);
    long least_rounds = count > 2 ? strtol(words[2], NULL, 10) : 1;
    orphans_us =
        mmap(NULL, sizeof *orphans_us, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pthread_t lasting;
    if (pthread_create(&lasting, NULL, work_throughout, NULL) != 0)
        return 1;
    long rounds = 0;
    while (rounds < least_rounds || seconds_on(CLOCK_MONOTONIC) < end) {
        play_round(words[0], rounds++);
        if (rounds % 100 == 0)
            tell_progress(rounds);
    }
    is_over = true;
    pthread_join(lasting, NULL);
    tell_progress(rounds);
    return 0;
}
