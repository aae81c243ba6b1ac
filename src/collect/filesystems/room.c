#include "collect/filesystems/room.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

/* From Linux 5.14, with the same number on every architecture. */
#ifndef SYS_quotactl_fd
#define SYS_quotactl_fd 443
#endif

#define MOST (UINT64_C(1) << 50)

enum {
    /* ext4 keeps 2% of its blocks, up to this many, even from root. */
    EXT4_KEPT_BLOCKS = 4096,
    EXT4_KEPT_PARTS = 50,
};

static int64_t bounded(uint64_t value)
{
    return (int64_t)(value < MOST ? value : MOST);
}

static int64_t kib_of(uint64_t blocks, const struct statfs *mount)
{
    double bytes = (double)blocks * (double)(mount->f_frsize ? mount->f_frsize : mount->f_bsize);
    return (int64_t)jg_smaller(bytes / JG_KIB, (double)MOST);
}

static uint64_t free_blocks(const struct statfs *mount, uid_t user)
{
    if (user != 0 || mount->f_type != EXT4_SUPER_MAGIC)
        return mount->f_bavail;
    int64_t kept = jg_min(bounded(mount->f_blocks) / EXT4_KEPT_PARTS, EXT4_KEPT_BLOCKS);
    return (uint64_t)jg_max(bounded(mount->f_bfree) - kept, bounded(mount->f_bavail));
}

/* A soft limit holds once its time of grace has run out. 0 for none. */
static int64_t limit_in_force(uint64_t hard, uint64_t soft, uint64_t grace_ends)
{
    bool is_over = grace_ends > 0 && bounded(grace_ends) <= jg_clock_us(CLOCK_REALTIME) / JG_SECOND;
    return bounded(soft > 0 && is_over ? soft : hard);
}

static void apply_quota(int fd, const struct jg_volume *volume, int type, unsigned id,
                        struct jg_room *room)
{
    struct dqblk quota = {0};
    int command = (int)((unsigned)Q_GETQUOTA << SUBCMDSHIFT | (unsigned)type);
    /* The older call needs the device, which a container seldom shows. */
    if (!(volume->source[0] == '/' &&
          quotactl(command, volume->source, (int)id, (char *)&quota) == 0) &&
        syscall(SYS_quotactl_fd, fd, command, id, &quota) < 0)
        return;
    int64_t kib = limit_in_force(quota.dqb_bhardlimit, quota.dqb_bsoftlimit, quota.dqb_btime);
    int64_t left = jg_max(kib - bounded(quota.dqb_curspace / JG_KIB), 0);
    if (kib > 0 && left < room->free_kib) {
        room->size_kib = kib;
        room->free_kib = left;
        room->is_quota = true;
    }
    int64_t inodes = limit_in_force(quota.dqb_ihardlimit, quota.dqb_isoftlimit, quota.dqb_itime);
    left = jg_max(inodes - bounded(quota.dqb_curinodes), 0);
    if (inodes > 0 && left < jg_or(room->free_inodes, INT64_MAX)) {
        room->inodes = inodes;
        room->free_inodes = left;
        room->is_inode_quota = true;
    }
}

bool jg_room_read(const char *path, const struct jg_volume *volume, uid_t user, gid_t group,
                  struct jg_room *room)
{
    JG_AUTO_CLOSE fd = open(path, O_PATH | O_CLOEXEC);
    struct statfs mount;
    if (fstatfs(fd, &mount) < 0 || mount.f_blocks == 0)
        return false;
    *room = (struct jg_room){.size_kib = kib_of(mount.f_blocks, &mount),
                             .free_kib = kib_of(free_blocks(&mount, user), &mount),
                             .inodes = mount.f_files ? bounded(mount.f_files) : JG_UNKNOWN,
                             .free_inodes = mount.f_files ? bounded(mount.f_ffree) : JG_UNKNOWN,
                             .type = (int64_t)mount.f_type};
    struct stat folder;
    if (volume->is_local && fstat(fd, &folder) == 0)
        room->changed_unix_us = jg_timespec_us(folder.st_mtim);
    /* Quotas do not hold for root. */
    if (user != 0) {
        apply_quota(fd, volume, USRQUOTA, user, room);
        apply_quota(fd, volume, GRPQUOTA, group, room);
    }
    return true;
}
