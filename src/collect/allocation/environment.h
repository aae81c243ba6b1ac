/* Reads the job's environment variables, in which schedulers and launchers state its allocation. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "recording/allocation.h"

/* Zeroed, it is our own. */
struct jg_environment {
    bool foreign;
    char process[16]; /* its pid, if it is foreign */
    struct jg_buffer variables;
    struct jg_buffer complaints; /* sentences about odd values, each followed by a NUL */
};

/* `process` is a pid or "self". One that we may not read has no variables. */
void jg_environment_open(struct jg_environment *environment, const char *process);
void jg_environment_close(struct jg_environment *environment);
/* NULL if it is unset. */
const char *jg_environment_value(const struct jg_environment *environment, const char *name);
/* NULL if it is unset or empty. */
const char *jg_environment_text(const struct jg_environment *environment, const char *name);
/* The first whole number among these variables, parted by blanks, or JG_UNKNOWN. One that holds
 * anything else is passed over with a complaint. */
int64_t jg_environment_count(struct jg_environment *environment, const char *names);
void jg_environment_complain(struct jg_environment *environment, const char *name);
/* Sets the allocation's cores from this variable, unless they are known already. */
void jg_environment_take_cpus(struct jg_environment *environment, struct jg_allocation *allocation,
                              const char *name);
/* Copies a variable into an array, unless it is unset or empty. */
#define JG_TAKE_TEXT(array, environment, name) \
    jg_environment_copy(environment, name, array, sizeof(array))
void jg_environment_copy(const struct jg_environment *environment, const char *name, char *to,
                         size_t capacity);
/* How many GPUs a variable such as CUDA_VISIBLE_DEVICES lists, or JG_UNKNOWN for none. */
int64_t jg_environment_gpus(const struct jg_environment *environment);

/* The pid of the nearest ancestor whose name starts so, or 0. */
int jg_environment_find_ancestor(const struct jg_environment *environment, const char *name);
