/* Whether the job ran into a limit of its processes, or on their number. */
#include <signal.h>

#include "analysis/outcome/refusal.h"
#include "base/clock.h"
#include "base/text.h"

/* A worker runs on after its last reading, and not always at the same pace. */
#define CPU_TOLERANCE 0.05
/* A program that handles SIGXCPU has ended by then. */
#define CPU_GRACE_SECONDS 5.0
/* Use that is still rising has reached its limit from the first share on, and from the second if
 * another step like its last would not fit. */
#define NEAR_SHARE 0.96
#define STEP_SHARE 0.7
/* Python's arenas and malloc's growth come in pieces up to this size. */
#define LEAST_REQUEST_BYTES (1.0 * JG_MIB)

enum {
    /* Some of jobgauge's own have ended when the user's tasks are counted. */
    UNCOUNTED_TASKS = 3
};

static const char *const remedies[JG_JAVA_HEAP] = {
    [JG_ADDRESS_SPACE] = "Raise it, or the scheduler's limit on virtual memory. It counts what is "
                         "only reserved too, as by threads, CUDA and a JVM.",
    [JG_DATA_SIZE] = "Raise it. It counts private memory that is only reserved too.",
    [JG_PROCESS_CPU_TIME] = "Raise it, or run the job where there is none, as on a compute node. "
                            "It counts the time of all threads.",
    [JG_FILE_SIZE] = "Raise it, or write several smaller files.",
    [JG_OPEN_FILES] = "Look for files or sockets that are never closed, or raise it.",
    [JG_USER_TASKS] = "Start fewer workers or threads, as with OMP_NUM_THREADS, or raise it.",
    [JG_CGROUP_TASKS] = "Start fewer workers or threads, as with OMP_NUM_THREADS, or raise it: "
                        "`docker run --pids-limit`, or systemd's TasksMax.",
};

static double value_of(const struct jg_limit_record *record, int64_t stored)
{
    return jg_system_limit_value(jg_system_limit_named(record->name), stored);
}

static void add_use(struct jg_limit_verdict *verdict, const struct jg_limit_record *record,
                    enum jg_system_limit which, const char *limit)
{
    struct jg_process_label who = jg_format_process(record->process, record->pid);
    double used = value_of(record, record->used);
    struct jg_label amount = jg_format_system_limit(which, used);
    const char *subject = jg_system_limits[which].subject;
    if (which == JG_CGROUP_TASKS)
        jg_limit_verdict_add(verdict,
                             "The kernel refused a new process or thread, since the cgroup had "
                             "reached %s. The job was seen with %.0f of them.",
                             limit, used - jg_real(record->others));
    else if (which == JG_USER_TASKS)
        jg_limit_verdict_add(verdict,
                             "The job was seen with %.0f %s, under %s. The user had %.0f more, "
                             "counting any of jobgauge's.",
                             used - jg_real(record->others), subject, limit,
                             jg_real(record->others));
    else if (record->path[0])
        jg_limit_verdict_add(verdict, "%.200s has reached %s.", record->path, limit);
    else if (record->signal == SIGXFSZ)
        jg_limit_verdict_add(verdict, "%s got SIGXFSZ for a write past %s.", who.text, limit);
    else if (used >= value_of(record, record->limit) / 2)
        jg_limit_verdict_add(verdict, "%s was last seen with %s%s %s, under %s.", who.text,
                             amount.text, which == JG_OPEN_FILES ? "" : " of", subject, limit);
    else
        jg_limit_verdict_add(verdict, "%s ran under %s.", who.text, limit);
}

/* `ulimit` without -S lowers the hard limit too, and only root can raise that again. */
static void add_remedy(struct jg_limit_verdict *verdict, const struct jg_limit_record *record,
                       enum jg_system_limit which)
{
    const char *remedy = remedies[which], *setting = jg_system_limits[which].setting;
    int64_t hard = which < JG_ULIMITS ? record->hard_limit : JG_UNKNOWN;
    if (!jg_known(hard) || !jg_known(record->limit))
        jg_limit_verdict_add(verdict, "%s", remedy);
    else if (hard == JG_NO_HARD_LIMIT)
        jg_limit_verdict_add(verdict, "%s `%s unlimited` lifts it.", remedy, setting);
    else if (hard > record->limit)
        jg_limit_verdict_add(verdict, "%s `%s hard` raises it to %s.", remedy, setting,
                             jg_format_system_limit(which, value_of(record, hard)).text);
    else
        jg_limit_verdict_add(verdict,
                             "%s The hard limit is no higher, so change it where it is set: by an "
                             "earlier `%s`, the scheduler, or an administrator.",
                             remedy, setting);
}

