#include "collect/allocation/lsf.h"

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "collect/allocation/job_files.h"

/* All tasks of an array have its LSB_JOBID. Outside an array the index is 0. */
static void read_identity(struct jg_allocation *allocation, struct jg_environment *environment)
{
    JG_TAKE_TEXT(allocation->job_name, environment, "LSB_JOBNAME");
    JG_TAKE_TEXT(allocation->partition, environment, "LSB_QUEUE");
    JG_TAKE_TEXT(allocation->account, environment, "LSB_PROJECT_NAME");
    if (!jg_environment_text(environment, "LSB_INTERACTIVE"))
        allocation->is_batch = 1;
    if (jg_environment_text(environment, "LSB_RESTART"))
        allocation->restarts = 1;
    int64_t index = jg_environment_count(environment, "LSB_JOBINDEX");
    if (index < 1)
        return;
    allocation->array_index = index;
    jg_text_copy(allocation->array_id, sizeof allocation->array_id, allocation->job_id);
    char suffix[24];
    snprintf(suffix, sizeof suffix, "[%lld]", (long long)index);
    snprintf(allocation->job_id, sizeof allocation->job_id, "%.39s%s", allocation->array_id,
             suffix);
    if (jg_text_ends(allocation->job_name, suffix))
        allocation->job_name[strlen(allocation->job_name) - strlen(suffix)] = '\0';
}

/* The number after `key` in a requirement such as "rusage[mem=8.00/task] affinity[core(4)*1]". */
static int64_t number_after(const char *requirement, const char *key)
{
    const char *at = strstr(requirement, key);
    at = at ? at + strlen(key) : "";
    int64_t number = jg_take_integer(&at);
    return number > 0 && number <= INT16_MAX ? number : JG_UNKNOWN;
}

static void read_requirement(struct jg_allocation *allocation, const char *requirement)
{
    const char *usage = strstr(requirement, "rusage[");
    const char *memory = usage ? strstr(usage, "mem=") : NULL;
    if (memory && jg_text_starts(memory + strcspn(memory, "/:,]"), "/task"))
        allocation->memory_unit = JG_PER_TASK;
    int64_t cores = number_after(requirement, "affinity[core(");
    if (cores > 1) {
        allocation->cpus_unit = JG_PER_TASK;
        allocation->unit_cpus = cores;
    }
}

void jg_lsf_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    read_identity(allocation, environment);
    const char *requirement = jg_environment_text(environment, "LSB_EFFECTIVE_RSRCREQ");
    read_requirement(allocation, requirement ? requirement : "");
    allocation->node_gpus = jg_environment_gpus(environment);
    if (jg_environment_text(environment, "LSB_CG_MEMLIMIT"))
        allocation->has_memory_option = 1;
    JG_AUTO_BUFFER hosts = {0};
    allocation->job_unix_us =
        jg_job_file_read(&hosts, jg_environment_text(environment, "LSB_DJOB_HOSTFILE"), 0);

    /* LSB_DJOB_NUMPROC counts the slots of all hosts. */
    const char *source = "LSB_MCPU_HOSTS", *list = jg_environment_text(environment, source);
    jg_buffer_add_text(&hosts, list ? list : "");
    struct jg_host_shares shares = jg_host_shares_count(hosts.data, JG_HOST_AND_COUNT_WORDS);
    if (!jg_known(shares.slots)) {
        if (list)
            jg_environment_complain(environment, source);
        source = "LSB_DJOB_NUMPROC";
        shares.slots = shares.own_slots = jg_environment_count(environment, source);
    }
    if (shares.own_slots < 1 || shares.own_slots > INT32_MAX)
        return;
    allocation->nodes = shares.hosts;
    allocation->slots = shares.slots;
    allocation->node_cpus = shares.own_slots * jg_or(allocation->unit_cpus, 1);
    allocation->centicores = 100 * allocation->node_cpus;
    jg_text_copy(allocation->cpus_source, sizeof allocation->cpus_source, source);
    if (allocation->cpus_unit == JG_PER_TASK) {
        allocation->tasks = shares.slots;
        allocation->node_tasks = shares.own_slots;
    }
}
