#include "top/follow/tree.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"

/* A running process's clock moves at the scheduler's tick, so a shorter span gives a rough rate. */
#define SHORTEST_RATE_US (200 * JG_MILLISECOND)

enum {
    /* A sleeping process is not read, but the kernel may reclaim its pages. */
    UPDATES_PER_REFRESH = 10,
    COMMAND_BYTES = 400,
    MASKED_BYTES = 4096 /* masked before the cut, which could hide that a word is a secret */
};

static int by_pid(const void *a, const void *b)
{
    return ((const struct jg_live_process *)a)->pid - ((const struct jg_live_process *)b)->pid;
}

static struct jg_live_process *find_row(const struct jg_live_tree *tree, pid_t pid)
{
    return tree->processes.size == 0
               ? NULL
               : bsearch(&(struct jg_live_process){.pid = pid}, tree->processes.data,
                         JG_ITEM_COUNT(&tree->processes, struct jg_live_process),
                         sizeof(struct jg_live_process), by_pid);
}

static void drop_processes(struct jg_live_tree *tree)
{
    JG_EACH_ITEM (process, &tree->processes, struct jg_live_process)
        free(process->command);
    jg_buffer_free(&tree->processes);
}

static void drop_roots(struct jg_live_tree *tree)
{
    if (tree->roots.size > 0)
        jg_discovery_close(&tree->discovery);
    jg_members_free(&tree->members);
    jg_buffer_free(&tree->roots);
}

void jg_live_tree_free(struct jg_live_tree *tree)
{
    drop_processes(tree);
    drop_roots(tree);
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

/* The pid of the nearest listed ancestor, or 0. -1 for what a recorder has started for itself. */
static pid_t listed_parent(const struct jg_members *members, const struct jg_member *member)
{
    pid_t nearest = 0;
    /* The steps are counted, since a pid that is used again can close a loop. */
    for (size_t step = 0;
         step < members->count && (member = jg_members_find(members, member->stat.parent));
         step++) {
        if (jg_names_helper(member->stat.name))
            return -1;
        if (!nearest && !member->is_ours)
            nearest = member->pid;
    }
    return nearest;
}

/* Takes over the command and the CPU reading from the process's previous row, if it has one. */
static struct jg_live_process row_of(struct jg_live_tree *tree, const struct jg_member *member,
                                     int64_t now_us)
{
    const struct jg_stat *stat = &member->stat;
    int64_t cpu_us = stat->own.of[JG_COUNT_CPU_US];
    struct jg_live_process row = {.pid = member->pid,
                                  .start_ticks = stat->start_ticks,
                                  .cpu_us = cpu_us,
                                  .cpu_read_us = now_us,
                                  .cores = NAN};
    struct jg_live_process *previous = find_row(tree, member->pid);
    if (previous && previous->start_ticks == stat->start_ticks) {
        row = *previous;
        previous->command = NULL;
    }
    /* Reading it takes the lock on the process's mappings, so that is done once for a program. */
    if (member->fresh || strcmp(stat->name, row.name) != 0) {
        free(row.command);
        row.command = read_command(member->pid);
    }
    if (now_us - row.cpu_read_us >= SHORTEST_RATE_US) {
        row.cores = (double)(cpu_us - row.cpu_us) / (double)(now_us - row.cpu_read_us);
        row.cpu_us = cpu_us;
        row.cpu_read_us = now_us;
    }
    jg_text_copy(row.name, sizeof row.name, stat->name);
    row.state = stat->state;
    row.threads = stat->threads;
    double kib = (double)(member->memory.anonymous + member->memory.shared);
    row.memory_bytes = jg_member_is_alive(member) ? kib * JG_KIB : NAN;
    return row;
}

static void list_members(struct jg_live_tree *tree, int64_t now_us)
{
    struct jg_buffer rows = {0};
    JG_EACH_MEMBER (member, &tree->members) {
        pid_t parent = member->is_ours ? -1 : listed_parent(&tree->members, member);
        if (parent < 0 || !jg_buffer_reserve(&rows, sizeof(struct jg_live_process)))
            continue;
        struct jg_live_process row = row_of(tree, member, now_us);
        row.parent = parent;
        jg_buffer_add(&rows, &row, sizeof row);
    }
    jg_buffer_sort(&rows, sizeof(struct jg_live_process), by_pid);
    drop_processes(tree);
    tree->processes = rows;
}

static bool has_same_roots(const struct jg_live_tree *tree, const struct jg_buffer *roots)
{
    const struct jg_tree_root *known = JG_ITEMS(&tree->roots, struct jg_tree_root);
    bool is_same = roots->size == tree->roots.size;
    JG_EACH_ITEM (root, roots, const struct jg_tree_root)
        is_same = is_same && root->pid == known++->pid;
    return is_same;
}

static void set_roots(struct jg_live_tree *tree, const struct jg_buffer *roots, int64_t now_us)
{
    static const struct jg_target onlooker = {.attached = true};
    drop_roots(tree);
    /* Without jg_members_init(), the set holds no descriptors and does not read I/O. */
    tree->members = (struct jg_members){.target = &onlooker};
    JG_EACH_ITEM (root, roots, const struct jg_tree_root) {
        jg_buffer_add(&tree->roots, root, sizeof *root);
        struct jg_member *member = jg_members_find(&tree->members, root->pid);
        if (member || (member = jg_members_add(&tree->members, root->pid)))
            member->is_ours |= root->is_above;
    }
    struct jg_error ignored; /* with a foreign /proc, no job counts as running on this host */
    if (tree->roots.size > 0)
        jg_discovery_open(&tree->discovery, &tree->members, &ignored);
    tree->opened_us = now_us;
}

static void read_members(struct jg_live_tree *tree, int64_t now_us)
{
    JG_EACH_MEMBER (member, &tree->members)
        member->stale |= tree->updates % UPDATES_PER_REFRESH == 0;
    jg_members_read(&tree->members, tree->updates++, JG_SECOND);
    jg_discover(&tree->discovery, &tree->members, now_us - tree->opened_us);
}

void jg_live_tree_update(struct jg_live_tree *tree, const struct jg_buffer *roots)
{
    int64_t now_us = jg_now_us();
    if (!has_same_roots(tree, roots))
        set_roots(tree, roots, now_us);
    else if (roots->size > 0)
        read_members(tree, now_us);
    jg_members_sweep(&tree->members);
    list_members(tree, now_us);
}
