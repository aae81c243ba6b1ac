/* Jobs whose CPU time is easy to lose or to count twice. They ignore the size. */
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shape.h"

static void brief_children(size_t bytes)
{
    (void)bytes;
    for (int i = 0; i < 300; i++) {
        if (split() == 0) {
            burn_ms(5);
            leave();
        }
        if (i % 2)
            wait_for_children();
    }
}

static void brief_grandchildren(size_t bytes)
{
    if (split() == 0)
        become("brief_children", bytes);
    wait_for_children();
}

/* Starts children that tell their own time, and returns when the last has ended. */
static void start_unwaited(int count, int milliseconds, int generations, void (*then)(void))
{
    for (int i = 0; i < count; i++) {
        int done[2];
        require(pipe(done) == 0, "pipe");
        pid_t child = split();
        if (child == 0) {
            if (generations == 2 && split() > 0)
                leave();
            burn_ms(milliseconds);
            if (then)
                then();
            leave_and_tell();
        }
        close(done[1]);
        char byte;
        require(read(done[0], &byte, 1) == 0, "read");
        close(done[0]);
        if (generations == 2)
            waitpid(child, NULL, 0);
    }
    sleep_ms(50);
}

static void orphans(size_t bytes)
{
    (void)bytes;
    start_unwaited(25, 50, 2, NULL);
}

static void zombies(size_t bytes)
{
    (void)bytes;
    start_unwaited(25, 50, 1, NULL);
}

static void ignored_children(size_t bytes)
{
    (void)bytes;
    signal(SIGCHLD, SIG_IGN);
    start_unwaited(2, 900, 1, be_seen);
}

static void *burn_briefly(void *unused)
{
    burn_ms(5);
    return unused;
}

static void brief_threads(size_t bytes)
{
    (void)bytes;
    for (int i = 0; i < 200; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, burn_briefly, NULL);
        pthread_join(thread, NULL);
    }
}

const struct shape cpu_shapes[] = {
    SHAPE(brief_children),
    SHAPE(brief_grandchildren),
    SHAPE(orphans),
    SHAPE(zombies),
    SHAPE(ignored_children),
    SHAPE(brief_threads),
    {0},
};
