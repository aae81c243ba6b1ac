#include "collect/tree/branch_memory.h"

#include "base/units.h"
#include "collect/memory/memory.h"

void jg_branch_gap_add(struct jg_branch_gap *gap, const struct jg_branch_memory *memory,
                       const struct jg_memory_meter *meter, const struct jg_member *member,
                       struct jg_process_size *size)
{
    const struct jg_process *process =
        jg_process_find(&meter->estimate.processes, member->space.id);
    int64_t mapped_kib = process ? jg_estimate_shared_in(&meter->estimate, &process->now) : 0;
    int64_t kib = jg_memory_of_member(meter, member);
    gap->private_kib += kib - mapped_kib;
    gap->mapped_kib += mapped_kib;
    gap->most_mapped_kib = jg_max(gap->most_mapped_kib, mapped_kib);
    gap->files_kib += process ? process->now.files : 0;
    if (member->peak_kib > size->peak_kib && member->peak_kib - kib > gap->over_now_kib) {
        gap->over_now_kib = member->peak_kib - kib;
        gap->top_by_before_kib = jg_max(memory->kib - size->kib, 0) + member->peak_kib;
    }
    *size = (struct jg_process_size){kib, member->peak_kib};
}

/* Each object that the branch maps, once. One that others map too counts only as far as the branch
 * has it resident. */
static int64_t shared_kib(const struct jg_branch_gap *gap, const struct jg_memory_meter *meter,
                          const struct jg_members *members)
{
    int64_t own_kib = 0, common_kib = 0;
    const struct jg_object *object = NULL;
    bool is_inside = false, is_outside = false;
    const struct jg_buffer *users = &meter->objects.users;
    const struct jg_object_user *all = JG_ITEMS(users, struct jg_object_user);
    for (size_t i = 0, count = JG_ITEM_COUNT(users, struct jg_object_user); i <= count; i++) {
        const struct jg_object *next = i < count ? jg_objects_find(&meter->objects, &all[i]) : NULL;
        if (next != object) {
            *(is_outside ? &common_kib : &own_kib) += object && is_inside ? object->kib : 0;
            is_inside = is_outside = false;
            object = next;
        }
        const struct jg_member *user = next ? jg_members_find(members, all[i].pid) : NULL;
        if (user)
            *(user->branch.place >= 0 ? &is_inside : &is_outside) = true;
    }
    const struct jg_parts *parts = &meter->estimate.figures.parts;
    int64_t kib = own_kib + jg_min(common_kib, jg_max(gap->mapped_kib - own_kib, 0));
    return jg_max(jg_min(kib, parts->shared + parts->huge), gap->most_mapped_kib);
}

/* A file in memory outlives its writer, which no reading may have seen. So the job's files are the
 * branch's at most as far as it wrote, and at least as far as nobody else did. A mapping that ends
 * can leave a file too. */
static void follow_files(struct jg_branch_memory *memory, const struct jg_branch_gap *gap,
                         const struct jg_parts *parts, int64_t shared)
{
    int64_t unmapped = jg_max(memory->shared_kib - shared, 0);
    memory->unspent_kib += gap->written_kib + unmapped;
    memory->others_unspent_kib += jg_max(gap->others_written_kib, 0) +
                                  jg_max(memory->job_shared_kib - parts->shared - unmapped, 0);
    int64_t grown = parts->tmpfs - memory->job_stored_kib;
    if (grown > 0) {
        bool is_alone = gap->others_are_quiet && !gap->has_company;
        int64_t least = jg_max(grown - memory->others_unspent_kib, 0);
        int64_t most = jg_max(jg_min(grown, memory->unspent_kib), is_alone ? least : 0);
        least = jg_min(least, most);
        memory->least_stored_kib += least;
        memory->most_stored_kib += most;
        memory->unspent_kib = jg_max(memory->unspent_kib - least, 0);
        memory->others_unspent_kib = jg_max(memory->others_unspent_kib - (grown - most), 0);
    } else {
        memory->least_stored_kib = jg_max(memory->least_stored_kib + grown, 0);
        int64_t surely_own = gap->others_are_quiet && !gap->has_company ? grown : 0;
        memory->most_stored_kib = jg_clamp(memory->most_stored_kib + surely_own, 0, parts->tmpfs);
    }
}

void jg_branch_memory_take(struct jg_branch_memory *memory, const struct jg_branch_gap *gap,
                           const struct jg_memory_meter *meter, const struct jg_members *members)
{
    const struct jg_memory_figures *job = &meter->estimate.figures;
    int64_t shared = shared_kib(gap, meter, members);
    if (!gap->is_first)
        follow_files(memory, gap, &job->parts, shared);
    int64_t kib = jg_min(gap->private_kib + shared + memory->least_stored_kib, job->level);
    int64_t others_grown = (job->level - kib) - (memory->job_kib - memory->kib);
    memory->was_alone = !gap->is_first && gap->others_are_quiet && others_grown < JG_KIB;
    /* The others of the branch are taken at the lower of their two readings. */
    memory->top_kib = gap->is_first ? 0 : jg_min(kib + gap->over_now_kib, gap->top_by_before_kib);
    memory->kib = kib;
    memory->unsure_kib = gap->doubted_kib + memory->most_stored_kib - memory->least_stored_kib;
    memory->files_kib = gap->files_kib;
    memory->shared_kib = shared;
    memory->job_shared_kib = job->parts.shared;
    memory->job_stored_kib = job->parts.tmpfs;
    memory->job_kib = job->level;
}
