/* Whether the job ran out of room on a filesystem or under a quota, and who took that room. */
#include "analysis/outcome/refusal.h"
#include "base/clock.h"
#include "base/text.h"

/* Sizes on disk and counts of written bytes differ by blocks and metadata. */
#define SLACK_KIB 256.0
#define SLACK_SHARE 0.05
/* A job that took this much, and half of the room that it found, filled even a large filesystem. */
#define MUCH_KIB (1.0 * JG_GIB / JG_KIB)

/* The weakest first. */
enum sign {
    NO_SIGN,
    ONLY_WRITTEN, /* the job wrote there lately */
    FITTED,       /* it wrote just as much as there was room for, and the room has come back */
    FULL,
};

static double written_kib(const struct jg_digest *digest)
{
    return jg_larger(jg_digest_track(digest, JG_IO_WRITTEN, JG_TREE)->high,
                     jg_digest_track(digest, JG_DISK_WRITTEN, JG_TREE)->high) /
           JG_KIB;
}

/* Another job of the same user may have written them, unless this one wrote as much. */
static bool owns_new_files(const struct jg_filesystem_record *disk, const struct jg_digest *digest)
{
    return disk->new_files > 0 && written_kib(digest) > 0 &&
           jg_real(disk->new_kib) <= (1 + SLACK_SHARE) * written_kib(digest);
}

static bool has_written_lately(const struct jg_filesystem_record *disk,
                               const struct jg_digest *digest)
{
    if (jg_is_just_before_end(digest, disk->written_us))
        return true;
    bool is_plausible = disk->is_named == 1 || jg_known(disk->pid) ||
                        jg_real(disk->new_kib) >= jg_larger(written_kib(digest) / 2, SLACK_KIB);
    return is_plausible && owns_new_files(disk, digest) &&
           jg_is_just_before_end(digest, disk->changed_us);
}

static bool is_just(double room_kib, double least_kib, double most_kib, int64_t size_kib)
{
    double left_kib = jg_larger(room_kib - most_kib, 0);
    return left_kib < (double)INT32_MAX && jg_is_out_of_space((int64_t)left_kib, size_kib) &&
           least_kib <= (1 + SLACK_SHARE) * room_kib + SLACK_KIB;
}

/* Programs delete a file that they could not finish. A refused write counts for nothing. */
static bool has_fitted(const struct jg_filesystem_record *disk, const struct jg_digest *digest)
{
    double all_kib = jg_digest_track(digest, JG_IO_WRITTEN, JG_TREE)->high / JG_KIB;
    if (!jg_known(disk->free_kib) || !(all_kib > 0))
        return false;
    if (jg_is_just_before_end(digest, disk->written_us) && jg_known(disk->first_free_kib) &&
        is_just(jg_real(disk->low_free_kib), jg_real(disk->least_after_kib),
                jg_real(disk->most_after_kib), disk->size_kib))
        return true;
    bool has_deleted =
        disk->is_named == 1 && jg_is_just_before_end(digest, disk->folder_changed_us);
    return (has_deleted || jg_known(disk->pid)) &&
           is_just(jg_real(disk->free_kib), all_kib, all_kib, disk->size_kib);
}

static bool is_full(const struct jg_filesystem_record *disk)
{
    return jg_is_out_of_space(disk->free_kib, disk->size_kib) ||
           jg_is_out_of_inodes(disk->free_inodes);
}

static enum sign sign_of(const struct jg_filesystem_record *disk,
                         const struct jg_limit_input *input)
{
    bool has_written = has_written_lately(disk, input->digest);
    /* On a filesystem that is full already, a job may not get to write a byte. */
    if (is_full(disk))
        return has_written || (input->said != JG_NO_REFUSAL && disk->is_named == 1) ? FULL
                                                                                    : NO_SIGN;
    return has_fitted(disk, input->digest) ? FITTED : has_written ? ONLY_WRITTEN : NO_SIGN;
}