static bool give(struct jg_limit_verdict *verdict, const struct jg_limit_record *record)
{
    enum jg_system_limit which = record ? jg_system_limit_named(record->name) : JG_SYSTEM_LIMITS;
    if (which >= JG_JAVA_HEAP)
        return false;
    verdict->reached = (struct jg_reached_limit){.which = which,
                                                 .value = value_of(record, record->limit),
                                                 .pid = record->pid,
                                                 .was_watched = record->used >= record->limit / 2};
    jg_text_copy(verdict->reached.path, sizeof verdict->reached.path, record->path);
    char limit[96];
    snprintf(limit, sizeof limit, "%s limit%s%s (%s)", jg_known(record->limit) ? "a" : "the",
             jg_known(record->limit) ? " of " : "",
             jg_known(record->limit) ? jg_format_system_limit(which, verdict->reached.value).text
                                     : "",
             jg_system_limits[which].setting);
    add_use(verdict, record, which, limit);
    add_remedy(verdict, record, which);
    return true;
}

static bool is_of(const struct jg_limit_record *record, enum jg_system_limit which)
{
    return jg_system_limit_named(record->name) == which;
}

static bool has_used_its_time(const struct jg_limit_record *record)
{
    return is_of(record, JG_PROCESS_CPU_TIME) && jg_known(record->ended_us) &&
           record->has_succeeded != 1 &&
           jg_sum(jg_real(record->used), jg_real(record->step)) >=
               (1 - CPU_TOLERANCE) * jg_real(record->limit);
}

/* Where a parent took the status unseen, a shell's exit code may tell it. */
static bool died_of(const struct jg_limit_input *input, const struct jg_limit_record *record,
                    int signal)
{
    return record->signal == signal ||
           (!jg_known(record->signal) && jg_outcome_died_of(input->outcome, signal) &&
            jg_is_just_before_end(input->digest, record->ended_us));
}

static const struct jg_limit_record *find_capped_file(const struct jg_digest *digest)
{
    JG_EACH_ITEM (record, &digest->system.limits, const struct jg_limit_record) {
        if (is_of(record, JG_FILE_SIZE) && record->path[0])
            return record;
    }
    return NULL;
}

bool jg_find_limit_kill(const struct jg_limit_input *input, bool is_recent,
                        struct jg_limit_verdict *verdict)
{
    const struct jg_digest *digest = input->digest;
    const struct jg_limit_record *found = NULL;
    JG_EACH_ITEM (record, &digest->system.limits, const struct jg_limit_record) {
        bool was_killed = is_of(record, JG_FILE_SIZE)
                              ? died_of(input, record, SIGXFSZ)
                              : has_used_its_time(record) && (died_of(input, record, SIGKILL) ||
                                                              died_of(input, record, SIGXCPU));
        bool is_victim = record->pid == input->outcome->victim_pid;
        if (was_killed && (!found || is_victim) &&
            (!is_recent || is_victim || jg_is_just_before_end(digest, record->ended_us)))
            found = record;
    }
    /* A brief command in a subshell leaves nothing but the shell's exit code. */
    struct jg_limit_record unseen;
    if (!found && input->outcome->exit_code == JG_SHELL_SIGNAL_BASE + SIGXFSZ) {
        jg_fields_reset(jg_limit_record_fields, &unseen);
        jg_text_copy(unseen.name, sizeof unseen.name, jg_system_limits[JG_FILE_SIZE].name);
        unseen.signal = SIGXFSZ;
        return give(verdict, &unseen);
    }
    if (!found)
        return false;
    verdict->is_proven = true;
    const struct jg_limit_record *file = find_capped_file(digest);
    give(verdict, is_of(found, JG_FILE_SIZE) && file ? file : found);
    verdict->reached.pid = found->pid;
    return true;
}

