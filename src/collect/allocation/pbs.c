#include "collect/allocation/pbs.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/allocation/job_files.h"

/* What the script's select= asks of each chunk, if it has one kind of them. */
struct chunk {
    int64_t count, cpus, tasks, threads, gpus;
};

/* An array's task is 12[3].server, and the array 12[].server. */
static void read_identity(struct jg_allocation *allocation, struct jg_environment *environment)
{
    JG_TAKE_TEXT(allocation->job_name, environment, "PBS_JOBNAME");
    JG_TAKE_TEXT(allocation->partition, environment, "PBS_QUEUE");
    JG_TAKE_TEXT(allocation->account, environment, "PBS_ACCOUNT");
    const char *mode = jg_environment_text(environment, "PBS_ENVIRONMENT");
    if (mode && strcmp(mode, "PBS_BATCH") == 0)
        allocation->is_batch = 1;
    const char *id = allocation->job_id, *open = strchr(id, '['), *close = open ? open + 1 : "";
    int64_t index = jg_take_integer(&close);
    if (!open || !jg_known(index) || *close != ']')
        return;
    allocation->array_index = index;
    char array[sizeof allocation->array_id], suffix[24];
    snprintf(array, sizeof array, "%.*s%s", (int)(open + 1 - id), id, close);
    jg_text_copy(allocation->array_id, sizeof allocation->array_id, array);
    /* Torque adds the index to the name. */
    snprintf(suffix, sizeof suffix, "-%lld", (long long)index);
    if (jg_environment_text(environment, "PBS_ARRAYID") &&
        jg_text_ends(allocation->job_name, suffix))
        allocation->job_name[strlen(allocation->job_name) - strlen(suffix)] = '\0';
}

static bool names_host(const char *resource)
{
    return jg_resource_value(resource, "host") || jg_resource_value(resource, "vnode");
}

/* Takes apart "2:ncpus=4:model=rome" or "2:ppn=4:bigmem". Of several kinds, it reads the first. */
static struct chunk read_chunk(struct jg_allocation *allocation, const char *value)
{
    struct chunk chunk = {1, JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN};
    bool is_alike = !strchr(value, '+');
    char copy[512];
    snprintf(copy, sizeof copy, "%.*s", (int)strcspn(value, "+"), value);
    for (char *rest = copy, *part; (part = strsep(&rest, ":"));) {
        const char *number = strchr(part, '=');
        int64_t count = jg_parse_count(number ? number + 1 : part);
        count = count > INT32_MAX ? JG_UNKNOWN : count;
        bool is_select = strcmp(allocation->request_style, "select") == 0;
        if (part == copy && !number) /* a count, or the name of a host */
            chunk.count = count;
        else if (jg_resource_value(part, "ncpus") || jg_resource_value(part, "ppn"))
            chunk.cpus = count;
        else if (jg_resource_value(part, "mpiprocs"))
            chunk.tasks = count;
        else if (jg_resource_value(part, "ompthreads"))
            chunk.threads = count;
        else if (jg_resource_value(part, is_select ? "ngpus" : "gpus"))
            chunk.gpus = count;
        else if (*part && !jg_resource_value(part, "mem") && (is_alike || !names_host(part)))
            jg_extras_add(allocation->request_extras, sizeof allocation->request_extras, ':', part);
    }
    if (is_alike)
        return chunk;
    /* The advice is one kind of chunk for all, so it needs the GPUs of any. */
    for (const char *at = value; (at = strstr(at, "gpus="));) {
        at += strlen("gpus=");
        allocation->node_gpus = jg_max(allocation->node_gpus, jg_take_integer(&at));
    }
    chunk.count = JG_UNKNOWN;
    return chunk;
}

/* The job's owner may read its script, which is beside the node file. It gives the form of the
 * request but never a limit, since qsub's options overrule it. Of two directives the first counts.
 */
static struct chunk read_script(struct jg_allocation *allocation, const char *node_file)
{
    struct chunk chunk = {JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN, JG_UNKNOWN};
    const char *name = node_file ? strrchr(node_file, '/') : NULL;
    if (!name)
        return chunk;
    JG_AUTO_BUFFER path = {0};
    JG_AUTO_BUFFER script = {0};
    JG_AUTO_BUFFER resources = {0};
    jg_buffer_printf(&path, "%.*s/../mom_priv/jobs%s.SC", (int)(name - node_file), node_file, name);
    jg_job_file_read(&script, path.data, JG_SETTINGS_BYTES);
    jg_script_list_resources(&resources, script.data, "#PBS", true);
    bool has_chunk = false, has_totals = false;
    JG_EACH_STRING (resource, &resources) {
        const char *select = jg_resource_value(resource, "select");
        const char *nodes = jg_resource_value(resource, "nodes");
        if ((select || nodes) && !has_chunk) {
            jg_text_copy(allocation->request_style, sizeof allocation->request_style,
                         select ? "select" : "nodes");
            chunk = read_chunk(allocation, select ? select : nodes);
            has_chunk = true;
        }
        has_totals |= jg_resource_value(resource, "ncpus") || jg_resource_value(resource, "mem") ||
                      jg_resource_value(resource, "ngpus");
        if (jg_resource_value(resource, "pmem"))
            allocation->memory_unit = JG_PER_CPU;
        if (jg_resource_value(resource, "place"))
            allocation->has_placement = 1;
    }
    /* PBS Pro refuses select= beside these. */
    if (has_totals && !allocation->request_style[0])
        strcpy(allocation->request_style, "totals");
    return chunk;
}

