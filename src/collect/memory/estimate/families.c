#include "collect/memory/estimate/families.h"

enum {
    /* Two looks at the same pages agree to one part in this many. */
    LOOK_PRECISION_PARTS = 50
};

struct jg_family *jg_family_of(const struct jg_buffer *families, const struct jg_process *process)
{
    return process->family ? &JG_ITEMS(families, struct jg_family)[process->family - 1] : NULL;
}

static int64_t found_family(struct jg_buffer *families)
{
    size_t place = 0;
    while (place < JG_ITEM_COUNT(families, struct jg_family) &&
           JG_ITEMS(families, struct jg_family)[place].size > 0)
        place++;
    if (place == JG_ITEM_COUNT(families, struct jg_family))
        jg_buffer_add(families, &(struct jg_family){0}, sizeof(struct jg_family));
    if (families->failed)
        return 0;
    JG_ITEMS(families, struct jg_family)[place] = (struct jg_family){.size = 1};
    return (int64_t)place + 1;
}

static void add_doubt(struct jg_family *family, struct jg_process *member, int64_t kib)
{
    kib = jg_clamp(kib, 0, jg_max(member->common - member->doubt, 0));
    member->doubt += kib;
    family->doubt += member->is_closed && !member->now.has_ended ? 0 : kib;
}

void jg_family_join(struct jg_buffer *families, struct jg_process *fork, struct jg_process *origin,
                    int64_t page_kib)
{
    if (!origin->family)
        origin->family = found_family(families);
    if (!origin->family)
        return;
    fork->family = origin->family;
    fork->parent = origin->now.id;
    struct jg_family *family = jg_family_of(families, fork);
    family->size++;

    /* The fork came at some time in the origin's step. */
    int64_t born_with = jg_min(fork->now.anonymous, origin->top);
    int64_t taken_later = jg_max(origin->now.anonymous - born_with, 0);
    fork->inherited = fork->common = born_with;
    origin->looked_anonymous = jg_max(origin->looked_anonymous, born_with);
    /* The pages that only its origin held are common now, perhaps where others are already. */
    int64_t likely = jg_clamp(origin->alone.likely - taken_later, 0, born_with);
    int64_t most = jg_min(origin->alone.most, born_with);
    family->extra.likely += jg_min(likely, family->common.likely);
    family->extra.most += jg_min(most, family->common.most);
    family->common.likely += likely;
    family->common.most += most;
    /* What its origin took in this gap it may have taken itself, with a few huge pages. */
    int64_t most_taken = jg_min(fork->now.faults * jg_huge_page_kib(page_kib),
                                (fork->now.cpu_us + JG_MILLISECOND) * JG_FASTEST_KIB_PER_US);
    fork->unborn = jg_clamp(born_with - origin->began_with, 0, most_taken);
    add_doubt(family, fork, fork->unborn);
    fork->now = (struct jg_process_reading){
        .id = fork->now.id,
        .anonymous = born_with,
        .virtual_size = jg_min(origin->now.virtual_size, fork->now.virtual_size),
        .high_water = origin->top + fork->now.files + fork->now.shared};
    origin->common = jg_max(origin->common, born_with);
    origin->alone =
        (struct jg_guess){jg_min(origin->alone.likely, taken_later), taken_later + origin->changed};
    add_doubt(family, origin, origin->changed);
    origin->changed = 0;
}

void jg_family_step(struct jg_buffer *families, struct jg_process *member,
                    const struct jg_step *step)
{
    struct jg_family *family = jg_family_of(families, member);
    int64_t anonymous = member->now.anonymous;
    int64_t freed = jg_max(-step->growth, 0);
    member->gone = 0;
    member->changed = step->unexplained + step->in_huge_pages + freed;
    member->alone = (struct jg_guess){
        family ? jg_clamp(member->alone.likely + step->growth, 0, anonymous) : anonymous,
        jg_min(member->alone.most + jg_max(step->growth, 0) + step->unexplained, member->top)};
    if (!family)
        return;
    /* What a process takes with it as it ends can stay only in younger ones. */
    add_doubt(family, member,
              member->now.has_ended ? member->common - member->inherited : member->changed);
    member->copied += jg_min(member->early_copies, step->unexplained);
    member->early_copies = 0;
    member->copies += member->now.has_ended ? 0 : step->unexplained;
    /* What it lets go of may have been an extra version's last holder but one. */
    int64_t fewer = jg_min(freed, member->common);
    family->sure_versions = jg_max(family->sure_versions - fewer, 0);
    family->versions.likely = jg_max(family->versions.likely - fewer, 0);
    family->doubt += jg_min(family->versions.most, fewer);
}

void jg_family_leave(struct jg_buffer *families, struct jg_buffer *processes,
                     struct jg_process *member)
{
    if (!member->family)
        return;
    JG_EACH_ITEM (other, processes, struct jg_process)
        other->parent = other->parent == member->now.id ? member->parent : other->parent;
    jg_family_of(families, member)->size--;
    member->family = 0;
}

/* Sums over the members of a family. */
struct tally {
    int64_t first, pairs; /* common pages at as many addresses, and further versions at most */
    int64_t revealed;     /* by how much the charges rise */
    int64_t charged;      /* extra versions that are in the charges already */
    int64_t unsettled;
};

