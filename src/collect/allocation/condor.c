#include "collect/allocation/condor.h"

#include <strings.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "collect/allocation/job_files.h"

/* An ad has a line "Name = value" for each attribute. Names ignore case. "" if there is none. */
static const char *value_of(const struct jg_buffer *ad, const char *name)
{
    for (const char *line = jg_buffer_text(ad); *line; line += *line == '\n') {
        if (strncasecmp(line, name, strlen(name)) == 0 &&
            jg_text_starts(line + strlen(name), " = "))
            return line + strlen(name) + strlen(" = ");
        line += strcspn(line, "\n");
    }
    return "";
}

/* JG_UNKNOWN for an expression, which we do not evaluate. */
static int64_t number_of(const struct jg_buffer *ad, const char *name)
{
    const char *at = value_of(ad, name);
    int64_t number = jg_take_integer(&at);
    at += jg_text_starts(at, ".0") ? strlen(".0") : 0;
    return strchr("\r\n", *at) && number <= UINT32_MAX ? number : JG_UNKNOWN;
}

/* Does nothing unless the value is a string. */
static void copy_string(char *to, size_t capacity, const struct jg_buffer *ad, const char *name)
{
    const char *at = value_of(ad, name);
    if (*at++ != '"')
        return;
    size_t length = 0;
    for (; !strchr("\"\n", *at) && length + 1 < capacity; at++) {
        at += at[0] == '\\' && at[1] == '"';
        to[length++] = *at;
    }
    to[length] = '\0';
}

static void read_identity(struct jg_allocation *allocation, const struct jg_buffer *job)
{
    copy_string(allocation->user, sizeof allocation->user, job, "Owner");
    copy_string(allocation->account, sizeof allocation->account, job, "AccountingGroup");
    copy_string(allocation->account, sizeof allocation->account, job, "ProjectName");
    copy_string(allocation->account, sizeof allocation->account, job, "AcctGroup");
    copy_string(allocation->job_name, sizeof allocation->job_name, job, "JobBatchName");
    allocation->restarts = number_of(job, "NumJobStarts"); /* not yet counting this start */
    if (!jg_text_starts(value_of(job, "InteractiveJob"), "true"))
        allocation->is_batch = 1;
    int64_t cluster = number_of(job, "ClusterId"), process = number_of(job, "ProcId");
    allocation->job_id[0] = '\0';
    if (!jg_known(cluster) || !jg_known(process))
        return;
    snprintf(allocation->job_id, sizeof allocation->job_id, "%lld.%lld", (long long)cluster,
             (long long)process);
    int64_t count = number_of(job, "TotalSubmitProcs");
    if (count == 1 && process == 0)
        return;
    snprintf(allocation->array_id, sizeof allocation->array_id, "%lld", (long long)cluster);
    allocation->array_index = process;
    allocation->array_tasks = count;
}

/* The slot may be larger than the request, which pools round up, and it is the slot that holds. */
static int64_t read_resource(const struct jg_buffer *job, const struct jg_buffer *slot,
                             const char *resource, char *source)
{
    char name[32];
    snprintf(name, sizeof name, "%sProvisioned", resource);
    int64_t amount = jg_or(number_of(slot, resource), number_of(job, name));
    if (jg_known(amount))
        snprintf(name, sizeof name, "the slot's %s", resource);
    else
        snprintf(name, sizeof name, "Request%s", resource);
    amount = jg_or(amount, number_of(job, name));
    if (amount > 0 && source)
        jg_text_copy(source, JG_SOURCE_BYTES, name);
    return amount > 0 ? amount : JG_UNKNOWN;
}

/* A job has no limit unless it sets one. MaxRuntime is a pool's own, but a common one. */
static void read_time(struct jg_allocation *allocation, const struct jg_buffer *job,
                      int64_t executed_us)
{
    static const char *const limits[][2] = {{"AllowedExecuteDuration", "allowed_execute_duration"},
                                            {"AllowedJobDuration", "allowed_job_duration"},
                                            {"MaxRuntime", "+MaxRuntime"}};
    int64_t now = jg_clock_us(CLOCK_REALTIME) / JG_SECOND;
    int64_t claimed = jg_min(number_of(job, "JobCurrentStartDate"), now);
    for (size_t i = 0; i < JG_COUNT(limits); i++) {
        int64_t seconds = number_of(job, limits[i][0]);
        /* Only the first leaves out the transfer of the job's files. */
        int64_t start = i == 0 ? executed_us / JG_SECOND : jg_or(claimed, now);
        if (seconds < 1 ||
            (start + seconds) * JG_SECOND >= jg_or(allocation->ends_unix_us, INT64_MAX))
            continue;
        jg_allocation_set_time(allocation, start, start + seconds, limits[i][0]);
        jg_text_copy(allocation->request_style, sizeof allocation->request_style, limits[i][1]);
        allocation->job_unix_us = start * JG_SECOND;
    }
}

void jg_condor_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    JG_AUTO_BUFFER job = {0};
    JG_AUTO_BUFFER slot = {0};
    int64_t written_us = jg_job_file_read(&job, jg_environment_text(environment, "_CONDOR_JOB_AD"),
                                          JG_SETTINGS_BYTES);
    jg_job_file_read(&slot, jg_environment_text(environment, "_CONDOR_MACHINE_AD"),
                     JG_SETTINGS_BYTES);
    read_identity(allocation, &job);
    int64_t mib = read_resource(&job, &slot, "Memory", allocation->memory_source);
    allocation->memory_bytes = jg_known(mib) ? mib * JG_MIB : JG_UNKNOWN;
    allocation->node_cpus = read_resource(&job, &slot, "Cpus", allocation->cpus_source);
    allocation->centicores =
        jg_known(allocation->node_cpus) ? 100 * allocation->node_cpus : JG_UNKNOWN;
    allocation->node_gpus = read_resource(&job, &slot, "GPUs", NULL);
    allocation->nodes = jg_max(jg_environment_count(environment, "_CONDOR_NPROCS"), 1);
    if (jg_known(written_us))
        read_time(allocation, &job, written_us);
}
