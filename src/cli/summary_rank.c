#include "cli/summary_rank.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "recording/identity.h"

/* A rank that starts this long after another has failed may still be of the same attempt. */
#define LAUNCH_SECONDS(allocation) ((allocation).job_id[0] ? 60.0 : 0.5)
/* Rank 0 may take 0.6 s to ask Slurm. The watcher waits 1.4 s for a summary. */
#define LONGEST_WAIT_FOR_RANK_0_US (800 * JG_MILLISECOND)
#define CLAIM_POLL_US (200 * JG_MILLISECOND)

static void add_folder(struct jg_buffer *out, const char *path)
{
    const char *slash = path ? strrchr(path, '/') : NULL;
    jg_buffer_printf(out, "%.*s", slash ? (int)jg_max(slash - path, 1) : 1, slash ? path : ".");
}

static double modified_at(const struct stat *file)
{
    return (double)file->st_mtim.tv_sec + (double)file->st_mtim.tv_nsec / 1e9;
}

/* An earlier attempt leaves its claim behind. Both times are by the file server's clock. */
static bool is_claimed(const char *claim, const struct jg_job *own)
{
    struct stat file, recording;
    if (stat(claim, &file) < 0)
        return false;
    utimensat(AT_FDCWD, own->lead->path, NULL, 0);
    return stat(own->lead->path, &recording) < 0 ||
           modified_at(&recording) - modified_at(&file) <
               own->totals.wall_seconds + LAUNCH_SECONDS(own->lead->allocation);
}

/* Of a job that Slurm is ending, only rank 0 knows the reason. So it has the first choice. */
static void await_rank_0(const char *claim, const struct jg_job *own)
{
    const struct jg_allocation *allocation = &own->lead->allocation;
    if (allocation->rank <= 0 || strcmp(allocation->scheduler, "slurm") != 0 ||
        !jg_known(own->outcome.stopped_us) || own->outcome.was_stopped_by_alert)
        return;
    int64_t until_us = jg_now_us() + LONGEST_WAIT_FOR_RANK_0_US;
    while (!is_claimed(claim, own) && jg_now_us() + CLAIM_POLL_US / 2 < until_us)
        usleep(CLAIM_POLL_US);
}

/* Each attempt has a summary, however soon it follows the one before. */
static void add_attempt(struct jg_buffer *key)
{
    static const char *const counts[] = {"TORCHELASTIC_RESTART_COUNT", "SLURM_RESTART_COUNT"};
    for (size_t i = 0; i < JG_COUNT(counts); i++) {
        const char *count = getenv(counts[i]);
        jg_buffer_printf(key, "/%s", count ? count : "0");
    }
}

void jg_name_ranks_file(struct jg_buffer *path, const struct jg_job *own, const char *purpose)
{
    JG_AUTO_BUFFER key = {0};
    jg_job_key(&key, own->details.start, &own->lead->allocation);
    add_attempt(&key);
    add_folder(path, own->lead->path);
    jg_buffer_printf(path, "/.%s-%08lx", purpose,
                     crc32(0, (const Bytef *)key.data, (uInt)key.size));
}

bool jg_is_summary_rank(const struct jg_job *own)
{
    const struct jg_allocation *allocation = &own->lead->allocation;
    if (!jg_allocation_has_other_ranks(allocation) || !own->lead->path)
        return true;
    bool has_failed = !isnan(own->lead->failed_after);
    if (!has_failed && allocation->rank != 0)
        return false;
    JG_AUTO_BUFFER claim = {0};
    jg_name_ranks_file(&claim, own, "failed");
    await_rank_0(jg_buffer_text(&claim), own);
    if (is_claimed(jg_buffer_text(&claim), own))
        return false;
    if (!has_failed)
        return true;
    if (access(jg_buffer_text(&claim), F_OK) == 0 && !is_claimed(jg_buffer_text(&claim), own))
        unlink(jg_buffer_text(&claim));
    JG_AUTO_CLOSE fd = open(jg_buffer_text(&claim), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return fd >= 0 || (errno != EEXIST && allocation->rank == 0);
}

void jg_summary_rank_add_remark(struct jg_buffer *out, const struct jg_job *own)
{
    const struct jg_allocation *allocation = &own->lead->allocation;
    if (!jg_allocation_has_other_ranks(allocation))
        return;
    JG_AUTO_BUFFER folder = {0};
    JG_AUTO_BUFFER line = {0};
    add_folder(&folder, own->lead->path);
    jg_buffer_printf(&line, "This was rank %lld of %lld, on %s. For all of them: jobgauge report ",
                     (long long)allocation->rank, (long long)allocation->ranks, own->lead->host);
    jg_text_add_shell_word(&line, jg_buffer_text(&folder));
    jg_buffer_add_text(out, "\n  ");
    jg_text_add_printable(out, jg_buffer_text(&line), PATH_MAX);
    jg_buffer_add_byte(out, '\n');
}
