#include "top/snapshot/fill.h"

#include <stdio.h>

#include "analysis/job/caveats.h"
#include "analysis/job/read.h"
#include "base/text.h"
#include "top/follow/source.h"
#include "top/snapshot/charts.h"
#include "top/snapshot/lines.h"
#include "top/snapshot/passages.h"
#include "top/snapshot/processes.h"
#include "views/model/meters.h"
#include "views/model/tables.h"

enum {
    MOST_GPU_METERS = 8
};

static enum jg_period period_of(const struct jg_job *job)
{
    return job->is_running ? JG_NOW : JG_WHOLE_RUN;
}

/* Takes a source for each of the job's ranks. */
static void show_job(struct jg_snapshot *snapshot, const struct jg_job *job,
                     const struct jg_source *const *sources, struct jg_live_tree *tree, int zoom)
{
    struct jg_meter_choice choice = {period_of(job), 1, jg_recent_rate(job, sources, JG_DISK_READ),
                                     jg_recent_rate(job, sources, JG_DISK_WRITTEN)};
    snapshot->is_running = job->is_running;
    jg_meters_make(&snapshot->meters, job, &choice);
    choice.most_gpus = MOST_GPU_METERS;
    jg_meters_make(&snapshot->per_gpu_meters, job, &choice);
    snapshot->gpus = jg_table_of_gpus(job, period_of(job), SIZE_MAX);
    snapshot->phases = jg_table_of_phases(job, true, SIZE_MAX);
    snapshot->processes = jg_table_of_live_processes(job, tree);
    snapshot->has_live_processes = tree->processes.size > 0;
    jg_snapshot_add_process_lines(snapshot, job);
    jg_snapshot_add_charts(snapshot, job, sources, zoom);
    jg_snapshot_add_passages(snapshot, job);
}

/* In a folder a better recording may yet turn up. */
static void explain_absence(struct jg_snapshot *snapshot, const struct jg_follower *follower)
{
    const struct jg_source *first = follower->count > 0 ? follower->members[0] : NULL;
    bool may_come = !first || first->is_blank || (follower->is_folder && first->problem.code);
    snapshot->kind = may_come ? JG_SNAPSHOT_WAITING : JG_SNAPSHOT_FAILED;
    if (!first)
        snprintf(snapshot->message, sizeof snapshot->message, "there are no recordings in %s yet",
                 follower->path);
    else
        jg_text_copy(snapshot->message, sizeof snapshot->message,
                     first->problem.code ? first->problem.text : "memory has run out");
}

void jg_snapshot_fill(struct jg_snapshot *snapshot, const struct jg_follower *follower,
                      struct jg_live_tree *tree, struct jg_wish wish)
{
    JG_AUTO_BUFFER digests = {0};
    JG_AUTO_BUFFER members = {0};
    const struct jg_source *focus = NULL;
    for (size_t i = 0; i < follower->count; i++) {
        const struct jg_source *member = follower->members[i];
        const struct jg_digest *digest =
            member->problem.code || follower->entries[i].is_copy ? NULL : member->digest;
        jg_buffer_add(&digests, &digest, sizeof(const struct jg_digest *));
        if (digest)
            jg_buffer_add(&members, &member, sizeof(const struct jg_source *));
        focus = digest && member->serial == wish.focus ? member : focus;
    }
    JG_AUTO_JOB job = {0};
    if (members.size == 0 || members.failed || digests.failed ||
        !jg_job_of_digests(&job, follower->entries, JG_ITEMS(&digests, const struct jg_digest *),
                           follower->count)) {
        explain_absence(snapshot, follower);
        return;
    }
    for (size_t i = 0; i < follower->count; i++) {
        if (follower->members[i]->problem.code)
            jg_caveats_add_complaint(&job, follower->members[i]->problem.text);
    }
    const struct jg_source *const *sources = JG_ITEMS(&members, const struct jg_source *);
    snapshot->ranks = jg_table_of_ranks(&job, period_of(&job));
    jg_snapshot_add_rank_lines(snapshot, &job);
    /* A rank's index changes as others turn up. */
    JG_EACH_ITEM (row, &snapshot->ranks.rows, struct jg_row)
        row->id = sources[row->id]->serial;
    JG_AUTO_JOB alone = {0};
    snapshot->is_focused = focus && jg_job_of_one(&alone, focus->digest, focus->path);
    show_job(snapshot, snapshot->is_focused ? &alone : &job,
             snapshot->is_focused ? &focus : sources, tree, wish.zoom);
}
