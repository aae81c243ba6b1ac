#include "cli/last_rank.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/job/submission.h"
#include "base/files.h"
#include "cli/summary_rank.h"

#define PURPOSE "advised"

enum {
    /* Each rank that ends after rank 0 reads the recordings of all. */
    MOST_RANKS = 64
};

static bool is_few_ranks(const struct jg_job *own)
{
    const struct jg_allocation *allocation = &own->lead->allocation;
    return jg_allocation_has_other_ranks(allocation) && allocation->ranks <= MOST_RANKS &&
           own->lead->path && own->outcome.kind == JG_OUTCOME_SUCCESS;
}

static bool is_unfinished(const struct jg_job *own)
{
    return !own->submission || own->submission->task_count == 0 || own->submission->lacks_ranks ||
           jg_has_running_ranks(own->submission, own);
}

void jg_last_rank_leave_advice(const struct jg_job *own)
{
    if (!is_few_ranks(own) || !is_unfinished(own) || isnan(own->advice.memory_bytes))
        return;
    JG_AUTO_BUFFER path = {0};
    jg_name_ranks_file(&path, own, PURPOSE);
    JG_AUTO_CLOSE fd =
        open(jg_buffer_text(&path), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (fd >= 0)
        dprintf(fd, "%.0f %.0f %.0f\n", own->advice.memory_bytes, own->advice.cpus,
                own->advice.seconds);
}

bool jg_last_rank_is_awaited(const struct jg_job *own)
{
    if (!is_few_ranks(own))
        return false;
    JG_AUTO_BUFFER path = {0};
    jg_name_ranks_file(&path, own, PURPOSE);
    return access(jg_buffer_text(&path), F_OK) == 0;
}

bool jg_last_rank_must_correct(const struct jg_job *own)
{
    JG_AUTO_BUFFER path = {0};
    JG_AUTO_BUFFER figures = {0};
    jg_name_ranks_file(&path, own, PURPOSE);
    if (is_unfinished(own) || jg_read_path(&figures, "%s", jg_buffer_text(&path)) < 0 ||
        unlink(jg_buffer_text(&path)) < 0)
        return false;
    const char *at = jg_buffer_text(&figures);
    bool needs_more = own->advice.memory_bytes > jg_real(jg_take_integer(&at));
    needs_more |= own->advice.cpus > jg_real(jg_take_integer(&at));
    return needs_more || own->advice.seconds > jg_real(jg_take_integer(&at));
}
