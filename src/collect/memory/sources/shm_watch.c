/* With F_NOTIFY and not inotify: a user has only 128 instances of that, which the recorders of a
 * node's ranks would take from the job. */
#include "collect/memory/sources/shm_watch.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/budget.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/thread.h"
#include "collect/procfs.h"

/* The C library keeps this one for pthread_cancel(), which we never call. So nobody sends it, and
 * waiting for it takes no signal from the other threads; but only bare system calls accept it. */
#define WAKE_SIGNAL 32
#define PAUSE_STEP_US (200 * JG_MILLISECOND)
#define LONGEST_PAUSE_US (10 * JG_SECOND)
#define LONGEST_TRY_US (25 * JG_MILLISECOND)

enum {
    FREE_LOOKS = 32,
    MOST_FOLDERS = 32,
    MOST_ENTRIES_LISTED = 2000,
    MOST_PROCESSES = 16384,
    MOST_FOUND_BYTES = 1 << 20,
    /* Writes are many, so they wake us only while this much of the budget is left. */
    WATCH_WRITES_PERCENT = 90,
    LEAST_WRITTEN_KIB = 2 << 10,
    /* A writer has written at least this part of what the job has. */
    WRITER_PARTS = 64,
    MOST_WRITERS = 8,
    MOST_DESCRIPTORS = 4096,
    /* It may open what it copies first. */
    NEXT_DESCRIPTORS = 2,
    /* Their common folder is then the top of a cache whose names are hashes. */
    ENOUGH_FILES = 4,
};

static const uint64_t wake_set = UINT64_C(1) << (WAKE_SIGNAL - 1);

/* A job may fill a folder in /dev/shm with small files. Each is open for some microseconds, too
 * briefly for a listing of /proc/PID/fd. So the thread busy-polls the descriptor numbers that the
 * next files will get. */
struct small_files {
    int64_t written_kib; /* by the job, at the latest try */
    struct jg_tmpfs_file latest;
};

struct writer {
    int folder; /* of its descriptors */
    int next_fd;
};

/* Less what went to disk. */
static int64_t written_kib(struct jg_buffer *text, pid_t pid)
{
    if (jg_read_path(text, "/proc/%d/io", pid) < 0)
        return 0;
    int64_t all = jg_or(jg_keyed_number(text->data, "wchar:"), 0);
    return jg_max(all - jg_or(jg_keyed_number(text->data, "write_bytes:"), 0), 0) / JG_KIB;
}

static bool is_open(int folder, int fd, char name[16], struct stat *link)
{
    snprintf(name, 16, "%d", fd);
    return fstatat(folder, name, link, AT_SYMLINK_NOFOLLOW) == 0;
}

static struct writer open_writer(pid_t pid)
{
    struct writer writer = {.folder = jg_open("/proc/%d/fd", pid)};
    char name[16];
    struct stat link;
    while (writer.next_fd < MOST_DESCRIPTORS && is_open(writer.folder, writer.next_fd, name, &link))
        writer.next_fd++;
    /* The last may have been one of the brief ones. */
    writer.next_fd = (int)jg_max(writer.next_fd - 1, 0);
    return writer;
}

/* Whether the descriptor is that of a file in /dev/shm, for writing. */
static bool read_descriptor(int folder, int fd, struct jg_tmpfs_file *file)
{
    char name[16];
    struct stat status;
    *file = (struct jg_tmpfs_file){0};
    if (!is_open(folder, fd, name, &status) || !(status.st_mode & S_IWUSR) ||
        readlinkat(folder, name, file->path, sizeof file->path - 1) < 0 ||
        !jg_text_starts(file->path, "/dev/shm/") || fstatat(folder, name, &status, 0) < 0)
        return false;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->owner = status.st_uid;
    return status.st_nlink > 0;
}

static void poll_writers(struct small_files *small_files, const struct writer *writers, int count,
                         int64_t began_unix_us, struct jg_buffer *files)
{
    int64_t until_us = jg_now_us() + LONGEST_TRY_US;
    struct jg_tmpfs_file file, folder;
    for (int turn = 0, found = 0; found < ENOUGH_FILES && jg_now_us() < until_us; turn++) {
        const struct writer *writer = &writers[turn % count];
        int fd = writer->next_fd + turn / count % (NEXT_DESCRIPTORS + 1);
        if (!read_descriptor(writer->folder, fd, &file) || file.inode == small_files->latest.inode)
            continue;
        if (jg_tmpfs_find_folder(&file, &small_files->latest, began_unix_us, &folder))
            jg_buffer_add(files, &folder, sizeof folder);
        small_files->latest = file;
        found++;
    }
}

