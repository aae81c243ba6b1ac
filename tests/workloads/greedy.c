/* Takes something until the system refuses, and then exits with 1 and no word.
 *
 *   greedy memory|files|threads|forks|bytes|inodes|cpu MOST [PATH]
 *
 * It stops after MOST pieces, and pauses $GREEDY_PAUSE_MS after each. Before it exits it prints an
 * empty line, and waits for a byte or the end of its input. */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

enum {
    PIECE_BYTES = 256 << 10
};

static void *idle(void *unused)
{
    pause();
    return unused;
}

static bool start_thread(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, PIECE_BYTES);
    return pthread_create(&(pthread_t){0}, &attributes, idle, NULL) == 0;
}

/* Each child lasts as long as its parent. */
static bool start_process(void)
{
    static int ends[2];
    if (!ends[1] && pipe(ends) < 0)
        return false;
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[1]);
        _exit((int)read(ends[0], &pid, 1));
    }
    return pid > 0;
}

static bool write_piece(const char *path)
{
    static char piece[PIECE_BYTES];
    static int fd;
    fd = fd ? fd : open(path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    return write(fd, piece, sizeof piece) > 0;
}

static bool make_file(const char *folder, long number)
{
    char path[512];
    snprintf(path, sizeof path, "%s/%ld", folder, number);
    int fd = open(path, O_WRONLY | O_CREAT, 0666);
    return fd >= 0 && write(fd, "x", 1) == 1 && close(fd) == 0;
}

static bool compute(long tenths)
{
    while (clock() < tenths * (CLOCKS_PER_SEC / 10))
        continue;
    return true;
}

static bool take(const char *what, const char *path, long number)
{
    if (strcmp(what, "memory") == 0)
        return mmap(NULL, PIECE_BYTES, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) != MAP_FAILED;
    return strcmp(what, "files") == 0     ? dup(STDIN_FILENO) >= 0
           : strcmp(what, "threads") == 0 ? start_thread()
           : strcmp(what, "forks") == 0   ? start_process()
           : strcmp(what, "bytes") == 0   ? write_piece(path)
           : strcmp(what, "inodes") == 0  ? make_file(path, number)
                                          : compute(number);
}

int main(int count, char **words)
{
    if (count < 3)
        return 2;
    const char *pause_ms = getenv("GREEDY_PAUSE_MS");
    long most = strtol(words[2], NULL, 10);
    for (long number = 1; number <= most && take(words[1], words[count - 1], number); number++)
        usleep(pause_ms ? (useconds_t)(strtod(pause_ms, NULL) * 1000) : 0);
    char byte = '\n';
    if (write(STDOUT_FILENO, &byte, 1) == 1)
        (void)!read(STDIN_FILENO, &byte, 1);
    return 1;
}
