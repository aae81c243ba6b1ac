#include "watcher/run.h"

#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "base/secrets.h"
#include "base/sockets.h"
#include "recorder/stacks/access.h"
#include "watcher/reaper.h"
#include "watcher/signals.h"
#include "watcher/watcher.h"

/* A job may leave thousands of zombies, and its end must not wait for them all. */
#define LAST_ORPHANS_US (50 * JG_MILLISECOND)
/* Soon, but so late that a brief job does not pay for it. */
#define DROP_CODE_AFTER_US (500 * JG_MILLISECOND)

enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127
};

static void add_address(struct jg_buffer *variables, const char *name, const struct jg_plan *plan)
{
    const char *outer = getenv(name);
    jg_buffer_add_string(variables, "%s=%s%s%s", name, outer ? outer : "", outer ? "," : "",
                         plan->marks_address);
}

static void export_variables(const struct jg_plan *plan)
{
    static struct jg_buffer variables;
    jg_plan_list_variables(plan, &variables);
    add_address(&variables, JG_MARKS_VARIABLE, plan);
    if (plan->settings->variable) {
        jg_buffer_add_string(&variables, "%s", plan->settings->variable);
        if (!plan->settings->without_stacks &&
            jg_access_route(jg_yama_scope(), true) == JG_ACCESS_BY_JOB)
            add_address(&variables, JG_STACKS_VARIABLE, plan);
    }
    if (plan->logging_variable.size > 0)
        jg_buffer_add_string(&variables, "%s", jg_buffer_text(&plan->logging_variable));
    JG_EACH_STRING (variable, &variables)
        putenv((char *)variable);
}

