#include "cli/summary_rank.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "analysis/catalog/identity.h"
#include "base/files.h"
#include "base/text.h"

/* A rank that starts this long after another has failed may still be of the same attempt. */
#define LAUNCH_SECONDS(allocation) ((allocation).job_id[0] ? 60.0 : 0.5)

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

bool jg_is_summary_rank(const struct jg_job *own)
{
    const struct jg_allocation *allocation = &own->lead->allocation;
    if (!jg_allocation_has_other_ranks(allocation) || !own->lead->path)
        return true;
    bool has_failed = !isnan(own->lead->failed_after);
    if (!has_failed && allocation->rank != 0)
        return false;
    JG_AUTO_BUFFER key = {0};
    JG_AUTO_BUFFER claim = {0};
    jg_job_key(&key, own->details.start, allocation);
    add_folder(&claim, own->lead->path);
    jg_buffer_printf(&claim, "/.failed-%08lx", crc32(0, (const Bytef *)key.data, (uInt)key.size));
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
