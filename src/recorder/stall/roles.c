#include "recorder/stall/roles.h"

#include "base/text.h"
#include "collect/launchers/words.h"
#include "recorder/stall/purpose.h"

static const char monitors[] =
    " dcgmi dstat gpu_stats gpustat htop iostat mpstat nvidia-smi nvitop nvtop pidstat py-spy "
    "rocm-smi sadc sar tensorboard top vmstat wandb-core wandb-service wandb-xpu watch ";

struct family {
    int64_t pid;
    struct jg_watched_process *process, *parent;
    const char *waiting_name;  /* of a child that waits for other ranks */
    bool has_foreground_child; /* that does more than pass the time */
};

static struct family *family_of(const struct jg_map *families, int64_t pid)
{
    return JG_MAP_FIND(families, struct family, &pid);
}

static enum jg_wait_kind wait_of(const struct jg_watched_process *process)
{
    return jg_main_thread(process)->now.wait;
}

/* A program that keeps waking may be asking whether something is done. */
static bool polls(const struct jg_watched_job *job, const struct jg_watched_process *process)
{
    return jg_main_thread(process)->ran_us > job->progress_us;
}

static bool is_rank(const struct jg_watched_process *process,
                    const struct jg_watched_process *parent)
{
    return jg_known(process->rank.rank) && parent &&
           (process->rank.rank != parent->rank.rank || process->rank.ranks != parent->rank.ranks);
}

static bool is_in_background(const struct jg_watched_process *process,
                             const struct jg_watched_process *parent)
{
    return process->ignores_interrupts && !parent->ignores_interrupts;
}

/* Children first, so that each tells its parent what is below it. */
static void look_up(const struct jg_map *families)
{
    struct family *all = JG_ITEMS(&families->items, struct family);
    for (size_t i = JG_ITEM_COUNT(&families->items, struct family); i-- > 0;) {
        struct jg_watched_process *process = all[i].process, *parent = all[i].parent;
        bool waits = wait_of(process) == JG_WAIT_COLLECTIVE || wait_of(process) == JG_WAIT_MESSAGE;
        bool launches = process->holds_rank || (!waits && process->holds_waiting_rank);
        process->is_go_between =
            process->listed.is_ours || (launches && !process->was_in_collective);
        process->holds_waiting_rank |= waits;
        process->holds_rank |= is_rank(process, parent) || process->was_in_collective;
        process->is_monitor = jg_is_listed(monitors, process->listed.name);
        if (!parent)
            continue;
        struct family *above = family_of(families, jg_watched_pid(parent));
        if (process->rank.is_child_of_rank_0 && !jg_known(parent->rank.rank)) {
            parent->rank = (struct jg_process_rank){0, process->rank.ranks, JG_UNKNOWN, false};
            parent->was_in_collective = true;
        }
        parent->has_children = true;
        parent->holds_rank |= process->holds_rank;
        parent->holds_waiting_rank |= process->holds_waiting_rank;
        above->waiting_name = waits ? process->listed.name : above->waiting_name;
        above->has_foreground_child |= !is_in_background(process, parent) &&
                                       !jg_is_listed(" sleep tail ", process->listed.name);
    }
}

static bool waits_for_child(const struct jg_watched_job *job, const struct family *above,
                            const struct jg_watched_process *child)
{
    const struct jg_watched_process *parent = above->process;
    if (parent->listed.is_ours)
        return true;
    /* Beside ranks that wait, only a rank can be what they wait for. Not all have a number. */
    if (parent->is_go_between && parent->holds_waiting_rank)
        return above->waiting_name && strcmp(above->waiting_name, child->listed.name) == 0;
    /* The holder of a file's lock is some other process. */
    if (wait_of(parent) == JG_WAIT_LOCK &&
        jg_main_thread(parent)->now.call.object == JG_ON_DESCRIPTOR)
        return true;
    if (is_in_background(child, parent) && above->has_foreground_child && !parent->is_python)
        return false;
    switch (wait_of(parent)) {
    case JG_WAIT_CHILD:
    case JG_WAIT_JOIN:
    case JG_WAIT_PIPE:
        return true;
    case JG_WAIT_LOADER:
        return child->is_python;
    case JG_WAIT_NONE:
    case JG_WAIT_POLL:
    case JG_WAIT_SLEEP:
    case JG_WAIT_SOCKET:
    case JG_WAIT_FILE:
        return !child->was_started_aside && (!jg_known(parent->rank.rank) || polls(job, parent));
    default:
        return false;
    }
}

