#include "collect/tree/deaths.h"

#include <signal.h>

#include "base/text.h"

static void consider(struct jg_death *likeliest, const struct jg_member *member, int64_t size_kib,
                     bool had_sigkill)
{
    /* A launcher's SIGKILL to a small helper must not hide the large worker that went with it. */
    if (size_kib * (had_sigkill ? 2 : 1) <= likeliest->size_kib * (likeliest->had_sigkill ? 2 : 1))
        return;
    *likeliest =
        (struct jg_death){.pid = member->pid, .size_kib = size_kib, .had_sigkill = had_sigkill};
    jg_text_copy(likeliest->name, sizeof likeliest->name, member->stat.name);
}

struct jg_death jg_deaths_of_tick(const struct jg_members *members, int64_t hidden_faults)
{
    struct jg_death likeliest = {0};
    JG_EACH_MEMBER (member, members) {
        int64_t before_kib = jg_memory_resident(&member->memory_before);
        bool ended = member->gone || jg_memory_resident(&member->memory) == 0;
        if (!ended || (before_kib == 0 && !member->fresh))
            continue;
        bool vanished = member->gone && !member->reaped_by_watcher;
        bool had_sigkill = member->stat.is_killed || member->stat.wait_status == SIGKILL;
        /* The kernel hides the status of a process that is not dumpable, and its stack too. */
        bool status_is_known =
            member->reaped_by_watcher || (!vanished && member->stat.stack_address);
        int64_t faults = vanished ? hidden_faults : member->new_faults + member->last_faults;
        if (had_sigkill || !status_is_known)
            consider(&likeliest, member,
                     jg_max(before_kib + jg_member_kib_of_faults(member, faults),
                            member->last_resident_kib),
                     had_sigkill);
    }
    if (likeliest.pid == 0)
        likeliest.size_kib = hidden_faults * jg_page_kib();
    return likeliest;
}

void jg_deaths_look_again(struct jg_members *members, struct jg_death *likeliest)
{
    JG_EACH_MEMBER (member, members) {
        struct jg_stat stat = {0};
        bool vanished = jg_read_stat(member->pid, &stat, &members->text) < 0;
        bool had_sigkill = stat.is_killed || stat.wait_status == SIGKILL;
        /* Its memory may be half freed by now. */
        int64_t size_kib =
            jg_max(jg_memory_resident(&member->memory), jg_memory_resident(&member->memory_before));
        if (vanished || had_sigkill)
            consider(likeliest, member, size_kib, had_sigkill);
    }
}
