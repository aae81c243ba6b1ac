#include "serve/store.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "recording/place.h"
#include "recording/shipping.h"

/* A file that is written again in place does not change its folder's time. */
#define FULL_SCAN_EVERY_US (30 * JG_SECOND)

/* A whole archive may arrive at once, and a reader takes tens of KiB. */
enum {
    MOST_ENDED_READERS = 4096
};

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct jg_stored *)a)->path, ((const struct jg_stored *)b)->path);
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct jg_stored *)a)->id, ((const struct jg_stored *)b)->id);
}

static struct jg_stored *found(void *node)
{
    return node ? *(struct jg_stored **)node : NULL;
}

struct jg_stored *jg_store_find(const struct jg_store *store, const char *id)
{
    struct jg_stored key;
    jg_text_copy(key.id, sizeof key.id, id);
    return jg_id_is_plain(id) ? found(tfind(&key, &store->by_id, by_id)) : NULL;
}

/* Of two copies, the one that is complete, or else the one that a pusher can complete. */
static bool is_better(const struct jg_stored *copy, const struct jg_stored *other)
{
    if (copy->has_end != other->has_end)
        return copy->has_end;
    return copy->is_pushed != other->is_pushed ? copy->is_pushed : copy->size > other->size;
}

static void list(struct jg_store *store, struct jg_stored *stored)
{
    if (stored->is_listed || !stored->id[0])
        return;
    struct jg_stored **place = tsearch(stored, &store->by_id, by_id);
    if (!place || (*place != stored && !is_better(stored, *place)))
        return;
    (*place)->is_listed = false;
    *place = stored;
    stored->is_listed = true;
    store->is_grouped = false;
}

int jg_store_read(struct jg_store *store, struct jg_stored *stored, int fd, bool in_full)
{
    int64_t before = stored->size;
    bool had_allocation = stored->has_allocation;
    int status = jg_stored_read(stored, fd, in_full);
    store->is_grouped &= had_allocation == stored->has_allocation;
    if (stored->has_end && ++store->ended_readers > MOST_ENDED_READERS)
        jg_stored_release_reader(stored, true);
    store->pushed_bytes += stored->is_pushed ? stored->size - before : 0;
    list(store, stored);
    return status;
}

void jg_store_forget(struct jg_store *store, struct jg_stored *stored)
{
    struct jg_stored **files = JG_ITEMS(&store->files, struct jg_stored *);
    size_t last = JG_ITEM_COUNT(&store->files, struct jg_stored *) - 1;
    files[stored->place] = files[last];
    files[stored->place]->place = stored->place;
    store->files.size = last * sizeof(struct jg_stored *);

    if (stored->is_listed)
        tdelete(stored, &store->by_id, by_id);
    tdelete(stored, &store->by_path, by_path);
    store->pushed_bytes -= stored->is_pushed ? stored->size : 0;
    store->is_grouped = false;
    jg_stored_free(stored);
}

/* In a folder like /tmp, others cannot delete our files. Nor may they have us do so, by adding a
 * large one that counts against --max-size. */
static bool is_pushed(const struct jg_store *store, const char *path)
{
    struct stat file;
    return jg_text_starts(strrchr(path, '/') + 1, JG_PUSHED_PREFIX) &&
           (!jg_known(store->own_uid) ||
            (lstat(path, &file) == 0 && file.st_uid == store->own_uid));
}

static struct jg_stored *add(struct jg_store *store, const char *path)
{
    size_t count = JG_ITEM_COUNT(&store->files, struct jg_stored *);
    store->files.failed = false;
    if (count >= JG_MOST_STORED || !jg_buffer_reserve(&store->files, sizeof(struct jg_stored *)))
        return NULL;
    struct jg_stored *stored = jg_stored_new(path, is_pushed(store, path));
    if (stored && !tsearch(stored, &store->by_path, by_path)) {
        jg_stored_free(stored);
        return NULL;
    }
    if (stored) {
        stored->place = count;
        jg_buffer_add(&store->files, &stored, sizeof(struct jg_stored *));
    }
    return stored;
}

/* A recording only grows, and not after its end. */
static bool is_replaced(const struct jg_stored *stored, const struct stat *file)
{
    return jg_stored_is_behind(stored, file) &&
           (file->st_ino != stored->inode || file->st_size < stored->size || stored->has_end ||
            !stored->id[0]);
}