static bool has_reached(const struct jg_limit_record *record)
{
    enum jg_system_limit which = jg_system_limit_named(record->name);
    double limit = jg_real(record->limit), used = jg_real(record->used), left = limit - used;
    bool is_memory = which == JG_ADDRESS_SPACE || which == JG_DATA_SIZE;
    if (record->has_succeeded == 1)
        return false;
    if (which == JG_PROCESS_CPU_TIME)
        return jg_known(record->ended_us) && left <= 0 && -left / JG_SECOND < CPU_GRACE_SECONDS;
    if (left <= (is_memory ? LEAST_REQUEST_BYTES : which == JG_USER_TASKS ? UNCOUNTED_TASKS : 0))
        return true;
    if (!jg_known(record->step))
        return false;
    return used >= NEAR_SHARE * limit ||
           (used >= STEP_SHARE * limit &&
            left <= jg_real(record->step) + (which == JG_USER_TASKS ? UNCOUNTED_TASKS : 0));
}

/* Whether the job's words fit the limit. A thread's stack needs address space. */
static bool fits(enum jg_refusal said, enum jg_system_limit which)
{
    bool is_memory = which == JG_ADDRESS_SPACE || which == JG_DATA_SIZE;
    bool is_tasks = which == JG_USER_TASKS || which == JG_CGROUP_TASKS;
    switch (said) {
    case JG_NO_REFUSAL:
        return true;
    case JG_REFUSED_MEMORY:
        return is_memory;
    case JG_REFUSED_FILE:
        return which == JG_OPEN_FILES;
    case JG_REFUSED_FILE_SIZE:
    case JG_REFUSED_WRITE:
        return which == JG_FILE_SIZE;
    case JG_REFUSED_TASK:
    case JG_REFUSED_FOR_NOW:
        return is_tasks || is_memory;
    default:
        return false;
    }
}

/* The kernel's count is of the whole cgroup, which neighbours may share. */
bool jg_find_refused_task(const struct jg_limit_input *input, struct jg_limit_verdict *verdict)
{
    JG_EACH_ITEM (record, &input->digest->system.limits, const struct jg_limit_record) {
        if (!is_of(record, JG_CGROUP_TASKS) || !(record->refusals > 0) ||
            !fits(input->said, JG_CGROUP_TASKS) ||
            (input->said == JG_NO_REFUSAL &&
             !jg_is_just_before_end(input->digest, record->time_us)))
            continue;
        double own = jg_real(record->used) - jg_real(record->others);
        bool is_crowded = jg_real(record->others) > jg_larger(own, JG_OWN_TASKS);
        verdict->is_proven = !is_crowded;
        if (!is_crowded || input->said != JG_NO_REFUSAL)
            return give(verdict, record);
    }
    return false;
}

/* The job's words prove a refusal, but a limit must be there to explain it. That of the process
 * which spoke counts, or else the command's, which its processes inherit. */
static const struct jg_limit_record *find_by_words(const struct jg_limit_input *input)
{
    const struct jg_limit_record *best = NULL;
    double best_rank = 0;
    if (input->said == JG_REFUSED_FOR_NOW || input->said == JG_REFUSED_WRITE ||
        input->said == JG_NO_REFUSAL)
        return NULL;
    JG_EACH_ITEM (record, &input->digest->system.limits, const struct jg_limit_record) {
        bool is_speaker = jg_known(input->speaker) && record->pid == input->speaker;
        bool applies =
            is_speaker || record->pid == input->digest->start.pid || !jg_known(record->pid) ||
            (record->has_succeeded != 1 && jg_is_just_before_end(input->digest, record->time_us));
        /* Of two limits that fit, the nearer; and for a thread, that on tasks. */
        double rank = 1 + (is_speaker ? 2 : 0) + (is_of(record, JG_USER_TASKS) ? 4 : 0) +
                      jg_larger(jg_real(record->used), 1) / jg_larger(jg_real(record->limit), 1);
        if (applies && fits(input->said, jg_system_limit_named(record->name)) && rank > best_rank) {
            best = record;
            best_rank = rank;
        }
    }
    return best;
}

bool jg_find_reached_ulimit(const struct jg_limit_input *input, struct jg_limit_verdict *verdict)
{
    JG_EACH_ITEM (record, &input->digest->system.limits, const struct jg_limit_record) {
        enum jg_system_limit which = jg_system_limit_named(record->name);
        if (which < JG_ULIMITS && fits(input->said, which) && has_reached(record) &&
            jg_is_just_before_end(input->digest, record->time_us))
            return give(verdict, record);
    }
    return give(verdict, find_by_words(input));
}
