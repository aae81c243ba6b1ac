#include "views/export/trace_nesting.h"

#include "base/number.h"

enum {
    MOST_RUNS = 32
};

struct nested_thread {
    int64_t thread;
    int count;
    struct span_run {
        int64_t start_ns, end_ns, depth;
    } runs[MOST_RUNS]; /* of spans that no later one has enclosed, oldest first */
};

static int by_end(const void *a, const void *b)
{
    const struct jg_span_row *one = a, *other = b;
    return one->end_ns != other->end_ns ? JG_COMPARE(one->end_ns, other->end_ns)
                                        : JG_COMPARE(other->start_ns, one->start_ns);
}

void jg_nesting_sort(struct jg_buffer *spans)
{
    jg_buffer_sort(spans, sizeof(struct jg_span_row), by_end);
}

bool jg_nesting_admit(struct jg_map *threads, int64_t thread, const struct jg_span_row *span)
{
    struct nested_thread *seen = JG_MAP_GET(threads, struct nested_thread, &thread);
    if (!seen)
        return false;
    int count = seen->count;
    if (count > 0 && seen->runs[count - 1].end_ns > span->end_ns)
        return false;
    while (count > 0 && seen->runs[count - 1].start_ns >= span->start_ns)
        count--;
    if (count > 0 && seen->runs[count - 1].end_ns > span->start_ns)
        return false;
    if (count > 0 && (seen->runs[count - 1].depth == span->depth || count == MOST_RUNS))
        seen->runs[count - 1].end_ns = span->end_ns;
    else
        seen->runs[count++] = (struct span_run){span->start_ns, span->end_ns, span->depth};
    seen->count = count;
    return true;
}
