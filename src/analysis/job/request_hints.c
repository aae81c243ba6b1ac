#include "analysis/job/request_hints.h"

#include "analysis/job/job.h"
#include "base/text.h"

struct jg_request_hints jg_request_hints_of(const struct jg_job *job)
{
    static const char *const launchers[] = {"mpirun", "mpiexec", "orterun", "prterun",
                                            "hydra_", "blaunch", "jsrun",   "pbsdsh"};
    struct jg_request_hints hints = {0};
    JG_EACH_ITEM (gpu, &job->gpus, const struct jg_gpu_use) {
        if (!*hints.gpu_vendor || gpu->peak_bytes > 0)
            jg_text_copy(hints.gpu_vendor, sizeof hints.gpu_vendor, gpu->record.vendor);
    }
    JG_EACH_ITEM (process, &job->process_names, const struct jg_process) {
        for (size_t i = 0; i < JG_COUNT(launchers); i++)
            hints.ran_mpi |= jg_text_starts(process->name, launchers[i]);
    }
    /* A launcher that only waits may be too small to be listed. */
    JG_EACH_STRING (word, &job->details.start->command) {
        const char *name = strrchr(word, '/') ? strrchr(word, '/') + 1 : word;
        for (size_t i = 0; i < JG_COUNT(launchers); i++)
            hints.ran_mpi |= jg_text_starts(name, launchers[i]);
    }
    return hints;
}
