/* Opens the memory of the job's processes for the recorder, since under Yama only an ancestor may.
 * An open can block, so it is done on a thread, which ends when it is done. */
#pragma once

/* `pids` are decimal, and parted by blanks. The descriptors are sent on the socket. */
void jg_open_memories(int socket_fd, const char *pids);
/* Likewise sends the text of a thread's /proc/PID/syscall. `ids` are its process's and its own. */
void jg_read_call(int socket_fd, const char *ids);
