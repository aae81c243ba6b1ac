#include "collect/tree/section.h"

#include "base/text.h"
#include "collect/tree/state.h"

enum {
    /* The kernel's counters are batched, so less than this proves nothing. */
    NOISE_KIB = 512,
    /* A process takes a few as it wakes. */
    QUIET_FAULTS = 32,
};

/* What the outsiders did between two readings. */
struct outsiders {
    int64_t cpu_us, faults, written_kib;
    bool have_reaped;
};

void jg_section_prepare_reading(struct jg_tree *tree)
{
    tree->memory.must_look_at_objects = true;
    JG_EACH_MEMBER (member, &tree->members)
        tree->memory.must_look_at_forks |= member->section.role == JG_INSIDER &&
                                           member->stat.forked &&
                                           member->pid != tree->members.target->main_pid;
}

void jg_section_disown(struct jg_section *section, struct jg_tree *tree, const char *variable,
                       pid_t fork_server)
{
    JG_EACH_MEMBER (member, &tree->members)
        member->section.role =
            member->pid == tree->members.target->main_pid ? JG_INSIDER : JG_OUTSIDER;
    jg_text_copy(tree->discovery.orphans_variable, sizeof tree->discovery.orphans_variable,
                 variable);
    section->fork_server = fork_server;
}

/* /proc shows the environment as of the last exec, so a fork is known by its stack instead. In the
 * middle of exec it shows none, so an orphan without the variable stays undecided. */
static enum jg_section_role role_of_orphan(struct jg_tree *tree, const struct jg_member *orphan)
{
    bool has_relative = false;
    JG_EACH_MEMBER (member, &tree->members) {
        if (!orphan->stat.forked || member->stat.stack_address != orphan->stat.stack_address)
            continue;
        if (member->section.role == JG_OUTSIDER && member->touched)
            return JG_OUTSIDER;
        has_relative |= member->section.role == JG_INSIDER;
    }
    return has_relative || jg_discovery_has_variable(&tree->discovery, &tree->members, orphan->pid)
               ? JG_INSIDER
               : JG_UNDECIDED;
}

static void take_newcomer(struct jg_section *section, struct jg_tree *tree,
                          struct jg_member *member)
{
    const struct jg_member *parent = jg_members_find(&tree->members, member->stat.parent);
    member->section.role = !parent                               ? role_of_orphan(tree, member)
                           : parent->pid == section->fork_server ? JG_INSIDER
                                                                 : parent->section.role;
    if (member->section.role != JG_INSIDER)
        return;
    section->moved_us = tree->now_us;
    /* Earlier sections may have spent what it takes to see a fork's copies. */
    if (member->stat.forked)
        tree->memory.forks_budget.spent = 0;
}

static int64_t written_kib(const struct jg_usage *usage)
{
    return (usage->of[JG_COUNT_IO_WRITTEN] - usage->of[JG_COUNT_DISK_WRITTEN]) / JG_KIB;
}

static void take_outsider(struct outsiders *outsiders, struct jg_member *member)
{
    struct jg_member_section *before = &member->section;
    const struct jg_usage *own = &member->account.own;
    int64_t children_faults = jg_minor_faults(&member->stat.children);
    if (before->role != JG_INSIDER) {
        outsiders->cpu_us += own->of[JG_COUNT_CPU_US] - before->cpu_us;
        outsiders->faults += member->touched ? member->new_faults : 0;
        outsiders->written_kib += jg_max(written_kib(own) - before->written_kib, 0);
        outsiders->have_reaped |= children_faults != before->children_faults;
    }
    *before = (struct jg_member_section){before->role, own->of[JG_COUNT_CPU_US], written_kib(own),
                                         children_faults};
}

/* How high a process's anonymous memory went since the last reading, by its high-water mark; or 0.
 * That mark has mapped files too, which take far fewer faults than pages, or count as written. */
static int64_t marked_kib(const struct jg_member *member, int64_t dirtied_kib)
{
    const struct jg_memory *now = &member->memory, *before = &member->memory_before;
    if (!member->touched || member->fresh || now->high_water <= before->high_water ||
        before->files - now->files > NOISE_KIB || before->shared - now->shared > NOISE_KIB)
        return 0;
    int64_t kib =
        now->high_water - jg_max(now->files, before->files) - jg_max(now->shared, before->shared);
    int64_t faulted_kib = member->new_faults * jg_page_kib() - dirtied_kib;
    return jg_is_most_of(faulted_kib, kib - before->anonymous) ? kib : 0;
}

