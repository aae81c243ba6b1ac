#include "collect/memory/sources/filling.h"

#include "base/clock.h"
#include "base/files.h"
#include "collect/memory/sources/runtime.h"
#include "collect/memory/sources/segments.h"

/* A reading takes 8 us. */
#define READ_EVERY_US (100 * JG_MILLISECOND)

enum {
    /* Most processes of a job are smaller, and are never read. */
    SMALLEST_KIB = 4 << 10,
    LEAST_MOVE_KIB = 512,
    /* The fields of statm, in pages. Data is what is mapped private and writable. */
    RESIDENT = 1,
    NOT_ANONYMOUS = 2,
    DATA = 5,
    FIELDS
};

/* Growth counts as far as the room does not grow with it. */
static void take(struct jg_filling *filling, int64_t held, int64_t reserved)
{
    int64_t room = jg_max(reserved - held, 0);
    filling->filled = jg_clamp(filling->filled + filling->room - room, 0, held);
    filling->held = held;
    filling->room = room;
}

void jg_filling_follow_process(struct jg_process *process, const struct jg_member *member,
                               int64_t now_us, struct jg_buffer *text)
{
    struct jg_filling *filling = &process->filling;
    bool is_first = filling->read_us == 0;
    int64_t held = member->memory.anonymous + member->memory.swap;
    if (jg_distance(held, filling->held) < (is_first ? SMALLEST_KIB : LEAST_MOVE_KIB) ||
        (!is_first && now_us - filling->read_us < READ_EVERY_US))
        return;
    filling->read_us = jg_max(now_us, 1);
    if (is_first)
        filling->declared = jg_declared_heap_kib(member->reading_pid, text);
    if (jg_read_path(text, "%s/proc/%d/statm", jg_process_root(), member->reading_pid) < 0)
        return;
    const char *at = jg_buffer_text(text);
    int64_t kib[FIELDS];
    for (int i = 0; i < FIELDS; i++)
        kib[i] = jg_clamp(jg_take_integer(&at), 0, INT64_C(1) << 36) * jg_page_kib();
    take(filling, jg_max(kib[RESIDENT] - kib[NOT_ANONYMOUS], 0) + member->memory.swap,
         jg_max(kib[DATA], filling->declared));
}

void jg_filling_follow_segments(struct jg_filling *filling, const struct jg_objects *objects,
                                int64_t held_kib)
{
    int64_t pages = 0;
    JG_EACH_ITEM (segment, &objects->segments, const struct jg_segment)
        pages += jg_clamp((int64_t)(segment->end_page - segment->first_page), 0, INT64_C(1) << 32);
    take(filling, jg_max(held_kib, 0), pages * jg_page_kib());
}
