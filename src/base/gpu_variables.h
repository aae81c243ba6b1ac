/* The environment variables by which a user or a scheduler gives GPUs to a job. */
#pragma once

/* Ends with NULL. */
extern const char *const jg_gpu_variables[];
