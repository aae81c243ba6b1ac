#include "recorder/alerts/handlers.h"

#include <signal.h>
#include <stdlib.h>

#include "base/files.h"
#include "collect/procfs.h"
#include "recorder/alerts/traps.h"

struct process {
    pid_t pid, parent;
    enum jg_handling handling;
};

static uint64_t read_mask(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    return line ? strtoull(line + strlen(key), NULL, 16) : 0;
}

static bool has(uint64_t mask, int signal)
{
    return mask >> (signal - 1) & 1;
}

/* A mask that has these has all fatal signals, and says little of any one: Go catches them in every
 * program, and a process blocks them for a moment while it starts another. */
static bool has_all(uint64_t mask)
{
    return has(mask, SIGVTALRM) && has(mask, SIGXCPU) && has(mask, SIGSYS);
}

static enum jg_handling handling_of(pid_t pid, int signal, struct jg_buffer *text)
{
    jg_read_path(text, "/proc/%d/status", pid);
    uint64_t caught = read_mask(jg_buffer_text(text), "\nSigCgt:");
    uint64_t blocked = read_mask(jg_buffer_text(text), "\nSigBlk:");
    if (jg_is_shell(pid)) {
        if (!has(caught, signal))
            return JG_DOES_NOT_HANDLE;
        return has_all(caught) || signal == SIGINT ? jg_shell_handling(pid, signal) : JG_HANDLES;
    }
    if (has(caught, signal))
        return has_all(caught) ? JG_MAY_HANDLE : JG_HANDLES;
    /* It is blocked for signalfd, or for a thread in sigwait. */
    if (has(blocked, signal))
        return has_all(blocked) ? JG_MAY_HANDLE : JG_HANDLES;
    /* The signals that a thread waits for in sigwait show in none of its masks. */
    jg_read_path(text, "/proc/%d/wchan", pid);
    return strstr(jg_buffer_text(text), "sigtimedwait") ? JG_MAY_HANDLE : JG_DOES_NOT_HANDLE;
}

static int by_pid(const void *a, const void *b)
{
    return ((const struct process *)a)->pid - ((const struct process *)b)->pid;
}

static struct process *parent_of(const struct jg_buffer *processes, const struct process *child)
{
    return bsearch(&(struct process){.pid = child->parent}, processes->data,
                   JG_ITEM_COUNT(processes, struct process), sizeof *child, by_pid);
}

static bool is_topmost(const struct jg_buffer *processes, const struct process *process)
{
    enum jg_handling handling = process->handling;
    /* Ids that were reused between two readings could make a circle. */
    for (size_t left = processes->size; left-- > 0 && (process = parent_of(processes, process));) {
        if (process->handling == handling)
            return false;
    }
    return true;
}

/* A nested watcher takes every signal, but only to pass it to a command that may not. A worker of
 * PyTorch's DataLoader catches SIGTERM only to die of it. */
static bool is_left_out(const char *name, int signal)
{
    return jg_names_helper(name) || strcmp(name, "jobgauge") == 0 ||
           (signal == SIGTERM && strcmp(name, "pt_data_worker") == 0);
}

static void read_processes(const struct jg_buffer *pids, int signal, struct jg_buffer *processes)
{
    JG_AUTO_BUFFER text = {0};
    JG_EACH_ITEM (pid, pids, const pid_t) {
        struct jg_stat stat;
        if (jg_read_stat(*pid, &stat, &text) < 0 || (stat.state == 'Z' && stat.threads <= 1))
            continue;
        struct process process = {
            *pid, stat.parent,
            is_left_out(stat.name, signal) ? JG_DOES_NOT_HANDLE : handling_of(*pid, signal, &text)};
        jg_buffer_add(processes, &process, sizeof process);
    }
    jg_buffer_sort(processes, sizeof(struct process), by_pid);
}

static void choose_topmost(const struct jg_buffer *processes, enum jg_handling handling,
                           struct jg_buffer *chosen)
{
    JG_EACH_ITEM (process, processes, const struct process) {
        if (process->handling == handling && is_topmost(processes, process))
            jg_buffer_add(chosen, &process->pid, sizeof process->pid);
    }
}

bool jg_find_handlers(const struct jg_buffer *pids, pid_t command, int signal,
                      struct jg_buffer *chosen)
{
    JG_AUTO_BUFFER processes = {0};
    if (signal != SIGKILL && signal != SIGSTOP)
        read_processes(pids, signal, &processes);
    choose_topmost(&processes, JG_HANDLES, chosen);
    if (chosen->size > 0)
        return true;
    if (signal == SIGUSR1 || signal == SIGUSR2 || signal >= SIGRTMIN)
        choose_topmost(&processes, JG_MAY_HANDLE, chosen);
    else
        jg_buffer_add(chosen, &command, sizeof command);
    return false;
}
