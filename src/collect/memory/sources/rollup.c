#include "collect/memory/sources/rollup.h"

#include "base/clock.h"
#include "base/files.h"

enum {
    MOST_THREADS = 32
};

static int64_t count_sleeps(struct jg_members *members, const struct jg_member *member,
                            const struct jg_memory *memory)
{
    return member->stat.threads > 1 && member->stat.threads <= MOST_THREADS
               ? jg_member_thread_sleeps(members, member)
               : memory->sleeps;
}

bool jg_rollup_read(struct jg_members *members, struct jg_member *member, struct jg_buffer *rollups)
{
    struct jg_memory before = jg_member_read_memory(members, member);
    int64_t clock_us = jg_clock_us(member->clock), sleeps = count_sleeps(members, member, &before);
    jg_read_path(&members->text, "%s/proc/%d/smaps_rollup", jg_process_root(), member->reading_pid);
    const char *text = jg_buffer_text(&members->text);
    int64_t lazy = jg_clamp(jg_keyed_number(text, "LazyFree:"), 0, before.anonymous);
    struct jg_rollup_reading rollup = {
        member->space.id, jg_min(jg_keyed_number(text, "Pss_Anon:"), before.anonymous), lazy,
        jg_clamp(jg_keyed_number(text, "Private_Clean:"), 0, lazy)};
    struct jg_stat stat = member->stat;
    bool is_asleep = jg_read_stat(member->pid, &stat, &members->text) < 0 || stat.state == 'S';
    struct jg_memory after = jg_member_read_memory(members, member);
    int64_t faults =
        stat.own.of[JG_COUNT_MINOR_FAULTS] - member->stat.own.of[JG_COUNT_MINOR_FAULTS];
    if (jg_distance(after.anonymous, member->memory.anonymous) + faults * jg_page_kib() > JG_KIB)
        rollup.proportional = JG_UNKNOWN;
    /* One that is on its way out shows nothing. */
    if (after.anonymous > member->memory.anonymous / 2)
        jg_buffer_add(rollups, &rollup, sizeof rollup);

    /* One sleep may be of its own accord, but then it would not have run on. */
    bool may_have_slept = is_asleep && member->stat.threads == 1;
    return count_sleeps(members, member, &after) - sleeps > may_have_slept ||
           (member->stat.threads > MOST_THREADS && jg_clock_us(member->clock) != clock_us);
}

int64_t jg_machine_lazy_kib(struct jg_buffer *text)
{
    jg_read_path(text, "%s/proc/vmstat", jg_process_root());
    int64_t pages = jg_keyed_number(jg_buffer_text(text), "pglazyfree ");
    return jg_known(pages) ? jg_min(pages, INT64_C(1) << 50) * jg_page_kib() : JG_UNKNOWN;
}
