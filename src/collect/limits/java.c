#include "collect/limits/java.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

#define FIRST_PAUSE_US (10 * JG_MILLISECOND)

enum {
    /* With pauses that double, these take 10 s. */
    MOST_SEARCHES = 11,
    MOST_RECORDS = 8,
    LARGEST_FILE_BYTES = 256 << 10,
    /* In the file's header. */
    FIRST_ENTRY_AT = 24,
    HEADER_BYTES = 32,
};

struct entry {
    int32_t length, name_at, count;
    char type, flags, unit, variability;
    int32_t data_at;
};

struct counters {
    const char *bytes;
    size_t size;
};

static bool is_within(const struct entry *entry, int32_t offset, size_t size)
{
    return offset >= 0 && (size_t)offset + size <= (size_t)entry->length;
}

/* The counter's data, and the number of bytes up to the end of its entry. */
static struct counters find_counter(struct counters all, const char *name)
{
    int32_t first;
    memcpy(&first, all.bytes + FIRST_ENTRY_AT, sizeof first);
    struct entry entry;
    for (size_t at = (uint32_t)first; at + sizeof entry <= all.size; at += (size_t)entry.length) {
        memcpy(&entry, all.bytes + at, sizeof entry);
        if (entry.length < (int32_t)sizeof entry || at + (size_t)entry.length > all.size)
            break;
        if (is_within(&entry, entry.name_at, strlen(name) + 1) &&
            is_within(&entry, entry.data_at, 0) &&
            memcmp(all.bytes + at + entry.name_at, name, strlen(name) + 1) == 0)
            return (struct counters){all.bytes + at + entry.data_at,
                                     (size_t)(entry.length - entry.data_at)};
    }
    return (struct counters){"", 0};
}

/* 0 if there is none. */
JG_PRINTF(2) static int64_t number_of(struct counters all, const char *format, ...)
{
    char name[64];
    JG_FORMAT_INTO(name, format);
    struct counters data = find_counter(all, name);
    int64_t value = 0;
    if (data.size >= sizeof value)
        memcpy(&value, data.bytes, sizeof value);
    return jg_clamp(value, 0, INT64_C(1) << 59);
}

static void copy_text(char *text, size_t capacity, struct counters all, const char *name)
{
    struct counters data = find_counter(all, name);
    snprintf(text, capacity, "%.*s", (int)data.size, data.bytes);
}

static int64_t time_of(struct counters all, int collector, const char *event)
{
    double ticks = (double)number_of(all, "sun.gc.collector.%d.last%sTime", collector, event);
    double per_second = jg_larger((double)number_of(all, "sun.os.hrt.frequency"), JG_SECOND);
    return (int64_t)(ticks / per_second * JG_SECOND);
}

bool jg_parse_java_counters(const void *bytes, size_t size, int64_t end_unix_us,
                            struct jg_java_record *record)
{
    jg_fields_reset(jg_java_record_fields, record);
    if (size < HEADER_BYTES || memcmp(bytes, "\xca\xfe\xc0\xc0", 4) != 0)
        return false;
    struct counters all = {bytes, size};
    int64_t young = number_of(all, "sun.gc.generation.0.maxCapacity");
    int64_t old = number_of(all, "sun.gc.generation.1.maxCapacity");
    copy_text(record->policy, sizeof record->policy, all, "sun.gc.policy.name");
    /* Only the serial and the parallel collector divide the heap. G1 pads each size by a word. */
    bool is_divided = jg_text_ends(record->policy, ":MSC");
    record->limit_bytes = (is_divided ? young + old : old) / JG_KIB * JG_KIB;
    record->used_bytes = number_of(all, "sun.gc.generation.1.space.0.used") +
                         number_of(all, "sun.gc.generation.0.space.0.used");
    record->full_collections = number_of(all, "sun.gc.collector.1.invocations");
    int64_t began_unix_ms = jg_min(number_of(all, "sun.rt.createVmBeginTime"), INT64_C(1) << 48);
    if (record->full_collections > 0) {
        record->full_us = time_of(all, 1, "Exit") - time_of(all, 1, "Entry");
        record->since_full_us =
            jg_max(end_unix_us - began_unix_ms * JG_MILLISECOND - time_of(all, 1, "Exit"), 0);
        record->after_young_us = time_of(all, 1, "Entry") - time_of(all, 0, "Exit");
    }
    copy_text(record->cause, sizeof record->cause, all, "sun.gc.lastCause");
    return record->limit_bytes > 0;
}

