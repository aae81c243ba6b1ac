#include "recorder/attached.h"

#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"

static bool has_ended(const struct jg_stat *stat)
{
    return (stat->state == 'Z' && stat->threads <= 1) || stat->state == 'X';
}

static int check_target(pid_t pid, struct jg_stat *stat, struct jg_error *error)
{
    JG_AUTO_BUFFER text = {0};
    int status = jg_read_stat(pid, stat, &text);
    if (status < 0 && jg_is_gone(pid))
        return jg_refuse(error, "there is no process %d", pid);
    if (status < 0)
        return jg_fail(error, -status, "process %d is hidden from this user in /proc", pid);
    if (has_ended(stat))
        return jg_refuse(error, "process %d has already ended", pid);
    jg_read_path(&text, "%s/proc/%d/status", jg_process_root(), pid);
    int64_t process = jg_or(jg_keyed_number(jg_buffer_text(&text), "Tgid:"), pid);
    if (process != pid)
        return jg_refuse(error, "%d is a thread: attach to its process, %d", pid, (int)process);
    return pid == getpid() ? jg_refuse(error, "%d is jobgauge itself", pid) : 0;
}

static void read_command(struct jg_plan *plan, const struct jg_stat *stat)
{
    JG_AUTO_BUFFER words = {0};
    jg_read_path(&words, "%s/proc/%d/cmdline", jg_process_root(), plan->target.main_pid);
    JG_EACH_STRING (word, &words)
        jg_plan_add_word(plan, word);
    if (words.size == 0)
        jg_plan_add_word(plan, stat->name);
}

int jg_attached_find(struct jg_attached *attached, pid_t pid, struct jg_error *error)
{
    int status = check_target(pid, &attached->first, error);
    if (status < 0)
        return status;
    attached->pid = pid;
    attached->pidfd = jg_fd_above_stdio(jg_pidfd_open(pid));
    return 0;
}

int jg_attached_open(struct jg_attached *attached, pid_t pid, struct jg_plan *plan,
                     struct jg_error *error)
{
    int status = jg_attached_find(attached, pid, error);
    if (status < 0)
        return status;
    plan->target.main_pid = pid;
    plan->target.attached = true;
    read_command(plan, &attached->first);
    return 0;
}

/* A read also fails for want of descriptors or memory, or once /proc hides the process. */
static bool is_gone(const struct jg_attached *attached)
{
    if (attached->pidfd >= 0)
        return poll(&(struct pollfd){attached->pidfd, POLLIN, 0}, 1, 0) > 0;
    return jg_is_gone(attached->pid);
}

/* Only a parent is sure to learn an exit status. We do if we see the zombie before it does. */
bool jg_attached_has_ended(const struct jg_attached *attached, struct jg_end *end)
{
    jg_fields_reset(jg_end_fields, end);
    const struct jg_stat *first = &attached->first;
    JG_AUTO_BUFFER text = {0};
    struct jg_stat stat;
    if (jg_read_stat(attached->pid, &stat, &text) < 0)
        return is_gone(attached);
    if (stat.start_ticks != first->start_ticks)
        return true;
    int status = (int)stat.wait_status;
    /* The kernel shows both the stack and the status as 0 to a user who may not know them. */
    if (has_ended(&stat) && WIFSIGNALED(status))
        end->signal = WTERMSIG(status);
    else if (has_ended(&stat) && (status != 0 || first->stack_address != 0))
        end->exit_code = WEXITSTATUS(status);
    return has_ended(&stat);
}
