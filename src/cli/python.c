#include "cli/python.h"

#include <stdlib.h>

#include "options/installation.h"

static int find_package(const char *purpose, char folder[PATH_MAX], char package[PATH_MAX],
                        struct jg_error *error)
{
    int status = jg_installation_folder(folder);
    if (status < 0)
        return jg_fail(error, -status, "%s cannot find this command in /proc", purpose);
    if (!jg_installation_package(folder, package))
        return jg_refuse(error,
                         "%s needs jobgauge's Python package, which is not beside this command: "
                         "install jobgauge with pip, or build it with Python's headers "
                         "(python3-dev)",
                         purpose);
    return 0;
}

int jg_python_variable(const char *purpose, struct jg_buffer *variable, struct jg_error *error)
{
    char folder[PATH_MAX], package[PATH_MAX];
    if (find_package(purpose, folder, package, error) < 0)
        return -error->code;
    if (strchr(package, ':'))
        return jg_refuse(error, "%s cannot put %.300s on the PYTHONPATH, since it has a colon",
                         purpose, package);
    const char *others = getenv("PYTHONPATH");
    jg_buffer_add_string(variable, "PYTHONPATH=%s/_boot%s%s", package, others && *others ? ":" : "",
                         others ? others : "");
    return 0;
}

static bool is_python(const char *program)
{
    const char *name = basename(program);
    return strncmp(name, "python", strlen("python")) == 0 &&
           !name[strlen("python") + strspn(name + strlen("python"), "0123456789.")];
}

int jg_python_logging(const struct jg_arguments *arguments, const struct jg_option *option,
                      const char *program, struct jg_logging *logging, struct jg_error *error)
{
    char folder[PATH_MAX], package[PATH_MAX];
    if (find_package("logging to a tracker", folder, package, error) < 0)
        return -error->code;
    if (program && is_python(program))
        jg_buffer_add_string(&logging->pythons, "%s", program);
    jg_buffer_add_string(&logging->pythons, "python3");
    /* In an environment that is not activated. */
    jg_buffer_add_string(&logging->pythons, "%s/python3", folder);
    jg_buffer_add_string(&logging->words, "%s/_boot/jobgauge_logger.py", package);
    JG_EACH_GIVEN (given, arguments) {
        if (given->option == option)
            jg_buffer_add_string(&logging->words, "--to=%s", given->value);
    }
    return 0;
}

void jg_python_logging_free(struct jg_logging *logging)
{
    jg_buffer_free(&logging->pythons);
    jg_buffer_free(&logging->words);
}