/* The child waits on the socket `gate` for the first sample, and reports a failed exec there. */
static _Noreturn void become_job(char *const *command, const struct jg_plan *plan,
                                 const struct jg_signals *signals, int gate)
{
    if (!plan->settings->only_measures)
        export_variables(plan);
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(1);
    jg_signals_restore(signals);
    execvp(command[0], command);
    int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

/* Forked while we are small, because the kernel starts a child's peak at its parent's size.
 * Returns our end of the gate. */
static int fork_job(char *const *command, struct jg_plan *plan, const struct jg_signals *signals,
                    struct jg_error *error)
{
    int gate;
    JG_AUTO_CLOSE far_end = -1;
    int status = jg_socket_pair(SOCK_STREAM, &gate, &far_end);
    if (status < 0)
        return jg_fail(error, -status, "cannot start the command");
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    plan->target.main_pid = fork();
    if (plan->target.main_pid > 0)
        return gate;
    jg_close(&gate);
    if (plan->target.main_pid < 0)
        return jg_fail(error, errno, "cannot start the command");
    become_job(command, plan, signals, far_end);
}

static void reap_other(struct jg_watcher *watcher, struct jg_relay *relay, pid_t pid,
                       struct jg_reaped *reaped)
{
    if (jg_relay_reap_witness(relay, pid))
        return;
    if (pid == watcher->recorder_pid) {
        waitpid(pid, NULL, 0);
        watcher->recorder_pid = 0;
        return;
    }
    if (pid == watcher->logger.pid) {
        waitpid(pid, NULL, 0);
        watcher->logger.pid = 0;
        jg_watcher_print(watcher,
                         "jobgauge: warning: the process of --log-to has died; the job is not "
                         "affected, and `jobgauge log` can send ",
                         watcher->path);
        return;
    }
    jg_reap(reaped, pid, relay->job);
    jg_write_all(watcher->reaped_fd, reaped, sizeof *reaped);
}

/* The kernel names the job before orphans that have ended too. Only a wait tells their peaks. */
static void reap_last_orphans(struct jg_watcher *watcher, struct jg_relay *relay,
                              struct jg_reaped *reaped)
{
    int64_t deadline_us = jg_now_us() + LAST_ORPHANS_US;
    JG_AUTO_BUFFER children = {0};
    jg_read_path(&children, "%s/proc/thread-self/children", jg_process_root());
    const char *next = jg_buffer_text(&children);
    for (pid_t pid;
         (pid = (pid_t)jg_or(jg_take_integer(&next), 0)) > 0 && jg_now_us() < deadline_us;) {
        bool is_ours = pid == watcher->recorder_pid || jg_relay_is_witness(relay, pid);
        if (pid != relay->job && !is_ours &&
            jg_child_ends_by(pid, deadline_us - LAST_ORPHANS_US / 2))
            reap_other(watcher, relay, pid, reaped);
    }
}

/* Reaps what has ended, short of the job. Returns whether that has ended. */
static bool reap_others(struct jg_watcher *watcher, struct jg_relay *relay,
                        struct jg_reaped *reaped)
{
    pid_t pid;
    while ((pid = jg_ended_child(0)) && pid != relay->job)
        reap_other(watcher, relay, pid, reaped);
    return pid == relay->job;
}

static void explain_failed_exec(struct jg_watcher *watcher, const char *program, int cause)
{
    JG_AUTO_BUFFER text = {0};
    bool searched = cause == ENOENT && !strchr(program, '/');
    jg_buffer_add_text(&text, program);
    jg_mask_buffer(&text, 0);
    jg_buffer_printf(&text, ": %s", searched ? "command not found" : strerror(cause));
    if (cause == ENOENT && access(program, F_OK) == 0)
        jg_buffer_add_text(
            &text,
            searched
                ? " (to run the one in this folder, put ./ before it)"
                : " (its interpreter is missing, or its first line ends in a carriage return)");
    else if (searched && strchr(program, ' '))
        jg_buffer_add_text(&text, " (leave out the quotes, or use sh -c)");
    jg_watcher_print(watcher, "jobgauge: ", jg_buffer_text(&text));
}

/* Unmaps an object's code, to make the watcher small. Pages in use come back from the page cache.
 * The OOM killer picks the process with the largest resident size. Where a job fills /dev/shm with
 * small tools, that could be the watcher, for code that it ran once. */
static int drop_code_pages(struct dl_phdr_info *object, size_t size, void *unused)
{
    (void)size, (void)unused;
    uintptr_t page = (uintptr_t)getpagesize();
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t first = (object->dlpi_addr + segment->p_vaddr + page - 1) / page * page;
        uintptr_t end = (object->dlpi_addr + segment->p_vaddr + segment->p_filesz) / page * page;
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && end > first)
            madvise((void *)first, end - first, MADV_DONTNEED); // NOLINT(performance-no-int-to-ptr)
    }
    return 0;
}

