#include "recorder/alerts/actions.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/spawn.h"
#include "base/text.h"
#include "base/units.h"
#include "recorder/alerts/handlers.h"

/* As Slurm and Kubernetes allow by default. */
#define GRACE_US (30 * JG_SECOND)

struct command {
    pid_t pid;
    enum jg_rule rule;
};

struct claim {
    int fd;
    enum jg_rule rule;
    char device[sizeof((struct jg_alert *)0)->device];
};

/* The first recorder to bind a name holds it until its episode ends. Abstract names leave nothing
 * behind, and nothing is ever sent to them. */
static bool claim(struct jg_actions *actions, const struct jg_action *action,
                  const struct jg_alert *alert, const char *shared_as)
{
    JG_AUTO_BUFFER key = {0};
    jg_buffer_printf(&key, "%s\n%s", shared_as, action->command);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "jobgauge/%u/%s/%08lx", getuid(),
             alert->name, crc32(0, (const Bytef *)key.data, (uInt)key.size));
    struct claim held = {socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), action->rule, ""};
    if (bind(held.fd, (const struct sockaddr *)&address, sizeof address) < 0) {
        bool taken = errno == EADDRINUSE;
        jg_close(&held.fd);
        return !taken;
    }
    jg_text_copy(held.device, sizeof held.device, alert->device);
    jg_buffer_add(&actions->claims, &held, sizeof held);
    return true;
}

void jg_actions_end_episode(struct jg_actions *actions, enum jg_rule rule, const char *device)
{
    struct claim *claims = JG_ITEMS(&actions->claims, struct claim);
    for (size_t i = JG_ITEM_COUNT(&actions->claims, struct claim); i-- > 0;) {
        if (claims[i].rule != rule || strcmp(claims[i].device, device) != 0)
            continue;
        jg_close(&claims[i].fd);
        jg_buffer_remove(&actions->claims, &claims[i], sizeof *claims);
    }
}

static void add_bytes(struct jg_buffer *variables, const char *name, const struct jg_frame *frame,
                      enum jg_metric metric, const char *device)
{
    double bytes = jg_frame_value(frame, jg_frame_find_on(frame, metric, device));
    if (!isnan(bytes))
        jg_buffer_add_string(variables, "%s=%.0f", name, bytes);
}

static void run_command(struct jg_actions *actions, const struct jg_action *action,
                        const struct jg_alert *alert, const struct jg_frame *frame)
{
    JG_AUTO_BUFFER variables = {0};
    jg_plan_list_variables(actions->plan, &variables);
    jg_buffer_add_string(&variables, "JOBGAUGE_PID=%d", actions->plan->target.main_pid);
    jg_buffer_add_string(&variables, "JOBGAUGE_ALERT=%s", alert->name);
    jg_buffer_add_string(&variables, "JOBGAUGE_ALERT_LEVEL=%s", alert->level);
    jg_buffer_add_string(&variables, "JOBGAUGE_ALERT_DEVICE=%s", alert->device);
    jg_buffer_add_string(&variables, "JOBGAUGE_ALERT_MESSAGE=%s", alert->message);
    jg_buffer_add_string(&variables, "JOBGAUGE_ALERT_SECONDS=%.3f", jg_seconds(alert->time_us));
    add_bytes(&variables, "JOBGAUGE_MEMORY_BYTES", frame, JG_MEMORY, alert->device);
    add_bytes(&variables, "JOBGAUGE_MEMORY_LIMIT_BYTES", frame, JG_MEMORY_LIMIT, alert->device);

    int fd = actions->plan->command_output_fd;
    struct command command = {
        jg_spawn((const char *[]){"/bin/sh", "-c", action->command, NULL}, &variables, fd, fd),
        action->rule};
    if (command.pid < 0)
        jg_buffer_add_string(actions->warnings, "warning: cannot run the command for %s: %s",
                             alert->name, strerror(-command.pid));
    else
        jg_buffer_add(&actions->commands, &command, sizeof command);
}

static void list_processes(const struct jg_actions *actions, struct jg_buffer *pids)
{
    if (actions->tree)
        jg_tree_list(actions->tree, pids);
    else
        jg_buffer_add(pids, &actions->plan->target.main_pid, sizeof(pid_t));
}

