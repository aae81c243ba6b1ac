/* The folder that a recording goes to when the user names no file. */
#pragma once

/* jg_recording_folder(), without waiting long for a mount that hangs. */
const char *jg_folder_choose(void);
/* Makes the folder of `path`, and hides the recordings in it from git. It can block for ever.
 * Errors are left for the recording to meet. `id` is the recording's. */
void jg_folder_prepare(const char *path, const char *id);
