#include "cli/python.h"

#include <stdlib.h>

#include "options/installation.h"

int jg_python_variable(struct jg_buffer *variable, struct jg_error *error)
{
    char folder[PATH_MAX], package[PATH_MAX];
    int status = jg_installation_folder(folder);
    if (status < 0)
        return jg_fail(error, -status, "--python cannot find this command in /proc");
    if (!jg_installation_package(folder, package))
        return jg_refuse(
            error, "--python needs jobgauge's Python package, which is not beside this command: "
                   "install jobgauge with pip, or build it with Python's headers (python3-dev)");
    if (strchr(package, ':'))
        return jg_refuse(
            error, "--python cannot put %.300s on the PYTHONPATH, since it has a colon", package);
    const char *others = getenv("PYTHONPATH");
    jg_buffer_add_string(variable, "PYTHONPATH=%s/_boot%s%s", package, others && *others ? ":" : "",
                         others ? others : "");
    return 0;
}