static void signal_everyone(const struct jg_actions *actions, int signal)
{
    JG_AUTO_BUFFER pids = {0};
    list_processes(actions, &pids);
    JG_EACH_ITEM (pid, &pids, const pid_t)
        kill(*pid, signal);
}

/* Appends what it did, and returns whether any process got the signal. */
static bool signal_handlers(const struct jg_actions *actions, int signal, struct jg_buffer *done)
{
    pid_t command = actions->plan->target.main_pid;
    JG_AUTO_BUFFER pids = {0};
    JG_AUTO_BUFFER chosen = {0};
    list_processes(actions, &pids);
    bool is_handled = jg_find_handlers(&pids, command, signal, &chosen);
    int sent = 0;
    JG_EACH_ITEM (pid, &chosen, const pid_t)
        sent += kill(*pid, signal) == 0;
    jg_buffer_printf(done, "%s %s", sent ? "sent" : "could not send",
                     jg_format_signal(signal).text);
    bool went_below = sent > 1 || (sent == 1 && *JG_ITEMS(&chosen, pid_t) != command);
    if (chosen.size == 0)
        jg_buffer_add_text(done, ", which no process handles");
    else if (went_below && !is_handled)
        jg_buffer_add_text(done, ", though no process clearly handles it");
    else if (went_below)
        jg_buffer_printf(done, " to %d %s it", sent,
                         sent == 1 ? "process that handles" : "processes that handle");
    return sent > 0;
}

void jg_actions_take(struct jg_actions *actions, enum jg_rule rule, struct jg_alert *alert,
                     const struct jg_frame *frame, const char *shared_as)
{
    const struct jg_alert_settings *settings = &actions->plan->settings->alerts;
    JG_AUTO_BUFFER done = {0};
    for (int i = 0; i < settings->action_count; i++) {
        const struct jg_action *action = &settings->actions[i];
        const char *separator = done.size ? ", " : "";
        if (action->rule != rule || (alert->spares_job && action->kind != JG_ACTION_EXEC))
            continue;
        if (action->kind == JG_ACTION_SIGNAL) {
            jg_buffer_add_text(&done, separator);
            if (signal_handlers(actions, action->signal, &done))
                alert->signal = action->signal;
        } else if (action->kind == JG_ACTION_STOP && actions->kill_at_us == 0) {
            actions->kill_at_us = alert->time_us + GRACE_US;
            signal_everyone(actions, SIGTERM);
            jg_buffer_printf(&done, "%sstopped the job", separator);
            alert->signal = SIGTERM;
        } else if (action->kind == JG_ACTION_EXEC &&
                   (!shared_as || claim(actions, action, alert, shared_as))) {
            run_command(actions, action, alert, frame);
            jg_buffer_printf(&done, "%sran the command", separator);
        }
    }
    jg_text_copy(alert->actions, sizeof alert->actions, jg_buffer_text(&done));
}

void jg_actions_postpone(struct jg_actions *actions, int64_t by_us)
{
    if (actions->kill_at_us > 0)
        actions->kill_at_us += by_us;
}

void jg_actions_follow_up(struct jg_actions *actions, int64_t now_us)
{
    if (actions->kill_at_us > 0 && now_us >= actions->kill_at_us)
        signal_everyone(actions, SIGKILL);
    struct command *commands = JG_ITEMS(&actions->commands, struct command);
    for (size_t i = JG_ITEM_COUNT(&actions->commands, struct command); i-- > 0;) {
        int status = 0;
        if (waitpid(commands[i].pid, &status, WNOHANG) == 0)
            continue;
        if (status != 0)
            jg_buffer_add_string(actions->warnings,
                                 "warning: the command for %s failed with status %d",
                                 jg_rules[commands[i].rule].name,
                                 WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
        jg_buffer_remove(&actions->commands, &commands[i], sizeof *commands);
    }
}

void jg_actions_free(struct jg_actions *actions)
{
    JG_EACH_ITEM (held, &actions->claims, struct claim)
        jg_close(&held->fd);
    jg_buffer_free(&actions->claims);
    jg_buffer_free(&actions->commands);
}
