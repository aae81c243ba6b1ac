/* Short names for the files of Python frames. They may hold any bytes. */
#pragma once

#include "recording/stack_table.h"

/* The length of the folder that holds all the user's files, with its last slash; or 0. */
size_t jg_user_folder_length(const struct jg_stack_table *table);
/* A library's file as it is imported, "torch/nn/module.py", or the user's without that folder. */
const char *jg_short_file(struct jg_code_frame frame, size_t user_folder_length);
