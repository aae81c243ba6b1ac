#include "machine.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analysis/digest/digest.h"
#include "analysis/job/job.h"
#include "analysis/job/read.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/spawn.h"
#include "base/text.h"
#include "views/json/job.h"
#include "views/text/summary.h"

enum {
    MOST_FILES = 64,
    WATCHER_PID = MACHINE_MAIN_PID - 1,
    SQUEUE_PID = 2 * MACHINE_MAIN_PID,
};

static struct {
    bool is_up; /* libFuzzer makes some of these calls too, between inputs */
    int64_t now_us, booted_us;
    struct file {
        char name[256];
        int fd;
    } files[MOST_FILES];
    int file_count;
    struct jg_settings settings;
    struct jg_plan plan;
    struct jg_sampler *sampler;
} machine;

static const struct file *file_for(const char *path)
{
    const struct file *best = NULL;
    for (const struct file *file = machine.files; file < machine.files + machine.file_count;
         file++) {
        if (jg_text_ends(path, file->name) && (!best || strlen(file->name) > strlen(best->name)))
            best = file;
    }
    return best;
}

static int refuse(int cause)
{
    errno = cause;
    return -1;
}

static void *open_no_gpus(const struct jg_target *target, struct jg_frame *frame,
                          struct jg_error *error)
{
    (void)target, (void)frame;
    jg_refuse(error, "there are none");
    return NULL;
}

// NOLINTBEGIN(bugprone-reserved-identifier)
#define WRAP(type, name, ...)        \
    type __real_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__); \
    type __wrap_##name(__VA_ARGS__)

const struct jg_collector __wrap_jg_gpu_collector = {.name = "gpu", .open = open_no_gpus};

WRAP(int, open, const char *path, int flags, mode_t mode)
{
    if (!machine.is_up)
        return __real_open(path, flags, mode);
    const struct file *file = file_for(path);
    return file ? dup(file->fd) : refuse(ENOENT);
}

WRAP(DIR *, opendir, const char *path)
{
    return machine.is_up ? NULL : __real_opendir(path);
}

WRAP(int, access, const char *path, int mode)
{
    return machine.is_up ? 0 : __real_access(path, mode);
}

WRAP(int, clock_gettime, clockid_t clock, struct timespec *time)
{
    if (!machine.is_up)
        return __real_clock_gettime(clock, time);
    int64_t age_us = machine.now_us - machine.booted_us;
    *time = jg_timespec(clock == CLOCK_MONOTONIC  ? machine.now_us
                        : clock == CLOCK_REALTIME ? 1700000000 * JG_SECOND + age_us
                                                  : age_us / 2);
    return 0;
}

WRAP(int, clock_getcpuclockid, pid_t pid, clockid_t *clock)
{
    *clock = CLOCK_PROCESS_CPUTIME_ID;
    return pid >= MACHINE_MAIN_PID && pid < MACHINE_MAIN_PID + MACHINE_PIDS ? 0 : ESRCH;
}

WRAP(int, getsockopt, int fd, int level, int name, void *value, socklen_t *length)
{
    int status = __real_getsockopt(fd, level, name, value, length);
    if (name == SO_PEERCRED)
        ((struct ucred *)value)->pid = MACHINE_MAIN_PID;
    return status;
}

/* Ids and salts would otherwise send the fuzzer another way in each run. */
WRAP(ssize_t, getrandom, void *bytes, size_t size, unsigned flags)
{
    (void)flags;
    pid_t pid = getpid(); /* two fuzzers must not listen at one address */
    memset(bytes, 0x5a, size);
    memcpy(bytes, &pid, size < sizeof pid ? size : sizeof pid);
    return (ssize_t)size;
}

WRAP(int, kill, pid_t pid, int signal)
{
    (void)pid, (void)signal;
    return refuse(ESRCH);
}

WRAP(long, syscall, long number, long a, long b, long c, long d, long e, long f)
{
    return machine.is_up ? refuse(ENOSYS) : __real_syscall(number, a, b, c, d, e, f);
}

WRAP(const char *, jg_process_root, void)
{
    return "/machine";
}

