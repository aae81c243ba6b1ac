#include "analysis/runs/program.h"

#include <ctype.h>

#include "base/number.h"
#include "base/text.h"

/* In these lists each word has a blank on both sides. */
static const char wrappers[] = " env nice ionice timeout nohup time taskset numactl stdbuf exec sh "
                               "bash zsh dash srun mpirun mpiexec ";
static const char interpreters[] =
    " python torchrun accelerate deepspeed uv Rscript julia perl ruby "
    "node java ";
static const char suffixes[] = " .py .R .r .jl .pl .rb .js .jar ";
static const char separators[] = " \t\n;&|()'\"";

static bool is_in(const char *list, const char *word, size_t size)
{
    for (const char *at = list; size > 0 && (at = memmem(at + 1, strlen(at + 1), word, size));) {
        if (at[-1] == ' ' && at[size] == ' ')
            return true;
    }
    return false;
}

/* Not an option, its number, or an assignment. */
static bool may_be_a_program(const char *path, const char *name)
{
    return *name && *path != '-' && !isdigit((unsigned char)*path) && !strchr(name, '=') &&
           !is_in(wrappers, name, strlen(name));
}

const char *jg_program_of(char program[JG_PROGRAM_BYTES], const struct jg_buffer *command)
{
    const char *found = NULL, *end = jg_buffer_text(command) + command->size;
    bool is_interpreted = false, names_module = false;
    program[0] = '\0';
    for (const char *at = jg_buffer_text(command); at < end; at += strcspn(at, separators) + 1) {
        size_t size = strcspn(at, separators);
        const char *slash = memchr(at, '=', size) ? NULL : memrchr(at, '/', size);
        const char *first = slash ? slash + 1 : at;
        char name[JG_PROGRAM_BYTES];
        jg_text_copy(name, (size_t)jg_min(at + size - first + 1, sizeof name), first);
        const char *suffix = strrchr(name, '.');
        bool is_script = is_interpreted && may_be_a_program(at, name) &&
                         (names_module || (suffix && is_in(suffixes, suffix, strlen(suffix))));
        if (is_script || !program[0] || (!found && may_be_a_program(at, name))) {
            jg_text_copy(program, JG_PROGRAM_BYTES, name);
            found = may_be_a_program(at, name) ? at : NULL;
        }
        if (is_script)
            break;
        is_interpreted |= is_in(interpreters, name, strcspn(name, "0123456789"));
        names_module = strcmp(name, "-m") == 0;
    }
    return found;
}