/* What comes down a pipe from another process of the job is that one's progress, or its heartbeat.
 */
static bool relays(const struct jg_watched_job *job, const struct jg_watched_process *process)
{
    const struct jg_watched_thread *thread = jg_main_thread(process);
    const struct jg_thread_reading *reading =
        thread->now.state == 'R' ? &thread->before : &thread->now;
    return reading->wait == JG_WAIT_PIPE && reading->call.is_reading &&
           reading->inode != job->input_inode;
}

static void look_down(const struct jg_watched_job *job, const struct jg_map *families)
{
    const struct family *first = family_of(families, job->main_pid);
    bool awaits_orphans =
        !first || (wait_of(first->process) == JG_WAIT_SLEEP && polls(job, first->process));
    JG_EACH_ITEM (family, &families->items, const struct family) {
        struct jg_watched_process *process = family->process;
        const struct jg_watched_process *parent = family->parent;
        if (parent && process->is_new)
            process->was_started_aside =
                parent->is_current && !parent->is_new && !jg_has_woken(jg_main_thread(parent));
        process->is_monitor =
            family->pid != job->main_pid && (process->is_monitor || (parent && parent->is_monitor));
        if (process->holds_rank || process->holds_waiting_rank)
            process->is_left_out = false;
        else if (parent)
            process->is_left_out =
                process->is_monitor || parent->is_left_out ||
                !waits_for_child(job, family_of(families, jg_watched_pid(parent)), process);
        else
            process->is_left_out = !awaits_orphans && family->pid != job->main_pid;
        process->is_below_waiting_rank =
            jg_wait_may_spin(wait_of(process)) ||
            (parent && process->is_left_out &&
             (parent->is_below_waiting_rank || parent->holds_waiting_rank));
    }
    JG_EACH_WATCHED_PROCESS (process, job)
        process->is_go_between |= relays(job, process);
}

void jg_roles_assign(struct jg_watched_job *job)
{
    JG_AUTO_MAP families = {0};
    JG_EACH_WATCHED_PROCESS (process, job) {
        const struct family *above = family_of(&families, process->listed.parent);
        struct jg_watched_process *parent = above ? above->process : NULL;
        struct family *family = JG_MAP_GET(&families, struct family, &process->listed.key.pid);
        process->holds_rank = process->holds_waiting_rank = process->has_children = false;
        if (family)
            *family = (struct family){.pid = family->pid, .process = process, .parent = parent};
    }
    look_up(&families);
    look_down(job, &families);
}

static bool waits_for_its_threads(const struct jg_watched_job *job,
                                  const struct jg_watched_process *process)
{
    const struct jg_watched_thread *main = jg_main_thread(process);
    enum jg_wait_kind wait = main->now.wait;
    const char *name = jg_stack_wait(&job->table, main->now.stack).name;
    if (wait == JG_WAIT_JOIN)
        return !process->has_children ||
               !(jg_text_starts(name, "Pool") || jg_text_starts(name, "Process"));
    return wait == JG_WAIT_POLL || ((wait == JG_WAIT_SLEEP || wait == JG_WAIT_NONE) &&
                                    (polls(job, process) || !process->is_python));
}

enum jg_thread_role jg_role_of(const struct jg_watched_job *job,
                               const struct jg_watched_process *process,
                               const struct jg_watched_thread *thread)
{
    bool is_main = thread->id == jg_watched_pid(process);
    if (process->is_monitor || process->is_go_between)
        return JG_ROLE_ASIDE;
    enum jg_purpose purpose = jg_purpose_of(&job->table, thread->now.stack);
    /* A program's own main thread is no heartbeat, whatever it is called. */
    bool is_own =
        is_main && !process->is_left_out && !jg_stack_is_of_worker(&job->table, thread->now.stack);
    if (is_own || (is_main && !process->is_left_out && process->holds_rank) ||
        (purpose == JG_PURPOSE_WORK && !process->is_below_waiting_rank))
        return JG_ROLE_AWAITED;
    if (purpose == JG_PURPOSE_HEARTBEAT || process->is_below_waiting_rank)
        return JG_ROLE_ASIDE;
    if (!process->is_left_out && (is_main || waits_for_its_threads(job, process)))
        return JG_ROLE_AWAITED;
    enum jg_wait_kind wait = wait_of(process);
    return wait == JG_WAIT_FIFO || wait == JG_WAIT_LOADER ? JG_ROLE_ASIDE : JG_ROLE_UNCLEAR;
}
