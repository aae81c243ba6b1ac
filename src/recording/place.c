#include "recording/place.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

bool jg_names_recording(const char *name)
{
    /* Hidden files include those that macOS leaves beside each copy. */
    return name[0] != '.' && jg_text_ends(name, JG_RECORDING_SUFFIX);
}

const char *jg_default_folder(void)
{
    const char *folder = getenv("JOBGAUGE_DIR");
    return folder && *folder ? folder : "jobgauge-runs";
}

void jg_new_recording_path(const struct jg_start *start, struct jg_buffer *path)
{
    time_t seconds = start->unix_us / JG_SECOND;
    struct tm utc;
    char stamp[32] = "";
    if (gmtime_r(&seconds, &utc))
        strftime(stamp, sizeof stamp, "%Y%m%d-%H%M%S", &utc);
    const char *folder = jg_default_folder();
    jg_buffer_printf(path, "%s%s%s-", folder, jg_text_ends(folder, "/") ? "" : "/", stamp);
    for (const char *at = start->host; *at && *at != '.'; at++)
        jg_buffer_add_byte(path, isalnum((unsigned char)*at) ? *at : '-');
    jg_buffer_printf(path, "-%s" JG_RECORDING_SUFFIX, start->id);
}

/* Unknown for a process that has ended. */
static int64_t start_ticks_of(int64_t pid)
{
    enum {
        STATE_FIELD = 3,
        START_FIELD = 22
    };
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "/proc/%lld/stat", (long long)pid);
    const char *at = strrchr(jg_buffer_text(&text), ')');
    if (!at || jg_text_starts(at, ") Z"))
        return JG_UNKNOWN;
    for (int field = STATE_FIELD; at && field <= START_FIELD; field++)
        at = strchr(at + 1, ' ');
    return at ? jg_take_integer(&at) : JG_UNKNOWN;
}

void jg_start_mark_watcher(struct jg_start *start, int64_t watcher_pid)
{
    start->watcher_pid = watcher_pid;
    start->watcher_start_ticks = start_ticks_of(watcher_pid);
    struct stat pids;
    start->pid_namespace =
        stat("/proc/self/ns/pid", &pids) == 0 ? (int64_t)pids.st_ino : JG_UNKNOWN;
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "/proc/sys/kernel/random/boot_id");
    jg_text_copy(start->boot_id, sizeof start->boot_id, jg_buffer_text(&text));
    start->boot_id[strcspn(start->boot_id, "\n")] = '\0';
}

enum jg_liveness jg_watcher_liveness(const struct jg_start *start)
{
    struct jg_start here = {0};
    jg_start_mark_watcher(&here, start->watcher_pid);
    if (!here.boot_id[0] || strcmp(here.boot_id, start->boot_id) != 0 ||
        here.pid_namespace != start->pid_namespace || !jg_known(start->watcher_start_ticks))
        return JG_WATCHER_ELSEWHERE;
    return here.watcher_start_ticks == start->watcher_start_ticks ? JG_WATCHER_ALIVE
                                                                  : JG_WATCHER_GONE;
}
