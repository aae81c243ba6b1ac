/* Reads the counters that a HotSpot JVM keeps for jstat, in /tmp/hsperfdata_USER/PID. The JVM
 * deletes that file as it exits, so it is held open until then. Not thread-safe. */
#pragma once

#include <sys/types.h>

#include "collect/errand.h"
#include "recording/system_limits.h"

/* Zeroed, these are ready. The owner frees `records`. */
struct jg_java {
    struct jg_buffer records; /* of struct jg_java_record, for the latest JVMs that failed */
    int64_t wanted_gap_us;    /* while a search goes on; else 0 */
};

struct jg_jvm {
    struct jg_errand *search;
    int searches;
    int64_t search_at_us;
    bool is_open;
    int fd;
};

/* Call when a process that may be a JVM has run. It does not block. */
void jg_java_follow(struct jg_java *java, struct jg_jvm *jvm, pid_t pid, int64_t now_us);
/* Lets go of the JVM. It gets a record unless `failed_us` is unknown. */
void jg_java_conclude(struct jg_java *java, struct jg_jvm *jvm, pid_t pid, int64_t failed_us);
/* Fills in all but the time and the pid. `end_unix_us` is when the JVM ended. */
bool jg_parse_java_counters(const void *bytes, size_t size, int64_t end_unix_us,
                            struct jg_java_record *record);
/* The largest heap of a running JVM in bytes, or JG_UNKNOWN. It waits until the deadline. */
int64_t jg_java_heap_limit(pid_t pid, int64_t deadline_us);