WRAP(int, jg_spawn, const char *const *words, const struct jg_buffer *variables, int output_fd,
     int error_fd)
{
    (void)variables, (void)error_fd;
    JG_AUTO_BUFFER answer = {0};
    if (jg_read_path(&answer, "%s", words[0]) < 0)
        return -ENOENT;
    jg_write_all(output_fd, answer.data, answer.size);
    return SQUEUE_PID;
}
// NOLINTEND(bugprone-reserved-identifier)

void machine_boot(int64_t now_us)
{
    machine.is_up = true;
    machine.now_us = machine.booted_us = now_us;
    machine.file_count = 0;
    machine.sampler = NULL;
    machine.settings = (struct jg_settings){
        .stores_nothing = true, .interval_us = JG_UNKNOWN, .limits = {JG_UNKNOWN, JG_UNKNOWN}};
    jg_alert_settings_init(&machine.settings.alerts);
    jg_plan_init(&machine.plan, &machine.settings, "run");
    /* So that the job's variables are read from a file. */
    strcpy(machine.plan.start.mode, "attach");
    machine.plan.target.main_pid = MACHINE_MAIN_PID;
    machine.plan.target.watcher_pid = WATCHER_PID;
    jg_plan_add_word(&machine.plan, "job");
}

void machine_write(const char *name, const struct jg_buffer *content)
{
    const struct file *file = file_for(name);
    if (!file || strcmp(file->name, name) != 0) {
        if (machine.file_count == MOST_FILES)
            return;
        struct file *fresh = &machine.files[machine.file_count++];
        jg_text_copy(fresh->name, sizeof fresh->name, name);
        fresh->fd = memfd_create("file", 0);
        file = fresh;
    }
    REQUIRE(ftruncate(file->fd, 0) == 0);
    REQUIRE(pwrite(file->fd, content->data, content->size, 0) == (ssize_t)content->size);
}

struct jg_sampler *machine_tick(int64_t pause_us)
{
    if (!machine.sampler)
        return machine.sampler = jg_sampler_start(&machine.plan);
    machine.now_us += jg_clamp(pause_us, 1, 3600 * JG_SECOND);
    jg_sampler_tick(machine.sampler);
    REQUIRE(jg_sampler_period_us(machine.sampler) > 0);
    return machine.sampler;
}

const struct jg_plan *machine_plan(void)
{
    return &machine.plan;
}

static void read_back(const struct jg_buffer *recording)
{
    JG_AUTO_DIGEST digest = jg_digest_new();
    struct jg_error error;
    REQUIRE(!recording->failed);
    REQUIRE(jg_reader_feed(&digest->reader, recording->data, recording->size, &error) == 0);
    REQUIRE(jg_reader_finish(&digest->reader, &error) == 0);
    const struct jg_damage *damage = &digest->reader.damage;
    REQUIRE(digest->has_end && damage->skipped_bytes + damage->skipped_samples == 0);
    JG_AUTO_JOB job;
    JG_AUTO_BUFFER out = {0};
    REQUIRE(jg_job_of_one(&job, digest, NULL));
    jg_view_text(&out, &(struct jg_style){0}, &job, JG_IN_FULL);
    jg_view_json(&(struct jg_json){.out = &out}, &job, SIZE_MAX);
    require_printable(&out);
}

void machine_halt(void)
{
    struct jg_sampler *sampler = machine_tick(JG_MILLISECOND);
    struct jg_end end;
    jg_fields_reset(jg_end_fields, &end);
    end.exit_code = 1;
    jg_sampler_finish(sampler, &end, NULL);
    JG_AUTO_BUFFER payload = {0};
    jg_fields_put(&payload, jg_end_fields, &end);
    jg_put_record(jg_sampler_output(sampler), JG_RECORD_END, &payload);
    read_back(jg_sampler_output(sampler));
    jg_sampler_free(sampler);
    jg_plan_free(&machine.plan);
    for (int i = 0; i < machine.file_count; i++)
        close(machine.files[i].fd);
    machine.is_up = false;
}
