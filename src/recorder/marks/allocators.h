/* The figures of frameworks' allocators, summed over the job's processes for each device. */
#pragma once

#include "recorder/marks/process.h"

/* Zero it, and set the first two. The owner frees `devices`. */
struct jg_allocators {
    struct jg_frame *frame;
    const struct jg_buffer *gpus; /* of struct jg_gpu_record */
    struct jg_buffer devices;
};

/* Call it for each process, and then jg_allocators_publish(). */
void jg_allocators_read(struct jg_allocators *allocators, struct jg_marks_process *process);
void jg_allocators_publish(struct jg_allocators *allocators);