struct search {
    pid_t pid;
    int fd;
};

/* The sampler reads the file, so it must not be on a mount that can hang. */
static void open_counters(void *data)
{
    struct search *search = data;
    JG_AUTO_BUFFER maps = {0};
    jg_read_path(&maps, "/proc/%d/maps", search->pid);
    const char *name = strstr(jg_buffer_text(&maps), "/hsperfdata_");
    char path[JG_PATH_BYTES];
    if (!name)
        return;
    snprintf(path, sizeof path, "/proc/%d/root/tmp%.*s", search->pid, (int)strcspn(name, "\n"),
             name);
    search->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY);
    struct stat file;
    struct statfs mount;
    if (fstat(search->fd, &file) < 0 || !S_ISREG(file.st_mode) || fstatfs(search->fd, &mount) < 0 ||
        mount.f_type == NFS_SUPER_MAGIC)
        jg_close(&search->fd);
}

static struct jg_errand *start_search(pid_t pid)
{
    return jg_errand_start(open_counters, &(struct search){pid, -1}, sizeof(struct search));
}

static void take_answer(struct jg_jvm *jvm, int64_t deadline_us)
{
    const struct search *search = jg_errand_await(jvm->search, deadline_us);
    if (!search)
        return;
    jvm->fd = search->fd;
    jvm->is_open = search->fd >= 0;
    jg_errand_drop(&jvm->search);
}

void jg_java_follow(struct jg_java *java, struct jg_jvm *jvm, pid_t pid, int64_t now_us)
{
    take_answer(jvm, 0);
    if (jvm->is_open || jvm->searches == MOST_SEARCHES)
        return;
    java->wanted_gap_us = FIRST_PAUSE_US << jvm->searches;
    if (jvm->search || now_us < jvm->search_at_us)
        return;
    jvm->search_at_us = now_us + jg_pause_for_period(FIRST_PAUSE_US << jvm->searches++);
    jvm->search = start_search(pid);
}

static bool read_counters(struct jg_jvm *jvm, struct jg_java_record *record)
{
    JG_AUTO_BUFFER bytes = {0};
    ssize_t size = jvm->is_open && jg_buffer_reserve(&bytes, LARGEST_FILE_BYTES)
                       ? pread(jvm->fd, bytes.data, LARGEST_FILE_BYTES, 0)
                       : 0;
    return size > 0 &&
           jg_parse_java_counters(bytes.data, (size_t)size, jg_clock_us(CLOCK_REALTIME), record);
}

static void let_go(struct jg_jvm *jvm)
{
    jg_errand_drop(&jvm->search);
    if (jvm->is_open)
        jg_close(&jvm->fd);
    jvm->is_open = false;
}

void jg_java_conclude(struct jg_java *java, struct jg_jvm *jvm, pid_t pid, int64_t failed_us)
{
    take_answer(jvm, 0);
    struct jg_java_record record;
    if (jg_known(failed_us) && read_counters(jvm, &record)) {
        record.time_us = failed_us;
        record.pid = pid;
        if (JG_ITEM_COUNT(&java->records, struct jg_java_record) == MOST_RECORDS)
            jg_buffer_drop_front(&java->records, sizeof record);
        jg_buffer_add(&java->records, &record, sizeof record);
    }
    let_go(jvm);
}

int64_t jg_java_heap_limit(pid_t pid, int64_t deadline_us)
{
    struct jg_jvm jvm = {.search = start_search(pid)};
    take_answer(&jvm, deadline_us);
    struct jg_java_record record;
    int64_t bytes = read_counters(&jvm, &record) ? record.limit_bytes : JG_UNKNOWN;
    let_go(&jvm);
    return bytes;
}
