#include "recorder/marks/blame.h"

#include "recorder/marks/pairing.h"

static bool are_concurrent(const struct jg_buffer *calls)
{
    JG_EACH_ITEM (call, calls, const struct jg_call) {
        if (jg_call_is_concurrent(call))
            return true;
    }
    return false;
}

static void add_row(struct jg_phase_table *table, struct jg_span_row span, int64_t depth,
                    int64_t pid, int64_t now_ns)
{
    span.thread = pid;
    span.depth = depth;
    span.parent = depth > 0;
    span.end_ns = now_ns;
    jg_phase_table_add_death(table, &span);
}

/* The innermost call comes last. */
static void add_rows(const struct jg_buffer *calls, const struct jg_call *innermost,
                     struct jg_phase_table *table, int64_t pid, int64_t now_ns)
{
    enum {
        DEEPEST = 16
    };
    const struct jg_call *chain[DEEPEST];
    int count = 0;
    for (const struct jg_call *call = innermost; call && count < DEEPEST;
         call = jg_calls_find_serial(calls, call->outer_serial))
        chain[count++] = call;
    for (int depth = 0; depth < count; depth++)
        add_row(table, chain[count - 1 - depth]->span, depth, pid, now_ns);
    if (count == 0)
        add_row(table, (struct jg_span_row){0}, JG_IN_NO_PHASE, pid, now_ns);
}

/* A call that has ended in this tick may have done so because of the death. */
static const struct jg_call *find_innermost(const struct jg_buffer *calls, pid_t pid,
                                            bool only_open)
{
    const struct jg_call *found = NULL;
    JG_EACH_ITEM (call, calls, const struct jg_call) {
        bool is_rival = found && (call->span.depth < found->span.depth ||
                                  (found->span.end_ns >= 0 && call->read_ns > found->span.end_ns));
        if (!is_rival && (!only_open || call->span.end_ns < 0) && jg_call_covers(call, pid))
            found = call;
    }
    return found;
}

void jg_blame_death(const struct jg_buffer *calls, struct jg_phase_table *table, int64_t pid,
                    int64_t now_ns)
{
    if (are_concurrent(calls))
        add_rows(calls, find_innermost(calls, (pid_t)jg_or(pid, 0), false), table, pid, now_ns);
}

/* The one step whose shell has ended with a phase still open, as under `set -e`; or NULL. */
static const struct jg_call *find_failed_step(const struct jg_buffer *calls)
{
    const struct jg_call *found = NULL;
    JG_EACH_ITEM (call, calls, const struct jg_call) {
        const struct jg_marked_scope *own = call->own.scope;
        if (call->span.end_ns >= 0 || own->is_whole || own->branch.is_alive)
            continue;
        /* A helper has ended too, but the shell that it served goes on. */
        if (jg_call_is_handed_on(call) && !call->wide.scope->is_whole &&
            call->wide.scope->branch.is_alive)
            continue;
        if (found && call->outer_serial != found->serial)
            return NULL;
        found = call;
    }
    return found;
}

/* Such as the recipe that failed, once make has waited for the others. */
static const struct jg_call *find_last_recipe(const struct jg_buffer *calls)
{
    const struct jg_call *found = NULL;
    int count = 0;
    JG_EACH_ITEM (call, calls, const struct jg_call) {
        if (call->span.end_ns < 0 && jg_call_shell(call)->is_parallel_make) {
            found = call;
            count++;
        }
    }
    return count == 1 && !found->has_unsure_end ? found : NULL;
}

void jg_blame_end_of_job(const struct jg_buffer *calls, struct jg_phase_table *table, pid_t pid,
                         int64_t now_ns)
{
    if (!are_concurrent(calls))
        return;
    const struct jg_call *call = find_last_recipe(calls);
    call = call ? call : find_failed_step(calls);
    if (call && call->has_unsure_end)
        call = NULL;
    add_rows(calls, call ? call : find_innermost(calls, pid, true), table, pid, now_ns);
}
