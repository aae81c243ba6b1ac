#include "recorder/stall/peers.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "recording/identity.h"
#include "recording/place.h"

/* Some filesystems keep whole seconds. */
#define CLOCK_SLACK_US (2 * JG_SECOND)
#define LEAVING_PATIENCE_US (200 * JG_MILLISECOND)

enum {
    MOST_RANKS = 1 << 20,
    /* An answer holds for this part of the threshold, in which it is renewed many times. */
    FRESH_PARTS = 4,
    SEARCHES_PER_THRESHOLD = 25,
    TAIL_BYTES = 4096,
};

static const char *const endings[] = {".busy", ".quiet"};

void jg_peers_open(struct jg_peers *peers, const struct jg_plan *plan)
{
    const struct jg_allocation *allocation = &plan->resources.allocation;
    const char *path = jg_buffer_text(&plan->path), *slash = strrchr(path, '/');
    pthread_mutex_init(&peers->lock, NULL);
    if (!jg_allocation_has_other_ranks(allocation) || allocation->rank < 0)
        return;
    peers->rank = allocation->rank;
    peers->ranks = jg_clamp(allocation->ranks, peers->rank + 1, MOST_RANKS);
    JG_AUTO_BUFFER key = {0};
    jg_job_key(&key, &plan->start, allocation);
    jg_text_copy(peers->key, sizeof peers->key, jg_buffer_text(&key));
    if (!*path || jg_text_starts(path, "/dev/") || jg_text_starts(path, "/proc/"))
        return;
    jg_buffer_printf(&peers->recordings, "%.*s", slash ? (int)(slash - path + 1) : 2,
                     slash ? path : "./");
    jg_buffer_printf(&peers->folder, "%s.stall-%08lx", jg_buffer_text(&peers->recordings),
                     crc32(0, (const Bytef *)key.data, (uInt)key.size));
}

static void name_answer(struct jg_buffer *path, const struct jg_peers *peers, bool is_quiet)
{
    jg_buffer_clear(path);
    jg_buffer_printf(path, "%s/%lld%s", jg_buffer_text(&peers->folder), (long long)peers->rank,
                     endings[is_quiet]);
}

static int64_t modified_us(const struct stat *file)
{
    return file->st_mtim.tv_sec * JG_SECOND + file->st_mtim.tv_nsec / 1000;
}