static void tell_of_files(struct jg_limit_verdict *verdict, const struct jg_filesystem_record *disk,
                          bool is_own)
{
    if (!(disk->largest_kib > 0))
        return;
    struct jg_label size = jg_format_size(jg_real(disk->largest_kib) * JG_KIB);
    if (is_own || disk->is_largest_seen == 1)
        jg_limit_verdict_add(verdict, "The job's largest file there is %.200s (%s).", disk->largest,
                             size.text);
    else
        jg_limit_verdict_add(verdict,
                             "The user's largest new file there is %.200s (%s), which the job was "
                             "not seen to write.",
                             disk->largest, size.text);
}

static void tell_of_space(struct jg_limit_verdict *verdict, const struct jg_filesystem_record *disk,
                          const struct jg_digest *digest, const char *state)
{
    double size = jg_real(disk->size_kib), most = written_kib(digest);
    bool is_own = owns_new_files(disk, digest);
    double least = jg_smaller(jg_larger(jg_real(is_own ? disk->new_kib : disk->seen_kib), 0), most);
    /* A filesystem in the job's own namespace ends with it, and cannot be searched. */
    if (!jg_known(disk->new_files) && most >= jg_real(disk->first_free_kib))
        least = jg_real(disk->first_free_kib);
    double enough = jg_smaller(
        size / 2, jg_larger(jg_larger(jg_real(disk->first_free_kib) / 2, least / 2), MUCH_KIB));
    bool has_ranks = jg_allocation_has_other_ranks(&digest->allocation);
    verdict->reached.filler = least >= enough               ? JG_FILLED_BY_JOB
                              : most < enough && !has_ranks ? JG_FILLED_BY_OTHERS
                                                            : JG_FILLED_BY_UNKNOWN;
    char writer[sizeof(struct jg_process_label) + 32] = "";
    if (jg_known(disk->pid))
        snprintf(writer, sizeof writer, ", most lately by %s",
                 jg_format_process(disk->process, disk->pid).text);
    if (verdict->reached.filler == JG_FILLED_BY_JOB)
        jg_limit_verdict_add(verdict, "%s The job filled it, with %s%s.", state,
                             jg_format_size(least * JG_KIB).text, writer);
    else if (verdict->reached.filler == JG_FILLED_BY_OTHERS)
        jg_limit_verdict_add(
            verdict, "%s Other programs or older files filled it: the job wrote at most %s.", state,
            jg_format_size(most * JG_KIB).text);
    else
        jg_limit_verdict_add(verdict,
                             "%s This %s wrote %s there that could be traced, and %s in all.",
                             state, has_ranks ? "rank" : "job", jg_format_size(least * JG_KIB).text,
                             jg_format_size(most * JG_KIB).text);
    tell_of_files(verdict, disk, is_own);
}

static void tell_of_inodes(struct jg_limit_verdict *verdict,
                           const struct jg_filesystem_record *disk, const struct jg_digest *digest)
{
    verdict->reached.value = jg_real(disk->inodes);
    if (owns_new_files(disk, digest) && jg_real(disk->new_files) >= verdict->reached.value / 2)
        verdict->reached.filler = JG_FILLED_BY_JOB;
    jg_limit_verdict_add(
        verdict, "%s%.120s has used up its %.0f inodes, though %s of space is free.",
        disk->is_inode_quota == 1 ? "The quota on " : "", disk->mount, verdict->reached.value,
        jg_format_size(jg_real(disk->free_kib) * JG_KIB).text);
    if (disk->new_files > 0)
        jg_limit_verdict_add(verdict,
                             "The user made or changed at least %lld files there during the job.",
                             (long long)disk->new_files);
    jg_limit_verdict_add(verdict, "Each file takes an inode: pack small files into an archive.");
}

