/* Adds up the files in the folders that the job fills. It remembers a sample of them. Where those
 * turn up next, after a move or as hard links, is a folder of the job's too. */
#pragma once

#include "collect/memory/sources/job_files.h"

/* Sets the size of each folder. `written_kib` is all that the job has written so far. Returns by
 * how much they have grown. */
int64_t jg_walk_folders(struct jg_job_files *job_files, int64_t written_kib);
