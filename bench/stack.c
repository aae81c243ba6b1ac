/* Reads Python stacks with the recorder's reader, and prints them with their cost.
 *
 *     stack ROUNDS GAP_US PID
 *     stack ROUNDS GAP_US COMMAND...
 *
 * A command prints the ids of the processes to read, on one line, once they are ready. Afterwards
 * its input is closed and it is killed. Each process gives a line of JSON. Its stacks have the
 * outermost frame first, and their names are in hexadecimal, since they may hold any bytes. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/stacks/thread_ids.h"
#include "collect/stacks/walk.h"

enum {
    ROUNDS_PER_LIST = 20
};

struct sighting {
    struct sighting_key {
        jg_stack stack;
        pid_t thread;
    } key;
    int64_t count;
};

struct reading {
    int fd;
    struct jg_interpreter interpreter;
    struct jg_remote remote;
    struct jg_thread_ids ids;
    struct jg_walk walk;
    struct jg_stack_table table;
    struct jg_map sightings;
    int64_t walks, dropped, reads, cpu_us;
};

static int64_t reads;

// NOLINTBEGIN(bugprone-reserved-identifier)
ssize_t __real_pread(int fd, void *bytes, size_t size, off_t offset);
ssize_t __wrap_pread(int fd, void *bytes, size_t size, off_t offset);
ssize_t __wrap_pread(int fd, void *bytes, size_t size, off_t offset)
{
    reads++;
    return __real_pread(fd, bytes, size, offset);
}
// NOLINTEND(bugprone-reserved-identifier)

static void read_thread(struct reading *reading, uint64_t thread)
{
    jg_remote_begin(&reading->remote, reading->fd);
    pid_t id =
        jg_thread_read_own_id(&reading->interpreter, &reading->remote, &reading->ids, thread);
    reading->remote.failed = false;
    reading->walks++;
    if (!jg_walk_thread(&reading->walk, &reading->interpreter, &reading->remote, thread)) {
        reading->dropped++;
        return;
    }
    struct sighting_key key = {jg_walk_keep(&reading->walk, &reading->table),
                               jg_thread_ids_translate(&reading->ids, id)};
    struct sighting *sighting = JG_MAP_GET(&reading->sightings, struct sighting, &key);
    if (sighting)
        sighting->count++;
}

static void read_rounds(struct reading *reading, long rounds, long gap_us)
{
    JG_AUTO_BUFFER threads = {0};
    int64_t began_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    reads = 0;
    for (long round = 0; round < rounds; round++) {
        jg_remote_begin(&reading->remote, reading->fd);
        /* As in the recorder, a lone thread is listed only now and then. */
        bool is_listed =
            threads.size == sizeof(uint64_t) && gap_us > 0 && round % ROUNDS_PER_LIST != 0;
        if (!is_listed &&
            !jg_interpreter_list_threads(&reading->interpreter, &reading->remote, &threads))
            continue;
        for (size_t i = JG_ITEM_COUNT(&threads, uint64_t); i-- > 0;)
            read_thread(reading, JG_ITEMS(&threads, uint64_t)[i]);
        struct timespec gap = jg_timespec(gap_us);
        if (gap_us > 0)
            nanosleep(&gap, NULL);
    }
    reading->cpu_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - began_us;
    reading->reads = reads;
}

static void print_name(const char *name)
{
    putchar('"');
    for (; *name; name++)
        printf("%02x", (unsigned char)*name);
    printf("\", ");
}

static void print_stack(const struct jg_stack_table *table, jg_stack stack)
{
    jg_stack stacks[JG_DEEPEST_STACK];
    int depth = 0;
    for (; stack; stack = jg_stack_top(table, stack).caller)
        stacks[depth++] = stack;
    while (depth-- > 0) {
        struct jg_code_frame frame = jg_stack_top(table, stacks[depth]);
        putchar('[');
        print_name(frame.file);
        print_name(frame.function);
        printf("%d]%s", frame.line, depth ? ", " : "");
    }
}

static void print_reading(const struct reading *reading)
{
    double walks = reading->walks ? (double)reading->walks : 1;
    printf("{\"pid\": %d, \"version\": \"3.%d%s\", \"walks\": %jd, \"dropped\": %jd, "
           "\"us_per_stack\": %.1f, \"reads_per_stack\": %.1f, \"stacks\": [",
           reading->ids.pid, reading->interpreter.version.minor,
           reading->interpreter.version.is_free_threaded ? "t" : "", (intmax_t)reading->walks,
           (intmax_t)reading->dropped, (double)reading->cpu_us / walks,
           (double)reading->reads / walks);
    const char *comma = "";
    JG_EACH_ITEM (sighting, &reading->sightings.items, const struct sighting) {
        printf("%s{\"thread\": %d, \"count\": %jd, \"frames\": [", comma, sighting->key.thread,
               (intmax_t)sighting->count);
        print_stack(&reading->table, sighting->key.stack);
        printf("]}");
        comma = ", ";
    }
    puts("]}");
}

static bool read_process(pid_t pid, long rounds, long gap_us)
{
    static struct jg_python_finder finder;
    static struct reading reading;
    JG_AUTO_CLOSE fd = jg_open("/proc/%d/mem", pid);
    reading = (struct reading){.fd = fd, .remote.fd = fd};
    struct jg_python_candidates candidates;
    /* A list of threads that changes meanwhile looks like no interpreter. */
    enum jg_identification found = JG_PYTHON_NOT_RUNNING;
    for (int tries = 0; tries < 100 && found == JG_PYTHON_NOT_RUNNING; tries++) {
        if (fd >= 0 && jg_python_find(&finder, pid, &candidates))
            found = jg_interpreter_identify(&reading.interpreter, &candidates, &reading.remote);
    }
    if (found != JG_PYTHON_KNOWN) {
        fprintf(stderr, "stack: pid %d has no Python that can be read\n", pid);
        return false;
    }
    jg_thread_ids_open(&reading.ids, pid);
    read_rounds(&reading, rounds, gap_us);
    print_reading(&reading);
    jg_buffer_free(&reading.ids.pairs);
    jg_walk_free(&reading.walk);
    jg_stack_table_free(&reading.table);
    jg_map_free(&reading.sightings);
    return true;
}

/* As its parent, since Yama may let no other process read it. */
static bool read_command(char **command, long rounds, long gap_us)
{
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        dup2(input[0], STDIN_FILENO);
        dup2(output[1], STDOUT_FILENO);
        execvp(command[0], command);
        perror(command[0]);
        _exit(127);
    }
    if (child < 0)
        return false;
    close(output[1]);
    char line[4096];
    FILE *said = fdopen(output[0], "r");
    bool is_read = said && fgets(line, sizeof line, said);
    char *at = line;
    for (long pid; is_read && (pid = strtol(at, &at, 10)) > 0;)
        is_read = read_process((pid_t)pid, rounds, gap_us);
    close(input[1]);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    if (said)
        fclose(said);
    return is_read;
}

int main(int count, char **words)
{
    if (count < 4) {
        fputs("Usage: stack ROUNDS GAP_US PID|COMMAND...\n", stderr);
        return 2;
    }
    char *end;
    long rounds = strtol(words[1], NULL, 10), gap_us = strtol(words[2], NULL, 10);
    long pid = strtol(words[3], &end, 10);
    return !(*end ? read_command(words + 3, rounds, gap_us)
                  : read_process((pid_t)pid, rounds, gap_us));
}
