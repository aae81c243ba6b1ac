#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/text.h"
#include "top/snapshot/parts.h"

const struct jg_zoom jg_zooms[JG_ZOOMS] = {
    {"whole job", INFINITY}, {"last hour", 3600}, {"last 5 min", 300},
    {"last minute", 60},     {"last 10 s", 10},
};

struct jg_snapshot *jg_snapshot_new(void)
{
    return calloc(1, sizeof(struct jg_snapshot));
}

void jg_snapshot_free(struct jg_snapshot *snapshot)
{
    if (!snapshot)
        return;
    struct jg_buffer *buffers[] = {
        &snapshot->command,    &snapshot->verdict,    &snapshot->place,       &snapshot->phase,
        &snapshot->meters,     &snapshot->gpu_meters, &snapshot->alert_times, &snapshot->charts,
        &snapshot->gpu_charts, &snapshot->notices,    &snapshot->alerts,      &snapshot->findings};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
    struct jg_sheet *sheets[] = {&snapshot->processes, &snapshot->gpus, &snapshot->ranks,
                                 &snapshot->phases};
    for (size_t i = 0; i < JG_COUNT(sheets); i++)
        jg_sheet_free(sheets[i]);
    free(snapshot);
}

double jg_stage_offset(const struct jg_stage *stage, const struct jg_source *member)
{
    return jg_larger(jg_seconds(member->digest->start.unix_us) - stage->origin_seconds, 0);
}

double jg_member_now(const struct jg_source *member, enum jg_metric metric)
{
    return member->is_running ? jg_source_latest(member, metric, jg_scope_names[JG_TREE]) : NAN;
}

static void set_clock(struct jg_stage *stage, struct jg_wish wish)
{
    struct jg_snapshot *snapshot = stage->snapshot;
    stage->origin_seconds = NAN;
    for (size_t i = 0; i < stage->count; i++) {
        snapshot->is_running |= stage->members[i]->is_running;
        stage->origin_seconds =
            jg_smaller(stage->origin_seconds, jg_seconds(stage->members[i]->digest->start.unix_us));
    }
    for (size_t i = 0; i < stage->count; i++)
        snapshot->seconds =
            jg_larger(snapshot->seconds, jg_stage_offset(stage, stage->members[i]) +
                                             jg_seconds(stage->members[i]->digest->last_sample_us));
    snapshot->from_seconds = jg_larger(snapshot->seconds - jg_zooms[wish.zoom].seconds, 0);
}

static void show_job(struct jg_stage *stage, const struct jg_roster *roster,
                     struct jg_live_tree *tree, struct jg_wish wish)
{
    set_clock(stage, wish);
    jg_stage_meters(stage);
    jg_stage_main_charts(stage);
    jg_stage_gpus(stage);
    jg_stage_minor_charts(stage);
    jg_stage_processes(stage, tree);
    jg_stage_phases(stage);
    jg_stage_words(stage, roster);
}

/* In a folder a better recording may yet turn up. */
static void explain_absence(struct jg_snapshot *snapshot, const struct jg_roster *roster)
{
    const struct jg_source *first = roster->count > 0 ? roster->members[0] : NULL;
    bool may_come = !first || first->is_blank || (roster->is_folder && first->problem.code);
    snapshot->kind = may_come ? JG_SNAPSHOT_WAITING : JG_SNAPSHOT_FAILED;
    if (!first)
        snprintf(snapshot->message, sizeof snapshot->message, "there are no recordings in %s yet",
                 roster->path);
    else
        jg_text_copy(snapshot->message, sizeof snapshot->message,
                     first->problem.code ? first->problem.text : "memory has run out");
}

void jg_snapshot_fill(struct jg_snapshot *snapshot, const struct jg_roster *roster,
                      struct jg_live_tree *tree, struct jg_wish wish)
{
    JG_AUTO_BUFFER digests = {0};
    JG_AUTO_BUFFER members = {0};
    const struct jg_source *focus = NULL;
    for (size_t i = 0; i < roster->count; i++) {
        const struct jg_source *member = roster->members[i];
        const struct jg_digest *digest =
            member->problem.code || roster->entries[i].is_copy ? NULL : member->digest;
        jg_buffer_add(&digests, &digest, sizeof(const struct jg_digest *));
        if (digest)
            jg_buffer_add(&members, &member, sizeof(const struct jg_source *));
        focus = digest && member->serial == wish.focus ? member : focus;
    }
    JG_AUTO_JOB job = {0};
    if (members.size == 0 || members.failed || digests.failed ||
        !jg_job_of_digests(&job, roster->entries, JG_ITEMS(&digests, const struct jg_digest *),
                           roster->count)) {
        explain_absence(snapshot, roster);
        return;
    }
    struct jg_stage stage = {.snapshot = snapshot,
                             .job = &job,
                             .members = JG_ITEMS(&members, const struct jg_source *),
                             .count = job.outer_count};
    jg_stage_ranks(&stage);

    JG_AUTO_JOB alone = {0};
    snapshot->is_focused = focus && jg_job_of_one(&alone, focus->digest, focus->path);
    if (snapshot->is_focused)
        stage =
            (struct jg_stage){.snapshot = snapshot, .job = &alone, .members = &focus, .count = 1};
    show_job(&stage, roster, tree, wish);
}