static void give(struct jg_limit_verdict *verdict, const struct jg_filesystem_record *disk,
                 enum sign sign, const struct jg_digest *digest)
{
    bool is_of_inodes = sign == FULL && !jg_is_out_of_space(disk->free_kib, disk->size_kib);
    bool is_quota = (is_of_inodes ? disk->is_inode_quota : disk->is_quota) == 1;
    struct jg_reached_limit *reached = &verdict->reached;
    *reached = (struct jg_reached_limit){.which = is_of_inodes
                                                      ? (is_quota ? JG_INODE_QUOTA : JG_DISK_INODES)
                                                      : (is_quota ? JG_DISK_QUOTA : JG_DISK_SPACE),
                                         .value = jg_real(disk->size_kib) * JG_KIB,
                                         .pid = disk->pid,
                                         .was_watched = true};
    jg_text_copy(reached->path, sizeof reached->path, disk->mount);
    char state[224];
    snprintf(state, sizeof state, "%s%.120s %s full, at %s.", is_quota ? "The quota on " : "",
             disk->mount, sign == FULL ? "is" : "became", jg_format_size(reached->value).text);
    if (is_of_inodes) {
        tell_of_inodes(verdict, disk, digest);
    } else if (sign == FULL) {
        tell_of_space(verdict, disk, digest, state);
    } else {
        double room_kib = jg_larger(jg_real(disk->first_free_kib), jg_real(disk->free_kib));
        bool has_filled = room_kib >= jg_smaller(jg_real(disk->size_kib) / 2, MUCH_KIB) &&
                          written_kib(digest) >= room_kib / 2;
        reached->filler = has_filled ? JG_FILLED_BY_JOB : JG_FILLED_BY_UNKNOWN;
        jg_limit_verdict_add(verdict,
                             "%s The job wrote as much as there was room for, %s in all, and its "
                             "files have been deleted since.",
                             state, jg_format_size(written_kib(digest) * JG_KIB).text);
    }
}

/* NFS, Lustre and GPFS keep their quotas to themselves, so there the job's words must do. */
static void give_unread_quota(struct jg_limit_verdict *verdict,
                              const struct jg_filesystem_record *disk)
{
    verdict->reached = (struct jg_reached_limit){
        .which = JG_DISK_QUOTA, .value = NAN, .pid = disk ? disk->pid : JG_UNKNOWN};
    jg_text_copy(verdict->reached.path, sizeof verdict->reached.path, disk ? disk->mount : "");
    jg_limit_verdict_add(verdict, "jobgauge cannot read that quota: try `quota -s`, `lfs quota` or "
                                  "`mmlsquota`. It may be on space or on the number of files.");
}

static int64_t last_use_us(const struct jg_filesystem_record *disk)
{
    return jg_max(disk->written_us, jg_max(disk->changed_us, disk->folder_changed_us));
}

bool jg_find_full_disk(const struct jg_limit_input *input, struct jg_limit_verdict *verdict)
{
    enum jg_refusal said = input->said;
    if (said != JG_NO_REFUSAL && said != JG_REFUSED_SPACE && said != JG_REFUSED_QUOTA &&
        said != JG_REFUSED_WRITE)
        return false;
    const struct jg_filesystem_record *best = NULL;
    enum sign best_sign = NO_SIGN;
    int written = 0;
    JG_EACH_ITEM (disk, &input->digest->system.filesystems, const struct jg_filesystem_record) {
        enum sign sign = sign_of(disk, input);
        written += sign == ONLY_WRITTEN;
        /* Of two that are alike, the one that changed last. */
        if (sign > best_sign ||
            (best && sign == best_sign && last_use_us(disk) > last_use_us(best))) {
            best = disk;
            best_sign = sign;
        }
    }
    if (best && best_sign >= FITTED)
        give(verdict, best, best_sign, input->digest);
    else if (said == JG_REFUSED_QUOTA)
        give_unread_quota(verdict, written == 1 ? best : NULL);
    return best_sign >= FITTED || said == JG_REFUSED_QUOTA;
}
