#include "collect/allocation/slurm.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"

/* In 2001. Anything before is a length, and no time of day. */
#define EARLIEST_END 1000000000

/* What a request of 0 means, while the requests are compared. */
#define WHOLE_NODE INT64_MAX

/* A type goes into a line that is pasted into a script. */
#define GPU_TYPE_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.+"

enum {
    MOST_COMPONENTS = 128 /* of a heterogeneous job, in Slurm */
};

/* This node's entry in a list such as "72(x2),36". */
static int64_t entry_of_node(struct jg_environment *environment, const char *name, int64_t node)
{
    const char *at = jg_environment_text(environment, name);
    if (!at)
        return JG_UNKNOWN;
    for (;; at++) {
        int64_t value = jg_take_integer(&at);
        int64_t repeats = 1;
        if (jg_text_starts(at, "(x")) {
            at += strlen("(x");
            repeats = jg_take_integer(&at);
            at += *at == ')';
        }
        if (value < 1 || value > INT32_MAX || repeats < 1 || (*at && *at != ','))
            break;
        if (node < repeats)
            return value;
        node -= repeats;
        if (!*at)
            break;
    }
    jg_environment_complain(environment, name);
    return JG_UNKNOWN;
}

/* Slurm gives MiB, and 0 for the whole node. A person who sets it by hand adds a unit. If several
 * are set, some are another job's or component's, and only the largest is sure to be no false
 * alarm. */
static void set_slurm_memory(struct jg_allocation *allocation, struct jg_environment *environment,
                             const char *name, int64_t times)
{
    const char *text = jg_environment_text(environment, name);
    if (!text || (times < 1 && jg_known(allocation->memory_bytes)))
        return;
    if (times < 1) {
        jg_buffer_add_string(
            &environment->complaints,
            "%s is ignored, since Slurm has not set the number of %s to multiply it by.", name,
            strstr(name, "GPU") ? "GPUs" : "CPUs");
        return;
    }
    int64_t bytes;
    struct jg_error ignored;
    bool valid = jg_parse_size(text, &bytes, &ignored) == 0;
    int64_t factor = times * (jg_known(jg_parse_count(text)) ? JG_MIB : 1);
    if (!valid || times > INT32_MAX || bytes > INT64_MAX / 2 / factor ||
        (bytes > 0 && bytes * factor < JG_MIB)) {
        jg_environment_complain(environment, name);
    } else if (bytes == 0) {
        allocation->memory_bytes = WHOLE_NODE;
    } else if (bytes * factor > jg_or(allocation->memory_bytes, 0)) {
        allocation->memory_bytes = bytes * factor;
        jg_text_copy(allocation->memory_source, sizeof allocation->memory_source, name);
    }
}

static void read_slurm_memory(struct jg_allocation *allocation, struct jg_environment *environment,
                              const char *suffix)
{
    char name[48];
    snprintf(name, sizeof name, "SLURM_MEM_PER_NODE%s", suffix);
    set_slurm_memory(allocation, environment, name, 1);
    snprintf(name, sizeof name, "SLURM_MEM_PER_CPU%s", suffix);
    set_slurm_memory(allocation, environment, name, jg_or(allocation->centicores, 0) / 100);
    snprintf(name, sizeof name, "SLURM_MEM_PER_GPU%s", suffix);
    int64_t gpus = jg_environment_count(environment, "SLURM_GPUS_ON_NODE");
    if (!*suffix || gpus > 0)
        set_slurm_memory(allocation, environment, name, gpus);
}

static bool has_value(const struct jg_environment *environment, const char *name, const char *value)
{
    const char *text = jg_environment_text(environment, name);
    return text && strcmp(text, value) == 0;
}

static void read_identity(struct jg_allocation *allocation, struct jg_environment *environment)
{
    JG_TAKE_TEXT(allocation->user, environment, "SLURM_JOB_USER");
    JG_TAKE_TEXT(allocation->account, environment, "SLURM_JOB_ACCOUNT");
    JG_TAKE_TEXT(allocation->partition, environment, "SLURM_JOB_PARTITION");
    JG_TAKE_TEXT(allocation->job_name, environment, "SLURM_JOB_NAME");
    JG_TAKE_TEXT(allocation->array_id, environment, "SLURM_ARRAY_JOB_ID");
    allocation->array_index = jg_environment_count(environment, "SLURM_ARRAY_TASK_ID");
    allocation->array_tasks = jg_environment_count(environment, "SLURM_ARRAY_TASK_COUNT");
    allocation->restarts = jg_environment_count(environment, "SLURM_RESTART_COUNT");
    allocation->is_batch = has_value(environment, "ENVIRONMENT", "BATCH") ? 1 : JG_UNKNOWN;
    const char *step = jg_environment_text(environment, "SLURM_STEP_ID");
    allocation->step_id = step && jg_names_slurm_launch(step) ? jg_parse_count(step) : JG_UNKNOWN;
}

/* In a task of srun, the numbers of tasks are the step's. */
static void read_tasks(struct jg_allocation *allocation, struct jg_environment *environment,
                       int64_t node)
{
    allocation->nodes = jg_environment_count(environment, "SLURM_JOB_NUM_NODES SLURM_NNODES");
    int64_t nodes = jg_max(allocation->nodes, 1);
    int64_t per_node = jg_environment_count(environment, "SLURM_NTASKS_PER_NODE");
    allocation->tasks = jg_environment_count(environment, "SLURM_NTASKS");
    if (!jg_known(allocation->tasks) && per_node > 0 && per_node <= INT32_MAX && nodes <= INT32_MAX)
        allocation->tasks = per_node * nodes;
    allocation->node_tasks =
        jg_or(allocation->local_tasks, entry_of_node(environment, "SLURM_TASKS_PER_NODE", node));
    if (!jg_known(allocation->node_tasks) && allocation->tasks > 0)
        allocation->node_tasks = (allocation->tasks + nodes - 1) / nodes;
}

