/* What a job showed as it ran that the form of its request depends on, and no scheduler tells. */
#pragma once

#include <stdbool.h>

struct jg_job;

struct jg_request_hints {
    char gpu_vendor[8]; /* "" if unknown */
    bool ran_mpi;       /* a launcher that needs a slot for each process ran inside it */
};

struct jg_request_hints jg_request_hints_of(const struct jg_job *job);
