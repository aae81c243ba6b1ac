#include "collect/allocation/environment.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/procfs.h"

/* Leaves room to multiply by a size or a rate. */
#define LARGEST_COUNT (INT64_C(1) << 40)

enum {
    MOST_ANCESTORS = 32 /* a launcher is a few wrappers away */
};

void jg_environment_open(struct jg_environment *environment, const char *process)
{
    *environment = (struct jg_environment){.foreign = strcmp(process, "self") != 0};
    jg_text_copy(environment->process, sizeof environment->process, process);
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

void jg_environment_copy(const struct jg_environment *environment, const char *name, char *to,
                         size_t capacity)
{
    const char *text = jg_environment_text(environment, name);
    if (text)
        jg_text_copy(to, capacity, text);
}

int64_t jg_environment_gpus(const struct jg_environment *environment)
{
    static const char *const names[] = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                        "HIP_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES"};
    for (size_t i = 0; i < JG_COUNT(names); i++) {
        int64_t count = 0;
        /* A list ends at a word that names no GPU, such as -1, NoDevFiles, none or all. */
        for (const char *at = jg_environment_text(environment, names[i]);
             at && (isdigit((unsigned char)*at) || jg_text_starts(at, "GPU-") ||
                    jg_text_starts(at, "MIG-"));
             at += strspn(at, ", ")) {
            at += strcspn(at, ", ");
            count++;
        }
        if (count > 0)
            return count;
    }
    return JG_UNKNOWN;
}

int jg_environment_find_ancestor(const struct jg_environment *environment, const char *name)
{
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "%s/proc/%s/stat", jg_sysroot(),
                 environment->foreign ? environment->process : "self");
    struct jg_stat stat;
    for (int i = 0, pid = 0; i < MOST_ANCESTORS && jg_parse_stat(jg_buffer_text(&text), &stat);
         i++) {
        if (pid > 0 && jg_text_starts(stat.name, name))
            return pid;
        pid = stat.parent;
        if (jg_read_path(&text, "%s/proc/%d/stat", jg_sysroot(), pid) < 0)
            break;
    }
    return 0;
}
