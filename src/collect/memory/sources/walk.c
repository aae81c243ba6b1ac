#include "collect/memory/sources/walk.h"

#include <fts.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/number.h"

enum {
    /* A walk takes about a microsecond for each entry, and holds up the next sample. */
    MOST_ENTRIES = 200000,
};

struct walk {
    struct jg_job_files *job_files;
    int entries;
    int64_t grown_kib;
    struct jg_walked_file missing[JG_WALK_SAMPLES]; /* of the previous walk's samples */
};

static FTS *open_tree(char *path)
{
    return fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
}

/* The next file of this owner, outside the folders that count by themselves. */
static FTSENT *next_file(struct walk *walk, FTS *tree, uid_t owner)
{
    for (FTSENT *entry; tree && ++walk->entries < MOST_ENTRIES && (entry = fts_read(tree));) {
        const struct stat *status = entry->fts_statp;
        if (entry->fts_info == FTS_F && status->st_uid == owner)
            return entry;
        if (entry->fts_info == FTS_D && entry->fts_level > 0 &&
            (status->st_uid != owner ||
             jg_job_files_find(walk->job_files, status->st_dev, status->st_ino)))
            fts_set(tree, entry, FTS_SKIP);
    }
    return NULL;
}

/* The owner's new files under it that are not counted by themselves. */
static int64_t add_up(struct walk *walk, struct jg_tmpfs_file *top)
{
    struct jg_job_files *job_files = walk->job_files;
    FTS *tree = open_tree(top->path);
    int64_t bytes = 0;
    for (FTSENT *entry; (entry = next_file(walk, tree, top->owner));) {
        const struct stat *status = entry->fts_statp;
        if (status->st_ctime < job_files->began_unix_us / JG_SECOND ||
            !jg_tmpfs_is_new(entry->fts_path, job_files->began_unix_us))
            continue;
        size_t place = status->st_ino % JG_WALK_SAMPLES;
        job_files->samples[place] = (struct jg_walked_file){status->st_ino, status->st_nlink};
        if (memcmp(&walk->missing[place], &job_files->samples[place], sizeof *walk->missing) == 0)
            walk->missing[place].inode = 0;
        if (!jg_job_files_find(job_files, status->st_dev, status->st_ino))
            bytes += status->st_blocks * S_BLKSIZE / jg_max((int64_t)status->st_nlink, 1);
    }
    if (tree)
        fts_close(tree);
    return bytes / JG_KIB;
}

static void add_up_all(struct walk *walk)
{
    struct jg_job_files *job_files = walk->job_files;
    memcpy(walk->missing, job_files->samples, sizeof walk->missing);
    memset(job_files->samples, 0, sizeof job_files->samples);
    job_files->has_folders = job_files->is_walk_due = false;
    walk->entries = 0;
    JG_EACH_ITEM (file, &job_files->files, struct jg_tmpfs_file) {
        if (!file->is_folder)
            continue;
        int64_t kib = add_up(walk, file);
        walk->grown_kib += kib - file->kib;
        file->kib = kib;
        job_files->walked = *file;
        job_files->has_folders = true;
    }
}

/* Adds the deepest folder that holds all of the missing files that still exist. */
static bool follow_missing(struct walk *walk)
{
    struct jg_job_files *job_files = walk->job_files;
    struct jg_tmpfs_file file = job_files->walked, folder = {0}, first = {0};
    bool is_any_missing = false;
    for (int i = 0; i < JG_WALK_SAMPLES; i++)
        is_any_missing |= walk->missing[i].inode != 0;
    if (!is_any_missing)
        return false;
    jg_tmpfs_climb_mount(file.path, file.device);
    FTS *tree = open_tree(file.path);
    for (FTSENT *entry; (entry = next_file(walk, tree, file.owner));) {
        ino_t inode = entry->fts_statp->st_ino;
        if (walk->missing[inode % JG_WALK_SAMPLES].inode != inode ||
            jg_job_files_find(job_files, file.device, inode))
            continue;
        /* A walk lists a folder's files together, so the first and the last span them all. */
        jg_tmpfs_set_path(&file, entry->fts_path);
        first = first.path[0] ? first : file;
    }
    if (tree)
        fts_close(tree);
    return first.path[0] &&
           jg_tmpfs_find_folder(&file, &first, job_files->began_unix_us, &folder) &&
           jg_job_files_add(job_files, &folder);
}

int64_t jg_walk_folders(struct jg_job_files *job_files, int64_t written_kib)
{
    struct walk walk = {.job_files = job_files};
    job_files->written_at_walk_kib = written_kib;
    add_up_all(&walk);
    if (follow_missing(&walk))
        add_up_all(&walk);
    return walk.grown_kib;
}
