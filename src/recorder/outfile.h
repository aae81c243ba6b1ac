/* The file of a recording, and its folder. Unless it says otherwise, any of these calls can block
 * for ever, on a mount that hangs. */
#pragma once

#include "base/buffer.h"

/* Creates the file and any folders above it. Returns the descriptor, or -errno: -EEXIST and
 * -EISDIR are the user's mistakes. A pipe or a device is opened as it is.
 *
 * Where it can, the file appears with `beginning` in it, so that no kill leaves it empty; and then
 * that buffer is emptied. `id` is the recording's. */
int jg_outfile_open(const char *path, bool overwrite, const char *id, struct jg_buffer *beginning,
                    struct jg_error *error);
/* Writes `bytes` and removes them from the buffer. After a failure the rest is still there. */
int jg_outfile_write(int fd, const char *path, struct jg_buffer *bytes, struct jg_error *error);
/* Whether the file still has a name. If it has been moved, `path` becomes the new one. */
bool jg_outfile_follow(int fd, struct jg_buffer *path);
/* Copies a file that has been deleted back to `path`, unless another has taken its place. */
int jg_outfile_restore(int fd, const char *path, const char *id, struct jg_error *error);
/* The descriptor that a path such as /dev/stdout or /dev/fd/63 stands for, or -1. */
int jg_outfile_descriptor(const char *path);

/* The folder for when the user names no file: jg_recording_folder(), without waiting long for a
 * mount that hangs. */
const char *jg_folder_choose(void);
/* Makes the folder of `path`, and hides the recordings in it from git.
 * Errors are left for the recording to meet. `id` is the recording's. */
void jg_folder_prepare(const char *path, const char *id);
