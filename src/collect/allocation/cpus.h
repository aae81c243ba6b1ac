/* A set of CPUs. */
#pragma once

#include <sched.h>
#include <stdbool.h>

enum {
    JG_MOST_CPUS = 4096
};

struct jg_cpus {
    cpu_set_t sets[JG_MOST_CPUS / CPU_SETSIZE];
};

/* Reads a list such as "0-3,8", and returns how many it has. */
int jg_cpus_parse(const char *at, struct jg_cpus *cpus);

static inline bool jg_cpus_have(const struct jg_cpus *cpus, int cpu)
{
    return CPU_ISSET_S((size_t)cpu, sizeof *cpus, cpus->sets);
}
