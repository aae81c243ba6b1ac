#include "views/model/sbatch_line.h"

#include "views/model/request_sizes.h"

void jg_describe_sbatch_line(struct jg_buffer *out, const struct jg_advice *advice,
                             const struct jg_allocation *allocation)
{
    (void)allocation;
    long long minutes = (long long)advice->seconds / 60;
    jg_buffer_printf(out, "#SBATCH --mem=%s --cpus-per-task=%.0f --time=%02lld:%02lld:00",
                     jg_request_size(advice->memory_bytes, "M", "G").text,
                     advice->cpus / advice->tasks, minutes / 60, minutes % 60);
}