/* Appends the folders that the processes (pid_t) are seen to fill to `files`. It tries only when
 * their writes have doubled, and then keeps a core busy for up to 25 ms. Returns that CPU time. */
static int64_t find_filled_folders(struct small_files *small_files, struct jg_tmpfs_finder *finder,
                                   const struct jg_buffer *pids, struct jg_buffer *files)
{
    int64_t kib = 0;
    JG_EACH_ITEM (pid, pids, const pid_t)
        kib += written_kib(&finder->text, *pid);
    if (kib < jg_max(2 * small_files->written_kib, LEAST_WRITTEN_KIB))
        return 0;
    small_files->written_kib = kib;
    int64_t began_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    struct writer writers[MOST_WRITERS];
    int count = 0;
    /* Youngest first, since a parent's count includes the children that it has waited for. */
    for (size_t i = JG_ITEM_COUNT(pids, pid_t); i-- > 0 && count < MOST_WRITERS;) {
        pid_t pid = JG_ITEMS(pids, pid_t)[i];
        if (written_kib(&finder->text, pid) >= kib / WRITER_PARTS)
            writers[count++] = open_writer(pid);
    }
    if (count > 0)
        poll_writers(small_files, writers, count, finder->began_unix_us, files);
    while (count > 0)
        jg_close(&writers[--count].folder);
    return jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - began_us;
}

struct jg_shm_watch {
    pthread_t thread;
    _Atomic pid_t thread_id, top_pid;
    _Atomic bool must_stop;

    pthread_mutex_t lock; /* guards `found` */
    struct jg_buffer found;

    struct jg_tmpfs_finder finder; /* this group is the thread's own */
    struct small_files small_files;
    int64_t small_files_us; /* outside the budget, since they have a limit of their own */
    int folders[MOST_FOLDERS];
    int folder_count;
};

/* The kernel signals once for each folder. */
static void add_folder(struct jg_shm_watch *watch, int fd, int events)
{
    struct f_owner_ex owner = {F_OWNER_TID, watch->thread_id};
    if (fd >= 0 && fcntl(fd, F_SETOWN_EX, &owner) == 0 && fcntl(fd, F_SETSIG, WAKE_SIGNAL) == 0 &&
        fcntl(fd, F_NOTIFY, events) == 0)
        watch->folders[watch->folder_count++] = fd;
    else
        jg_close(&fd);
}

static void add_folders_in(struct jg_shm_watch *watch, int parent, int events)
{
    struct stat top, status;
    if (fstat(parent, &top) < 0 || top.st_nlink <= 2)
        return;
    int fd = openat(parent, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    JG_AUTO_FOLDER folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        jg_close(&fd);
        return;
    }
    struct dirent *entry;
    for (int i = 0;
         i < MOST_ENTRIES_LISTED && watch->folder_count < MOST_FOLDERS && (entry = readdir(folder));
         i++) {
        const char *name = entry->d_name;
        if (entry->d_type == DT_DIR && strcmp(name, ".") != 0 && strcmp(name, "..") != 0 &&
            fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_dev == top.st_dev && faccessat(parent, name, W_OK, 0) == 0)
            add_folder(watch, openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC),
                       events);
    }
}

static void watch_folders(struct jg_shm_watch *watch, int events)
{
    add_folder(watch, open("/dev/shm", O_RDONLY | O_DIRECTORY | O_CLOEXEC), events);
    for (int i = 0; i < watch->folder_count; i++)
        add_folders_in(watch, watch->folders[i], events);
}

static void add_children(pid_t parent, struct jg_buffer *pids, struct jg_buffer *text)
{
    JG_AUTO_FOLDER threads = jg_open_folder("/proc/%d/task", parent);
    for (const char *name; (name = jg_next_name(threads));) {
        if (jg_read_path(text, "/proc/%d/task/%s/children", parent, name) < 0)
            continue;
        const char *at = jg_buffer_text(text);
        for (int64_t child; jg_known(child = jg_take_integer(&at));)
            jg_buffer_add(pids, &(pid_t){(pid_t)child}, sizeof(pid_t));
    }
}

