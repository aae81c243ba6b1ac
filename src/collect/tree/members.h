/* The processes of a job, and the latest readings of each. Not thread-safe. */
#pragma once

#include <dirent.h>
#include <time.h>

#include "collect/collector.h"
#include "collect/procfs.h"

enum jg_member_file {
    JG_STAT_FILE,
    JG_STATUS_FILE,
    JG_IO_FILE,
    JG_PIDFD,      /* not of /proc. See probing.c */
    JG_EXIT_PIDFD, /* likewise. See exits.c */
    JG_MEMBER_FILES
};

/* What changes when a process maps something and uses it. See objects.c. */
struct jg_mapping_signs {
    int64_t space_id, faults, virtual_bytes;
};

/* What collect/memory keeps of a member's address space. */
struct jg_member_space {
    int64_t id;      /* in the estimator; 0 while it has none of its own */
    int64_t last_id; /* before its latest exec or its end */
    int64_t cpu_us, system_us, children_faults; /* at the previous reading */
    int64_t held_nothing_at_us;                 /* by its CPU clock. See objects.c */
    struct jg_mapping_signs mapped_nothing_at;
    int64_t listed_in_cgroup;
    int64_t machine_lazy_kib; /* at its last rollup. See rollup.h */
};

/* See accounting.h. */
struct jg_account {
    struct jg_usage own;     /* the highest of its readings so far */
    int64_t children_faults; /* as of the latest sum */
    bool is_closed;          /* it is gone, and the accounting has taken note */
    bool awaits_parent;      /* its parent's next reading shows whether that waited for it */
    bool discards_children;  /* one of them ended, and added nothing to its counters */
};

/* See probing.c. */
struct jg_member_wakeups {
    timer_t timer;
    int64_t set_at_us;
    bool has_timer, is_end_watched;
};

/* What recorder/stacks keeps of a member. */
struct jg_member_python {
    bool is_followed;
    int64_t look_at_cpu_us; /* if it is not: when to see again whether it runs Python */
};

/* What branch.c knows of a member. But for the first, it is of the branch that is being read. */
struct jg_member_branch {
    int64_t first_tick;      /* in which any branch saw it */
    int place, place_before; /* among the branch's processes, or -1 */
    bool is_above;           /* an ancestor of the root */
};

enum jg_section_role {
    JG_UNDECIDED,
    JG_INSIDER,
    JG_OUTSIDER,
};

/* What section.c knows of a member. */
struct jg_member_section {
    enum jg_section_role role;
    int64_t cpu_us, written_kib, children_faults; /* at the previous reading */
};

/* Of a process with several threads, when its clock stood at `clock_us`. See thread_counts.h. */
struct jg_thread_states {
    int64_t clock_us;
    int64_t runnable, blocked;
};

struct jg_member {
    /* First, what every tick touches even if the process sleeps. */
    pid_t pid;
    clockid_t clock;
    int64_t clock_us;
    bool stale;   /* read it even if it has not run */
    bool touched; /* read in this tick */
    bool fresh;   /* found, or replaced by exec, in this tick */
    bool gone;
    bool reaped_by_watcher;
    bool only_ran; /* nothing but its CPU time was new in its latest reading */
    bool hides_io; /* its latest reading lacks the I/O */
    bool is_ours;  /* a recorder, or the `jobgauge run` that started one */
    bool is_exit_watched, is_exit_logged;

    pid_t reading_pid;   /* a thread that shows its address space: the first may have ended */
    struct jg_stat stat; /* `own` has the exact CPU time, and the I/O with its reaped children's */
    struct jg_memory memory;
    struct jg_memory memory_before; /* in the previous tick */
    int64_t new_faults;
    int64_t last_faults;       /* after its last reading, if the watcher reaped it */
    int64_t last_resident_kib; /* likewise: its greatest size, if that is a new maximum */
    int64_t kib_per_fault;     /* in its latest growth: more than a page with huge pages */

    int64_t peak_kib;
    int64_t cpu_at_attach_us;
    int64_t descendants_cpu_us, first_child_ticks; /* see struct jg_process_view */
    struct jg_member_space space;
    struct jg_member_wakeups wakeups;
    struct jg_thread_states states;
    struct jg_member_python python;
    struct jg_member_branch branch;
    struct jg_member_section section;

    struct jg_account account;

    int fds[JG_MEMBER_FILES];
    struct jg_member *next_in_bucket;
};

enum {
    JG_MEMBER_BUCKETS = 1024
};

struct jg_members {
    const struct jg_target *target;
    struct jg_member **all; /* parents come before their children */
    size_t count;
    size_t capacity;
    int64_t spare_fds;
    bool has_io;
    struct jg_buffer text;
    struct jg_member *buckets[JG_MEMBER_BUCKETS];
};

#define JG_EACH_MEMBER(member, members)                       \
    for (struct jg_member * member, **next_ = (members)->all; \
         next_ && next_ < (members)->all + (members)->count && (member = *next_); next_++)

/* Prepares a zeroed set, and raises this process's limit on descriptors. */
void jg_members_init(struct jg_members *members, const struct jg_target *target);
void jg_members_free(struct jg_members *members);
/* A member that is gone is not found. */
struct jg_member *jg_members_find(const struct jg_members *members, pid_t pid);
struct jg_member *jg_members_find_even_if_gone(const struct jg_members *members, pid_t pid);
/* Adds and reads a process. Returns NULL if it is gone already, or is only a thread. */
struct jg_member *jg_members_add(struct jg_members *members, pid_t pid);

enum jg_activity {
    JG_SLEEPS,
    JG_COMPUTES, /* nothing but CPU time has changed */
    JG_MAY_HAVE_CHANGED,
};

/* Starts a tick: reads the members that ran, and marks those that are gone. */
enum jg_activity jg_members_read(struct jg_members *members, int64_t tick, int64_t gap_us);

/* What the members have done since they were read. Asking costs a fraction of reading them. */
enum jg_activity jg_members_activity(struct jg_members *members);

void jg_member_read(struct jg_members *members, struct jg_member *member);
/* As it is now, without taking it for the member's reading. Zero once it has no address space. */
struct jg_memory jg_member_read_memory(struct jg_members *members, struct jg_member *member);
/* Frees the members that are gone. */
void jg_members_sweep(struct jg_members *members);
/* The caller closes it. NULL if the process is gone. */
DIR *jg_member_open_threads(const struct jg_member *member);
/* The I/O of the live threads of a process, which leaves out that of its reaped children. */
struct jg_usage jg_member_thread_io(struct jg_members *members, const struct jg_member *member);
/* How often they have waited. */
int64_t jg_member_thread_sleeps(struct jg_members *members, const struct jg_member *member);
/* False for the processes of a `jobgauge run` inside the job, including one that it has just forked
 * and that is not yet its recorder or its command. */
bool jg_member_is_of_job(const struct jg_members *members, const struct jg_member *member);

static inline int64_t jg_minor_faults(const struct jg_usage *usage)
{
    return usage->of[JG_COUNT_MINOR_FAULTS];
}

static inline bool jg_member_is_alive(const struct jg_member *member)
{
    return !member->gone && (member->stat.state != 'Z' || member->stat.threads > 1);
}

/* What so many page faults may have brought in. No page is larger than 1 GiB. */
static inline int64_t jg_member_kib_of_faults(const struct jg_member *member, int64_t faults)
{
    return jg_clamp(faults, 0, INT64_C(1) << 36) * jg_min(member->kib_per_fault, JG_GIB / JG_KIB);
}
