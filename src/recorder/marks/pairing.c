#include "recorder/marks/pairing.h"

#include <limits.h>
#include <stdlib.h>

static bool is_open(const struct jg_call *call)
{
    return call->span.end_ns < 0;
}

/* The recipes of a parallel make share their parent, and yet are not inside each other. */
static int distance_above(const struct jg_call *outer, const struct jg_call *inner)
{
    const struct jg_ancestor *shell = jg_call_shell(outer);
    return shell->is_parallel_make ? -1 : jg_lineage_find(&inner->lineage, shell->id);
}

struct jg_call *jg_calls_find_outer(const struct jg_buffer *calls, const struct jg_call *call)
{
    struct jg_call *outer = NULL;
    int nearest = INT_MAX;
    JG_EACH_ITEM (other, calls, struct jg_call) {
        int distance = is_open(other) ? distance_above(other, call) : -1;
        if (distance >= 0 && distance <= nearest) {
            outer = other;
            nearest = distance;
        }
    }
    return outer;
}

static int by_serial(const void *serial, const void *call)
{
    return JG_COMPARE(*(const int64_t *)serial, ((const struct jg_call *)call)->serial);
}

struct jg_call *jg_calls_find_serial(const struct jg_buffer *calls, int64_t serial)
{
    size_t count = JG_ITEM_COUNT(calls, struct jg_call);
    return count ? bsearch(&serial, calls->data, count, sizeof(struct jg_call), by_serial) : NULL;
}

void jg_calls_introduce(const struct jg_buffer *calls, struct jg_call *call)
{
    JG_EACH_ITEM (other, calls, struct jg_call) {
        if (other == call || !is_open(other) || distance_above(other, call) >= 0 ||
            distance_above(call, other) >= 0)
            continue;
        call->has_neighbour = other->has_neighbour = true;
        call->has_working_neighbour |= other->is_known_to_work;
        other->has_working_neighbour |= call->is_known_to_work;
    }
}

/* How far up from the closer the call is held; the lowest wins. The closer itself may be the shell,
 * which runs its last command by exec. Beyond the closer's own shell, a call that a helper began is
 * as good as one of the helper's parent. */
static int rank_for_end(const struct jg_call *call, const struct jg_lineage *closer, bool is_named)
{
    int place = jg_lineage_find(closer, jg_call_shell(call)->id);
    if (place >= 0)
        return place <= 1 ? place - 2 : place;
    bool is_handed_on = jg_call_is_handed_on(call);
    bool is_left = !call->own.scope->branch.is_alive;
    for (int i = 2; i < call->lineage.count && is_left && place < 0; i++)
        place = jg_lineage_find(closer, call->lineage.of[i].id);
    if (place >= 0)
        return is_handed_on ? place : JG_LONGEST_LINEAGE + place;
    /* Another step's call is closed only by its name. */
    return is_named || is_left || call->own.scope->is_whole ? 2 * JG_LONGEST_LINEAGE : INT_MAX;
}

static bool is_of_parallel_make(const struct jg_call *call)
{
    int place = jg_call_is_handed_on(call) ? call->wide_place : 1;
    return place < call->lineage.count && call->lineage.of[place].is_parallel_make;
}

/* Nothing tells which recipe a line belongs to. */
static void doubt_ends(const struct jg_buffer *calls, struct jg_call *found)
{
    JG_EACH_ITEM (call, calls, struct jg_call) {
        if (is_open(call) && is_of_parallel_make(call) && call->index != found->index)
            call->has_unsure_end = found->has_unsure_end = true;
    }
}

struct jg_call *jg_calls_find_ended(const struct jg_buffer *calls, const char *name,
                                    const struct jg_lineage *closer)
{
    struct jg_call *found = NULL;
    int best = INT_MAX - 1;
    JG_EACH_ITEM (call, calls, struct jg_call) {
        if (!is_open(call) || (name[0] && strcmp(call->span.name, name) != 0))
            continue;
        int rank = rank_for_end(call, closer, name[0]);
        if (rank <= best) {
            found = call;
            best = rank;
        }
    }
    if (found && !name[0] && is_of_parallel_make(found))
        doubt_ends(calls, found);
    return found;
}
