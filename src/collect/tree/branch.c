#include "collect/tree/branch.h"

#include "collect/tree/state.h"

/* A shell that starts, marks and ends takes less than either. */
#define LEAST_WORK_US (50 * JG_MILLISECOND)

enum {
    LEAST_WORK_KIB = 4 << 10,
    /* The root's ancestors take a few as they wake. A program needs more just to start. */
    QUIET_FAULTS = 32,
};

enum tie {
    ATTACHED,
    ORPHAN,
    /* First seen as an orphan, so that only the ends of processes tell where it came from. */
    UNDECIDED,
    DOUBTED,
};

struct process {
    struct jg_process_id id;
    enum tie tie;
    pid_t top; /* its furthest ancestor in the branch, or itself */
    struct jg_branch_usage usage;
    struct jg_process_size size;
};

static void add(struct jg_branch_usage *sum, struct jg_branch_usage more, int64_t sign)
{
    sum->cpu_us += sign * more.cpu_us;
    sum->faults += sign * more.faults;
    sum->written_kib += sign * more.written_kib;
}

static void raise_to(struct jg_branch_usage *usage, struct jg_branch_usage least)
{
    usage->cpu_us = jg_max(usage->cpu_us, least.cpu_us);
    usage->faults = jg_max(usage->faults, least.faults);
    usage->written_kib = jg_max(usage->written_kib, least.written_kib);
}

/* A sandbox may make the counts up, and thousands of them are added. */
static struct jg_branch_usage usage_from(const struct jg_usage *usage)
{
    const int64_t *of = usage->of, most = INT64_C(1) << 47;
    return (struct jg_branch_usage){
        jg_clamp(of[JG_COUNT_CPU_US], 0, most), jg_clamp(of[JG_COUNT_MINOR_FAULTS], 0, most),
        jg_clamp(of[JG_COUNT_IO_WRITTEN] / JG_KIB - of[JG_COUNT_DISK_WRITTEN] / JG_KIB, 0, most)};
}

static struct jg_branch_usage usage_of(const struct jg_member *member)
{
    struct jg_branch_usage usage = usage_from(&member->stat.own);
    add(&usage, usage_from(&member->stat.children), 1);
    return usage;
}

static struct jg_member *find_member(const struct jg_members *members, struct jg_process_id id)
{
    struct jg_member *member = jg_members_find(members, id.pid);
    return member && member->stat.start_ticks == id.start_ticks ? member : NULL;
}

static struct process *process_at(const struct jg_buffer *processes, int place)
{
    return place < 0 ? NULL : &JG_ITEMS(processes, struct process)[place];
}

/* Gives the members their places of the previous reading, and settles with those that are gone. */
static void recall(struct jg_branch *branch, struct jg_tree *tree)
{
    struct jg_members *members = &tree->members;
    JG_EACH_MEMBER (member, members)
        member->branch = (struct jg_member_branch){
            member->branch.first_tick ? member->branch.first_tick : tree->ticks, -1, -1, false};
    struct jg_buffer spare = branch->processes_before;
    branch->processes_before = branch->processes;
    branch->processes = spare;
    jg_buffer_clear(&branch->processes);
    int place = 0;
    JG_EACH_ITEM (before, &branch->processes_before, const struct process) {
        struct jg_member *member = find_member(members, before->id);
        if (member)
            member->branch.place_before = place;
        else if (before->tie == ORPHAN && !jg_members_find(members, before->top))
            add(&branch->departed, before->usage, 1);
        place++;
    }
    struct jg_member *root = find_member(members, branch->root);
    branch->was_seen |= root != NULL;
    branch->is_alive = root && jg_member_is_alive(root);
    for (struct jg_member *above = root; above &&
                                         (above = jg_members_find(members, above->stat.parent)) &&
                                         !above->branch.is_above;)
        above->branch.is_above = true;
}

static bool may_be_its_orphan(const struct jg_branch *branch, const struct jg_tree *tree,
                              const struct jg_member *member)
{
    return (member->branch.first_tick == tree->ticks || branch->readings == 1) &&
           !member->branch.is_above && member->pid != tree->members.target->main_pid &&
           jg_is_elder(branch->root.pid, branch->root.start_ticks, member->pid,
                       member->stat.start_ticks);
}

