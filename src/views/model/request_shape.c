#include "views/model/request_shape.h"

#include <ctype.h>

#include "base/number.h"

/* More than any machine has, and small enough to multiply three of. */
#define MOST_COUNT (1 << 20)

long long jg_count_or(int64_t count, long long fallback)
{
    return count >= 1 ? jg_min(count, MOST_COUNT) : fallback;
}

static long long whole(double count, long long fallback)
{
    return count >= 1 ? (long long)jg_smaller(count, MOST_COUNT) : fallback;
}

bool jg_request_line_may_lack_time(const struct jg_allocation *allocation)
{
    const char *name = allocation->scheduler;
    return strcmp(name, "pbs") == 0 || strcmp(name, "lsf") == 0 || strcmp(name, "grid_engine") == 0;
}

struct jg_request_shape jg_request_shape_of(const struct jg_advice *advice,
                                            const struct jg_allocation *allocation,
                                            struct jg_request_hints hints)
{
    long long tasks = jg_max(whole(advice->tasks, 1), jg_count_or(allocation->node_tasks, 1));
    return (struct jg_request_shape){
        .allocation = allocation,
        .hints = hints,
        .nodes = whole(advice->nodes, jg_count_or(allocation->nodes, 1)),
        .bytes = advice->memory_bytes,
        .cpus = jg_divided_up(whole(advice->cpus, 1), tasks) * tasks,
        .tasks = tasks,
        .gpus = whole(advice->gpus, jg_count_or(allocation->node_gpus, 0)),
        .seconds = advice->keeps_time && jg_request_line_may_lack_time(allocation)
                       ? 0
                       : (long long)advice->seconds,
    };
}

bool jg_request_text_is_plain(const char *text, const char *marks)
{
    for (const char *at = text; *at; at++) {
        if (!(isascii(*at) && isalnum(*at)) && !strchr("._-", *at) && !strchr(marks, *at))
            return false;
    }
    return *text && *text != '-';
}

void jg_request_add_extras(struct jg_buffer *out, const struct jg_allocation *allocation,
                           char separator)
{
    char copy[sizeof allocation->request_extras];
    memcpy(copy, allocation->request_extras, sizeof copy);
    for (char *rest = copy, *extra; (extra = strsep(&rest, (char[]){separator, '\0'}));) {
        if (jg_request_text_is_plain(extra, "=:/"))
            jg_buffer_printf(out, "%c%s", separator, extra);
    }
}
