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

void jg_slurm_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    int64_t node = jg_or(jg_environment_count(environment, "SLURM_NODEID"), 0);
    int64_t cpus = jg_known(allocation->centicores)
                       ? 0
                       : entry_of_node(environment, "SLURM_JOB_CPUS_PER_NODE", node);
    if (cpus > 0) {
        allocation->centicores = 100 * cpus;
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

    int64_t start = jg_environment_count(environment, "SLURM_JOB_START_TIME");
    int64_t end = jg_environment_count(environment, "SLURM_JOB_END_TIME");
    if (jg_known(end) && end <= jg_or(start, EARLIEST_END))
        jg_environment_complain(environment, "SLURM_JOB_END_TIME");
    else if (jg_known(end))
        jg_allocation_set_time(allocation, start, end, "SLURM_JOB_END_TIME");
}
