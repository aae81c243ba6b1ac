#include "collect/allocation/environment.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"

/* Leaves room to multiply by a size or a rate. */
#define LARGEST_COUNT (INT64_C(1) << 40)

void jg_environment_open(struct jg_environment *environment, const char *process)
{
    *environment = (struct jg_environment){.foreign = strcmp(process, "self") != 0};
    if (environment->foreign)
        jg_read_path(&environment->variables, "%s/proc/%s/environ", jg_sysroot(), process);
}

void jg_environment_close(struct jg_environment *environment)
{
    jg_buffer_free(&environment->variables);
    jg_buffer_free(&environment->complaints);
}

const char *jg_environment_value(const struct jg_environment *environment, const char *name)
{
    const char *value = environment->foreign ? NULL : getenv(name);
    JG_EACH_STRING (variable, &environment->variables) {
        if (jg_text_starts(variable, name) && variable[strlen(name)] == '=')
            value = variable + strlen(name) + 1;
    }
    return value;
}

const char *jg_environment_text(const struct jg_environment *environment, const char *name)
{
    const char *value = jg_environment_value(environment, name);
    return value && *value ? value : NULL;
}

void jg_environment_complain(struct jg_environment *environment, const char *name)
{
    jg_buffer_add_string(&environment->complaints,
                         "%s is '%.40s', which is not a valid value, so it is ignored.", name,
                         jg_environment_text(environment, name));
}

int64_t jg_environment_count(struct jg_environment *environment, const char *names)
{
    for (const char *at = names; *at; at += *at == ' ') {
        char name[64];
        jg_text_copy(name, (size_t)jg_min((int64_t)strcspn(at, " ") + 1, sizeof name), at);
        at += strlen(name);
        const char *text = jg_environment_text(environment, name);
        int64_t count = text ? jg_parse_count(text) : JG_UNKNOWN;
        if (jg_known(count) && count < LARGEST_COUNT)
            return count;
        if (text)
            jg_environment_complain(environment, name);
    }
    return JG_UNKNOWN;
}

void jg_environment_take_cpus(struct jg_environment *environment, struct jg_allocation *allocation,
                              const char *name)
{
    int64_t cpus = jg_known(allocation->centicores) ? 0 : jg_environment_count(environment, name);
    if (cpus <= 0)
        return;
    allocation->centicores = 100 * cpus;
    jg_text_copy(allocation->cpus_source, sizeof allocation->cpus_source, name);
}
