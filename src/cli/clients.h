/* Detects commands such as srun and docker, whose job runs under a daemon, unmeasured. */
#pragma once

#include "base/buffer.h"

/* Appends a warning with the right command, if this is one of them. */
void jg_describe_client(struct jg_buffer *out, char *const *command);
