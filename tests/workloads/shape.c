#include "shape.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lockstep.h"

static pthread_barrier_t *barrier;

void require(int condition, const char *what)
{
    if (condition)
        return;
    perror(what);
    _exit(1);
}

char *reserve(size_t bytes, int flags)
{
    char *memory =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_ANONYMOUS | MAP_NORESERVE | flags, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    return memory;
}

char *take(size_t bytes)
{
    char *memory = reserve(bytes, MAP_PRIVATE);
    write_pages(memory, bytes);
    return memory;
}

void give_back(char *memory, size_t bytes)
{
    require(munmap(memory, bytes) == 0, "munmap");
}

void write_pages(char *memory, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += 4096)
        ((volatile char *)memory)[at] = 1;
}

void read_pages(const char *memory, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += 4096)
        (void)((const volatile char *)memory)[at];
}

void sleep_ms(int milliseconds)
{
    usleep((useconds_t)milliseconds * 1000);
}

void linger(void)
{
    const char *milliseconds = getenv("SHAPE_LINGER_MS");
    if (getenv("SHAPE_IN_STEP"))
        await_samples(3);
    else
        sleep_ms(milliseconds ? (int)strtol(milliseconds, NULL, 10) : 400);
}

void be_seen(void)
{
    if (getenv("SHAPE_IN_STEP"))
        await_samples(1);
}

static long long clock_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

void burn_ms(int milliseconds)
{
    long long until_us = clock_us(CLOCK_THREAD_CPUTIME_ID) + milliseconds * 1000LL;
    while (clock_us(CLOCK_THREAD_CPUTIME_ID) < until_us) {
        for (volatile int i = 0; i < 10000; i++)
            continue;
    }
}

pid_t split(void)
{
    pid_t pid = fork();
    require(pid >= 0, "fork");
    return pid;
}

int split_workers(int count)
{
    pthread_barrierattr_t attributes;
    pthread_barrierattr_init(&attributes);
    pthread_barrierattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    barrier = (void *)reserve(sizeof *barrier, MAP_SHARED);
    pthread_barrier_init(barrier, &attributes, (unsigned)count + 1);
    for (int worker = 1; worker <= count; worker++) {
        if (split() == 0)
            return worker;
    }
    return 0;
}

void meet(void)
{
    pthread_barrier_wait(barrier);
}

void wait_for_children(void)
{
    for (int status; wait(&status) > 0;)
        require(status == 0, "a child failed");
}

void leave(void)
{
    _exit(0);
}

/* Freeing its pages is part of a process's CPU time, and would come after it has told that. */
static void free_large_mappings(void)
{
    FILE *maps = fopen("/proc/thread-self/maps", "r");
    char line[512];
    while (maps && fgets(line, sizeof line, maps)) {
        char *rest;
        unsigned long first = strtoul(line, &rest, 16);
        unsigned long end = strtoul(rest + 1, NULL, 16);
        bool is_stack = (unsigned long)line - first < end - first;
        if (end - first >= 2 * MIB && strstr(line, " rw-") && !is_stack)
            munmap((void *)first, end - first); // NOLINT(performance-no-int-to-ptr)
    }
}

void leave_and_tell(void)
{
    free_large_mappings();
    struct rusage children;
    getrusage(RUSAGE_CHILDREN, &children);
    dprintf(STDOUT_FILENO, "cpu_us %lld\n",
            clock_us(CLOCK_PROCESS_CPUTIME_ID) +
                (children.ru_utime.tv_sec + children.ru_stime.tv_sec) * 1000000LL +
                children.ru_utime.tv_usec + children.ru_stime.tv_usec);
    leave();
}

void become(const char *name, size_t bytes)
{
    char size[24];
    snprintf(size, sizeof size, "%zu", bytes / MIB);
    execl("/proc/self/exe", "shape", name, size, "silent", NULL);
    perror("exec");
    _exit(1);
}

int main(int count, char **words)
{
    const struct shape *const groups[] = {private_shapes, shared_shapes, cpu_shapes};
    for (size_t group = 0; group < sizeof groups / sizeof groups[0]; group++) {
        for (const struct shape *shape = groups[group]; shape->name; shape++) {
            bool is_listed = shape->name[0] != '_'; /* the others are only parts of jobs */
            if (count == 2 && is_listed && strcmp(words[1], group < 2 ? "--memory" : "--cpu") == 0)
                puts(shape->name);
            if (count < 3 || strcmp(words[1], shape->name) != 0)
                continue;
            shape->run(strtoul(words[2], NULL, 10) * MIB);
            if (count > 3)
                leave();
            leave_and_tell();
        }
    }
    if (count != 2)
        fputs("usage: shape NAME MIB | --memory | --cpu\n", stderr);
    return count != 2;
}