/* Returns whether the job has a file open. */
static bool look(struct jg_shm_watch *watch, bool is_woken)
{
    JG_AUTO_BUFFER pids = {0};
    JG_AUTO_BUFFER text = {0};
    JG_AUTO_BUFFER files = {0};
    JG_AUTO_BUFFER listed = {0};
    jg_buffer_add(&pids, &(pid_t){watch->top_pid}, sizeof(pid_t));
    for (size_t i = 0; i < JG_ITEM_COUNT(&pids, pid_t) && i < MOST_PROCESSES && !watch->must_stop;
         i++) {
        pid_t pid = JG_ITEMS(&pids, pid_t)[i];
        /* A recorder's file may be on a tmpfs, and its children are the commands of actions. */
        if (pid == getpid() || jg_read_path(&text, "/proc/%d/comm", pid) < 0 ||
            jg_text_starts(jg_buffer_text(&text), JG_RECORDER_NAME) ||
            jg_text_starts(jg_buffer_text(&text), JG_WITNESS_NAME))
            continue;
        jg_tmpfs_list_open(&watch->finder, pid, &files, NULL);
        add_children(pid, &pids, &text);
        jg_buffer_add(&listed, &pid, sizeof pid);
    }
    if (is_woken)
        watch->small_files_us +=
            find_filled_folders(&watch->small_files, &watch->finder, &listed, &files);
    pthread_mutex_lock(&watch->lock);
    if (watch->found.size < MOST_FOUND_BYTES)
        jg_buffer_add(&watch->found, files.data, files.size);
    pthread_mutex_unlock(&watch->lock);
    return files.size > 0;
}

/* Returns whether the signal came. A negative time is no limit. */
static bool sleep_for(const struct jg_shm_watch *watch, int64_t span_us)
{
    struct timespec span = jg_timespec(jg_max(span_us, 0));
    return !watch->must_stop && syscall(SYS_rt_sigtimedwait, &wake_set, NULL,
                                        span_us < 0 ? NULL : &span, sizeof wake_set) > 0;
}

static void *run_watch(void *context)
{
    struct jg_shm_watch *watch = context;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &wake_set, NULL, sizeof wake_set);
    watch->thread_id = (pid_t)syscall(SYS_gettid);
    /* Neighbours wake us too, so there is a limit: a twentieth of a percent of a core. */
    struct jg_budget budget = {
        .most = 100 * JG_MILLISECOND, .us_per_unit = 2000, .refilled_at_us = jg_now_us()};
    for (int64_t cpu_us = 0, in_vain = 0; !watch->must_stop;) {
        int64_t left_us = jg_budget_left(&budget, jg_now_us());
        if (left_us > 0) {
            /* A file that is written anew is not made anew. */
            watch_folders(watch,
                          DN_CREATE |
                              (left_us > budget.most / 100 * WATCH_WRITES_PERCENT ? DN_MODIFY : 0));
            in_vain = look(watch, cpu_us > 0) ? 0 : in_vain + 1;
        }
        sleep_for(watch, left_us > 0 ? -1 : (1 - left_us) * budget.us_per_unit);
        while (watch->folder_count > 0)
            close(watch->folders[--watch->folder_count]);
        while (sleep_for(watch, 0))
            continue;
        /* The files are a neighbour's. Probes still find the job's, once it writes much. */
        if (in_vain > FREE_LOOKS)
            sleep_for(watch, jg_min((in_vain - FREE_LOOKS) * PAUSE_STEP_US, LONGEST_PAUSE_US));
        int64_t before_us = cpu_us;
        cpu_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - watch->small_files_us;
        jg_budget_left(&budget, jg_now_us());
        /* The first round costs more than any other. */
        budget.spent += before_us > 0 ? cpu_us - before_us : 0;
    }
    return NULL;
}

struct jg_shm_watch *jg_shm_watch_start(pid_t top_pid, int64_t began_unix_us)
{
    struct jg_shm_watch *watch = malloc(sizeof *watch);
    if (!watch)
        return NULL;
    *watch = (struct jg_shm_watch){.lock = PTHREAD_MUTEX_INITIALIZER,
                                   .top_pid = top_pid,
                                   .finder = {.began_unix_us = began_unix_us}};
    if (jg_thread_start(&watch->thread, JG_SMALL_STACK_BYTES, run_watch, watch))
        return watch;
    free(watch);
    return NULL;
}

void jg_shm_watch_move(struct jg_shm_watch *watch, pid_t top_pid)
{
    watch->top_pid = top_pid;
}

void jg_shm_watch_take(struct jg_shm_watch *watch, struct jg_buffer *files)
{
    pthread_mutex_lock(&watch->lock);
    jg_buffer_add(files, watch->found.data, watch->found.size);
    jg_buffer_clear(&watch->found);
    pthread_mutex_unlock(&watch->lock);
}

void jg_shm_watch_stop(struct jg_shm_watch *watch)
{
    /* A thread that has not yet told its id has not yet looked at the flag either. */
    watch->must_stop = true;
    if (watch->thread_id)
        syscall(SYS_tgkill, getpid(), watch->thread_id, WAKE_SIGNAL);
    pthread_join(watch->thread, NULL);
    jg_tmpfs_finder_free(&watch->finder);
    jg_buffer_free(&watch->found);
    free(watch);
}
