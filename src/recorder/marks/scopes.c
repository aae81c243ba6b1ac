#include "recorder/marks/scopes.h"

#include <stdlib.h>

#include "collect/gpu/inventory.h"
#include "recorder/marks/process.h"

enum {
    /* Each takes a pass over the job's processes in every tick. */
    MOST_SCOPES = 2048,
    MOST_IDLE_SCOPES = 64,
};

struct jg_marked_scope *jg_scopes_look_up(const struct jg_scopes *scopes, struct jg_process_id root)
{
    JG_EACH_ITEM (scope, &scopes->all, struct jg_marked_scope *) {
        struct jg_process_id id = (*scope)->branch.root;
        if (id.pid == root.pid && id.start_ticks == root.start_ticks)
            return *scope;
    }
    return NULL;
}

bool jg_scopes_can_follow(const struct jg_scopes *scopes, struct jg_process_id root)
{
    const struct jg_member *member =
        scopes->tree ? jg_members_find(jg_tree_members(scopes->tree), root.pid) : NULL;
    return member && member->stat.start_ticks == root.start_ticks;
}

struct jg_marked_scope *jg_scopes_find(struct jg_scopes *scopes, struct jg_process_id root)
{
    struct jg_marked_scope *scope = jg_scopes_look_up(scopes, root);
    if (scope)
        return scope;
    if (!scopes->tree || JG_ITEM_COUNT(&scopes->all, struct jg_marked_scope *) == MOST_SCOPES ||
        !jg_buffer_reserve(&scopes->all, sizeof(struct jg_marked_scope *)) ||
        !(scope = calloc(1, sizeof *scope)))
        return &scopes->job;
    scope->branch.root = root;
    scope->is_whole =
        root.start_ticks >= -1 && root.pid == jg_tree_members(scopes->tree)->target->main_pid;
    scope->tick = (struct jg_tick){.to_ns = -1, .gpu_kib = JG_UNKNOWN};
    jg_buffer_add(&scopes->all, &scope, sizeof(struct jg_marked_scope *));
    return scope;
}

static int64_t gpu_kib_of(struct jg_marked_scope *scope, const struct jg_frame *frame,
                          const struct jg_tick *job)
{
    if (!jg_known(job->gpu_kib))
        return JG_UNKNOWN;
    /* The driver has freed what a dead job held, which says nothing of its last phases. */
    int64_t kept_kib = job->job_has_ended ? scope->tick.gpu_kib : JG_UNKNOWN;
    scope->has_jobs_gpus = !frame->gpu_processes;
    if (scope->has_jobs_gpus)
        return job->gpu_kib;
    int64_t kib = 0;
    JG_EACH_ITEM (process, frame->gpu_processes, const struct jg_gpu_process)
        kib += jg_branch_has(&scope->branch, process->pid) ? process->bytes / JG_KIB : 0;
    return jg_max(kib, kept_kib);
}

static void advance(struct jg_marked_scope *scope, const struct jg_frame *frame,
                    const struct jg_tick *job)
{
    const struct jg_branch *branch = &scope->branch;
    const struct jg_branch_memory *memory = &branch->memory;
    const struct jg_tick before = scope->tick;
    bool is_first = before.to_ns < 0;
    struct jg_tick tick = *job;
    tick.cpu_ns = jg_saturated_ns(branch->total.cpu_us);
    tick.kib = memory->kib;
    tick.kib_before = is_first ? memory->kib : before.kib;
    tick.faults = branch->total.faults;
    tick.faulted_kib =
        is_first ? 0 : jg_min(tick.faults - before.faults, INT32_MAX) * jg_page_kib();
    tick.files_kib = memory->files_kib;
    tick.files_kib_before = before.files_kib;
    tick.gpu_kib = gpu_kib_of(scope, frame, job);
    jg_tick_follow_gpu(&tick, &before);
    /* Until here its peak is the job's, which no spike can pass. */
    jg_tick_find_spike(&tick, &scope->spikes);

    int64_t others_kib = jg_max(jg_or(job->kib, 0) - tick.kib, job->kib_before - tick.kib_before);
    bool has_jobs_peak = job->peak_rose && memory->was_alone && tick.faulted_kib > 0;
    tick.peak_kib = jg_max(memory->top_kib, has_jobs_peak ? job->peak_kib - others_kib : 0);
    tick.peak_rose = tick.peak_kib > tick.kib;
    scope->tick = tick;
}

void jg_scopes_read(struct jg_scopes *scopes, const struct jg_tick *tick)
{
    scopes->job.tick = *tick;
    scopes->job.is_whole = true;
    JG_EACH_ITEM (item, &scopes->all, struct jg_marked_scope *) {
        struct jg_marked_scope *scope = *item;
        if (scope->tick.to_ns == tick->to_ns)
            continue;
        jg_branch_read(&scope->branch, scopes->tree);
        if (scope->is_whole)
            scope->tick = *tick;
        else
            advance(scope, scopes->frame, tick);
    }
}

static void free_scope(struct jg_marked_scope *scope)
{
    jg_branch_free(&scope->branch);
    free(scope);
}

/* One that is kept between two phases remembers its orphans and its files. */
void jg_scopes_sweep(struct jg_scopes *scopes)
{
    size_t kept = 0, idle = 0;
    JG_EACH_ITEM (item, &scopes->all, struct jg_marked_scope *) {
        struct jg_marked_scope *scope = *item;
        bool is_worth_keeping = scope->branch.is_alive && !scope->is_whole;
        if (scope->users > 0 || (is_worth_keeping && idle++ < MOST_IDLE_SCOPES))
            JG_ITEMS(&scopes->all, struct jg_marked_scope *)[kept++] = scope;
        else
            free_scope(scope);
    }
    scopes->all.size = kept * sizeof(struct jg_marked_scope *);
}

void jg_scopes_free(struct jg_scopes *scopes)
{
    JG_EACH_ITEM (scope, &scopes->all, struct jg_marked_scope *)
        free_scope(*scope);
    jg_buffer_free(&scopes->all);
}
