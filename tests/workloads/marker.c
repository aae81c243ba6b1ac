/* Jobs that mark phases through libjobgauge: `marker SCENE`. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "jobgauge.h"

#define IN_PHASE(name)                                          \
    for (jobgauge_phase_begin(name), is_over = false; !is_over; \
         jobgauge_phase_end(), is_over = true)

static __thread bool is_over;

static double seconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void burn(double seconds)
{
    for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds;
         seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
        continue;
}

static void *hold(size_t mebibytes)
{
    return mmap(NULL, mebibytes << 20, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
}

static void nested(void)
{
    IN_PHASE ("epoch") {
        jobgauge_phase_note("data", "shard \"7\"");
        IN_PHASE ("spike")
            munmap(hold(200), 200 << 20);
        IN_PHASE ("nap")
            usleep(300000);
        IN_PHASE ("work")
            burn(0.3);
        IN_PHASE ("keep")
            hold(50);
    }
    static const double losses[] = {5, 1e9, -2.5e-12, NAN, 0.1};
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++)
        jobgauge_gauge("loss", losses[i]);
}

static void *in_thread(void *name)
{
    jobgauge_phase_begin(name);
    if (strcmp(name, "busy") == 0)
        burn(0.4);
    else if (strcmp(name, "idle") == 0)
        usleep(400000);
    for (int i = 0; i < 100; i++) {
        IN_PHASE ("step")
            continue;
    }
    return NULL; /* with its phase open */
}

static void threads(void)
{
    pthread_t all[300];
    IN_PHASE ("whole") {
        for (int round = 0; round < 20; round++) {
            for (int i = 0; i < 300; i++)
                pthread_create(&all[i], NULL, in_thread,
                               round || i > 1 ? "brief"
                               : i            ? "busy"
                                              : "idle");
            for (int i = 0; i < 300; i++)
                pthread_join(all[i], NULL);
        }
    }
}

static void million(void)
{
    double start = seconds_on(CLOCK_MONOTONIC), inside = 0;
    for (int i = 0; i < 1000000; i++) {
        jobgauge_phase_begin("step");
        double from = seconds_on(CLOCK_MONOTONIC), now;
        while ((now = seconds_on(CLOCK_MONOTONIC)) < from + 1e-6)
            continue;
        inside += now - from;
        jobgauge_phase_end();
    }
    printf("%f %f\n", inside, seconds_on(CLOCK_MONOTONIC) - start);
}

static void names(void)
{
    char name[32];
    for (int i = 0; i < 100000; i++) {
        snprintf(name, sizeof name, "step %d", i);
        jobgauge_phase_begin(name);
        jobgauge_gauge(name, i);
        if (i == 99999)
            abort();
        jobgauge_phase_end();
    }
}

static void forks(void)
{
    IN_PHASE ("parent") {
        for (int i = 0; i < 500; i++) {
            if (fork() == 0) {
                jobgauge_phase_end(); /* the parent's is not ours to end */
                IN_PHASE ("child")
                    continue;
                _exit(0);
            }
        }
        while (wait(NULL) > 0)
            continue;
    }
}

static void crash(void)
{
    IN_PHASE ("load")
        continue;
    jobgauge_phase_begin("train");
    jobgauge_phase_begin("backward");
    jobgauge_phase_note("step", "12");
    usleep(250000);
    raise(SIGKILL);
}

static void grow(void)
{
    IN_PHASE ("load")
        hold(10);
    jobgauge_phase_begin("train");
    /* Slowly near its limit of 100 MiB, so that a sample from there reaches the disk. */
    for (int mib = 10;; mib += 2) {
        hold(2);
        usleep(mib < 84 ? 30000 : 250000);
    }
}

/* As a daemon does; then a file of the job's takes the number that was ours. */
static void close_all(void)
{
    IN_PHASE ("before")
        continue;
    for (int fd = 3; fd < 64; fd++)
        close(fd);
    int file = open("file", O_RDWR | O_CREAT, 0600);
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, "brief");
    pthread_join(thread, NULL);
    if (fork() == 0)
        _exit(write(file, "kept", 4) != 4);
    wait(NULL);
    errno = EDOM;
    IN_PHASE ("after")
        jobgauge_gauge("level", 1);
    exit(errno != EDOM);
}

