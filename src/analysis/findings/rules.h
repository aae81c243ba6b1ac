/* The rules. To add a finding, write its function and give it a row in rules.c. */
#ifndef JG_ANALYSIS_FINDINGS_RULES_H
#define JG_ANALYSIS_FINDINGS_RULES_H

#include "analysis/findings/scene.h"

/* Fills in a finding that has only its name and device, and returns whether the job has it. */
typedef bool jg_finder(const struct jg_scene *scene, struct jg_finding *finding);

jg_finder jg_find_gpu_starved, jg_find_gpu_unused, jg_find_low_occupancy, jg_find_gpu_throttled,
    jg_find_cores_unused, jg_find_oversubscription, jg_find_cpu_throttled, jg_find_io_wait,
    jg_find_thrashing, jg_find_leak, jg_find_gpu_leak, jg_find_copy_on_write, jg_find_fragmentation,
    jg_find_hidden_memory;

/* Sets the findings of a summary of one recording, whose other parts are made. */
void jg_findings_find(struct jg_summary *summary);
/* Whether one of the findings says what this alert said. */
bool jg_findings_retell(const struct jg_buffer *findings, const struct jg_alert *alert);

/* Adds those that only a job's ranks together show, and drops those that they refute. */
void jg_findings_judge_job(struct jg_buffer *findings, const struct jg_job *job);
bool jg_find_straggler(const struct jg_job *job, struct jg_finding *finding);
bool jg_job_uses_its_cores(const struct jg_job *job);

#endif
