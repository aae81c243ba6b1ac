/* The environment variables by which a user or a scheduler gives GPUs to a job. */
#ifndef JG_BASE_GPU_VARIABLES_H
#define JG_BASE_GPU_VARIABLES_H

/* Ends with NULL. */
extern const char *const jg_gpu_variables[];

#endif
