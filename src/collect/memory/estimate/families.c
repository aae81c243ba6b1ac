#include "collect/memory/estimate/families.h"

/* Two looks at the same pages agree to one part in this many. */
enum {
    LOOK_PRECISION_PARTS = 100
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

void jg_family_join(struct jg_buffer *families, struct jg_process *fork, struct jg_process *origin)
{
    if (!origin->family)
        origin->family = found_family(families);
    if (!origin->family)
        return;
    fork->family = origin->family;
    fork->parent = origin->now.id;
    jg_family_of(families, fork)->size++;

    /* The fork came at some time in the origin's step. */
    int64_t born_with = jg_min(fork->now.anonymous, origin->top);
    int64_t taken_later = jg_max(origin->now.anonymous - born_with, 0);
    int64_t dropped = jg_clamp(born_with - origin->now.anonymous, 0, origin->changed);
    fork->born_with = fork->inherited = fork->common = born_with;
    fork->brought =
        (struct jg_guess){jg_clamp(origin->alone.likely - taken_later + dropped, 0, born_with),
                          jg_min(origin->alone.most, born_with)};
    fork->now =
        (struct jg_process_reading){.id = fork->now.id,
                                    .anonymous = born_with,
                                    .high_water = origin->top + fork->now.files + fork->now.shared};
    origin->common = jg_max(origin->common, born_with);
    origin->alone =
        (struct jg_guess){jg_min(origin->alone.likely, taken_later), taken_later + origin->changed};
    add_doubt(jg_family_of(families, origin), origin, origin->changed);
    origin->changed = 0;
}

void jg_family_step(struct jg_buffer *families, struct jg_process *member,
                    const struct jg_step *step)
{
    struct jg_family *family = jg_family_of(families, member);
    int64_t anonymous = member->now.anonymous;
    int64_t freed = jg_max(-step->growth, 0);
    member->gone = 0;
    member->changed = step->unexplained + freed;
    member->alone = (struct jg_guess){
        family ? jg_clamp(member->alone.likely + step->growth, 0, anonymous) : anonymous,
        jg_min(member->alone.most + jg_max(step->growth, 0) + step->unexplained, member->top)};
    if (!family)
        return;
    /* What a process takes with it as it ends can stay only in younger ones. */
    add_doubt(family, member,
              member->now.has_ended ? member->common - member->inherited : member->changed);
    member->copies += member->now.has_ended ? 0 : step->unexplained;
    int64_t fewer = jg_min(freed, member->common);
    family->sure_versions = jg_max(family->sure_versions - fewer, 0);
    family->versions.likely = jg_max(family->versions.likely - fewer, 0);
    family->is_checked &= fewer == 0;
    family->doubt += family->versions.most > 0 ? fewer : 0;
}

static void pass_on(const struct jg_process *from, struct jg_process *to)
{
    to->brought.likely = jg_min(to->brought.likely + from->brought.likely, to->born_with);
    to->brought.most = jg_min(to->brought.most + from->brought.most, to->born_with);
}

/* The pages that it brought live on only in its next sibling and its own forks. */
void jg_family_leave(struct jg_buffer *families, struct jg_buffer *processes,
                     struct jg_process *member)
{
    struct jg_family *family = jg_family_of(families, member);
    if (!family)
        return;
    bool has_sibling = false, has_fork = false;
    JG_EACH_ITEM (other, processes, struct jg_process) {
        if (other <= member || other->family != member->family)
            continue;
        bool is_fork = other->parent == member->now.id;
        bool is_sibling = other->parent == member->parent;
        if ((is_fork && !has_fork) || (is_sibling && !has_sibling))
            pass_on(member, other);
        has_fork |= is_fork;
        has_sibling |= is_sibling;
        other->parent = is_fork ? member->parent : other->parent;
    }
    member->family = 0;
    family->size--;
}

static bool agree(int64_t kib, int64_t other_kib, int64_t whole_kib)
{
    return jg_distance(kib, other_kib) <= whole_kib / LOOK_PRECISION_PARTS;
}

/* Returns the end of this family's readings. */
static const struct jg_fork_reading *take_look(struct jg_family *family,
                                               struct jg_buffer *processes,
                                               const struct jg_fork_reading *look,
                                               const struct jg_fork_reading *end, int64_t number)
{
    int64_t first = 0, pairs = 0;
    struct jg_guess brought = {0}, eldest = {0};
    for (struct jg_process *member;
         look < end && (member = jg_process_find(processes, look->id)) && member->family == number;
         look++) {
        member->gone = jg_max(member->now.anonymous - look->anonymous, 0);
        member->is_closed = !jg_known(look->common) && look->anonymous > 0;
        if (!jg_known(look->common))
            continue;
        int64_t inherited = jg_min(look->overlap, member->now.anonymous);
        member->copied += jg_clamp(member->inherited - inherited, 0, member->copies);
        member->inherited = inherited;
        member->common = look->common;
        member->alone.likely = member->alone.most = jg_max(look->anonymous - look->common, 0);
        member->doubt = member->copies = 0;
        first += look->common - look->overlap;
        pairs += look->pairs;
        brought.likely += member->brought.likely;
        brought.most += member->brought.most;
        eldest = eldest.most > 0 ? eldest : member->brought;
    }
    family->doubt = 0;
    family->is_checked &= agree(first, family->first, first) && agree(pairs, family->pairs, first);
    if (family->is_checked)
        return look;
    /* Every common page was brought by some fork, and the eldest brought only first versions. */
    family->versions =
        (struct jg_guess){jg_clamp(brought.likely - jg_max(first, eldest.likely), 0, pairs),
                          jg_clamp(brought.most - jg_max(first, eldest.most), 0, pairs)};
    family->sure_versions = 0;
    family->first = first;
    family->pairs = pairs;
    return look;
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
    family->sure_versions = jg_clamp(versions, 0, family->pairs);
    family->versions = (struct jg_guess){family->sure_versions, family->sure_versions};
    family->is_checked = true;
}

void jg_families_take(struct jg_buffer *families, struct jg_buffer *processes,
                      const struct jg_evidence *evidence)
{
    const struct jg_fork_reading *look = JG_ITEMS(&evidence->forks, struct jg_fork_reading);
    const struct jg_fork_reading *end =
        look ? look + JG_ITEM_COUNT(&evidence->forks, struct jg_fork_reading) : NULL;
    while (look < end) {
        const struct jg_process *member = jg_process_find(processes, look->id);
        struct jg_family *family = member ? jg_family_of(families, member) : NULL;
        look = family ? take_look(family, processes, look, end, member->family) : look + 1;
    }
    int64_t number = 0;
    JG_EACH_ITEM (family, families, struct jg_family) {
        if (++number && family->size > 1 && evidence->rollups.size > 0)
            check_against_pss(family, number, processes, &evidence->rollups);
    }
}

struct jg_family_totals jg_families_charge(struct jg_buffer *families, struct jg_buffer *processes)
{
    struct jg_family_totals totals = {0};
    JG_EACH_ITEM (family, families, struct jg_family) {
        family->anonymous = 0;
        if (family->size < 2)
            continue;
        totals.anonymous += family->sure_versions;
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
            process->brought = (struct jg_guess){0};
            family = NULL;
        }
        /* It can have no more in common with its elders than they hold. */
        process->inherited =
            family ? jg_clamp(process->inherited, 0, jg_min(anonymous, family->anonymous)) : 0;
        process->charge = jg_max(anonymous - process->gone - process->inherited, 0);
        totals.anonymous += process->charge;
        totals.more.most += process->is_closed ? process->doubt : 0;
        if (family)
            family->anonymous += anonymous;
    }
    return totals;
}
