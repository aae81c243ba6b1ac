#include "collect/allocation/cpus.h"

#include "base/files.h"
#include "base/number.h"

int jg_cpus_parse(const char *at, struct jg_cpus *cpus)
{
    *cpus = (struct jg_cpus){0};
    for (int64_t first; jg_known(first = jg_take_integer(&at)); at += *at == ',') {
        int64_t last = first;
        if (*at == '-') {
            at++;
            last = jg_take_integer(&at);
        }
        for (int64_t cpu = first; cpu <= last && cpu < JG_MOST_CPUS; cpu++)
            CPU_SET_S((size_t)cpu, sizeof *cpus, cpus->sets);
    }
    return CPU_COUNT_S(sizeof *cpus, cpus->sets);
}
