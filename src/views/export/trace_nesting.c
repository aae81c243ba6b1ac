#include "views/export/trace_nesting.h"

bool jg_nesting_admit(struct jg_nesting *nesting, const struct jg_span_row *span)
{
    /* The calls of all shells share one row. */
    int64_t thread = span->pid > 0 ? span->thread : 0;
    struct jg_nested_thread *seen = &nesting->threads[(uint64_t)thread % JG_NESTING_THREADS];
    if (seen->pid != span->pid || seen->thread != thread) {
        seen->pid = span->pid;
        seen->thread = thread;
        seen->count = 0;
    }
    int count = seen->count;
    if (count > 0 && seen->runs[count - 1].end_ns > span->end_ns)
        return false;
    while (count > 0 && seen->runs[count - 1].start_ns >= span->start_ns)
        count--;
    if (count > 0 && seen->runs[count - 1].end_ns > span->start_ns)
        return false;
    if (count > 0 && (seen->runs[count - 1].depth == span->depth || count == JG_NESTING_RUNS))
        seen->runs[count - 1].end_ns = span->end_ns;
    else
        seen->runs[count++] = (struct jg_span_run){span->start_ns, span->end_ns, span->depth};
    seen->count = count;
    return true;
}