static void take_member(struct jg_family *family, struct jg_process *member,
                        const struct jg_process *parent, const struct jg_fork_reading *look,
                        struct tally *tally)
{
    member->let_go = jg_max(member->looked_anonymous - look->anonymous, 0);
    member->looked_anonymous = look->anonymous;
    member->gone = jg_max(member->now.anonymous - look->anonymous, 0);
    family->doubt += jg_min(member->gone, member->common);
    member->is_closed = !jg_known(look->common) && look->anonymous > 0;
    if (!jg_known(look->common))
        return;
    /* Pages that were only read seem to overlap too. */
    int64_t overlap = jg_min(look->overlap, tally->first);
    int64_t inherited = jg_min(overlap, member->now.anonymous);
    /* A page that was its own does not become an elder's. So it is another version, which it has in
     * common with a fork that we may not have found yet. */
    if (inherited > member->inherited + jg_max(look->common / LOOK_PRECISION_PARTS, JG_KIB)) {
        tally->charged += inherited - member->inherited;
        tally->unsettled += jg_min(member->doubt, member->inherited);
        inherited = member->inherited;
    }
    tally->revealed += member->inherited - inherited;
    /* Pages that it never inherited, or that its parent has let go of, are its own uncopied. */
    int64_t parted =
        jg_max(member->inherited - inherited - member->unborn - (parent ? parent->let_go : 0), 0);
    int64_t copied = jg_min(parted, member->copies);
    member->copied += copied;
    member->early_copies = parted - copied;
    member->unborn = 0;
    member->may_have_freed |=
        member->lazy > 0 && jg_distance(member->common, look->common) > JG_KIB;
    member->inherited = inherited;
    member->common = look->common;
    member->alone.likely = member->alone.most = jg_max(look->anonymous - look->common, 0);
    member->doubt = member->copies = 0;
    tally->first += look->common - overlap;
    tally->pairs += look->pairs;
}

static void count_versions(struct jg_family *family, const struct tally *tally)
{
    struct jg_guess *extra = &family->extra, *common = &family->common;
    extra->most = jg_clamp(common->most - tally->first, 0, extra->most);
    extra->likely = jg_clamp(common->likely - tally->first, 0, jg_min(extra->likely, extra->most));
    *common = (struct jg_guess){tally->first + extra->likely, tally->first + extra->most};
    int64_t most = jg_max(jg_min(extra->most, tally->pairs) - tally->charged, tally->unsettled);
    int64_t likely = jg_min(extra->likely, tally->pairs) - tally->charged;
    /* A look changes nothing, so the total is within the bounds that it had before. */
    most = jg_clamp(family->versions.most + family->doubt - tally->revealed, 0, most);
    int64_t sure = jg_clamp(family->sure_versions - tally->revealed, 0, most);
    likely = jg_min(likely, family->versions.likely + family->doubt - tally->revealed);
    family->versions = (struct jg_guess){jg_clamp(likely, sure, most), most};
    family->sure_versions = sure;
    family->doubt = 0;
}

void jg_families_take_looks(struct jg_buffer *families, struct jg_buffer *processes,
                            const struct jg_buffer *looks)
{
    struct jg_family *family = NULL;
    struct tally tally = {0};
    JG_EACH_ITEM (look, looks, const struct jg_fork_reading) {
        struct jg_process *member = jg_process_find(processes, look->id);
        if (!member || !member->family)
            continue;
        if (family && family != jg_family_of(families, member)) {
            count_versions(family, &tally);
            tally = (struct tally){0};
        }
        family = jg_family_of(families, member);
        take_member(family, member, jg_process_find(processes, member->parent), look, &tally);
    }
    if (family)
        count_versions(family, &tally);
}

static void check_against_pss(struct jg_family *family, int64_t number, struct jg_buffer *processes,
                              const struct jg_buffer *rollups)
{
    int64_t count = 0, versions = 0;
    JG_EACH_ITEM (rollup, rollups, const struct jg_rollup_reading) {
        const struct jg_process *member = jg_process_find(processes, rollup->id);
        if (!member || member->family != number || !jg_known(rollup->proportional))
            continue;
        count++;
        versions += rollup->proportional - (member->now.anonymous - member->inherited);
    }
    if (count < family->size || family->versions.most == 0)
        return;
    family->sure_versions = jg_clamp(versions, 0, family->versions.most);
    family->versions = (struct jg_guess){family->sure_versions, family->sure_versions};
}

void jg_families_check(struct jg_buffer *families, struct jg_buffer *processes,
                       const struct jg_buffer *rollups)
{
    int64_t number = 0;
    JG_EACH_ITEM (family, families, struct jg_family) {
        if (++number && family->size > 1)
            check_against_pss(family, number, processes, rollups);
    }
}

struct jg_family_totals jg_families_charge(struct jg_buffer *families, struct jg_buffer *processes)
{
    struct jg_family_totals totals = {0};
    JG_EACH_ITEM (family, families, struct jg_family) {
        family->anonymous = 0;
        if (family->size < 2)
            continue;
        totals.sure += family->sure_versions;
        totals.more.likely += jg_max(family->versions.likely - family->sure_versions, 0);
        totals.more.most +=
            jg_max(family->versions.most, family->versions.likely) - family->sure_versions;
        totals.doubt += family->doubt;
    }
    JG_EACH_ITEM (process, processes, struct jg_process) {
        struct jg_family *family = jg_family_of(families, process);
        int64_t anonymous = process->now.anonymous;
        if (family && family->size == 1) {
            family->size = process->family = process->common = process->doubt = process->copies = 0;
            process->alone = (struct jg_guess){anonymous, anonymous};
            family = NULL;
        }
        /* It can have no more in common with its elders than they hold. */
        process->inherited =
            family ? jg_clamp(process->inherited, 0, jg_min(anonymous, family->anonymous)) : 0;
        process->charge = jg_max(anonymous - process->gone - process->inherited, 0);
        totals.sure += process->charge;
        totals.gone += process->gone;
        totals.more.most += process->is_closed ? process->doubt : 0;
        if (family)
            family->anonymous += anonymous;
    }
    return totals;
}
