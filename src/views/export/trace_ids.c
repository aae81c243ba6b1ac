#include "views/export/trace_ids.h"

/* Each of the first recordings has a block of ids, in which real ones can still be recognised. What
 * has no place there gets the next spare id, above the blocks. */
enum {
    LARGEST_PID = 1 << 22,
    BLOCKS = 256,
    LAST_IN_BLOCKS = BLOCKS * LARGEST_PID,
    SPARE_IDS = INT32_MAX - LAST_IN_BLOCKS,
};

struct numbered_thread {
    struct thread_key {
        int64_t pid, thread;
    } key;
    int32_t id;
};

/* Processes of one recording can have the same thread id: in turn, or in their own namespaces. */
static bool take_real_id(struct jg_trace_ids *ids, int64_t thread)
{
    return ids->recording < BLOCKS && thread > 0 && thread <= LARGEST_PID &&
           !JG_MAP_FIND(&ids->taken, int64_t, &thread) && JG_MAP_GET(&ids->taken, int64_t, &thread);
}

int32_t jg_trace_id(struct jg_trace_ids *ids, int64_t pid, int64_t thread)
{
    struct thread_key key = {pid, thread};
    struct numbered_thread *known = JG_MAP_GET(&ids->threads, struct numbered_thread, &key);
    if (!known)
        return 0;
    if (known->id == 0)
        known->id = (int32_t)(take_real_id(ids, thread)
                                  ? ids->recording * LARGEST_PID + thread
                                  : LAST_IN_BLOCKS + 1 + ids->spare_count++ % SPARE_IDS);
    return known->id;
}

void jg_trace_ids_end_recording(struct jg_trace_ids *ids)
{
    jg_map_free(&ids->threads);
    jg_map_free(&ids->taken);
    *ids = (struct jg_trace_ids){.recording = ids->recording + 1, .spare_count = ids->spare_count};
}
