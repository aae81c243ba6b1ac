/* Jobs whose CPU time is easy to lose or to count twice. Most ignore the size. */
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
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

/* Afterwards it waits for children, whose time must not be taken for that of the first. */
static void discarded_children(size_t bytes)
{
    (void)bytes;
    struct sigaction action = {.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDWAIT};
    require(sigaction(SIGCHLD, &action, NULL) == 0, "sigaction");
    start_unwaited(2, 150, 1, be_seen);
    signal(SIGCHLD, SIG_DFL);
    for (int i = 0; i < 40; i++) {
        if (split() == 0) {
            burn_ms(5);
            leave();
        }
        wait_for_children();
    }
}

/* For the first process of a pid namespace, whose end kills the workers. */
static void abandoned_workers(size_t bytes)
{
    (void)bytes;
    if (split_workers(2)) {
        burn_ms(250);
        dprintf(STDOUT_FILENO, "cpu_us %lld\n", clock() * 1000000LL / CLOCKS_PER_SEC);
        meet();
        pause();
    }
    meet();
    be_seen();
}

/* The worker's parent and grandparent never get its time: a subreaper above them does. */
static void adopted_worker(size_t bytes)
{
    (void)bytes;
    int done[2];
    require(pipe(done) == 0, "pipe");
    require(prctl(PR_SET_CHILD_SUBREAPER, 1) == 0, "subreaper");
    if (split() > 0) {
        wait_for_children();
        return;
    }
    char byte = 0;
    if (split() > 0) {
        wait_for_children();
        linger();
    } else if (split() > 0) {
        require(read(done[0], &byte, 1) == 1, "read");
    } else {
        burn_ms(200);
        be_seen();
        require(write(done[1], &byte, 1) == 1, "write");
    }
    leave();
}

static void late_waits(size_t bytes)
{
    (void)bytes;
    for (int i = 0; i < 3; i++) {
        pid_t child = split();
        if (child == 0) {
            burn_ms(70);
            leave();
        }
        require(waitid(P_PID, (id_t)child, &(siginfo_t){0}, WEXITED | WNOWAIT) == 0, "waitid");
        be_seen();
    }
    wait_for_children();
}

struct tree {
    int levels, width;
    int early_level; /* its processes do not wait for their children */
    bool has_subreaper;
    int burn_ms;
    size_t bytes; /* the more, the longer an exit takes */
    int ready[2], go[2];
};

static _Noreturn void grow(const struct tree *tree)
{
    int level = 1;
    for (int born = 0; level < tree->levels && born < tree->width; born++) {
        if (split() == 0) {
            level++;
            born = -1;
        }
    }
    take(tree->bytes);
    burn_ms(tree->burn_ms);
    close(tree->ready[1]);
    char byte;
    require(read(tree->go[0], &byte, 1) == 0, "read");
    if (level != tree->early_level)
        wait_for_children();
    if (level > 1 && level - 1 == tree->early_level && !tree->has_subreaper)
        leave_and_tell();
    leave();
}

static void await_closing(int ends[2])
{
    char byte;
    close(ends[1]);
    require(read(ends[0], &byte, 1) == 0, "read");
    close(ends[0]);
}

/* Three trees in turn, each of which exits all at once. The size is the seed of their shapes. */
static void exiting_trees(size_t bytes)
{
    static const struct {
        int levels, width, processes;
    } forms[] = {{4, 2, 15}, {3, 3, 13}, {8, 1, 8}, {3, 2, 7}, {5, 1, 5}};
    srandom((unsigned)(bytes / MIB));
    bool has_subreaper = random() % 2;
    require(prctl(PR_SET_CHILD_SUBREAPER, has_subreaper) == 0, "subreaper");
    for (int i = 0; i < 3; i++) {
        long form = random() % 5;
        /* An orphan cannot tell the time that its own exit takes, so there are few of those. */
        struct tree tree = {.levels = forms[form].levels,
                            .width = forms[form].width,
                            .early_level = (int)(random() % (has_subreaper ? 4 : 2)),
                            .has_subreaper = has_subreaper,
                            .burn_ms = 40 / forms[form].processes,
                            .bytes = (size_t)(2 + random() % 3) * MIB};
        int alive[2];
        require(pipe(alive) == 0, "pipe");
        require(pipe(tree.ready) == 0 && pipe(tree.go) == 0, "pipe");
        if (split() == 0) {
            close(tree.go[1]);
            grow(&tree);
        }
        await_closing(tree.ready);
        sleep_ms(10 + (int)(random() % 20));
        close(tree.go[1]);
        close(tree.go[0]);
        wait_for_children();
        await_closing(alive);
    }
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
    SHAPE(adopted_worker),
    SHAPE(late_waits),
    {"_discarded_children", discarded_children},
    {"_abandoned_workers", abandoned_workers},
    {"_exiting_trees", exiting_trees},
    {0},
};