/* Returns the job's wait status. `timed` may be NULL. */
static int watch(struct jg_watcher *watcher, const struct jg_plan *plan, struct jg_signals *signals,
                 int gate, struct jg_timed_run *timed)
{
    pid_t job = plan->target.main_pid;
    int64_t started_us = jg_now_us();
    send(gate, "", 1, MSG_NOSIGNAL);
    /* A pipe that the job closes must not stay open here. */
    struct jg_relay *relay = &signals->relay;
    const struct jg_witness *witnesses = relay->witnesses;
    int kept[] = {STDERR_FILENO,
                  gate,
                  signals->fd,
                  watcher->socket_fd,
                  watcher->reaped_fd,
                  watcher->pusher.socket_fd,
                  watcher->logger.socket_fd,
                  witnesses[0].socket_fd,
                  witnesses[1].socket_fd};
    /* But a script may take the end of a timed job's output to mean that its figures are there. */
    if (!timed)
        jg_close_all_but(kept, JG_COUNT(kept));

    jg_signals_watch_script(signals);

    struct jg_reaped reaped = {0};
    int64_t drop_code_at_us = started_us + DROP_CODE_AFTER_US;
    do {
        jg_watcher_wait(
            watcher,
            (int[JG_WATCHER_FDS]){signals->fd, witnesses[0].socket_fd, witnesses[1].socket_fd},
            jg_min(drop_code_at_us, jg_relay_due_us(relay)));
        if (jg_now_us() >= drop_code_at_us) {
            dl_iterate_phdr(drop_code_pages, NULL);
            drop_code_at_us = INT64_MAX;
        }
        jg_signals_forward(signals, watcher->socket_fd);
    } while (!reap_others(watcher, relay, &reaped));

    struct jg_end end;
    jg_fields_reset(jg_end_fields, &end);
    end.time_us = jg_now_us() - started_us;
    jg_signals_report_last(signals, watcher->socket_fd);
    reap_last_orphans(watcher, relay, &reaped);
    jg_reap(&reaped, job, job);
    if (WIFSIGNALED(reaped.wait_status))
        end.signal = WTERMSIG(reaped.wait_status);
    else
        end.exit_code = WEXITSTATUS(reaped.wait_status);
    int cause;
    if (recv(gate, &cause, sizeof cause, MSG_DONTWAIT) == sizeof cause)
        end.exec_errno = cause;
    if (timed) {
        timed->elapsed_us = end.time_us;
        timed->exec_errno = (int)jg_or(end.exec_errno, 0);
        timed->reaped = reaped;
    } else if (jg_known(end.exec_errno)) {
        explain_failed_exec(watcher, jg_buffer_text(&plan->start.command), cause);
    }
    jg_message_send_end(watcher->socket_fd, &end, &reaped);
    /* They die while the recorder sums up. */
    jg_relay_kill_witnesses(relay);
    jg_watcher_finish(watcher);
    jg_watcher_await_logger(watcher, signals->fd);
    return reaped.wait_status;
}

/* Returns the job's wait status, or fails before it has started. `timed` may be NULL. */
static int run(char *const *command, const struct jg_settings *settings, struct jg_timed_run *timed,
               struct jg_error *error)
{
    if (!command[0])
        return jg_refuse(error, "there is no command to run");
    struct jg_signals signals;
    int status = jg_signals_capture(&signals, error);
    if (status < 0)
        return status;
    __attribute__((cleanup(jg_plan_free))) struct jg_plan plan;
    jg_plan_init(&plan, settings, "run");
    plan.watcher_continued_us = signals.continued_us;
    for (char *const *word = command; *word; word++)
        jg_plan_add_word(&plan, *word);

    struct jg_logger logger;
    if (jg_logger_start(&logger, &plan, error) < 0)
        return -error->code;
    struct jg_pusher pusher;
    jg_pusher_start(&pusher, &plan);
    JG_AUTO_CLOSE gate = fork_job(command, &plan, &signals, error);
    if (gate < 0) {
        jg_pusher_kill(&pusher);
        jg_logger_kill(&logger);
        return gate;
    }
    struct jg_watcher watcher;
    jg_watcher_start(&watcher, &plan, pusher);
    watcher.logger = logger;
    watcher.kept_summary = timed ? &timed->summary : NULL;
    /* While the recorder takes its first sample. */
    jg_relay_start(&signals.relay, plan.target.main_pid, signals.fd, command);
    signals.relay.drops_interrupts = timed != NULL;
    status = jg_watcher_await_recorder(&watcher, error);
    if (status < 0) {
        jg_relay_end(&signals.relay);
        kill(plan.target.main_pid, SIGKILL);
        waitpid(plan.target.main_pid, NULL, 0);
        return status;
    }
    status = watch(&watcher, &plan, &signals, gate, timed);
    jg_relay_end(&signals.relay);
    if (timed)
        jg_signals_release(&signals);
    return status;
}

int jg_run(char *const *command, const struct jg_settings *settings, struct jg_error *error)
{
    int status = run(command, settings, NULL, error);
    if (status < 0)
        return status;
    if (WIFSIGNALED(status))
        jg_signals_die_by(WTERMSIG(status));
    return WEXITSTATUS(status);
}

int jg_run_timed(char *const *command, const struct jg_settings *settings,
                 struct jg_timed_run *timed, struct jg_error *error)
{
    int status = run(command, settings, timed, error);
    return status < 0 ? status : 0;
}
