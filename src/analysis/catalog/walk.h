/* Finds the recordings below a folder, at any depth. */
#pragma once

#include "base/buffer.h"

/* Appends their paths as strings. What cannot be opened is among them, so that reading it says why.
 * It leaves out hidden folders and links to folders, such as a file server's snapshots and loops.
 */
void jg_walk_folder(const char *folder, struct jg_buffer *paths);