/* Lists the branch's processes. Parents come first. */
static void gather(struct jg_branch *branch, struct jg_tree *tree)
{
    JG_EACH_MEMBER (member, &tree->members) {
        const struct jg_member *parent = jg_members_find(&tree->members, member->stat.parent);
        const struct process *above =
            process_at(&branch->processes, parent ? parent->branch.place : -1);
        const struct process *before =
            process_at(&branch->processes_before, member->branch.place_before);
        struct process process = {{member->pid, member->stat.start_ticks},
                                  ATTACHED,
                                  above ? above->top : member->pid,
                                  usage_of(member),
                                  before ? before->size : (struct jg_process_size){0}};
        if (process.id.pid == branch->root.pid &&
            process.id.start_ticks == branch->root.start_ticks)
            process.tie = ATTACHED;
        else if (above)
            process.tie = above->tie;
        else if (before)
            process.tie = before->tie == ATTACHED ? ORPHAN : before->tie;
        else if (!parent && may_be_its_orphan(branch, tree, member))
            process.tie = UNDECIDED;
        else
            continue;
        if (before && before->tie == ATTACHED && process.tie != ATTACHED)
            add(&branch->attached, before->usage, -1);
        if (jg_buffer_push(&branch->processes, &process, sizeof process))
            member->branch.place = (int)JG_ITEM_COUNT(&branch->processes, struct process) - 1;
    }
}

/* An orphan's parent has ended, and so is a zombie or has raised the count of the process that
 * waited for it. This notes when that last happened inside the branch, and outside. */
static void take_ends(struct jg_branch *branch, const struct jg_tree *tree)
{
    int64_t ends[2] = {0}, above = 0;
    JG_EACH_MEMBER (member, &tree->members) {
        int64_t count = usage_from(&member->stat.children).faults + (member->stat.state == 'Z');
        ends[member->branch.place >= 0] += count;
        above += member->branch.is_above ? count : 0;
    }
    /* What its ancestors have waited for so far was mostly before its time. */
    if (branch->readings == 1)
        branch->ends[false] = above;
    for (int side = 0; side < 2; side++) {
        if (ends[side] != branch->ends[side])
            branch->ended_at[side] = branch->readings;
        branch->ends[side] = ends[side];
    }
}

/* It takes a second reading, since the parent's end may not show in the one that finds the orphan.
 * Those of other branches lose their place, and are not listed again. */
static void decide_orphans(struct jg_branch *branch, struct jg_tree *tree)
{
    int64_t since = jg_max(branch->readings - 1, 1);
    bool may_be_own = branch->ended_at[true] >= since;
    bool may_be_others = branch->ended_at[false] >= since;
    size_t kept = 0;
    JG_EACH_MEMBER (member, &tree->members) {
        struct process *process = process_at(&branch->processes, member->branch.place);
        if (!process)
            continue;
        const struct jg_member *top = jg_members_find(&tree->members, process->top);
        bool is_due = process->tie == UNDECIDED && top && top->branch.place_before >= 0;
        if (is_due)
            process->tie = may_be_own && !may_be_others ? ORPHAN : DOUBTED;
        member->branch.place = is_due && !may_be_own && may_be_others ? -1 : (int)kept++;
        if (member->branch.place >= 0)
            *process_at(&branch->processes, member->branch.place) = *process;
    }
    branch->processes.size = kept * sizeof(struct process);
}

static bool is_at_work(const struct jg_member *member)
{
    return member->memory.anonymous + member->memory.shared >= LEAST_WORK_KIB ||
           member->stat.own.of[JG_COUNT_CPU_US] >= LEAST_WORK_US;
}

