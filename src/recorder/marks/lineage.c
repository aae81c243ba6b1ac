#include "recorder/marks/lineage.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "marks/wire.h"

/* So that no sum of them overflows, even in nanoseconds. */
#define LARGEST_COUNT (INT64_C(1) << 47)

/* make passes its options on as words, the long ones and the variables last. */
static bool has_parallel_flag(void)
{
    const char *flags = getenv("MAKEFLAGS");
    for (const char *at = flags; at && *at && !jg_text_starts(at, "-- "); at += strspn(at, " ")) {
        size_t length = strcspn(at, " ");
        if (jg_text_starts(at, "-j"))
            return length != strlen("-j1") || at[2] != '1';
        at += length;
    }
    return false;
}

void jg_lineage_describe_own(struct jg_buffer *text)
{
    JG_AUTO_BUFFER scratch = {0};
    struct stat space = {0};
    stat("/proc/self/ns/pid", &space);
    jg_buffer_printf(text, "%c%u ", JG_LINEAGE_PREFIX, (unsigned)space.st_ino);
    struct jg_stat stat;
    pid_t pid = getpid();
    for (int i = 0; i < JG_LONGEST_LINEAGE && pid > 0 && jg_read_stat(pid, &stat, &scratch) == 0;
         i++) {
        /* Then /proc is that of another PID namespace. */
        if (i == 0 && stat.parent != getppid())
            return;
        bool is_make = strcmp(stat.name, "make") == 0 || strcmp(stat.name, "gmake") == 0;
        jg_usage_add(&stat.own, &stat.children);
        jg_buffer_printf(text, "%d %lld %lld %lld %d ", pid, (long long)stat.start_ticks,
                         (long long)stat.own.of[JG_COUNT_CPU_US],
                         (long long)jg_minor_faults(&stat.own), is_make && has_parallel_flag());
        pid = stat.parent;
    }
}

static int64_t take_count(const char **at, int64_t most)
{
    return jg_clamp(jg_take_integer(at), 0, most);
}

bool jg_lineage_parse(struct jg_lineage *lineage, const char *text, pid_t sender)
{
    if (*text++ != JG_LINEAGE_PREFIX)
        return false;
    int64_t space = take_count(&text, UINT32_MAX);
    struct jg_lineage found = {0};
    for (; found.count < JG_LONGEST_LINEAGE; found.count++) {
        struct jg_ancestor *ancestor = &found.of[found.count];
        ancestor->id.pid = (pid_t)take_count(&text, INT32_MAX);
        if (ancestor->id.pid == 0)
            break;
        ancestor->id.start_ticks = take_count(&text, LARGEST_COUNT);
        ancestor->usage.cpu_us = take_count(&text, LARGEST_COUNT);
        ancestor->usage.faults = take_count(&text, LARGEST_COUNT);
        ancestor->is_parallel_make = take_count(&text, 1);
    }
    /* Containers that start together have the same pids and start times. */
    for (int i = 0; i < found.count && found.of[0].id.pid != sender; i++)
        found.of[i].id.start_ticks = -2 - (found.of[i].id.start_ticks ^ space << 24);
    if (found.count >= 2)
        *lineage = found;
    return true;
}

struct jg_lineage jg_lineage_of_shell(int64_t pid)
{
    struct jg_lineage lineage = {.count = 2};
    lineage.of[1].id = (struct jg_process_id){(pid_t)jg_clamp(pid, 1, INT32_MAX), -1};
    return lineage;
}

int jg_lineage_find(const struct jg_lineage *lineage, struct jg_process_id id)
{
    for (int i = 0; i < lineage->count; i++) {
        if (lineage->of[i].id.pid == id.pid && lineage->of[i].id.start_ticks == id.start_ticks)
            return i;
    }
    return -1;
}
