/* `run --python`: has every interpreter of the job import our package as it starts. */
#ifndef JG_CLI_PYTHON_H
#define JG_CLI_PYTHON_H

#include "base/buffer.h"

/* Appends PYTHONPATH=... for the job. Fails if the package is not installed beside this command. */
int jg_python_variable(struct jg_buffer *variable, struct jg_error *error);

#endif
