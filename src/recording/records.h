/* A recording's records other than samples. Member names are the field names in the file. */
#pragma once

#include <stdint.h>

#include "recording/allocation.h"

/* Who and what is being recorded. The owner frees `command`. */
struct jg_start {
    struct jg_buffer command; /* each word followed by a NUL */
    int64_t unix_us;          /* the time of day at time 0 */
    int64_t interval_us;      /* unknown for the default, which relaxes */
    int64_t pid;
    int64_t uid;
    int64_t host_cpus;
    /* With these a reader on the same host can tell whether recording goes on. */
    int64_t watcher_pid;
    int64_t watcher_start_ticks;
    int64_t recorder_pid; /* of `run`, which outlives a watcher that is killed */
    int64_t recorder_start_ticks;
    int64_t pid_namespace;
    int64_t without_stacks; /* 1 or unknown */
    int64_t logger_bytes;   /* what the logger of --log-to holds beside the job */
    char boot_id[40];
    char id[24];
    char enclosing_id[24];
    char mode[16]; /* "run", "attach", or "track" for a program that records itself */
    char host[72];
    char version[24];
};
extern const struct jg_field jg_start_fields[];

enum {
    JG_NAMED_LEFTOVERS = 3
};

/* How the command ended. With `attach` neither the code nor the signal may be known. */
struct jg_end {
    int64_t time_us;
    int64_t exit_code;
    int64_t signal;
    int64_t exec_errno;   /* the command never started */
    int64_t detached;     /* 1 if we left while it ran */
    int64_t block_failed; /* 0 or 1, if such a program said how the tracked block went */
    int64_t leftover_processes;
    /* The first JG_NAMED_LEFTOVERS of those, as "sleep (pid 4121), tensorboard (pid 4130)". The
     * job chose the names, so they may hold any bytes. Empty in older recordings. */
    char leftover_names[128];
};
extern const struct jg_field jg_end_fields[];

/* Why a figure is unknown or in doubt. */
struct jg_note {
    int64_t time_us;
    char topic[32];
    char text[512];
};
extern const struct jg_field jg_note_fields[];
/* The topic of a note that says that some of the job's work ran outside its process tree. */
#define JG_TOPIC_ELSEWHERE "elsewhere"
/* The topic of a second note, when some of that work records itself and some does not. */
#define JG_TOPIC_PARTLY_RECORDED "partly recorded"

enum {
    JG_NAME_BYTES = 64
};

struct jg_alert {
    int64_t time_us;
    int64_t signal;     /* that an action sent to the job */
    int64_t stack, pid; /* where memory grew. A digest turns the number into a jg_stack */
    int64_t rank;       /* not stored: a reader fills it in */
    bool spares_job;    /* not stored: the job may not be the cause, so no action signals it */
    char name[32];
    char level[16]; /* info, warning or critical */
    char device[56];
    char message[320];
    char actions[96]; /* what was done, in words */
};
extern const struct jg_field jg_alert_fields[];

/* The kernel's count of OOM kills rose. The reader judges whether the job was hit. */
struct jg_kill {
    int64_t time_us;
    int64_t count;
    int64_t used_kib, limit_kib; /* of the allocation, just before */
    int64_t held_kib;            /* the tree's part of that */
    int64_t others_freed_kib;    /* what the rest gave up at the same time */
    int64_t pid, size_kib;       /* of the largest process of the tree that ended with it */
    int64_t had_sigkill;         /* 1 if we know that it was killed */
    char name[JG_NAME_BYTES];
    char counted_by[16]; /* our "cgroup", another of the same "job", or the "machine" */
};
extern const struct jg_field jg_kill_fields[];

/* The surest first. */
enum jg_peak_source {
    JG_PEAK_FROM_CGROUP,
    JG_PEAK_FROM_PROCESSES,
    JG_PEAK_FROM_RELEASE_1_0, /* which has no record of the peak */
    JG_PEAK_INFERRED,
    JG_PEAK_SOURCES
};
extern const char *const jg_peak_source_names[JG_PEAK_SOURCES];

/* What gave the peak so far, and what it was made of; the rest is private memory. A later record
 * replaces an earlier one. The owner frees `objects`. */
