/* Whose the processes on a GPU are, and so what the job's part of it is. */
#ifndef JG_COLLECT_GPU_OWNERS_H
#define JG_COLLECT_GPU_OWNERS_H

#include "collect/gpu/board.h"

/* Call after the survey of a GPU: it adopts one that the job turns out to use. */
void jg_gpu_find_owners(struct jg_gpu_board *board, struct jg_gpu *gpu);
/* Call after its figures are read: it adds those of the job. */
void jg_gpu_share_out(struct jg_gpu_board *board, struct jg_gpu *gpu);

#endif
