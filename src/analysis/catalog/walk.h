/* Finds the recordings below a folder, at any depth. */
#pragma once

#include "base/buffer.h"

/* Appends their paths as strings, and a sentence for each folder that cannot be read. It leaves out
 * hidden folders and links to folders, such as a file server's snapshots and loops. */
void jg_walk_folder(const char *folder, struct jg_buffer *paths, struct jg_buffer *complaints);