struct jg_peak {
    int64_t shared_kib;       /* in shared memory that the job maps */
    int64_t tmpfs_kib;        /* in tmpfs files and memfds that it does not map */
    int64_t huge_kib;         /* in hugetlb pages */
    struct jg_buffer objects; /* the largest of those, by jg_shared_object_put() */
    char source[16];          /* "cgroup", "processes" or "inferred" */
};
extern const struct jg_field jg_peak_fields[];

/* A shared segment or file in memory, which other ranks on the host may count too. */
struct jg_shared_object {
    int64_t device, inode;
    int64_t counted_kib; /* in this recording's peak */
    int64_t whole_kib;   /* the most that all its users together can have filled */
};
/* As a line of four decimal numbers. */
void jg_shared_object_put(struct jg_buffer *out, const struct jg_shared_object *object);
bool jg_shared_object_get(const char **text, struct jg_shared_object *object);

/* One of the job's GPUs. A later record for the same device replaces an earlier one. Each of the
 * numbers is 1 or unknown. */
struct jg_gpu_record {
    int64_t is_allocated, is_used;
    int64_t is_guessed;      /* allocated by a number that CUDA or ROCm may mean otherwise */
    int64_t is_shared;       /* with processes that are not the job's */
    int64_t has_others_work; /* in its gpu_job_util, which the driver did not split */
    int64_t is_unified;      /* its memory is the machine's */
    char device[16];
    char uuid[96];
    char name[96];
    char vendor[8]; /* nvidia, amd, intel or other */
    char driver[80];
    char counters[8]; /* the source of the precise metrics: gpm or dcgm */
};
extern const struct jg_field jg_gpu_record_fields[];
/* Adds a record to a list of them, or replaces that of the same device. */
void jg_gpu_records_keep(struct jg_buffer *records, const struct jg_gpu_record *record);

/* Someone signalled the watcher. */
struct jg_signal {
    int64_t time_us;
    int64_t signal;
    int64_t is_from_job; /* 1 if a process of the job sent it, as `kill 0` does */
    int64_t is_ignored;  /* 1 if every process of the job ignores it, as under nohup */
};
extern const struct jg_field jg_signal_fields[];
/* Whether that is a way to ask a program to end. */
bool jg_signal_asks_to_end(int64_t signal);

/* A time in which the job was stopped or frozen. It comes before the sample that ends it. */
struct jg_suspension {
    int64_t from_us;
    int64_t to_us; /* unknown while it lasts: another record then follows */
};
extern const struct jg_field jg_suspension_fields[];

/* A process of the job, other than the command, that failed. */
struct jg_process_death {
    int64_t after_us, time_us; /* the readings between which it did */
    int64_t pid;
    int64_t signal, exit_code; /* one of these is known */
    int64_t peers_left;        /* after SIGKILL: its parent's other children of that name, alive */
    char name[JG_NAME_BYTES];
};
extern const struct jg_field jg_process_death_fields[];
/* Whether the kernel or the program itself ends a process with it, for a fault. */
bool jg_signal_is_crash(int64_t signal);

enum jg_stop_reason {
    JG_STOP_UNEXPLAINED,
    JG_STOP_CANCELLED,
    JG_STOP_PREEMPTED,
    JG_STOP_REQUEUED,
    JG_STOP_NODE_FAILURE,
    JG_STOP_TIME_LIMIT,
    JG_STOP_SCRIPT_ENDED, /* the batch script that started jobgauge */
    JG_STOP_REASONS
};
extern const char *const jg_stop_reason_names[JG_STOP_REASONS];

/* Why the scheduler is ending the job. It may follow the end record. */
struct jg_stop_record {
    int64_t time_us;
    char reason[16]; /* one of jg_stop_reason_names */
};
extern const struct jg_field jg_stop_record_fields[];

/* Something that the job had to say, in a form of its own. The owner frees `text`. */
struct jg_event {
    int64_t time_us;
    int64_t pid;
    char name[JG_NAME_BYTES];
    struct jg_buffer text;
};
extern const struct jg_field jg_event_fields[];

/* One process, or with `pid` 0 all those of one name. The empty name stands for all the rest. */
struct jg_process_row {
    char name[JG_NAME_BYTES];
    int64_t pid;
    int64_t count;
    int64_t start_us;
    int64_t end_us; /* when it was last seen */
    int64_t peak_kib;
    int64_t cpu_us;
};
void jg_process_row_put(struct jg_buffer *out, const struct jg_process_row *row);
bool jg_process_row_get(struct jg_cursor *payload, struct jg_process_row *row);