struct jg_stored *jg_store_look_at(struct jg_store *store, const char *path)
{
    struct jg_stored key = {.path = (char *)path};
    struct jg_stored *stored = found(tfind(&key, &store->by_path, by_path));
    struct stat file;
    bool exists = stat(path, &file) == 0 && S_ISREG(file.st_mode);
    if (!exists || !stored || is_replaced(stored, &file)) {
        JG_AUTO_BUFFER copy = {0}; /* since `path` may be the entry's own */
        jg_buffer_add_text(&copy, path);
        if (stored)
            jg_store_forget(store, stored);
        stored = exists && !copy.failed ? add(store, copy.data) : NULL;
    }
    if (!stored)
        return NULL;
    if (jg_stored_is_behind(stored, &file)) {
        JG_AUTO_CLOSE fd = open(stored->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        jg_store_read(store, stored, fd, false);
    }
    list(store, stored);
    return stored;
}

static void scan(struct jg_store *store)
{
    JG_AUTO_FOLDER listing = opendir(store->folder);
    if (!listing && errno != ENOENT)
        return;
    JG_EACH_ITEM (at, &store->files, struct jg_stored *)
        (*at)->was_seen = false;
    JG_AUTO_BUFFER path = {0};
    for (const char *name; (name = jg_next_name(listing));) {
        if (!jg_names_recording(name))
            continue;
        jg_buffer_clear(&path);
        jg_buffer_printf(&path, "%s/%s", store->folder, name);
        struct jg_stored *stored = jg_store_look_at(store, jg_buffer_text(&path));
        if (stored)
            stored->was_seen = true;
    }
    struct jg_stored **files = JG_ITEMS(&store->files, struct jg_stored *);
    for (size_t i = JG_ITEM_COUNT(&store->files, struct jg_stored *); i-- > 0;) {
        if (!files[i]->was_seen)
            jg_store_forget(store, files[i]);
    }
    JG_EACH_ITEM (at, &store->files, struct jg_stored *)
        list(store, *at);
}

static void refresh(struct jg_store *store)
{
    struct stat folder = {0};
    stat(store->folder, &folder);
    int64_t now_us = jg_now_us(), modified_us = jg_modified_us(&folder);
    if (modified_us != store->folder_modified_us ||
        now_us - store->scanned_us > FULL_SCAN_EVERY_US) {
        /* File times are coarse: a change that is still to come may have this one's time. */
        bool is_recent =
            jg_distance(jg_clock_us(CLOCK_REALTIME), modified_us) < 20 * JG_MILLISECOND;
        store->folder_modified_us = is_recent ? JG_UNKNOWN : modified_us;
        store->scanned_us = now_us;
        scan(store);
        return;
    }
    for (size_t i = JG_ITEM_COUNT(&store->files, struct jg_stored *); i-- > 0;) {
        const struct jg_stored *stored = JG_ITEMS(&store->files, struct jg_stored *)[i];
        if (!stored->is_pushed && jg_stored_is_live(stored))
            jg_store_look_at(store, stored->path);
    }
}

void jg_store_refresh(struct jg_store *store)
{
    int64_t began_us = jg_now_us();
    if (jg_budget_left(&store->refreshing, began_us) <= 0)
        return;
    refresh(store);
    store->refreshing.spent += jg_now_us() - began_us;
}

int jg_store_open_scratch(const struct jg_store *store)
{
    JG_AUTO_BUFFER path = {0};
    jg_buffer_printf(&path, "%s/.scratch-XXXXXX", store->folder);
    if (path.failed)
        return -ENOMEM;
    int fd = mkostemp(path.data, O_CLOEXEC); /* NFS has no O_TMPFILE. */
    if (fd < 0)
        return -errno;
    unlink(path.data);
    return fd;
}

mode_t jg_store_file_mode(const struct jg_store *store)
{
    struct stat folder;
    return stat(store->folder, &folder) == 0 && folder.st_mode & S_ISGID ? 0640 : 0600;
}

/* It need not be our own uid: NFS gives root's files to nobody. */
static int64_t find_own_uid(const struct jg_store *store)
{
    struct stat file;
    if (fstat(store->folder_fd, &file) < 0 || !(file.st_mode & S_ISVTX))
        return JG_UNKNOWN;
    JG_AUTO_CLOSE fd = jg_store_open_scratch(store);
    return fd >= 0 && fstat(fd, &file) == 0 ? file.st_uid : geteuid();
}

static int make_folder(const char *folder)
{
    JG_AUTO_BUFFER path = {0};
    jg_buffer_add_text(&path, folder);
    while (path.size > 1 && path.data[path.size - 1] == '/')
        path.data[--path.size] = '\0';
    int status = jg_make_folders_above(jg_buffer_text(&path));
    return status == 0 && mkdir(folder, 0700) < 0 && errno != EEXIST ? -errno : status;
}

int jg_store_open(struct jg_store *store, struct jg_error *error)
{
    int status = make_folder(store->folder);
    if (status < 0)
        return jg_fail(error, -status, "cannot create the folder %s", store->folder);
    store->folder_fd = open(store->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (store->folder_fd < 0)
        return jg_fail(error, errno, "cannot open the folder %s", store->folder);
    /* Other errors mean a file system without locks. */
    if (flock(store->folder_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
        return jg_refuse(error, "another collector is using %s: choose another --dir",
                         store->folder);
    store->own_uid = find_own_uid(store);
    store->refreshing = (struct jg_budget){.most = 100 * JG_MILLISECOND, .us_per_unit = 20};
    store->grouping = store->refreshing;
    refresh(store);
    return 0;
}
