#include "serve/sync.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "recording/shipping.h"

/* These two return an errno, or 0. */
static int sync_folder(const char *path)
{
    JG_AUTO_CLOSE fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    /* EINVAL is from a file system whose folders have nothing to sync, such as SMB. */
    return fd < 0 || (fsync(fd) < 0 && errno != EINVAL) ? errno : 0;
}

/* Any of them may be as new as the collector's own, but not one that we may not read. */
static int sync_folders_above(const char *folder)
{
    char path[PATH_MAX];
    struct stat below, above;
    if (stat(folder, &below) < 0)
        return errno;
    for (size_t length = (size_t)snprintf(path, sizeof path, "%s", folder);
         length + sizeof "/.." <= sizeof path; length += strlen("/.."), below = above) {
        memcpy(path + length, "/..", sizeof "/..");
        if (stat(path, &above) < 0 || above.st_dev != below.st_dev || above.st_ino == below.st_ino)
            break;
        int code = sync_folder(path);
        if (code && code != EACCES)
            return code;
    }
    return 0;
}

/* The file is opened anew, so that thousands of waiting uploads take no descriptors. */
static void sync_file(struct jg_request *request)
{
    struct jg_sync *sync = &request->sync;
    if (sync->code)
        return;
    int fd = open(jg_buffer_text(&sync->path), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    sync->code = fd < 0 || fdatasync(fd) < 0 ? errno : 0;
    jg_close(&fd);
    if (!sync->code && sync->with_folder)
        sync->code = sync_folder(sync->folder);
    if (!sync->code && sync->with_folders_above)
        sync->code = sync_folders_above(sync->folder);
}

void jg_sync_begin(struct jg_request *request, struct jg_stored *stored, int64_t old_size, int code)
{
    if (stored->synced_size >= stored->size)
        return;
    request->sync = (struct jg_sync){.is_wanted = true,
                                     .folder = request->store->folder,
                                     .with_folder = stored->synced_size == 0,
                                     .with_folders_above = !request->store->is_folder_synced,
                                     .old_size = old_size,
                                     .size = stored->size,
                                     .code = code};
    jg_buffer_add_text(&request->sync.path, stored->path);
    stored->is_syncing = !request->sync.path.failed;
    request->deferred = sync_file;
}

/* After a failed write the kernel takes the pages for clean, and a second sync would succeed
 * without them. So the new bytes must come again, and the old ones must be read from the disk. */
static void take_back(struct jg_store *store, struct jg_stored *stored, const struct jg_sync *sync)
{
    bool has_written = sync->size > sync->old_size;
    JG_AUTO_CLOSE fd = open(stored->path, (has_written ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (has_written && sync->old_size == 0)
        unlink(stored->path);
    else if (has_written)
        (void)!ftruncate(fd, sync->old_size);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    jg_store_forget(store, stored);
    jg_store_look_at(store, sync->path.data);
}

void jg_sync_end(struct jg_request *request)
{
    const struct jg_sync *sync = &request->sync;
    struct jg_stored *stored = jg_store_look_at(request->store, jg_buffer_text(&sync->path));
    bool is_same_file = stored && stored->is_syncing;
    if (is_same_file && !sync->code) {
        stored->is_syncing = false;
        stored->synced_size = sync->size;
        request->store->is_folder_synced = true;
        return;
    }
    if (is_same_file)
        take_back(request->store, stored, sync);
    jg_buffer_clear(&request->headers);
    jg_request_refuse_for_disk(request, sync->code ? sync->code : ESTALE);
}

static int64_t intact_size(int fd)
{
    JG_AUTO_BUFFER chunk = {0};
    if (!jg_buffer_reserve(&chunk, JG_LARGEST_UPLOAD))
        return 0;
    for (int64_t size = 0;;) {
        ssize_t got = pread(fd, chunk.data, JG_LARGEST_UPLOAD, size);
        if (got < 0)
            return 0;
        size_t whole = jg_find_whole_records(chunk.data, (size_t)got, size == 0).size;
        if (whole == 0)
            return size;
        size += (int64_t)whole;
    }
}

bool jg_sync_repair(const struct jg_stored *stored)
{
    const struct jg_reader *reader = stored->reader;
    if (!stored->is_pushed || stored->synced_size > 0 || stored->has_end || !reader ||
        (reader->damage.skipped_bytes == 0 && reader->pending.size == 0))
        return false;
    JG_AUTO_CLOSE fd = open(stored->path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    int64_t intact = intact_size(fd);
    /* Damage further back is not of the last upload, and acknowledged bytes follow it. */
    return intact > 0 && stored->size - intact <= JG_LARGEST_UPLOAD && ftruncate(fd, intact) == 0;
}