/* A stray pointer in the job may write anything there. */
static void scribble(void)
{
    IN_PHASE ("before")
        jobgauge_gauge("level", 1);
    FILE *maps = fopen("/proc/self/maps", "r");
    char line[512], *regions[2];
    int count = 0;
    while (maps && count < 2 && fgets(line, sizeof line, maps)) {
        if (strstr(line, "jobgauge-marks") && sscanf(line, "%p", (void **)&regions[count]) == 1)
            count++;
    }
    unsigned long long noise = 1;
    for (int round = 0; round < 40 && count == 2; round++, usleep(15000)) {
        for (size_t i = 0; i < (2 * 192 << 10) / sizeof noise; i++) {
            noise = noise * 6364136223846793005ULL + 1442695040888963407ULL;
            unsigned long long word = round % 4 == 0   ? noise
                                      : round % 4 == 1 ? noise >> 58
                                      : round % 4 == 2 ? 1ULL << 63
                                                       : ~0ULL >> 1;
            memcpy(regions[i % 2] + i / 2 * sizeof word, &word, sizeof word);
        }
    }
    _exit(count != 2);
}

enum {
    BASE_MIB = 32,
    BIG_MIB = 600,
    BRIEF_MIB = 300
};

static void spike(size_t mebibytes, int advice)
{
    size_t size = mebibytes << 20;
    char *block = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(block, size, advice);
    for (size_t at = 0; at < size; at += 4096)
        block[at] = 1;
    munmap(block, size);
}

static void big(void)
{
    spike(BIG_MIB, MADV_NOHUGEPAGE);
}

static void brief(void)
{
    spike(BRIEF_MIB, MADV_NOHUGEPAGE);
}

static void *take_in_thread(void *unused)
{
    brief();
    return unused;
}

static void brief_huge(void)
{
    spike(BRIEF_MIB, MADV_HUGEPAGE);
}

static void take_in_child(int advice)
{
    if (fork() == 0) {
        spike(BRIEF_MIB, advice);
        _exit(0);
    }
    wait(NULL);
}

static void churn(int times)
{
    for (int i = 0; i < times; i++)
        spike(1, MADV_NOHUGEPAGE);
}

static void brief_churn(void)
{
    churn(200);
}

static void read_mapped_file(size_t mebibytes)
{
    size_t size = mebibytes << 20;
    int file = open("mapped", O_RDWR | O_CREAT, 0600);
    if (unlink("mapped") < 0 || ftruncate(file, (off_t)size) < 0)
        exit(1);
    volatile char *pages = mmap(NULL, size, PROT_READ, MAP_SHARED, file, 0);
    for (size_t at = 0; at < size; at += 4096)
        (void)pages[at];
    munmap((char *)pages, size);
    close(file);
}

/* Phases below an earlier peak that page faults alone tell apart. */
static void below(void)
{
    hold(BASE_MIB);
    IN_PHASE ("big")
        big();
    IN_PHASE ("small pages")
        brief();
    IN_PHASE ("idle")
        usleep(2000);
    IN_PHASE ("thread") {
        pthread_t thread;
        pthread_create(&thread, NULL, take_in_thread, NULL);
        pthread_join(thread, NULL);
    }
    IN_PHASE ("child")
        take_in_child(MADV_NOHUGEPAGE);
    IN_PHASE ("outer") {
        IN_PHASE ("before")
            usleep(2000);
        IN_PHASE ("inner")
            brief();
    }
    IN_PHASE ("churn")
        churn(1000);
}

/* And those that take probes. */
static void below_probed(void)
{
    below();
    IN_PHASE ("huge pages")
        brief_huge();
    IN_PHASE ("brief churn")
        brief_churn();
    IN_PHASE ("huge child")
        take_in_child(MADV_HUGEPAGE);
    IN_PHASE ("file")
        read_mapped_file(900);
    IN_PHASE ("twice") {
        brief();
        brief();
    }
}

static void cost(void)
{
    enum {
        CALLS = 5000000
    };
    double start = seconds_on(CLOCK_MONOTONIC);
    for (int i = 0; i < CALLS; i++) {
        IN_PHASE ("forward")
            continue;
    }
    printf("%f\n", (seconds_on(CLOCK_MONOTONIC) - start) / CALLS * 1e6);
}

static void ask(void)
{
    jobgauge_phase_begin(NULL);
    jobgauge_phase_end();
    jobgauge_phase_end();
    printf("%d\n", jobgauge_is_recorded());
}

int main(int count, char **words)
{
#define SCENE(name) \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {SCENE(nested),      SCENE(threads),    SCENE(million),     SCENE(names),
                  SCENE(forks),       SCENE(crash),      SCENE(grow),        SCENE(close_all),
                  SCENE(scribble),    SCENE(cost),       SCENE(ask),         SCENE(big),
                  SCENE(brief),       SCENE(brief_huge), SCENE(brief_churn), SCENE(below),
                  SCENE(below_probed)};
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    for (size_t i = 0; count == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(words[1], scenes[i].name) == 0) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