/* Returns the time on the file server's clock, or JG_UNKNOWN if nobody has asked. */
static int64_t answer(struct jg_peers *peers, bool is_quiet)
{
    JG_AUTO_BUFFER path = {0};
    name_answer(&path, peers, is_quiet);
    JG_AUTO_CLOSE fd =
        open(jg_buffer_text(&path), O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
    struct stat file;
    if (fd < 0 || futimens(fd, NULL) < 0 || fstat(fd, &file) < 0)
        return JG_UNKNOWN;
    peers->has_answered = true;
    name_answer(&path, peers, !is_quiet);
    unlink(jg_buffer_text(&path));
    return modified_us(&file);
}

static bool has_ended(const char *path, int64_t bytes)
{
    unsigned char tail[TAIL_BYTES];
    JG_AUTO_CLOSE fd = jg_open("%s", path);
    ssize_t size = pread(fd, tail, sizeof tail, jg_max(bytes - TAIL_BYTES, 0));
    for (ssize_t at = 0; at < size; at++) {
        struct jg_cursor cursor = {tail + at, tail + size, false};
        struct jg_record record;
        if (jg_get_record(&cursor, &record) == JG_RECORD_WHOLE && record.type == JG_RECORD_END)
            return true;
    }
    return false;
}

static void find_ended(struct jg_peers *peers, int64_t started_us)
{
    JG_AUTO_FOLDER folder = jg_open_folder("%s", jg_buffer_text(&peers->recordings));
    JG_AUTO_BUFFER path = {0};
    for (const char *name; (name = jg_next_name(folder));) {
        struct stat file;
        struct jg_identity identity;
        if (!jg_names_recording(name) || fstatat(dirfd(folder), name, &file, 0) < 0 ||
            !S_ISREG(file.st_mode) || modified_us(&file) < started_us - CLOCK_SLACK_US)
            continue;
        jg_buffer_clear(&path);
        jg_buffer_printf(&path, "%s%s", jg_buffer_text(&peers->recordings), name);
        if (!has_ended(jg_buffer_text(&path), file.st_size))
            continue;
        jg_identity_read(&identity, jg_buffer_text(&path));
        if (strcmp(identity.key, peers->key) == 0 && identity.rank >= 0 &&
            identity.rank < (int64_t)peers->ended.size)
            peers->ended.data[identity.rank] = 1;
    }
}

/* Marks the ranks that have a fresh answer of one kind, and returns whether there is any. */
static bool read_answers(const struct jg_peers *peers, DIR *folder, bool is_quiet,
                         int64_t oldest_us, struct jg_buffer *ranks)
{
    bool has_any = false;
    rewinddir(folder);
    for (const char *name; (is_quiet || !has_any) && (name = jg_next_name(folder));) {
        const char *ending = name;
        int64_t rank = jg_take_integer(&ending);
        struct stat file;
        if (rank >= 0 && rank < peers->ranks && strcmp(ending, endings[is_quiet]) == 0 &&
            fstatat(dirfd(folder), name, &file, 0) == 0 && modified_us(&file) >= oldest_us) {
            ranks->data[rank] = 1;
            has_any = true;
        }
    }
    return has_any;
}

static bool has_all(const struct jg_peers *peers, const struct jg_buffer *quiet)
{
    for (size_t rank = 0; rank < quiet->size; rank++) {
        if (!quiet->data[rank] && !peers->ended.data[rank])
            return false;
    }
    return true;
}

static bool make_room(struct jg_buffer *ranks, int64_t count)
{
    while ((int64_t)ranks->size < count && !ranks->failed)
        jg_buffer_add_byte(ranks, 0);
    return !ranks->failed && ranks->data;
}

enum jg_peer_verdict jg_peers_exchange(struct jg_peers *peers, struct jg_peer_question question)
{
    if (peers->folder.size == 0)
        return peers->ranks > 0 ? JG_PEERS_UNSEEN : JG_PEERS_QUIET;
    pthread_mutex_lock(&peers->lock);
    if (question.asks && !peers->has_left)
        mkdir(peers->folder.data, 0777);
    bool may_be_asked = question.age_us >= question.threshold_us / 2 && !peers->has_left;
    int64_t now_us = may_be_asked ? answer(peers, question.is_quiet) : JG_UNKNOWN;
    pthread_mutex_unlock(&peers->lock);
    if (!question.is_quiet)
        return JG_PEERS_BUSY;
    JG_AUTO_FOLDER folder = jg_open_folder("%s", peers->folder.data);
    JG_AUTO_BUFFER quiet = {0};
    if (!jg_known(now_us) || !folder || !make_room(&quiet, peers->ranks) ||
        !make_room(&peers->ended, peers->ranks))
        return JG_PEERS_UNSEEN;
    int64_t oldest_us = now_us - question.threshold_us / FRESH_PARTS - CLOCK_SLACK_US;
    if (read_answers(peers, folder, false, oldest_us, &quiet))
        return JG_PEERS_BUSY;
    read_answers(peers, folder, true, oldest_us, &quiet);
    if (!has_all(peers, &quiet) &&
        question.age_us - peers->searched_us >= question.threshold_us / SEARCHES_PER_THRESHOLD) {
        peers->searched_us = question.age_us;
        find_ended(peers, now_us - question.age_us);
    }
    return has_all(peers, &quiet) ? JG_PEERS_QUIET : JG_PEERS_UNSEEN;
}

void jg_peers_leave(struct jg_peers *peers)
{
    struct timespec deadline = jg_timespec(jg_clock_us(CLOCK_REALTIME) + LEAVING_PATIENCE_US);
    if (pthread_mutex_timedlock(&peers->lock, &deadline) != 0)
        return;
    peers->has_left = true;
    pthread_mutex_unlock(&peers->lock);
    JG_AUTO_BUFFER path = {0};
    for (int is_quiet = 0; is_quiet < 2 && peers->has_answered; is_quiet++) {
        name_answer(&path, peers, is_quiet);
        unlink(jg_buffer_text(&path));
    }
    if (peers->has_answered)
        rmdir(peers->folder.data);
}

void jg_peers_free(struct jg_peers *peers)
{
    jg_buffer_free(&peers->recordings);
    jg_buffer_free(&peers->folder);
    jg_buffer_free(&peers->ended);
}
