#include "top/follow/tree.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "base/units.h"

/* A process that does not run changes its size only by reclaim. */
#define SIZE_STANDS_US (10 * JG_SECOND)
/* CPU time counts in ticks, so a shorter span gives a rough rate. */
#define SHORTEST_RATE_US (200 * JG_MILLISECOND)

enum {
    COMMAND_BYTES = 400,
    MASKED_BYTES = 4096 /* so that the cut takes nothing by which a secret is known */
};

static int by_pid(const void *a, const void *b)
{
    return ((const struct jg_live_process *)a)->pid - ((const struct jg_live_process *)b)->pid;
}

static size_t count_of(const struct jg_buffer *processes)
{
    return JG_ITEM_COUNT(processes, struct jg_live_process);
}

struct jg_live_process *jg_live_tree_find(const struct jg_live_tree *tree, pid_t pid)
{
    return tree->processes.size == 0
               ? NULL
               : bsearch(&(struct jg_live_process){.pid = pid}, tree->processes.data,
                         count_of(&tree->processes), sizeof(struct jg_live_process), by_pid);
}

static void drop_processes(struct jg_live_tree *tree)
{
    JG_EACH_ITEM (process, &tree->processes, struct jg_live_process)
        free(process->command);
    jg_buffer_free(&tree->processes);
}

void jg_live_tree_free(struct jg_live_tree *tree)
{
    drop_processes(tree);
    jg_buffer_free(&tree->roots);
}

/* Returns whether any is new. */
static bool list_processes(struct jg_live_tree *tree, struct jg_buffer *text)
{
    struct jg_buffer now = {0};
    bool has_new = false;
    DIR *listing = opendir("/proc");
    for (struct dirent *entry; listing && (entry = readdir(listing));) {
        pid_t pid = (pid_t)jg_clamp(jg_parse_count(entry->d_name), 0, INT32_MAX);
        struct jg_live_process *known = jg_live_tree_find(tree, pid);
        struct jg_stat stat;
        if (known && jg_buffer_reserve(&now, sizeof *known)) {
            jg_buffer_add(&now, known, sizeof *known);
            known->command = NULL;
        } else if (pid > 0 && jg_read_stat(pid, &stat, text) == 0) {
            struct jg_live_process fresh = {.pid = pid, .parent = stat.parent, .cores = NAN};
            jg_text_copy(fresh.name, sizeof fresh.name, stat.name);
            jg_buffer_add(&now, &fresh, sizeof fresh);
            has_new = true;
        }
    }
    if (listing)
        closedir(listing);
    if (now.size > 0)
        qsort(now.data, count_of(&now), sizeof(struct jg_live_process), by_pid);
    drop_processes(tree);
    tree->processes = now;
    return has_new;
}

static bool belongs(const struct jg_live_tree *tree, const struct jg_live_process *process)
{
    const struct jg_live_process *parent = jg_live_tree_find(tree, process->parent);
    bool is_below = parent && parent->is_member;
    JG_EACH_ITEM (root, &tree->roots, const struct jg_tree_root)
        is_below |= root->pid == (root->is_above ? process->parent : process->pid);
    return is_below && !jg_names_helper(process->name);
}

/* A member stays one when its parent ends. Ids mostly rise, so few passes are needed. */
static void find_members(struct jg_live_tree *tree)
{
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        JG_EACH_ITEM (process, &tree->processes, struct jg_live_process) {
            if (!process->is_member && belongs(tree, process))
                has_grown = process->is_member = true;
        }
    }
}

static char *read_command(pid_t pid)
{
    char words[MASKED_BYTES];
    JG_AUTO_CLOSE fd = jg_open("/proc/%d/cmdline", pid);
    ssize_t size = fd < 0 ? 0 : read(fd, words, sizeof words - 1);
    if (size > 0) {
        words[size] = '\0';
        size = (ssize_t)jg_mask_bytes(words, (size_t)size + 1, JG_FEW_STARS);
        size = size > COMMAND_BYTES ? COMMAND_BYTES : size;
    }
    while (size > 0 && !words[size - 1])
        size--;
    for (ssize_t i = 0; i < size; i++) {
        if (!words[i])
            words[i] = ' ';
    }
    return size > 0 ? strndup(words, (size_t)size) : NULL;
}

static void refresh(struct jg_live_process *process, struct jg_buffer *text)
{
    struct jg_stat stat;
    int64_t now_us = jg_now_us();
    if (process->read_us && now_us - process->read_us < SHORTEST_RATE_US)
        return;
    if (jg_read_stat(process->pid, &stat, text) < 0 || jg_names_helper(stat.name) ||
        (process->read_us && stat.start_ticks != process->start_ticks)) {
        process->is_member = false;
        process->parent = 0;
        return;
    }
    int64_t cpu_us = stat.own.of[JG_COUNT_CPU_US];
    int64_t faults = stat.own.of[JG_COUNT_MINOR_FAULTS];
    /* Reading it takes the lock on the process's mappings, so that is done once for a program. */
    if (!process->read_us || strcmp(stat.name, process->name) != 0) {
        free(process->command);
        process->command = read_command(process->pid);
    }
    if (!process->read_us || cpu_us != process->cpu_us || faults != process->faults ||
        now_us - process->sized_us > SIZE_STANDS_US) {
        struct jg_memory memory;
        bool is_known = jg_read_path(text, "/proc/%d/status", process->pid) == 0 &&
                        jg_parse_status(jg_buffer_text(text), &memory);
        process->memory_bytes =
            is_known ? (double)(memory.anonymous + memory.shared) * JG_KIB : NAN;
        process->sized_us = now_us;
    }
    if (process->read_us)
        process->cores = (double)(cpu_us - process->cpu_us) / (double)(now_us - process->read_us);
    jg_text_copy(process->name, sizeof process->name, stat.name);
    process->parent = stat.parent;
    process->state = stat.state;
    process->threads = stat.threads;
    process->start_ticks = stat.start_ticks;
    process->cpu_us = cpu_us;
    process->faults = faults;
    process->read_us = now_us;
}

static bool has_same_roots(const struct jg_live_tree *tree, const struct jg_buffer *roots)
{
    const struct jg_tree_root *known = JG_ITEMS(&tree->roots, struct jg_tree_root);
    bool is_same = roots->size == tree->roots.size;
    JG_EACH_ITEM (root, roots, const struct jg_tree_root)
        is_same = is_same && root->pid == known++->pid;
    return is_same;
}

void jg_live_tree_update(struct jg_live_tree *tree, const struct jg_buffer *roots)
{
    if (!has_same_roots(tree, roots)) {
        jg_live_tree_free(tree);
        JG_EACH_ITEM (root, roots, const struct jg_tree_root)
            jg_buffer_add(&tree->roots, root, sizeof *root);
    }
    JG_AUTO_BUFFER text = {0};
    if (roots->size > 0 && list_processes(tree, &text))
        find_members(tree);
    JG_EACH_ITEM (process, &tree->processes, struct jg_live_process) {
        if (process->is_member)
            refresh(process, &text);
    }
}
