/* What the views say of a job in words. Each jg_describe_ function appends to a buffer. Names that
 * the job chose may hold any bytes, except in the command and the verdict. */
#pragma once

#include "analysis/job/job.h"
#include "base/units.h"
#include "views/model/tone.h"

/* As a shell would take it, cut at `limit` characters. */
void jg_describe_command(struct jg_buffer *out, const struct jg_start *start, size_t limit);
/* That, or for a job of several commands "Job 42, with 3 steps,". */
void jg_describe_subject(struct jg_buffer *out, const struct jg_job *job, size_t limit);
/* How it ended, to follow the command: "finished in 3.2 s". In verdict.c. */
void jg_describe_verdict(struct jg_buffer *out, const struct jg_job *job);
/* Whether that may name a phase or a path. */
bool jg_verdict_has_users_text(const struct jg_job *job);
/* The same in a word or two: "finished", "exit 3". */
struct jg_label jg_format_outcome(const struct jg_outcome *outcome);
enum jg_tone jg_outcome_tone(enum jg_outcome_kind kind);
/* Adds the evidence that says more than the verdict and the findings do, as a list of strings. */
void jg_list_evidence(struct jg_buffer *sentences, const struct jg_job *job);

/* "Slurm 42, 8 ranks on 2 hosts" */
void jg_describe_place(struct jg_buffer *out, const struct jg_job *job);
/* "train > step, for 2.5 s" */
void jg_describe_last_phase(struct jg_buffer *out, const struct jg_outcome *outcome);
/* "a.jg and 3 more" */
void jg_describe_recordings(struct jg_buffer *out, const struct jg_job *job);
/* "From the start to 4.0 s, in ranks 1-2." */
void jg_describe_finding_span(struct jg_buffer *out, const struct jg_finding *finding,
                              const struct jg_job *job);
/* "4.0 s in rank 2" */
void jg_describe_alert_time(struct jg_buffer *out, const struct jg_alert *alert,
                            const struct jg_job *job);
/* Its message, and what was done about it. */
void jg_describe_alert(struct jg_buffer *out, const struct jg_alert *alert);
enum jg_tone jg_alert_tone(const struct jg_alert *alert);

/* For what only one of several ranks gave. It leaves the remark alone for a job of one rank. */
void jg_remark_on_lead(char *remark, size_t capacity, const struct jg_job *job);
/* Of a phase or a process. */
static inline const char *jg_name_or_others(const char *name)
{
    return name[0] ? name : "(others)";
}
