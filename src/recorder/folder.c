#include "recorder/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/thread.h"
#include "recorder/outfile.h"
#include "recording/place.h"

#define LONGEST_CHOICE_US (500 * JG_MILLISECOND)

/* The common case, for which a thread would add a twentieth to our start. From Linux 5.12 a lookup
 * can be told to fail rather than wait for the filesystem. */
static bool usual_folder_is_known_as_ours(void)
{
    enum {
        OPENAT2 = 437,
        RESOLVE_FROM_CACHE = 0x20
    };
    uint64_t how[] = {O_PATH | O_NOFOLLOW | O_CLOEXEC, 0, RESOLVE_FROM_CACHE};
    JG_AUTO_CLOSE fd = (int)syscall(OPENAT2, AT_FDCWD, JG_USUAL_FOLDER, how, sizeof how);
    struct stat folder;
    return fd >= 0 && fstat(fd, &folder) == 0 && folder.st_uid == geteuid();
}

static void *choose(void *unused)
{
    (void)unused;
    return (void *)jg_recording_folder();
}

const char *jg_folder_choose(void)
{
    if (jg_named_folder())
        return jg_named_folder();
    if (usual_folder_is_known_as_ours())
        return JG_USUAL_FOLDER;
    struct timespec deadline = jg_timespec(jg_clock_us(CLOCK_REALTIME) + LONGEST_CHOICE_US);
    pthread_t thread;
    void *folder = NULL;
    if (jg_thread_start(&thread, JG_SMALL_STACK_BYTES, choose, NULL) &&
        pthread_timedjoin_np(thread, &folder, &deadline) != 0)
        pthread_detach(thread);
    return folder ? folder : JG_USUAL_FOLDER;
}

static bool is_in_checkout(const char *folder)
{
    char path[PATH_MAX + sizeof "/.git"];
    if (!realpath(folder, path))
        return false;
    for (char *slash; (slash = strrchr(path, '/')); *slash = '\0') {
        memcpy(slash, "/.git", sizeof "/.git");
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

/* A folder that the user named may hold their files too. If it existed, we leave it alone. */
void jg_folder_prepare(const char *path, const char *id)
{
    JG_AUTO_BUFFER name = {0};
    const char *slash = strrchr(path, '/');
    if (!slash)
        return;
    jg_buffer_add(&name, path, (size_t)(slash + 1 - path));
    bool is_ours = !jg_named_folder();
    if ((!is_ours && access(jg_buffer_text(&name), F_OK) == 0) || jg_make_folders_above(path) < 0)
        return;
    if (!is_ours && !is_in_checkout(jg_buffer_text(&name)))
        return;
    jg_buffer_add_text(&name, ".gitignore");
    if (access(jg_buffer_text(&name), F_OK) == 0)
        return;
    JG_AUTO_BUFFER rules = {0};
    jg_buffer_add_text(&rules, "# Made by jobgauge.\n");
    jg_buffer_add_text(&rules, is_ours ? "*\n" : "/.*\n/*" JG_RECORDING_SUFFIX "\n");
    struct jg_error ignored;
    JG_AUTO_CLOSE fd = jg_outfile_open(jg_buffer_text(&name), false, id, &rules, &ignored);
    jg_write_all(fd, rules.data, rules.size);
}
