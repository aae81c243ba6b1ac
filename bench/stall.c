/* Holds memory and times its own mmap calls: `stall MIB alone|growing|forked`. One that grows, or
 * has a worker that copies on write, gives a tracker most reason to read page tables. It writes to
 * the file "stalls" the longest call that had to wait, in milliseconds, and the percentage of its
 * time that such calls took. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    RUN_MS = 10000,
    BLOCK_BYTES = 64 << 10
};

static double now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static char *map(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    if (memory != MAP_FAILED)
        return memory;
    perror("mmap");
    exit(1);
}

static long count_waits(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

static _Noreturn void copy_forever(char *held, size_t bytes)
{
    for (size_t at = 0;; at = (at + BLOCK_BYTES) % bytes) {
        memset(held + at, 1, BLOCK_BYTES);
        usleep(2000);
    }
}

int main(int count, char **words)
{
    if (count != 3) {
        fputs("usage: stall MIB alone|growing|forked\n", stderr);
        return 2;
    }
    size_t bytes = strtoul(words[1], NULL, 10) << 20;
    char *held = map(bytes);
    pid_t worker = strcmp(words[2], "forked") == 0 ? fork() : -1;
    if (worker == 0)
        copy_forever(held, bytes);

    double longest_ms = 0, all_ms = 0;
    for (double end_ms = now_ms() + RUN_MS; now_ms() < end_ms; usleep(200)) {
        long waits = count_waits();
        double started_ms = now_ms();
        munmap(map(BLOCK_BYTES),
               strcmp(words[2], "growing") == 0 ? BLOCK_BYTES / 4 * 3 : BLOCK_BYTES);
        double took_ms = count_waits() > waits ? now_ms() - started_ms : 0;
        longest_ms = took_ms > longest_ms ? took_ms : longest_ms;
        all_ms += took_ms;
    }
    if (worker > 0 && kill(worker, SIGKILL) == 0)
        waitpid(worker, NULL, 0);
    FILE *out = fopen("stalls", "w");
    fprintf(out, "%f %f\n", longest_ms, 100 * all_ms / RUN_MS);
    return fclose(out) != 0;
}
