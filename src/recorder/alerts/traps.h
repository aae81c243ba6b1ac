/* Reads a shell's script to find which signals it traps. /proc cannot tell, since a shell also
 * catches signals for its own ends: SIGINT while it waits for a command, and in bash every fatal
 * one once there is an EXIT trap. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

enum jg_handling {
    JG_DOES_NOT_HANDLE,
    JG_MAY_HANDLE,
    JG_HANDLES,
};

bool jg_is_shell(pid_t pid);
/* By what a shell has read so far of its own script, and not of those that it sources. A trap is
 * clear only beside a `wait`: else it would not run until the job's program has ended. */
enum jg_handling jg_shell_handling(pid_t pid, int signal);
