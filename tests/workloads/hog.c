/* Jobs that meet their limits: `hog NAME MIB`. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

static char *map(size_t bytes, int fd)
{
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    char *memory = mmap(NULL, bytes, fd == 0 ? PROT_READ : PROT_READ | PROT_WRITE, flags, fd, 0);
    if (memory == MAP_FAILED) {
        perror("mmap");
        exit(1);
    }
    return memory;
}

static void take(size_t bytes)
{
    memset(map(bytes, -1), 1, bytes);
}

static void save_and_exit(int signal)
{
    (void)signal;
    _exit(write(STDOUT_FILENO, "saved\n", 6) < 0);
}

static long long now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* This much a second, for a minute at most. */
static void leak(size_t bytes)
{
    signal(SIGUSR1, save_and_exit);
    /* By the clock, so that a slow machine does not slow the leak; but no burst follows a pause. */
    long long due_us = now_us();
    for (int step = 0; step < 60 * 50; step++) {
        take(bytes / 50);
        due_us += 20000;
        long long left_us = due_us - now_us();
        if (left_us > 0)
            usleep((useconds_t)left_us);
        else if (left_us < -40000)
            due_us -= left_us;
    }
}

static void hold(size_t bytes)
{
    take(bytes);
    sleep(2);
}

/* For a second, which begins 2 s later for each rank. */
static void take_turns(size_t bytes)
{
    const char *rank = getenv("SLURM_PROCID");
    unsigned turn = rank ? (unsigned)strtoul(rank, NULL, 10) : 0;
    sleep(2 * turn);
    char *memory = memset(map(bytes, -1), 1, bytes);
    sleep(1);
    munmap(memory, bytes);
    sleep(turn ? 0 : 3);
}

/* Two processes that want a core each. */
static void two_busy(size_t bytes)
{
    take(bytes);
    pid_t child = fork();
    for (long long end_us = now_us() + 4000000; now_us() < end_us;)
        continue;
    if (child > 0)
        wait(NULL);
}

static void leak_in_worker(size_t bytes)
{
    if (fork() == 0) {
        prctl(PR_SET_NAME, "worker");
        leak(bytes);
    }
    wait(NULL);
    sleep(1);
}

static void forked(size_t bytes)
{
    take(bytes / 2);
    for (int i = 0; i < 4; i++) {
        if (fork() == 0) {
            take(bytes / 8);
            sleep(3);
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;) {
        if (status != 0)
            exit(1);
    }
}

/* Reads all over the file on standard input for some seconds. */
static void mapped(size_t bytes)
{
    struct stat file;
    fstat(0, &file);
    take(bytes);
    const volatile char *data = map((size_t)file.st_size, 0);
    for (off_t at = 0; at < file.st_size; at += 4096)
        (void)data[at];
    /* Without reading ahead, faults come quickly even from an emulated disk. */
    madvise((void *)data, (size_t)file.st_size, MADV_RANDOM);
    for (time_t end = time(NULL) + 8; time(NULL) < end; usleep(20000)) {
        for (int i = 0; i < 1000; i++)
            (void)data[random() % file.st_size];
    }
}

static void fill_segment(size_t bytes)
{
    int fd = open("/dev/shm", O_RDWR | O_TMPFILE, 0600);
    if (ftruncate(fd, (off_t)bytes) == 0)
        memset(map(bytes, fd), 1, bytes);
}

/* Between this much and nothing, three times. */
static void waves(size_t bytes)
{
    for (int wave = 0; wave < 3; wave++) {
        char *memory = memset(map(bytes, -1), 1, bytes);
        for (int i = 0; i < 3; i++) {
            char *ripple = memset(map(bytes / 30, -1), 1, bytes / 30);
            usleep(150000);
            munmap(ripple, bytes / 30);
            usleep(150000);
        }
        munmap(memory, bytes);
        usleep(400000);
    }
}

int main(int count, char **words)
{
    static const struct {
        const char *name;
        void (*run)(size_t bytes);
    } jobs[] = {{"leak", leak},
                {"hold", hold},
                {"leak_in_worker", leak_in_worker},
                {"forked", forked},
                {"mapped", mapped},
                {"fill_segment", fill_segment},
                {"waves", waves},
                {"take_turns", take_turns},
                {"two_busy", two_busy}};
    for (size_t i = 0; count == 3 && i < sizeof jobs / sizeof jobs[0]; i++) {
        if (strcmp(words[1], jobs[i].name) == 0) {
            jobs[i].run(strtoul(words[2], NULL, 10) * MIB);
            return 0;
        }
    }
    fputs("usage: hog NAME MIB\n", stderr);
    return 2;
}
