/* The advice as an #SBATCH line, with the options that the job was submitted with. */
#pragma once

#include "analysis/advice/advice.h"
#include "base/units.h"

void jg_describe_sbatch_line(struct jg_buffer *out, const struct jg_advice *advice,
                             const struct jg_allocation *allocation);
/* "--mem-per-cpu=120M" */
struct jg_label jg_sbatch_memory_option(const struct jg_advice *advice,
                                        const struct jg_allocation *allocation);
/* Not where they were requested with --gres: Slurm does not tell a job which type that named, or
 * what else, and the line would replace those. */
bool jg_sbatch_line_has_gpus(const struct jg_advice *advice,
                             const struct jg_allocation *allocation);
