/* The record of a job's allocation. Member names are the field names in the file. */
#pragma once

#include <stdint.h>

#include "recording/fields.h"

enum jg_limit_kind {
    JG_LIMIT_ENFORCED = 1,  /* by the kernel */
    JG_LIMIT_REQUESTED = 2, /* of a scheduler */
    JG_LIMIT_GIVEN = 3,     /* by the user */
    JG_LIMIT_MACHINE = 4,
};

enum {
    JG_SOURCE_BYTES = 160
};

/* What a scheduler's option counts by, as in --mem, --mem-per-cpu and --mem-per-gpu. */
enum jg_request_unit {
    JG_PER_NODE = 1,
    JG_PER_CPU = 2,
    JG_PER_GPU = 3,
    JG_PER_TASK = 4,
    JG_PER_JOB = 5,
};

/* What the job was given on this node, and who it is. A later record replaces an earlier one. */
struct jg_allocation {
    int64_t memory_bytes;
    int64_t memory_kind;
    int64_t outer_memory_bytes, outer_memory_kind; /* the limit that --memory-limit replaced */
    int64_t swap_bytes;
    int64_t centicores;
    int64_t time_us;
    int64_t ends_unix_us;
    int64_t time_kind;
    int64_t rank, ranks, local_rank, local_ranks;
    int64_t step_id;         /* Slurm's, in a task of srun */
    int64_t ranks_are_tasks; /* 1 if the launcher starts a rank for each of a scheduler's tasks */
    int64_t local_tasks;     /* as Slurm counts them: one may start several ranks */

    int64_t owns_cgroup;       /* 1 if a scheduler made it for this job alone */
    int64_t kills_whole_group; /* 1 with memory.oom.group */
    char memory_source[JG_SOURCE_BYTES];
    char outer_memory_source[JG_SOURCE_BYTES];
    char cpus_source[JG_SOURCE_BYTES];
    char cpu_mask[257]; /* in hexadecimal, as taskset prints it, if it limits the cores */
    char time_source[JG_SOURCE_BYTES];
    char scheduler[16]; /* one that jg_scheduler_title() knows */
    char job_id[64];
    char name[64];   /* the user's own id, which joins any recordings that have it */
    char launch[64]; /* tells one launch of ranks from another in the same job */
    char cgroup[320];

    /* The scheduler's job as a whole, whichever step of it this is. */
    char user[64], account[64], partition[64], job_name[128];
    char array_id[64]; /* the same for all tasks of an array */
    int64_t array_index, array_tasks;
    int64_t restarts;    /* how often it was requeued before this attempt */
    int64_t is_batch;    /* 1 for a submitted script, whose time runs between its steps too */
    int64_t job_unix_us; /* when this attempt began */
    int64_t nodes, tasks;
    int64_t node_tasks, node_cpus, node_gpus; /* its share of this node */
    int64_t launches_beside; /* 1 if its script ran a launcher such as srun beside this command */

    /* The form of its request, in which it must be advised. A unit is an enum jg_request_unit. */
    int64_t memory_unit, cpus_unit, gpus_unit;
    int64_t unit_memory_bytes, unit_cpus, unit_gpus; /* as requested for each such unit */
    int64_t threads_per_core; /* of the CPUs that it has, if it has them as whole cores */
    int64_t job_memory_bytes; /* the limit of its cgroup, around those of its steps */
    int64_t earlier_bytes;    /* what its script is known to have held before this command */
    char gpu_type[48];

    /* The same for the other schedulers. The texts are the user's, and may hold anything. */
    int64_t slots;              /* on all nodes, where cores and tasks are one thing */
    int64_t slot_address_bytes; /* Grid Engine's limit on address space, for each slot */
    int64_t has_memory_option;  /* 1 if LSF's -M is in force */
    int64_t has_placement;      /* 1 if a PBS script has place= */
    char request_style[32];     /* which of the scheduler's ways it used, such as "select" */
    char request_extras[192];   /* what else it asked for in the options that advice replaces */
    char parallel_environment[48];
};
extern const struct jg_field jg_allocation_fields[];
/* Takes a scheduler's times, in seconds since 1970. The start may be unknown. */
void jg_allocation_set_time(struct jg_allocation *allocation, int64_t start, int64_t end,
                            const char *source);
/* Whether SLURM_STEP_ID is that of an srun, and not of the batch, interactive or extern step. */
bool jg_names_slurm_launch(const char *step_id);
bool jg_allocation_has_other_ranks(const struct jg_allocation *allocation);
/* Whether some of those may be on this node. */
bool jg_allocation_is_shared_by_ranks(const struct jg_allocation *allocation);
/* "Slurm" for "slurm"; "" for a name that we do not know. */
const char *jg_scheduler_title(const char *scheduler);
