#include "analysis/job/stall_finding.h"

#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"
#include "recording/blame_text.h"

static void add_sentence(struct jg_finding *finding, struct jg_buffer *clause)
{
    if (jg_text_starts(jg_buffer_text(clause), "rank") ||
        jg_text_starts(jg_buffer_text(clause), "a "))
        clause->data[0] = (char)toupper(clause->data[0]);
    jg_finding_add_evidence(finding, "%s.", jg_buffer_text(clause));
    jg_buffer_clear(clause);
}

/* A thread that the blamed one may be waiting for, or that holds its lock. */
static void add_neighbour(struct jg_finding *finding, const struct jg_job *job,
                          const struct jg_stalled_thread *blamed)
{
    JG_AUTO_BUFFER text = {0};
    JG_EACH_ITEM (thread, &job->stall.threads, const struct jg_stalled_thread) {
        if (thread != blamed && thread->recording == blamed->recording && thread->still == 1 &&
            (thread->pid == blamed->pid ? thread->main != 1 : thread->parent == blamed->pid) &&
            jg_stack_is_of_user(&job->code.table, (jg_stack)thread->stack)) {
            jg_describe_stalled_thread(&text, thread, &job->code.table, false);
            jg_finding_add_evidence(finding, "%s %s.",
                                    thread->pid == blamed->pid ? "Another of its threads"
                                                               : "A child of it",
                                    jg_buffer_text(&text));
            return;
        }
    }
}

static void add_evidence(struct jg_finding *finding, const struct jg_job *job,
                         const struct jg_suspects *suspects)
{
    const struct jg_stack_table *table = &job->code.table;
    const struct jg_stalled_thread *blamed = jg_suspects_blamed(suspects);
    const struct jg_stalled_thread *waiter = blamed ? jg_suspects_waiter(suspects, blamed) : NULL;
    size_t groups = JG_ITEM_COUNT(&suspects->groups, struct jg_suspect_group), spinning = 0;
    JG_AUTO_BUFFER text = {0};
    if (waiter && groups > 1) {
        jg_describe_stalled_thread(&text, waiter, table, false);
        jg_finding_add_evidence(finding, "Its %s %s.",
                                waiter->pid == blamed->pid ? "main thread" : "parent",
                                jg_buffer_text(&text));
        jg_buffer_clear(&text);
    }
    if (blamed)
        add_neighbour(finding, job, blamed);
    JG_EACH_ITEM (group, &suspects->groups, const struct jg_suspect_group) {
        for (size_t i = 0; i < jg_group_size(group); i++)
            spinning += jg_group_member(group, i)->spinning == 1;
        if (groups <= 2 || finding->evidence_count >= JG_FINDING_EVIDENCE - 1 ||
            jg_group_member(group, 0) == blamed)
            continue;
        jg_describe_suspect_group(&text, suspects, group, table);
        add_sentence(finding, &text);
    }
    if (spinning > 0)
        jg_finding_add_evidence(finding, "%zu process%s kept a core busy just by waiting.",
                                spinning, spinning == 1 ? "" : "es");
}

static const char *suggest(const struct jg_job *job, const struct jg_suspects *suspects)
{
    const struct jg_stalled_thread *blamed = jg_suspects_blamed(suspects);
    if (!blamed && suspects->count > 0)
        return "All ranks wait at one place. Check that they came there equally often and with "
               "equal "
               "shapes, and check the network. `jobgauge stacks` shows every thread.";
    if (blamed && suspects->count > 1 &&
        (blamed->ended == 1 || jg_wait_is_for_ranks(jg_stalled_thread_wait(blamed))))
        return "Check that all ranks make the same calls in the same order, with matching sources "
               "and tags. `jobgauge stacks` shows every thread.";
    if (job->stall.was_stopped)
        return "Find out what it waits for there: more time or cores will not help. `jobgauge "
               "stacks` "
               "shows every thread.";
    return "Find out what it waits for there: more time or cores will not help. `jobgauge stacks` "
           "shows every thread, and `--on stalled=stop` ends such a job.";
}

void jg_add_stall_finding(struct jg_job *job, const struct jg_suspects *suspects, const char *blame)
{
    const struct jg_job_stall *stall = &job->stall;
    struct jg_finding finding = {
        .name = "stalled",
        .start_seconds = stall->start_seconds,
        .end_seconds = stall->start_seconds + stall->seconds,
        .cost_percent = jg_at_most(100 * stall->seconds / job->totals.wall_seconds, 100),
        .suggestion = suggest(job, suspects)};
    jg_finding_set_message(
        &finding, "No progress for %s, since %s: %s.", jg_format_duration(stall->seconds).text,
        stall->start_seconds < 0.1 ? "the start" : jg_format_duration(stall->start_seconds).text,
        blame);
    const struct jg_stalled_thread *shown =
        suspects->count > 0
            ? jg_group_member(JG_ITEMS(&suspects->groups, struct jg_suspect_group), 0)
            : NULL;
    if (shown && shown->stack)
        finding.place = (struct jg_place){(jg_stack)shown->stack, shown->pid};
    JG_EACH_ITEM (group, &suspects->groups, const struct jg_suspect_group) {
        for (size_t i = 0; i < jg_group_size(group) && group->is_blamed; i++) {
            if (jg_known(jg_group_member(group, i)->rank))
                jg_finding_add_rank(&finding, jg_group_member(group, i)->rank);
        }
    }
    add_evidence(&finding, job, suspects);
    jg_findings_add(&job->findings, &finding);
    jg_buffer_free(&finding.ranks);
}

void jg_add_stall_finding_of_alert(struct jg_job *job, const struct jg_alert *alert)
{
    struct jg_finding finding = {.name = "stalled",
                                 .end_seconds = jg_seconds(alert->time_us),
                                 .cost_percent = NAN,
                                 .suggestion = suggest(job, &(struct jg_suspects){0})};
    jg_finding_set_message(&finding, "%s", alert->message);
    jg_findings_add(&job->findings, &finding);
}
