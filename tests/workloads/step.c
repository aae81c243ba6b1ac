/* A step of a workflow, which does what its words say in turn: `step take 100 say full await done`.
 *
 *   take MIB, share MIB   fills private or shared memory, and keeps it
 *   spike MIB             fills memory and frees it
 *   fork COUNT            starts children that read all of it, and end with this process
 *   burn MS               computes
 *   say FILE, await FILE  makes a file, or waits for one
 *   samples COUNT         waits for the recorder
 *   raise SIGNAL
 */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lockstep.h"

#define MIB ((size_t)1 << 20)

static const volatile char *kept;
static size_t kept_bytes;
static int alive[2];

static char *fill(size_t bytes, int flags)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        exit(1);
    madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memset(memory, 1, bytes);
}

static void start_readers(long count)
{
    int ready[2];
    char byte;
    if (pipe(ready) < 0)
        exit(1);
    for (long i = 0; i < count; i++) {
        if (fork() != 0)
            continue;
        for (size_t at = 0; at < kept_bytes; at += 4096)
            (void)kept[at];
        close(ready[1]);
        close(alive[1]);
        _exit(read(alive[0], &byte, 1) != 0);
    }
    close(ready[1]);
    if (read(ready[0], &byte, 1) != 0)
        exit(1);
}

static void burn(long ms)
{
    for (clock_t end = clock() + ms * (CLOCKS_PER_SEC / 1000); clock() < end;) {
        for (volatile int i = 0; i < 100000; i++)
            continue;
    }
}

/* The folder of a test that gave up is gone. */
static void await_file(const char *name)
{
    for (struct stat folder; access(name, F_OK) < 0; usleep(5000)) {
        if (stat(".", &folder) < 0 || folder.st_nlink == 0)
            exit(1);
    }
}

static void obey(const char *verb, const char *word)
{
    long number = strtol(word, NULL, 10);
    size_t bytes = (size_t)number * MIB;
    if (strcmp(verb, "take") == 0 || strcmp(verb, "share") == 0) {
        kept = fill(bytes, verb[0] == 't' ? MAP_PRIVATE : MAP_SHARED);
        kept_bytes = bytes;
    } else if (strcmp(verb, "spike") == 0) {
        munmap(fill(bytes, MAP_PRIVATE), bytes);
    } else if (strcmp(verb, "fork") == 0) {
        start_readers(number);
    } else if (strcmp(verb, "burn") == 0) {
        burn(number);
    } else if (strcmp(verb, "say") == 0) {
        close(creat(word, 0666));
    } else if (strcmp(verb, "await") == 0) {
        await_file(word);
    } else if (strcmp(verb, "samples") == 0) {
        await_samples((int)number);
    } else if (strcmp(verb, "raise") == 0) {
        raise((int)number);
    } else {
        fprintf(stderr, "step: what is '%s'?\n", verb);
        exit(2);
    }
}

int main(int count, char **words)
{
    if (pipe(alive) < 0)
        return 1;
    for (int i = 1; i + 1 < count; i += 2)
        obey(words[i], words[i + 1]);
    close(alive[1]);
    while (wait(NULL) > 0)
        continue;
    return 0;
}