static int64_t job_objects_kib(const struct jg_tree *tree)
{
    return jg_parts_sum(tree->memory.estimate.figures.parts);
}

/* The use of processes that ended unread is the section's, unless an outsider has waited for any.
 */
static void take_cpu_time(struct jg_section *section, const struct jg_tree *tree,
                          const struct outsiders *outsiders)
{
    const struct jg_accounting *accounting = &tree->ledger.accounting;
    int64_t job_us = accounting->total.of[JG_COUNT_CPU_US];
    int64_t hidden_us = job_us - accounting->seen.of[JG_COUNT_CPU_US];
    section->cpu_us += job_us - section->job_cpu_us - outsiders->cpu_us -
                       (outsiders->have_reaped ? hidden_us - section->hidden_cpu_us : 0);
    section->job_cpu_us = job_us;
    section->hidden_cpu_us = hidden_us;
}

static void take_memory(struct jg_section *section, struct jg_tree *tree,
                        const struct outsiders *outsiders, bool is_first)
{
    int64_t job_written_kib = written_kib(&tree->ledger.tree);
    struct jg_branch_gap gap = {
        .is_first = is_first,
        .others_are_quiet = outsiders->faults <= QUIET_FAULTS && !outsiders->have_reaped,
        .has_company = outsiders->cpu_us > 0,
        .written_kib = job_written_kib - section->job_written_kib - outsiders->written_kib,
        .others_written_kib = outsiders->written_kib};
    section->job_written_kib = job_written_kib;
    int64_t dirtied_kib =
        tree->ledger.tree.of[JG_COUNT_DISK_WRITTEN] / JG_KIB - section->job_dirtied_kib;
    section->job_dirtied_kib += dirtied_kib;
    int64_t over_now_kib = 0, over_before_kib = 0;
    JG_EACH_MEMBER (member, &tree->members) {
        member->branch.place = member->section.role == JG_INSIDER ? 0 : -1;
        if (member->section.role != JG_INSIDER)
            continue;
        jg_branch_gap_add(&gap, &section->memory, &tree->memory, member,
                          &(struct jg_process_size){0});
        int64_t top_kib = is_first ? 0 : marked_kib(member, dirtied_kib);
        if (top_kib - member->memory.anonymous > over_now_kib) {
            over_now_kib = top_kib - member->memory.anonymous;
            over_before_kib = top_kib - member->memory_before.anonymous;
        }
    }
    jg_branch_memory_take(&section->memory, &gap, &tree->memory, &tree->members);
    int64_t objects_kib = section->memory.shared_kib + section->memory.least_stored_kib;
    if (is_first) {
        section->objects_at_start_kib = objects_kib;
        section->job_objects_at_start_kib = job_objects_kib(tree);
    }
    /* To map what the job had already adds nothing. */
    int64_t grown_kib = jg_max(job_objects_kib(tree) - section->job_objects_at_start_kib, 0);
    int64_t kib = gap.private_kib + jg_min(objects_kib, section->objects_at_start_kib + grown_kib);
    /* The other processes are taken at the lower of their two readings. */
    int64_t top_kib = jg_min(kib + over_now_kib, section->kib + over_before_kib);
    section->peak_kib = jg_max(section->peak_kib, jg_max(kib, is_first ? 0 : top_kib));
    section->kib = kib;
    if (jg_distance(kib, section->moved_kib) >= NOISE_KIB) {
        section->moved_kib = kib;
        section->moved_us = tree->now_us;
    }
}

static void read_members(struct jg_section *section, struct jg_tree *tree, bool is_first)
{
    struct outsiders outsiders = {0};
    JG_EACH_MEMBER (member, &tree->members) {
        if (member->section.role == JG_UNDECIDED)
            take_newcomer(section, tree, member);
        take_outsider(&outsiders, member);
    }
    if (!section->is_open)
        return;
    take_cpu_time(section, tree, &outsiders);
    take_memory(section, tree, &outsiders, is_first);
}

void jg_section_begin(struct jg_section *section, struct jg_tree *tree)
{
    *section = (struct jg_section){.is_open = true, .fork_server = section->fork_server};
    read_members(section, tree, true);
    section->start_kib = section->kib;
    section->cpu_us = 0;
    section->moved_us = tree->now_us;
    jg_memory_start_anew(&tree->memory);
}

void jg_section_read(struct jg_section *section, struct jg_tree *tree)
{
    tree->memory.must_look_at_objects = tree->memory.must_look_at_forks = false;
    read_members(section, tree, false);
}