static void look_around(struct jg_branch *branch, const struct jg_tree *tree)
{
    branch->has_company = false;
    branch->child_count = 0;
    JG_EACH_MEMBER (member, &tree->members) {
        if (!jg_member_is_alive(member) || member->is_ours || member->branch.is_above)
            continue;
        const struct jg_member *parent = jg_members_find(&tree->members, member->stat.parent);
        bool is_mark = strcmp(member->stat.name, "jobgauge") == 0;
        bool is_child = member->stat.parent == branch->root.pid && !is_mark;
        branch->child_count += is_child && member->branch.place_before >= 0;
        branch->has_worked |= is_child;
        /* A `tee` beside a script is no company, but another script is. */
        if (member->branch.place < 0 && branch->is_alive)
            branch->has_company |= is_at_work(member) || (parent && !parent->branch.is_above);
    }
    branch->has_worked |= branch->total.cpu_us >= LEAST_WORK_US;
}

static void add_up(struct jg_branch *branch, const struct jg_tree *tree)
{
    struct jg_branch_usage sums[DOUBTED + 1] = {0};
    JG_EACH_ITEM (process, &branch->processes, const struct process)
        add(&sums[process->tie], process->usage, 1);
    if (find_member(&tree->members, branch->root))
        branch->attached = sums[ATTACHED];
    raise_to(&branch->attached, branch->reported);
    add(&sums[ORPHAN], branch->attached, 1);
    add(&sums[ORPHAN], branch->departed, 1);
    raise_to(&branch->total, sums[ORPHAN]);
    branch->doubted_cpu_us = jg_max(branch->doubted_cpu_us, sums[DOUBTED].cpu_us);
}

static void measure(struct jg_branch *branch, struct jg_tree *tree, struct jg_branch_usage before)
{
    struct jg_branch_usage own = branch->total, others = usage_from(&tree->ledger.tree);
    struct jg_branch_usage job_before = branch->job_total;
    branch->job_total = others;
    add(&own, before, -1);
    add(&others, job_before, -1);
    add(&others, own, -1);
    struct jg_branch_gap gap = {.is_first = branch->readings == 1,
                                .others_are_quiet = others.faults <= QUIET_FAULTS,
                                .has_company = branch->has_company,
                                .written_kib = own.written_kib,
                                .others_written_kib = others.written_kib};
    JG_EACH_MEMBER (member, &tree->members) {
        struct process *process = process_at(&branch->processes, member->branch.place);
        if (process && process->tie == DOUBTED)
            gap.doubted_kib += jg_memory_of_member(&tree->memory, member);
        if (process && process->tie <= ORPHAN)
            jg_branch_gap_add(&gap, &branch->memory, &tree->memory, member, &process->size);
        else
            member->branch.place = -1;
    }
    jg_branch_memory_take(&branch->memory, &gap, &tree->memory, &tree->members);
    branch->has_worked |= branch->memory.kib >= LEAST_WORK_KIB;
}

void jg_branch_read(struct jg_branch *branch, struct jg_tree *tree)
{
    struct jg_branch_usage before = branch->total;
    branch->readings++;
    recall(branch, tree);
    gather(branch, tree);
    take_ends(branch, tree);
    decide_orphans(branch, tree);
    add_up(branch, tree);
    look_around(branch, tree);
    measure(branch, tree, before);
}

void jg_branch_report(struct jg_branch *branch, struct jg_branch_usage root)
{
    raise_to(&branch->reported, root);
}

struct jg_branch_usage jg_branch_usage_at(const struct jg_branch *branch,
                                          struct jg_branch_usage root, struct jg_process_id witness)
{
    add(&root, branch->departed, 1);
    JG_EACH_ITEM (process, &branch->processes, const struct process) {
        struct jg_process_id id = process->id;
        bool was_there = witness.pid == branch->root.pid ||
                         jg_is_elder(id.pid, id.start_ticks, witness.pid, witness.start_ticks);
        if (was_there && id.pid != branch->root.pid && process->tie <= ORPHAN)
            add(&root, process->usage, 1);
    }
    return root;
}

static bool lists(const struct jg_buffer *processes, pid_t pid)
{
    JG_EACH_ITEM (process, processes, const struct process) {
        if (process->id.pid == pid)
            return process->tie <= ORPHAN;
    }
    return false;
}

bool jg_branch_has(const struct jg_branch *branch, pid_t pid)
{
    return lists(&branch->processes, pid) || lists(&branch->processes_before, pid);
}

void jg_branch_free(struct jg_branch *branch)
{
    jg_buffer_free(&branch->processes);
    jg_buffer_free(&branch->processes_before);
}
