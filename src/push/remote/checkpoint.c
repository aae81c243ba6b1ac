#include "push/remote/checkpoint.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/number.h"

static void add_name(struct jg_buffer *path, const struct jg_start *start, const char *url)
{
    /* A hash, since a URL's query may hold a password. */
    JG_AUTO_BUFFER identity = {0};
    jg_buffer_printf(&identity, "%s\n%s\n%lld", url, start->host, (long long)start->unix_us);
    jg_buffer_printf(path, "/%s-%016llx", start->id,
                     (unsigned long long)jg_key_of(jg_buffer_text(&identity)));
}

static bool add_folder_beside(struct jg_buffer *path, const char *recording)
{
    char real[PATH_MAX];
    if (!realpath(recording, real))
        return false;
    jg_buffer_printf(path, "%.*s/.jobgauge-sent-%u", (int)(strrchr(real, '/') - real), real,
                     geteuid());
    return true;
}

static bool add_folder_at_home(struct jg_buffer *path)
{
    const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    if (state && *state == '/')
        jg_buffer_printf(path, "%s/jobgauge/sent", state);
    else if (home && *home)
        jg_buffer_printf(path, "%s/.local/state/jobgauge/sent", home);
    return path->size > 0;
}

/* Others may be able to write where recordings are. Our own uid is not demanded, since NFS may give
 * us another: what is not open to others and yet lets us in is ours. */
static int open_private(int folder, const char *name, int flags)
{
    int fd = openat(folder, name, flags | O_NOFOLLOW | O_CLOEXEC, 0600);
    struct stat file;
    if (fd >= 0 && (fstat(fd, &file) < 0 || (file.st_uid != geteuid() && file.st_mode & 022)))
        jg_close(&fd);
    return fd;
}

static int open_in(const char *folder, const char *name, bool creates)
{
    bool is_new = creates && jg_make_folders_above(folder) == 0 && mkdir(folder, 0700) == 0;
    JG_AUTO_CLOSE place = open_private(AT_FDCWD, folder, O_RDONLY | O_DIRECTORY);
    if (place < 0)
        return -1;
    if (is_new) {
        JG_AUTO_CLOSE ignore = open_private(place, ".gitignore", O_WRONLY | O_CREAT | O_EXCL);
        jg_write_all(ignore, "*\n", 2);
    }
    return open_private(place, name, O_RDWR | (creates ? O_CREAT : 0));
}

int jg_checkpoint_open(struct jg_checkpoint *checkpoint, const char *recording,
                       const struct jg_start *start, const char *url, struct jg_error *error)
{
    *checkpoint = (struct jg_checkpoint){.fd = -1, .position.sample_us = -1};
    JG_AUTO_BUFFER name = {0};
    add_name(&name, start, url);
    struct jg_buffer *path = &checkpoint->path;
    /* Both places are searched before a file is made in either. */
    for (int attempt = 0; attempt < 4 && checkpoint->fd < 0 && !name.failed; attempt++) {
        jg_buffer_clear(path);
        if (attempt % 2 ? add_folder_at_home(path) : add_folder_beside(path, recording))
            checkpoint->fd = open_in(jg_buffer_text(path), name.data + 1, attempt >= 2);
    }
    jg_buffer_add_text(path, jg_buffer_text(&name));
    return checkpoint->fd >= 0 ? 0
                               : jg_refuse(error,
                                           "cannot save how much of %.200s was sent, either beside "
                                           "it or in your home folder: set "
                                           "$XDG_STATE_HOME to a folder that you can write to",
                                           recording);
}

bool jg_checkpoint_lock(const struct jg_checkpoint *checkpoint)
{
    /* Other errors mean a file system without locks. */
    return flock(checkpoint->fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool jg_checkpoint_read(struct jg_checkpoint *checkpoint)
{
    JG_AUTO_BUFFER bytes = {0};
    if (checkpoint->fd >= 0 && jg_read_list(checkpoint->fd, &bytes) < 0)
        return false;
    if (bytes.size == 0)
        return true;
    struct jg_cursor all = jg_cursor_over(&bytes);
    struct jg_record record;
    if (jg_get_record(&all, &record) != JG_RECORD_WHOLE)
        return false;
    struct jg_cursor *in = &record.payload;
    checkpoint->position.sample_us = jg_get_signed(in);
    checkpoint->position.time_ms = jg_get_signed(in);
    jg_get_text(in, checkpoint->position.outcome, sizeof checkpoint->position.outcome);
    checkpoint->complete_size = jg_get_signed(in);
    while (jg_cursor_has_more(in)) {
        struct jg_claim_span span = {.key = jg_get_unsigned(in)};
        span.from_ms = jg_get_signed(in);
        span.until_ms = jg_get_signed(in);
        jg_buffer_add(&checkpoint->spans, &span, sizeof span);
    }
    return true;
}

int jg_checkpoint_write(const struct jg_checkpoint *checkpoint)
{
    const struct jg_position *position = &checkpoint->position;
    JG_AUTO_BUFFER payload = {0};
    jg_put_signed(&payload, position->sample_us);
    jg_put_signed(&payload, position->time_ms);
    jg_put_text(&payload, position->outcome);
    jg_put_signed(&payload, checkpoint->complete_size);
    /* The spans run ahead, into the moments that still wait. */
    JG_EACH_ITEM (span, &checkpoint->spans, const struct jg_claim_span) {
        if (span->from_ms > position->time_ms)
            continue;
        jg_put_unsigned(&payload, span->key);
        jg_put_signed(&payload, span->from_ms);
        jg_put_signed(&payload, jg_min(span->until_ms, position->time_ms));
    }
    JG_AUTO_BUFFER record = {0};
    /* The framing of a recording's records brings a checksum. Any of their types would do. */
    jg_put_record(&record, JG_RECORD_NOTE, &payload);
    if (payload.failed || record.failed)
        return -ENOMEM;
    /* In place, since the lock is on this file, and in one write, which SIGKILL does not cut. */
    lseek(checkpoint->fd, 0, SEEK_SET);
    return jg_write_all(checkpoint->fd, record.data, record.size);
}

void jg_checkpoint_close(struct jg_checkpoint *checkpoint)
{
    jg_close(&checkpoint->fd);
    jg_buffer_free(&checkpoint->path);
    jg_buffer_free(&checkpoint->spans);
}
