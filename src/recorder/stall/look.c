#include "recorder/stall/look.h"

#include "collect/procfs.h"
#include "recorder/stall/progress.h"
#include "recorder/stall/roles.h"

/* If a job has used this part of a core, and this much, one process may show at a glance that it is
 * at work. */
#define WITNESS_PARTS 5
#define WITNESS_CPU_US (20 * JG_MILLISECOND)

enum {
    LARGE_TABLE_STACKS = 16 << 10
};

static void read_clocks(struct jg_watched_job *job)
{
    JG_EACH_WATCHED_PROCESS (process, job) {
        int64_t clock_us = jg_or(jg_clock_us(process->listed.clock), process->clock_us);
        process->is_current = process->read_us > 0 && process->read_clock_us == process->clock_us;
        process->new_cpu_us = clock_us - process->clock_us;
        process->has_run = process->new_cpu_us != 0 || process->is_new;
        process->clock_us = clock_us;
    }
}

/* The busiest process of a busy job. The last one stays unless it has fallen far behind. */
static struct jg_watched_process *choose_witness(struct jg_looker *looker, int64_t least_cpu_us)
{
    struct jg_watched_process *busiest = NULL;
    int64_t cpu_us = 0;
    JG_EACH_WATCHED_PROCESS (process, &looker->job) {
        cpu_us += process->listed.is_ours ? 0 : process->new_cpu_us;
        if (!process->listed.is_ours && (!busiest || process->new_cpu_us > busiest->new_cpu_us))
            busiest = process;
    }
    if (!busiest || cpu_us < least_cpu_us)
        return NULL;
    struct jg_watched_process *last =
        JG_MAP_FIND(&looker->job.processes, struct jg_watched_process, &looker->witness);
    if (last && 2 * last->new_cpu_us > busiest->new_cpu_us)
        return last;
    looker->witness = busiest->listed.key;
    return busiest;
}

static bool is_runnable(struct jg_stall_reader *reader, const struct jg_watched_process *process)
{
    struct jg_stat stat;
    return jg_read_stat(jg_watched_pid(process), &stat, &reader->text) == 0 && stat.state == 'R';
}

/* This is all that a healthy job costs, and mostly it reads no file. */
static bool is_plainly_at_work(struct jg_looker *looker, int64_t last_us)
{
    struct jg_stall_reader *reader = &looker->reader;
    int64_t least_cpu_us = jg_max((reader->now_us - last_us) / WITNESS_PARTS, WITNESS_CPU_US);
    struct jg_watched_process *witness = choose_witness(looker, least_cpu_us);
    /* It may be one of many that share few cores. */
    if (!witness || (witness->new_cpu_us < least_cpu_us && !is_runnable(reader, witness)))
        return false;
    if (!reader->stacks)
        return true;
    struct jg_thread_news news = jg_stacks_news_of(reader->stacks, jg_watched_pid(witness), 0);
    if (news.moved_us > last_us)
        return true;
    if (jg_wait_may_spin(news.wait))
        return false;
    if (!jg_stall_may_spin(reader, witness))
        return true;
    jg_stall_read_main_thread(reader, witness);
    const struct jg_watched_thread *main = jg_main_thread(witness);
    return main->now.state == 'R' && !jg_only_waits(witness, main);
}

/* Stacks are compared by their numbers, so all readings start anew with the table. */
static void limit_table(struct jg_watched_job *job)
{
    if (jg_stack_table_count(&job->table) < LARGE_TABLE_STACKS)
        return;
    jg_stack_table_free(&job->table);
    JG_EACH_WATCHED_PROCESS (process, job) {
        process->read_us = 0;
        JG_EACH_WATCHED_THREAD (thread, process)
            thread->now.stack = thread->slept_at = 0;
    }
}

static enum jg_look_finding judge(struct jg_watched_job *job, struct jg_watched_process *process,
                                  bool is_first_look)
{
    bool has_progressed = jg_has_progressed(job, process);
    if (process->is_current || (process->is_new && !is_first_look))
        return has_progressed ? JG_FOUND_PROGRESS : JG_FOUND_NO_PROGRESS;
    return process->has_run ? JG_FOUND_DOUBT : JG_FOUND_NO_PROGRESS;
}

static enum jg_look_finding look_at_all(struct jg_looker *looker, bool is_first_look)
{
    struct jg_watched_job *job = &looker->job;
    JG_EACH_WATCHED_PROCESS (process, job) {
        if (!process->listed.is_ours)
            jg_stall_read_process(&looker->reader, process);
    }
    jg_roles_assign(job);
    enum jg_look_finding found = JG_FOUND_NO_PROGRESS;
    JG_EACH_WATCHED_PROCESS (process, job) {
        enum jg_look_finding own =
            process->listed.is_ours ? JG_FOUND_NO_PROGRESS : judge(job, process, is_first_look);
        looker->result.has_suspect_moved |= process->is_suspect && own == JG_FOUND_PROGRESS;
        found = own > found ? own : found;
    }
    if (found == JG_FOUND_PROGRESS || jg_waits_out_of_sight(job)) {
        looker->reader.has_sockets = false;
        return JG_FOUND_PROGRESS;
    }
    jg_stall_read_traffic(&looker->reader);
    JG_EACH_WATCHED_PROCESS (process, job)
        found = jg_has_transferred(job, process) ? JG_FOUND_PROGRESS : found;
    return found;
}

static bool has_waiting_rank(const struct jg_watched_job *job)
{
    JG_EACH_WATCHED_PROCESS (process, job) {
        enum jg_wait_kind wait = jg_main_thread(process)->now.wait;
        if (process->holds_waiting_rank ||
            (jg_wait_is_for_ranks(wait) && jg_known(process->rank.rank)))
            return true;
    }
    return false;
}

