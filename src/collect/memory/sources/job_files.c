#include "collect/memory/sources/job_files.h"

#include <fts.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "base/clock.h"

enum {
    MOST_FILES = 1024,
    MOST_ENTRIES_SEARCHED = 10000,
    /* A larger file is open for long enough to be found by itself. */
    SMALL_FILE_KIB = 16 << 10,
    /* After so many files in a row that were deleted rather than moved, few are searched for. */
    FREE_SEARCHES = 8,
    SEARCH_EVERY = 32,
    /* A walk takes about a microsecond for each entry, and holds up the next sample. */
    MOST_ENTRIES_WALKED = 200000,
};

static size_t count_of(const struct jg_job_files *job_files)
{
    return JG_ITEM_COUNT(&job_files->files, struct jg_tmpfs_file);
}

/* Where it is, or belongs. */
static size_t place_of(const struct jg_job_files *job_files, dev_t device, uint64_t inode)
{
    size_t low = 0;
    for (size_t high = count_of(job_files); low < high;) {
        size_t middle = (low + high) / 2;
        const struct jg_tmpfs_file *file =
            &JG_ITEMS(&job_files->files, struct jg_tmpfs_file)[middle];
        if (file->device != device ? file->device < device : file->inode < inode)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct jg_tmpfs_file *jg_job_files_find(const struct jg_job_files *job_files, dev_t device,
                                        uint64_t inode)
{
    size_t place = place_of(job_files, device, inode);
    if (place == count_of(job_files))
        return NULL;
    struct jg_tmpfs_file *file = &JG_ITEMS(&job_files->files, struct jg_tmpfs_file)[place];
    return file->device == device && file->inode == inode ? file : NULL;
}

static void forget_smallest(struct jg_job_files *job_files)
{
    struct jg_tmpfs_file *files = JG_ITEMS(&job_files->files, struct jg_tmpfs_file);
    size_t smallest = 0;
    for (size_t i = 1; i < count_of(job_files); i++) {
        if (files[smallest].is_folder ||
            (!files[i].is_folder && files[i].kib < files[smallest].kib))
            smallest = i;
    }
    jg_buffer_remove(&job_files->files, &files[smallest], sizeof *files);
}

static bool insert(struct jg_job_files *job_files, const struct jg_tmpfs_file *file)
{
    if (count_of(job_files) == MOST_FILES)
        forget_smallest(job_files);
    size_t count = count_of(job_files);
    size_t place = place_of(job_files, file->device, file->inode);
    jg_buffer_add(&job_files->files, file, sizeof *file);
    if (count_of(job_files) == count)
        return false;
    struct jg_tmpfs_file *files = JG_ITEMS(&job_files->files, struct jg_tmpfs_file);
    memmove(files + place + 1, files + place, (count - place) * sizeof *files);
    files[place] = *file;
    return true;
}

static struct jg_tmpfs_file *find_folder_above(const struct jg_job_files *job_files,
                                               const struct jg_tmpfs_file *file)
{
    struct jg_tmpfs_file *deepest = NULL;
    JG_EACH_ITEM (folder, &job_files->files, struct jg_tmpfs_file) {
        size_t length = folder->is_folder ? strlen(folder->path) : 0;
        if (length > 0 && strncmp(folder->path, file->path, length) == 0 &&
            file->path[length] == '/' && (!deepest || length > strlen(deepest->path)))
            deepest = folder;
    }
    return deepest;
}

static bool add_folder(struct jg_job_files *job_files, const struct jg_tmpfs_file *folder)
{
    if (jg_job_files_find(job_files, folder->device, folder->inode))
        return false;
    job_files->has_folders = job_files->is_walk_due = true;
    return insert(job_files, folder);
}

/* A log or a lock may lie in a folder that others fill. One file after another shows that the job
 * is filling it. The earlier one may have been moved since, to the folder that is really filled. */
static void consider_folder(struct jg_job_files *job_files, const struct jg_tmpfs_file *file)
{
    struct jg_tmpfs_file earlier = job_files->latest, folder;
    job_files->latest = *file;
    int entries_left = job_files->failed_searches < FREE_SEARCHES ||
                               ++job_files->skipped_searches % SEARCH_EVERY == 0
                           ? MOST_ENTRIES_SEARCHED
                           : 0;
    if (!earlier.path[0] || jg_tmpfs_is_open(&earlier))
        return;
    bool is_there = jg_tmpfs_measure(&earlier, job_files->began_unix_us, &entries_left);
    job_files->failed_searches = is_there ? 0 : job_files->failed_searches + 1;
    if (!is_there || earlier.kib == 0 ||
        (find_folder_above(job_files, &earlier) && find_folder_above(job_files, file)) ||
        !jg_tmpfs_find_folder(file, &earlier, job_files->began_unix_us, &folder) ||
        (!folder.is_new && earlier.kib > SMALL_FILE_KIB))
        return;
    add_folder(job_files, &folder);
}

bool jg_job_files_add(struct jg_job_files *job_files, const struct jg_tmpfs_file *file)
{
    if (file->is_folder)
        return !find_folder_above(job_files, file) && add_folder(job_files, file);
    struct jg_tmpfs_file *known = jg_job_files_find(job_files, file->device, file->inode);
    if (known) {
        known->was_open |= file->was_open;
        known->was_written |= file->was_written;
        known->is_own |= file->is_own;
        known->is_sure |= file->is_sure;
        known->others_kib = known->is_own ? 0 : known->others_kib;
        memcpy(known->path, file->path, sizeof known->path);
        memcpy(known->link, file->link, sizeof known->link);
        return false;
    }
    /* The last walk may have counted it, and larger than it was when it was seen open. */
    struct jg_tmpfs_file *above = find_folder_above(job_files, file), now = *file;
    if (above) {
        jg_tmpfs_measure(&now, job_files->began_unix_us, &(int){0});
        above->kib = jg_max(above->kib - now.kib, 0);
        job_files->is_walk_due = true;
    }
    if (file->was_open && file->is_own && file->path[0])
        consider_folder(job_files, file);
    return insert(job_files, file);
}

/* A folder that has been emptied must not count until the next walk. */
static int64_t used_on_mount_kib(const struct jg_tmpfs_file *folder)
{
    struct statfs mount;
    return statfs(folder->path, &mount) == 0 && mount.f_blocks > 0
               ? (int64_t)(mount.f_blocks - mount.f_bfree) * mount.f_bsize / JG_KIB
               : INT64_MAX;
}

int64_t jg_job_files_measure(struct jg_job_files *job_files)
{
    int64_t lost_kib = 0;
    size_t kept = 0;
    int entries_left = MOST_ENTRIES_SEARCHED;
    JG_EACH_ITEM (file, &job_files->files, struct jg_tmpfs_file) {
        /* A walk finds the small ones again. */
        bool is_sought = file->is_folder ||
                         (!job_files->has_folders && job_files->failed_searches < FREE_SEARCHES) ||
                         file->kib >= SMALL_FILE_KIB;
        bool is_there =
            jg_tmpfs_measure(file, job_files->began_unix_us, is_sought ? &entries_left : &(int){0});
        if (is_there && file->is_folder)
            file->kib = jg_min(file->kib, used_on_mount_kib(file));
        if (is_there)
            memmove(&JG_ITEMS(&job_files->files, struct jg_tmpfs_file)[kept++], file, sizeof *file);
        else if (!file->is_folder)
            lost_kib = jg_max(lost_kib, file->length_kib);
        job_files->is_walk_due |= !is_there && job_files->has_folders;
    }
    job_files->files.size = kept * sizeof(struct jg_tmpfs_file);
    return lost_kib;
}

/* A walk adds up the files in the folders that the job fills. It remembers a sample of them. Where
 * those turn up next, after a move or as hard links, is a folder of the job's too. */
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
    for (FTSENT *entry;
         tree && ++walk->entries < MOST_ENTRIES_WALKED && (entry = fts_read(tree));) {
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
