/* The advice as an #SBATCH line, with the options that the job was submitted with. */
#pragma once

#include "analysis/advice/advice.h"

void jg_describe_sbatch_line(struct jg_buffer *out, const struct jg_advice *advice,
                             const struct jg_allocation *allocation);
