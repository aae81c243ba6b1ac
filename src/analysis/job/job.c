#include "analysis/job/job.h"

#include "analysis/digest/digest.h"

void jg_job_free(struct jg_job *job)
{
    jg_findings_free(&job->findings);
    jg_details_free(&job->details);
    jg_digest_free(&job->owned_digest);
    JG_EACH_ITEM (rank, &job->ranks, struct jg_rank)
        jg_rank_free(rank);
    struct jg_buffer *buffers[] = {&job->ranks,         &job->hosts,         &job->steps,
                                   &job->gpus,          &job->phases,        &job->phase_sums.sums,
                                   &job->process_names, &job->alerts,        &job->caveats,
                                   &job->stragglers,    &job->missing,       &job->complaints,
                                   &job->notes,         &job->ranks_by_host, &job->ranks_by_step};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
}
