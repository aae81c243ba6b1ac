#include "collect/tree/view.h"

void jg_process_views_prepare(struct jg_members *members)
{
    JG_EACH_MEMBER (member, members) {
        member->descendants_cpu_us = member->stat.children.of[JG_COUNT_CPU_US];
        member->first_child_ticks = JG_UNKNOWN;
    }
    for (size_t i = members->count; i-- > 0;) {
        const struct jg_member *member = members->all[i];
        struct jg_member *parent = jg_members_find(members, member->stat.parent);
        if (!parent)
            continue;
        parent->descendants_cpu_us +=
            member->descendants_cpu_us + member->stat.own.of[JG_COUNT_CPU_US];
        if (member->touched || member->descendants_cpu_us > 0)
            parent->first_child_ticks = member->stat.start_ticks;
    }
}

struct jg_process_view jg_process_view_of(const struct jg_member *member, int64_t boot_to_start_us)
{
    return (struct jg_process_view){
        .is_alive = jg_member_is_alive(member),
        .anonymous_kib = member->memory.anonymous,
        .cpu_us = member->stat.own.of[JG_COUNT_CPU_US],
        .descendants_cpu_us = member->descendants_cpu_us,
        .first_child_us = jg_known(member->first_child_ticks)
                              ? jg_ticks_to_us(member->first_child_ticks) - boot_to_start_us
                              : JG_UNKNOWN,
    };
}
