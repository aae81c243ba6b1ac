/* A job of many processes or threads: `crowd COUNT sleeping|running|threads`. It writes its pid to
 * the file "ready" once all have started, and ends on SIGTERM. The first always runs. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Shorter than the interval of the benchmark, so that a runner has run before every sample. */
enum {
    NAP_US = 80000
};

static volatile sig_atomic_t ended;

static void end(int signal)
{
    ended = signal;
}

static void *live(void *runs)
{
    while (!ended) {
        if (runs)
            usleep(NAP_US);
        else
            pause();
    }
    return NULL;
}

int main(int count, char **words)
{
    if (count != 3) {
        fputs("usage: crowd COUNT sleeping|running|threads\n", stderr);
        return 2;
    }
    long size = strtol(words[1], NULL, 10);
    pid_t *children = calloc((size_t)size, sizeof *children);
    for (long i = 1; i < size; i++) {
        pthread_t thread;
        if (strcmp(words[2], "threads") == 0) {
            pthread_create(&thread, NULL, live, NULL);
        } else if ((children[i] = fork()) == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            live(strcmp(words[2], "running") == 0 ? words : NULL);
        }
    }
    signal(SIGTERM, end);
    FILE *ready = fopen("ready", "w");
    fprintf(ready, "%d\n", getpid());
    fclose(ready);
    live(words);
    for (long i = 1; i < size; i++) {
        if (children[i] > 0 && kill(children[i], SIGKILL) == 0)
            waitpid(children[i], NULL, 0);
    }
    free(children);
    return 0;
}