/* A rank that is stuck may have left a collective running on its GPU. */
static bool is_gpu_excused(const struct jg_looker *looker)
{
    JG_EACH_WATCHED_PROCESS (process, &looker->job) {
        enum jg_wait_kind wait = jg_main_thread(process)->now.wait;
        bool is_blocked = wait == JG_WAIT_QUEUE || wait == JG_WAIT_LOADER || wait == JG_WAIT_FIFO ||
                          ((wait == JG_WAIT_LOCK || wait == JG_WAIT_SLEEP) &&
                           looker->peers.ranks > 0 && !jg_has_woken(jg_main_thread(process)));
        if (is_blocked && jg_known(process->rank.rank) && !jg_is_aside(process))
            return true;
        JG_EACH_WATCHED_THREAD (thread, process) {
            if (jg_wait_may_spin(thread->now.wait))
                return true;
        }
    }
    return false;
}

/* Whether a launcher in the job has ranks on other nodes too. */
static bool has_ranks_elsewhere(const struct jg_watched_job *job)
{
    JG_AUTO_MAP seen = {0};
    int64_t ranks = 0, local_ranks = JG_UNKNOWN;
    JG_EACH_WATCHED_PROCESS (process, job) {
        if (!jg_known(process->rank.rank))
            continue;
        (void)JG_MAP_GET(&seen, int64_t, &process->rank.rank);
        ranks = jg_max(ranks, process->rank.ranks);
        local_ranks = jg_max(local_ranks, process->rank.local_ranks);
    }
    return ranks > jg_max(local_ranks, (int64_t)JG_ITEM_COUNT(&seen.items, int64_t));
}

/* The suspects are the processes that the job waits for, and that wait for no rank themselves. If
 * they never move again, a rank that times out has failed because of them. */
static void note_suspects(struct jg_looker *looker)
{
    bool has_any = false;
    looker->noted_processes = 0;
    JG_EACH_WATCHED_PROCESS (process, &looker->job) {
        process->is_noted = !jg_is_aside(process);
        process->is_suspect =
            process->is_noted && !jg_wait_is_for_ranks(jg_main_thread(process)->now.wait);
        looker->noted_processes += process->is_noted;
        has_any |= process->is_suspect;
    }
    JG_EACH_WATCHED_PROCESS (process, &looker->job)
        process->is_suspect |= process->is_noted && !has_any;
}

static bool has_lost_process(const struct jg_looker *looker)
{
    size_t count = 0;
    JG_EACH_WATCHED_PROCESS (process, &looker->job)
        count += process->is_noted;
    return count < looker->noted_processes;
}

static void look_at_job(struct jg_looker *looker, const struct jg_look_request *request,
                        const struct jg_look_result *last)
{
    struct jg_look_result *result = &looker->result;
    struct jg_watched_job *job = &looker->job;
    int64_t last_us = looker->reader.now_us;
    looker->reader.now_us = result->began_us;
    looker->reader.reads_all =
        request->snapshot == JG_SNAPSHOT || (request->snapshot && last->has_ranks);
    looker->reader.has_watcher = request->has_watcher;
    job->threshold_us = request->threshold_us;
    job->progress_us = request->since_us;
    limit_table(job);
    jg_watched_job_list(job, &request->processes);
    read_clocks(job);
    if (last->found != JG_FOUND_NO_PROGRESS && !request->follows_suspects &&
        is_plainly_at_work(looker, last_us)) {
        looker->reader.has_sockets = false;
        return;
    }
    result->found = look_at_all(looker, last_us == 0);
    result->is_gpu_excused = is_gpu_excused(looker);
    JG_EACH_WATCHED_PROCESS (process, job)
        result->has_ranks |=
            looker->peers.ranks > 0 || process->holds_rank || process->holds_waiting_rank;
    result->has_lost_process = has_lost_process(looker);
    result->has_snapshot =
        result->found == JG_FOUND_NO_PROGRESS &&
        (request->snapshot == JG_SNAPSHOT || (request->snapshot == JG_SNAPSHOT_OF_RANKS &&
                                              (looker->peers.ranks > 0 || has_waiting_rank(job))));
    if (!result->has_snapshot)
        return;
    jg_stall_take_snapshot(&looker->reader, &result->threads);
    note_suspects(looker);
}

void jg_look(struct jg_looker *looker, const struct jg_look_request *request)
{
    struct jg_look_result *result = &looker->result;
    const struct jg_look_result last = *result;
    int64_t cpu_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    *result = (struct jg_look_result){.began_us = jg_now_us() - looker->reader.started_us,
                                      .found = JG_FOUND_PROGRESS,
                                      .threads = last.threads};
    if (!request->only_answers)
        look_at_job(looker, request, &last);
    int64_t quiet_us = result->found ? 0 : result->began_us - request->since_us;
    result->peers = jg_peers_exchange(
        &looker->peers,
        (struct jg_peer_question){result->began_us, request->threshold_us,
                                  quiet_us >= request->threshold_us / 2,
                                  quiet_us >= request->threshold_us || request->stays_quiet});
    if (looker->peers.ranks == 0 && quiet_us >= request->threshold_us &&
        has_ranks_elsewhere(&looker->job))
        result->peers = JG_PEERS_UNSEEN;
    result->ended_us = jg_now_us() - looker->reader.started_us;
    result->cost_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - cpu_us;
}

void jg_looker_free(struct jg_looker *looker)
{
    jg_watched_job_free(&looker->job);
    jg_peers_free(&looker->peers);
    jg_buffer_free(&looker->result.threads);
    jg_stall_reader_free(&looker->reader);
}
