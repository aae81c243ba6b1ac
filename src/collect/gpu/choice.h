/* Which GPUs the job was given, by the user's word or by its environment. */
#pragma once

#include "collect/gpu/inventory.h"

/* False if nothing says that the job has any. */
bool jg_gpus_may_be_given(const struct jg_target *target);
/* Marks and names those that are allocated. */
void jg_gpus_choose(struct jg_gpu_inventory *board);
/* Makes a GPU the job's, by giving it a name: gpu<number> if that is free. */
void jg_gpu_adopt(struct jg_gpu_inventory *board, struct jg_gpu *gpu, int number);
/* Checks the form of the value of --gpus. */
int jg_gpus_check_list(const char *list, struct jg_error *error);

static inline bool jg_gpu_is_the_jobs(const struct jg_gpu *gpu)
{
    return gpu->state.record.device[0] != '\0';
}
