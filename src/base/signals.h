/* The signals that ask a long-running command to stop. */
#pragma once

/* Returns a descriptor that can be read once SIGINT, SIGTERM or SIGHUP has come; SIGHUP only if it
 * is not ignored, as under nohup. From now on a failed write raises no signal either. Call it
 * before any thread starts. */
int jg_stop_signals_open(void);