static void set_cpus(struct jg_allocation *allocation, int64_t cpus, const char *source)
{
    if (cpus < 1 || cpus > INT32_MAX)
        return;
    allocation->node_cpus = cpus;
    allocation->centicores = 100 * cpus;
    jg_text_copy(allocation->cpus_source, sizeof allocation->cpus_source, source);
}

/* The node file has a line for each MPI process. NCPUS is ompthreads, or else the CPUs of one
 * chunk, and a host may hold several chunks. */
static void read_pro(struct jg_allocation *allocation, struct jg_environment *environment,
                     const struct jg_host_shares *shares, const struct chunk *chunk)
{
    int64_t cpus = jg_min(jg_environment_count(environment, "NCPUS"), INT32_MAX);
    int64_t tasks = shares->own_slots, chunk_tasks = jg_max(chunk->tasks, 1);
    allocation->tasks = shares->slots;
    allocation->node_tasks = tasks;
    bool is_as_in_script = chunk->count > 0 && chunk->cpus > 0 &&
                           shares->slots == chunk->count * chunk_tasks &&
                           cpus == jg_or(chunk->threads, chunk->cpus);
    if (is_as_in_script) {
        set_cpus(allocation, tasks / chunk_tasks * chunk->cpus, "select");
        if (chunk->gpus > 0)
            allocation->node_gpus = tasks / chunk_tasks * chunk->gpus;
    } else if (cpus > 0) {
        set_cpus(allocation, cpus >= tasks ? cpus : cpus * tasks, "NCPUS");
    }
    if (chunk->threads > 0) {
        allocation->cpus_unit = JG_PER_TASK;
        allocation->unit_cpus = chunk->threads;
    }
}

/* The GPU file has a line such as node1-gpu0 for each GPU of the job. */
static int64_t count_torque_gpus(const struct jg_environment *environment)
{
    JG_AUTO_BUFFER list = {0};
    jg_job_file_read(&list, jg_environment_text(environment, "PBS_GPUFILE"), JG_HOST_LIST_BYTES);
    for (char *at = list.data; at && (at = strstr(at, "-gpu"));) {
        size_t digits = strspn(at + strlen("-gpu"), "0123456789");
        if (strchr("\n", at[strlen("-gpu") + digits])) /* else it is part of the host's name */
            *at = ' ';
        at++;
    }
    return jg_host_shares_count(list.data, JG_HOST_FOR_EACH_SLOT).own_slots;
}

/* The node file has a line for each core. PBS_NUM_PPN is 1 unless the request has ppn=. */
static void read_torque(struct jg_allocation *allocation, struct jg_environment *environment,
                        const struct jg_host_shares *shares)
{
    strcpy(allocation->request_style, "nodes");
    if (jg_known(shares->own_slots))
        set_cpus(allocation, shares->own_slots, "PBS_NODEFILE");
    else
        set_cpus(allocation, jg_environment_count(environment, "PBS_NUM_PPN"), "PBS_NUM_PPN");
    allocation->nodes = jg_or(shares->hosts, jg_environment_count(environment, "PBS_NUM_NODES"));
    allocation->slots = jg_or(shares->slots, jg_environment_count(environment, "PBS_NP"));
    allocation->node_gpus = jg_or(count_torque_gpus(environment), allocation->node_gpus);
}

/* Torque gives the length alone. Without a node file it is counted from our own start. */
static void read_time(struct jg_allocation *allocation, struct jg_environment *environment)
{
    int64_t seconds = jg_environment_count(environment, "PBS_WALLTIME");
    int64_t now = jg_clock_us(CLOCK_REALTIME) / JG_SECOND;
    int64_t start = jg_or(jg_divided(allocation->job_unix_us, JG_SECOND), now);
    if (seconds <= 0)
        return;
    if (start + seconds <= now) /* it was suspended or extended */
        start = now;
    jg_allocation_set_time(allocation, start, start + seconds, "PBS_WALLTIME");
}

void jg_pbs_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    read_identity(allocation, environment);
    const char *node_file = jg_environment_text(environment, "PBS_NODEFILE");
    JG_AUTO_BUFFER hosts = {0};
    allocation->job_unix_us = jg_job_file_read(&hosts, node_file, JG_HOST_LIST_BYTES);
    struct jg_host_shares shares = jg_host_shares_count(hosts.data, JG_HOST_FOR_EACH_SLOT);
    allocation->nodes = shares.hosts;
    allocation->node_gpus = jg_environment_gpus(environment);
    struct chunk chunk = read_script(allocation, node_file);

    const char *version = jg_environment_text(environment, "PBS_VERSION");
    if (version ? jg_text_starts(version, "TORQUE")
                : jg_environment_text(environment, "PBS_NUM_PPN") != NULL) {
        read_torque(allocation, environment, &shares);
    } else {
        read_pro(allocation, environment, &shares, &chunk);
    }
    read_time(allocation, environment);
}
