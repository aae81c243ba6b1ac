/* The tables of a job. A column that is added to one shows in every view that draws the table. The
 * caller frees each. One that would say nothing has no rows. */
#pragma once

#include "analysis/job/job.h"
#include "views/model/table.h"

/* In rank_tables.c. A row's id is the index of its rank or host. */
struct jg_table jg_table_of_ranks(const struct jg_job *job, enum jg_period period);
struct jg_table jg_table_of_spread(const struct jg_job *job);
struct jg_table jg_table_of_hosts(const struct jg_job *job);

/* In step_table.c: those of the job's submission, or else its own. Beyond `most_rows`, those stay
 * that failed, and then the largest. */
struct jg_table jg_table_of_steps(const struct jg_job *job, size_t most_rows);

/* In mark_tables.c. Beyond `most_rows`, those that took the longest stay. */
struct jg_table jg_table_of_phases(const struct jg_job *job, bool with_functions, size_t most_rows);
struct jg_table jg_table_of_functions(const struct jg_job *job, size_t most_rows);
struct jg_table jg_table_of_gauges(const struct jg_job *job, size_t most_rows);

/* In process_tables.c. A row's id is the index in the job's list. Those come first that had the
 * greatest share of the memory and CPU time. */
struct jg_table jg_table_of_process_names(const struct jg_job *job, size_t most_rows);
struct jg_table jg_table_of_processes(const struct jg_job *job);
/* Both in one: each name, and under it its single processes. */
struct jg_table jg_table_of_processes_by_name(const struct jg_job *job);

/* In gpu_table.c and alert_table.c. A row's id is the index in the job's list. */
struct jg_table jg_table_of_gpus(const struct jg_job *job, enum jg_period period, size_t most_rows);
struct jg_table jg_table_of_alerts(const struct jg_job *job);
