/* What a job shares with its recorders: one region of memory for each process, and messages.
 *
 * Only the job writes a region, so any number of recorders can read it, and a writer that is killed
 * at any instruction wedges nothing. Recorders trust none of it. Times are of CLOCK_MONOTONIC. */
#pragma once

#include <assert.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/un.h>

/* Addresses parted by commas, the outermost recorder first. Each is ID.SECRET. */
#define JG_MARKS_VARIABLE "JOBGAUGE_MARKS"
/* Likewise, those that want stacks and that Yama keeps from the job's memory. Unset for none. */
#define JG_STACKS_VARIABLE "JOBGAUGE_STACKS"
/* In a failure's traceback, the last of these is followed by `frames` of struct jg_failure. */
#define JG_FRAMES_SEPARATOR '\x1e'
/* Starts the string of a begin or an end that lists the sender's ancestors. */
#define JG_LINEAGE_PREFIX '\x1d'

enum {
    /* Changes with this file's layouts. A recorder says so when it meets another. */
    JG_MARKS_VERSION = 1,
    JG_MARKS_ADDRESS_BYTES = 40,

    JG_PHASE_NAME_BYTES = 120,
    JG_GAUGE_NAME_BYTES = 48,
    JG_METADATA_BYTES = 336,
    JG_EVENT_TEXT_BYTES = 16000,
    JG_MOST_PHASE_NAMES = 1024,
    JG_OTHER_PHASES = 0, /* the name of all that come after those */
    JG_MOST_GAUGES = 256,
    JG_MOST_ALLOCATORS = 32,
    JG_MOST_SLOTS = 4096,
    JG_VISIBLE_SPANS = 64,
    JG_RING_SPANS = 64,
    /* A high-water mark that is less far above a phase hides too little to be worth probes. */
    JG_LEAST_HIDDEN_KIB = 16 << 10,
    /* Page faults alone prove no smaller spike: mapping a file of 512 MiB takes as many. */
    JG_LEAST_UNSEEN_SPIKE_KIB = 32 << 10,

    /* Multiples of any page size. Only the pages that are written take memory. */
    JG_HEAD_BYTES = 192 << 10,
    JG_SLOT_BYTES = 256 << 10,
};

typedef _Atomic int64_t jg_shared;

static inline int64_t jg_shared_get(const jg_shared *word)
{
    return atomic_load_explicit(word, memory_order_acquire);
}

static inline void jg_shared_set(jg_shared *word, int64_t value)
{
    atomic_store_explicit(word, value, memory_order_release);
}

/* One call of a phase. */
struct jg_span {
    int64_t start_ns, end_ns;
    int64_t cpu_ns, reaped_ns; /* the thread's readings at the start */
    int32_t thread;
    int16_t name;
    int16_t depth;
    int16_t parent;                     /* its place among the slot's open spans, or -1 */
    uint8_t is_repeat;                  /* inside a phase of the same name, which has its time */
    char own_name[JG_PHASE_NAME_BYTES]; /* if `name` is JG_OTHER_PHASES */
    char metadata[JG_METADATA_BYTES];
    /* Of one that has ended: the process's peak if all its page faults were one spike; or 0.
     * Of an open one: the process's size at its start. */
    uint32_t reach_kib;
};

static_assert(sizeof(struct jg_span) == 504, "another size needs another JG_MARKS_VERSION");

/* A copy is good if `serial` was the same, and not 0, before and after. */
struct jg_shared_span {
    jg_shared serial;
    struct jg_span span;
};

#define JG_LONG_SPAN_NS INT64_C(20000000)

/* Short spans have a ring of their own, so that a tight loop does not push the others out. */
struct jg_span_ring {
    jg_shared count;
    struct jg_shared_span spans[JG_RING_SPANS]; /* whose serials count from 1 */
};

/* Of the calls that have ended. Each figure stands alone, and `count` is written last. */
enum jg_total {
    JG_TOTAL_COUNT,
    JG_TOTAL_WALL_NS,
    JG_TOTAL_CPU_NS,
    JG_TOTAL_REAPED_NS, /* CPU time of the children that were waited for meanwhile */
    JG_TOTAL_ADDED_KIB,
    JG_TOTAL_LONGEST_NS,
    JG_TOTAL_LATEST_NS,
    JG_TOTAL_PEAK_KIB, /* of the process's anonymous memory */
    JG_TOTAL_LATEST_KIB,
    JG_TOTAL_GPU_ADDED_KIB, /* these three of the allocator, for functions */
    JG_TOTAL_GPU_PEAK_KIB,
    JG_TOTAL_GPU_LATEST_KIB,
    JG_TOTAL_ENDED_NS,
    JG_TOTALS
};

