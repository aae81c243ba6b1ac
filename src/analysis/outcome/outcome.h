/* The outcome of a job: how it ended (exit code, signal, out of memory, time limit), in which
 * phase, and the evidence for that verdict. */
#pragma once

#include "recording/phases.h"
#include "recording/system_limits.h"

enum jg_outcome_kind {
    JG_OUTCOME_SUCCESS,
    JG_OUTCOME_FAILURE,
    JG_OUTCOME_SIGNAL,
    JG_OUTCOME_OOM_KILL,
    JG_OUTCOME_GPU_OOM,
    JG_OUTCOME_MEMORY_ERROR,
    JG_OUTCOME_TIME_LIMIT,
    JG_OUTCOME_RUNNING,
    JG_OUTCOME_UNKNOWN,
    JG_OUTCOME_INTERRUPTED, /* told to stop, and exited with 0 */
};
enum {
    JG_OUTCOME_KINDS = JG_OUTCOME_INTERRUPTED + 1
};
extern const char *const jg_outcome_names[JG_OUTCOME_KINDS];

enum {
    JG_MOST_EVIDENCE = 10,
    JG_DEEPEST_PHASE = 16,
    JG_SHELL_SIGNAL_BASE = 128, /* a shell exits with this plus the signal that ended its child */
};

/* Starts the sentence on growth before an OOM kill, which views drop if they show a leak. */
#define JG_EVIDENCE_OF_GROWTH "Memory grew "

/* Where the process was that the job died of. The stack is the digest's, and in a job the job's. */
struct jg_where {
    struct jg_place place;
    enum {
        JG_WHERE_SAMPLED,
        JG_WHERE_CRASHED, /* these two as the process itself reported */
        JG_WHERE_RAISED,
        JG_WHERE_STALLED, /* it stood there, and the job hung */
    } source;
    double age_seconds; /* of the stack, at the death */
    double grown_bytes; /* at that place, before an OOM kill; else NAN */
    int64_t threads;    /* in the user's code, if the stack is only the likeliest of theirs */
    char name[JG_NAME_BYTES];
};

/* The system's limit that explains a failure. */
struct jg_reached_limit {
    bool is_reached, is_certain;
    enum jg_system_limit which;
    double value;     /* in bytes, seconds or things; or NAN */
    int64_t pid;      /* that reached it, or JG_UNKNOWN */
    bool was_watched; /* on its way there, so that its last stacks tell where it was */
    enum {
        JG_FILLED_BY_UNKNOWN,
        JG_FILLED_BY_JOB,
        JG_FILLED_BY_OTHERS,
    } filler;                 /* of a filesystem */
    char path[JG_PATH_BYTES]; /* of that, or of the file that grew too large */
};

struct jg_outcome {
    enum jg_outcome_kind kind;
    int64_t exit_code;
    int64_t signal;
    bool certain;
    bool lost_worker;     /* an OOM kill or the signal hit another process than the command */
    bool filled_shm;      /* the likely cause of any signal or failure */
    int obvious_evidence; /* the index of a sentence that only repeats the status, or -1 */
    int evidence_count;
    char evidence[JG_MOST_EVIDENCE][320]; /* sentences, the most important first */
    int64_t victim_pid, killed_us;        /* of an OOM kill; the first also of a crash */
    int64_t crashed_us;                   /* of that other process, at the earliest */
    int64_t stopped_us;                   /* when it was told to stop, if that is why it ended */
    bool was_stopped_by_alert;
    enum jg_stop_reason stop_reason; /* as the scheduler gave it */
    int64_t rank;                    /* that failed first, or that the others waited for */
    double phase_seconds;            /* for which the innermost phase has been open, or NAN */

    struct jg_reached_limit limit;

    /* These are borrowed from the digest. */
    struct jg_where where;
    const struct jg_failure *failure;     /* the exception that explains the end, or NULL */
    const char *phases[JG_DEEPEST_PHASE]; /* open at the end, or now: the innermost last */
    int phase_count;
    const char *phase_metadata; /* or NULL */
};

/* Whether a job ended with an error, by a signal or at a limit. */
bool jg_outcome_is_failure(enum jg_outcome_kind kind);
/* Success, failure, signal or unknown: the exit status alone, without its cause. */
enum jg_outcome_kind jg_outcome_of_status(const struct jg_end *end);
void jg_outcome_add_evidence(struct jg_outcome *outcome, const char *format, ...) JG_PRINTF(2);
/* Whether the command died of this signal, or is a shell whose child did. */
bool jg_outcome_died_of(const struct jg_outcome *outcome, int signal);
