#include "collect/tree/thread_counts.h"

#include "base/files.h"
#include "collect/allocation/allocation.h"

/* Costs are in calls of sched_getaffinity(), which takes about half a microsecond. */
enum {
    FILE_COST = 16,
    COST_PER_TICK = 24,
    /* A young job is counted more often than that allows, or it would end unseen. */
    ROUNDS_PER_AGE = 4,
    /* Of more, every so many are read, and stand for those between. */
    MOST_THREADS_READ = 64,
};

struct round {
    int64_t stride, place;
    int64_t cost;
    struct jg_cpus cpus;
};

static void note_cpus(struct round *round, pid_t thread)
{
    struct jg_cpus own;
    round->cost++;
    if (sched_getaffinity(thread, sizeof own, own.sets) == 0)
        CPU_OR_S(sizeof own, round->cpus.sets, round->cpus.sets, own.sets);
}

static void count_threads(struct round *round, struct jg_members *members, struct jg_member *member)
{
    struct jg_thread_states *states = &member->states;
    *states = (struct jg_thread_states){.clock_us = member->clock_us};
    JG_AUTO_FOLDER threads = jg_member_open_threads(member);
    if (!threads)
        return;
    round->cost += FILE_COST + member->stat.threads;
    for (const char *name; (name = jg_next_name(threads));) {
        if (round->place++ % round->stride != 0)
            continue;
        round->cost += FILE_COST;
        JG_AUTO_CLOSE fd = jg_open("%s/proc/%d/task/%s/stat", jg_process_root(), member->pid, name);
        struct jg_stat stat;
        if (jg_read_piece(fd, &members->text) < 0 || !jg_parse_stat(members->text.data, &stat))
            continue;
        states->blocked += stat.state == 'D' ? round->stride : 0;
        states->runnable += stat.state == 'R' ? round->stride : 0;
        if (stat.state == 'R')
            note_cpus(round, (pid_t)jg_take_integer(&name));
    }
}

/* A thread cannot fall asleep without running, which moves its process's clock. */
static bool needs_count(const struct jg_member *member)
{
    return member->stat.threads > 1 && !member->is_ours &&
           (member->states.clock_us != member->clock_us || member->states.runnable > 0);
}

/* Returns the number of CPUs that the runnable threads may use. */
static int64_t take_round(struct jg_thread_counts *thread_counts, struct jg_members *members,
                          int64_t threads)
{
    struct round round = {.stride = (threads - 1) / MOST_THREADS_READ + 1,
                          .place = thread_counts->rounds++};
    JG_EACH_MEMBER (member, members) {
        if (needs_count(member))
            count_threads(&round, members, member);
        else if (member->stat.state == 'R' && !member->is_ours)
            note_cpus(&round, member->pid);
    }
    thread_counts->last_cost = round.cost;
    int count = CPU_COUNT_S(sizeof round.cpus, round.cpus.sets);
    /* Threads that were passed over may be bound to other CPUs. */
    return count > 0 && round.stride == 1 ? count : JG_UNKNOWN;
}

/* Returns how many threads belong to processes that need a count. */
static int64_t add_up(struct jg_thread_counts *thread_counts, const struct jg_members *members)
{
    int64_t threads = 0;
    thread_counts->runnable = thread_counts->blocked = 0;
    JG_EACH_MEMBER (member, members) {
        if (member->is_ours)
            continue;
        bool is_single = member->stat.threads <= 1;
        thread_counts->runnable += is_single ? member->stat.state == 'R' : member->states.runnable;
        thread_counts->blocked += is_single ? member->stat.state == 'D' : member->states.blocked;
        threads += needs_count(member) ? member->stat.threads : 0;
    }
    return threads;
}

void jg_thread_counts_update(struct jg_thread_counts *thread_counts, struct jg_members *members,
                             int64_t tick, int64_t now_us)
{
    int64_t threads = add_up(thread_counts, members);
    bool is_due = (tick - thread_counts->last_tick) * COST_PER_TICK >= thread_counts->last_cost ||
                  now_us - thread_counts->last_us >= now_us / ROUNDS_PER_AGE;
    if (is_due && (threads > 0 || thread_counts->runnable > 1)) {
        thread_counts->allowed_cpus = take_round(thread_counts, members, threads);
        thread_counts->last_tick = tick;
        thread_counts->last_us = now_us;
        if (threads > 0)
            threads = add_up(thread_counts, members);
    }
    thread_counts->is_overdue = threads > 0;
    if (thread_counts->runnable < 2 || thread_counts->allowed_cpus == 0)
        thread_counts->allowed_cpus = JG_UNKNOWN;
}