/* A thread's. Another may take it over when that has ended, and adds to its totals. */
struct jg_slot {
    jg_shared changes;
    jg_shared is_main;           /* then its CPU time is the whole process's */
    jg_shared cpu_ns, reaped_ns; /* the latest readings */
    jg_shared open_places;       /* a bit for each of `open` */
    struct jg_shared_span open[JG_VISIBLE_SPANS];
    struct jg_span_ring rings[2];
    jg_shared totals[JG_MOST_PHASE_NAMES][JG_TOTALS];
    jg_shared high_water_kib; /* of the process, at the latest reading; or 0 */
};

/* The bits of doubles. */
struct jg_shared_gauge {
    jg_shared set_ns, value, low, high;
    char name[JG_GAUGE_NAME_BYTES];
};

/* Bytes; negative if unknown. */
enum jg_allocator_figure {
    JG_FIGURE_ALLOCATED,
    JG_FIGURE_RESERVED,
    JG_FIGURE_ACTIVE,
    JG_FIGURE_SPLIT,
    JG_FIGURE_PEAK,
    JG_FIGURE_USED,
    JG_FIGURE_LIMIT,
    JG_FIGURES
};

struct jg_allocator_identity {
    char framework[16];
    char device[16]; /* as the process counts them: gpu0, tpu1 */
    char uuid[48];
};

struct jg_shared_allocator {
    struct jg_allocator_identity identity;
    jg_shared figures[JG_FIGURES];
};

struct jg_shared_name {
    int64_t parent; /* the phase that it was first seen in, or -1 */
    jg_shared is_function;
    char text[JG_PHASE_NAME_BYTES];
};

/* The slots follow it. A count grows only once the new item is whole. */
struct jg_region {
    jg_shared slot_count, name_count, gauge_count, allocator_count;
    jg_shared lost_phases, lost_gauges; /* for which there was no room */
    jg_shared inherited_kib;            /* what a forked process had at its first mark */
    struct jg_shared_name names[JG_MOST_PHASE_NAMES];
    struct jg_shared_gauge gauges[JG_MOST_GAUGES];
    struct jg_shared_allocator allocators[JG_MOST_ALLOCATORS];
};

static_assert(sizeof(struct jg_region) <= JG_HEAD_BYTES, "the head fits");
static_assert(sizeof(struct jg_slot) <= JG_SLOT_BYTES, "a slot fits");

enum jg_mark_type {
    JG_MARK_JOIN, /* with the region's descriptor; `number` is 1 if it is older than the recorder */
    JG_MARK_BEGIN,   /* a name, any lineage, and metadata; `number` is the shell's pid */
    JG_MARK_END,     /* a name, which may be empty, and any lineage; likewise */
    JG_MARK_GAUGE,   /* a name; `number` has the bits of a double */
    JG_MARK_FAILURE, /* kind, exception, message, traceback, phases...; `number` is 1 if fatal, plus
                        twice one more than any rank */
    JG_MARK_EVENT,   /* a name and a text */
    JG_MARK_MEMORY,  /* with /proc/PID/mem, open for reading; `number` is a child's pid, or 0 */
    JG_MARK_CRASH,   /* the process's name, and faulthandler's dump; `number` is the signal */
};

/* Each has a connection to itself, which carries only as much of `strings` as is used. */
struct jg_mark_message {
    char address[JG_MARKS_ADDRESS_BYTES];
    int32_t version;
    int32_t type;
    int64_t time_ns;
    int64_t number;
    char strings[32 << 10]; /* each followed by a NUL */
};

enum jg_probe_reason {
    JG_PROBE_NEW_PHASE = 1,        /* one of the first calls of its name */
    JG_PROBE_BELOW_HIGH_WATER = 2, /* of the process, which may be older than the recording */
};

/* A phase has begun. These are datagrams to a socket of their own, so that they can be dropped and
 * never take a message's place in the queue. */
struct jg_probe_request {
    char address[JG_MARKS_ADDRESS_BYTES];
    int32_t reasons;
};

/* The abstract socket of an address, whose name leaves out the secret. Returns its length.
 * `suffix` is "" for messages, or one of these. Safe in a signal handler. */
#define JG_PROBES_SUFFIX "-probes"
#define JG_SECTIONS_SUFFIX "-sections"
unsigned jg_marks_socket_name(struct sockaddr_un *name, const char *address, const char *suffix);
int64_t jg_marks_now_ns(void);

/* Copies a name. A long one loses its secrets, then its middle, as paths differ at their ends. */
void jg_marks_copy_name(char *to, size_t capacity, const char *name);
/* Appends to a span's metadata what fits. `is_literal` is for a JSON number, truth or null. */
void jg_marks_add_metadata(char metadata[JG_METADATA_BYTES], const char *key, const char *value,
                           bool is_literal);
