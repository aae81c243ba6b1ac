#include "recording/place.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

bool jg_names_recording(const char *name)
{
    /* Hidden files include those that macOS leaves beside each copy. */
    return name[0] != '.' && jg_text_ends(name, JG_RECORDING_SUFFIX);
}

bool jg_names_helper(const char *name)
{
    return strcmp(name, JG_RECORDER_NAME) == 0 || strcmp(name, JG_WITNESS_NAME) == 0;
}

const char *jg_named_folder(void)
{
    const char *folder = getenv("JOBGAUGE_DIR");
    return folder && *folder ? folder : NULL;
}

static const char *own_folder(void)
{
    static char name[sizeof JG_USUAL_FOLDER "-4294967295"];
    snprintf(name, sizeof name, JG_USUAL_FOLDER "-%u", geteuid());
    return name;
}

static bool is_ours(const char *path)
{
    struct stat file;
    return lstat(path, &file) == 0 && file.st_uid == geteuid();
}

const char *jg_default_folder(void)
{
    if (jg_named_folder())
        return jg_named_folder();
    return !is_ours(JG_USUAL_FOLDER) && is_ours(own_folder()) ? own_folder() : JG_USUAL_FOLDER;
}

const char *jg_recording_folder(void)
{
    struct stat folder;
    bool is_closed = !jg_named_folder() && lstat(JG_USUAL_FOLDER, &folder) == 0 &&
                     folder.st_uid != geteuid() && access(JG_USUAL_FOLDER, R_OK | W_OK | X_OK) < 0;
    return is_closed ? own_folder() : jg_default_folder();
}

#define STAMP_FORMAT "%Y%m%d-%H%M%S"
#define DAY_SECONDS 86400

bool jg_names_recording_before(const char *name, int64_t unix_us)
{
    struct tm utc = {0};
    const char *rest = jg_known(unix_us) ? strptime(name, STAMP_FORMAT, &utc) : NULL;
    return rest && *rest == '-' && timegm(&utc) < unix_us / JG_SECOND;
}

static int days_in_month(int year, int month)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    return days[month - 1] + (month == 2 && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

/* As STAMP_FORMAT, in UTC. gmtime_r() would first load the time zone, while the job waits. */
static void add_stamp(struct jg_buffer *path, int64_t unix_us)
{
    int64_t seconds = jg_max(unix_us, 0) / JG_SECOND;
    int day = (int)(seconds / DAY_SECONDS), second = (int)(seconds % DAY_SECONDS);
    int year = 1970, month = 1;
    while (day >= days_in_month(year, month)) {
        day -= days_in_month(year, month);
        year += month == 12;
        month = month % 12 + 1;
    }
    jg_buffer_printf(path, "%d%02d%02d-%02d%02d%02d", year, month, day + 1, second / 3600,
                     second / 60 % 60, second % 60);
}

void jg_new_recording_path(const struct jg_start *start, const char *folder, struct jg_buffer *path)
{
    jg_buffer_printf(path, "%s%s", folder, jg_text_ends(folder, "/") ? "" : "/");
    add_stamp(path, start->unix_us);
    jg_buffer_add_byte(path, '-');
    for (const char *at = start->host; *at && *at != '.'; at++)
        jg_buffer_add_byte(path, isalnum((unsigned char)*at) ? *at : '-');
    jg_buffer_printf(path, "-%s" JG_RECORDING_SUFFIX, start->id);
}

/* `at` is at the blank before the third field of /proc/PID/stat. */
static int64_t stat_field(const char *at, int field)
{
    for (int skipped = 3; at && skipped < field; skipped++)
        at = strchr(at + 1, ' ');
    return at ? jg_take_integer(&at) : JG_UNKNOWN;
}

/* Unknown for a process that has ended, or has been killed and is about to. */
static int64_t start_ticks_of(int64_t pid)
{
    enum {
        FLAGS_FIELD = 9,
        START_FIELD = 22,
        PENDING_FIELD = 31,
        PF_EXITING = 0x4,
        PF_SIGNALED = 0x400,
    };
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "/proc/%lld/stat", (long long)pid);
    const char *at = strrchr(jg_buffer_text(&text), ')');
    if (!at || jg_text_starts(at, ") Z") ||
        stat_field(at + 1, FLAGS_FIELD) & (PF_EXITING | PF_SIGNALED) ||
        stat_field(at + 1, PENDING_FIELD) & 1 << (SIGKILL - 1))
        return JG_UNKNOWN;
    return stat_field(at + 1, START_FIELD);
}

void jg_start_mark_recorder(struct jg_start *start, int64_t recorder_pid)
{
    start->recorder_pid = recorder_pid;
    start->recorder_start_ticks = start_ticks_of(recorder_pid);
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
    bool is_alive = here.watcher_start_ticks == start->watcher_start_ticks ||
                    (jg_known(start->recorder_start_ticks) &&
                     start_ticks_of(start->recorder_pid) == start->recorder_start_ticks);
    return is_alive ? JG_WATCHER_ALIVE : JG_WATCHER_GONE;
}
