/* A shell catches signals for its own ends too: SIGINT while it waits for a command, and in bash
 * every fatal one once there is an EXIT trap. So only its script tells what it has a trap for. */
#ifndef JG_RECORDER_ALERTS_TRAPS_H
#define JG_RECORDER_ALERTS_TRAPS_H

#include <stdbool.h>
#include <sys/types.h>

bool jg_is_shell(pid_t pid);
/* Of the script that a shell was started with, and not those that it sources. */
bool jg_shell_traps(pid_t pid, int signal);

#endif