/* Reads "2" or "a100:2". A list of several types is left alone, as --gres is, which sets no
 * variable. */
static void read_gpus(struct jg_allocation *allocation, struct jg_environment *environment)
{
    static const struct {
        const char *name;
        enum jg_request_unit unit;
    } forms[] = {{"SLURM_GPUS_PER_TASK", JG_PER_TASK},
                 {"SLURM_GPUS_PER_NODE", JG_PER_NODE},
                 {"SLURM_GPUS", JG_PER_JOB}};
    allocation->node_gpus = jg_environment_count(environment, "SLURM_GPUS_ON_NODE");
    for (size_t i = 0; i < JG_COUNT(forms) && !jg_known(allocation->gpus_unit); i++) {
        const char *text = jg_environment_text(environment, forms[i].name);
        const char *colon = text ? strrchr(text, ':') : NULL;
        size_t type_length = colon ? (size_t)(colon - text) : 0;
        int64_t count = text ? jg_parse_count(colon ? colon + 1 : text) : JG_UNKNOWN;
        if (count < 1 || type_length >= sizeof allocation->gpu_type ||
            strspn(text, GPU_TYPE_CHARACTERS) < type_length)
            continue;
        allocation->gpus_unit = forms[i].unit;
        allocation->unit_gpus = count;
        jg_text_copy(allocation->gpu_type, type_length + 1, text);
    }
}

static int64_t mebibytes_in(const struct jg_environment *environment, const char *name)
{
    const char *text = jg_environment_text(environment, name);
    int64_t count = text ? jg_parse_count(text) : JG_UNKNOWN;
    return count > 0 && count <= INT32_MAX ? count * JG_MIB : JG_UNKNOWN;
}

/* sbatch refuses a script that has two of the options on memory, or both of those on CPUs. A site's
 * default may set a variable too, whereas only the user's own option sets those for a GPU. */
static void read_form(struct jg_allocation *allocation, struct jg_environment *environment)
{
    const char *memory = "SLURM_MEM_PER_NODE";
    allocation->memory_unit = JG_PER_NODE;
    if (jg_environment_text(environment, "SLURM_MEM_PER_GPU") && allocation->node_gpus > 0) {
        memory = "SLURM_MEM_PER_GPU";
        allocation->memory_unit = JG_PER_GPU;
    } else if (jg_environment_text(environment, memory)
                   ? jg_text_starts(allocation->memory_source, "SLURM_MEM_PER_CPU")
                   : jg_environment_text(environment, "SLURM_MEM_PER_CPU") != NULL) {
        memory = "SLURM_MEM_PER_CPU";
        allocation->memory_unit = JG_PER_CPU;
    }
    allocation->unit_memory_bytes = mebibytes_in(environment, memory);
    allocation->unit_cpus = jg_environment_count(environment, "SLURM_CPUS_PER_GPU");
    allocation->cpus_unit =
        allocation->unit_cpus > 0 && allocation->node_gpus > 0 ? JG_PER_GPU : JG_PER_TASK;
    if (allocation->cpus_unit == JG_PER_TASK)
        allocation->unit_cpus = jg_environment_count(environment, "SLURM_CPUS_PER_TASK");
}

void jg_slurm_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    int64_t node = jg_or(jg_environment_count(environment, "SLURM_NODEID"), 0);
    allocation->node_cpus = entry_of_node(environment, "SLURM_JOB_CPUS_PER_NODE", node);
    if (allocation->node_cpus > 0 && !jg_known(allocation->centicores)) {
        allocation->centicores = 100 * allocation->node_cpus;
        strcpy(allocation->cpus_source, "SLURM_JOB_CPUS_PER_NODE");
    }
    jg_environment_take_cpus(environment, allocation, "SLURM_CPUS_PER_TASK");
    read_slurm_memory(allocation, environment, "");
    /* The plain variables are the first component's, the script's. A step may be in any. */
    int64_t components = jg_environment_text(environment, "SLURM_STEP_ID")
                             ? jg_environment_count(environment, "SLURM_HET_SIZE")
                             : 0;
    for (int i = 0; i < jg_min(components, MOST_COMPONENTS); i++) {
        char suffix[24];
        snprintf(suffix, sizeof suffix, "_HET_GROUP_%d", i);
        read_slurm_memory(allocation, environment, suffix);
    }
    if (allocation->memory_bytes == WHOLE_NODE) {
        allocation->memory_bytes = JG_UNKNOWN;
        allocation->memory_source[0] = '\0';
    }
    allocation->local_ranks = allocation->local_tasks =
        entry_of_node(environment, "SLURM_STEP_TASKS_PER_NODE", node);
    read_identity(allocation, environment);
    read_tasks(allocation, environment, node);
    read_gpus(allocation, environment);
    read_form(allocation, environment);

    int64_t start = jg_environment_count(environment, "SLURM_JOB_START_TIME");
    int64_t end = jg_environment_count(environment, "SLURM_JOB_END_TIME");
    if (jg_known(end) && end <= jg_or(start, EARLIEST_END))
        jg_environment_complain(environment, "SLURM_JOB_END_TIME");
    else if (jg_known(end))
        jg_allocation_set_time(allocation, start, end, "SLURM_JOB_END_TIME");
}
