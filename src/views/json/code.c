#include "views/json/code.h"

#include "analysis/code/places.h"
#include "base/clock.h"
#include "views/json/parts.h"

enum {
    MOST_TIMED_PLACES = 50
};

static void put_frame(struct jg_json *json, struct jg_code_frame frame)
{
    jg_json_string(json, "file", frame.file);
    jg_json_integer(json, "line", frame.line > 0 ? frame.line : JG_UNKNOWN);
    jg_json_string(json, "function", frame.function);
}

void jg_json_place_members(struct jg_json *json, const struct jg_code *code, struct jg_place place)
{
    const struct jg_stack_table *table = &code->table;
    put_frame(json, jg_stack_top(table, jg_stack_cut_at_place(table, place.stack)));
    jg_json_integer(json, "pid", place.pid);
    jg_json_open(json, "stack", '[');
    for (jg_stack stack = place.stack; stack; stack = jg_stack_top(table, stack).caller) {
        jg_json_open(json, NULL, '{');
        put_frame(json, jg_stack_top(table, stack));
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
}

/* Leaves its object open, if it has one. */
static bool begin_place(struct jg_json *json, const char *key, const struct jg_code *code,
                        struct jg_place place)
{
    if (!place.stack) {
        jg_json_string(json, key, NULL);
        return false;
    }
    jg_json_open(json, key, '{');
    jg_json_place_members(json, code, place);
    return true;
}

void jg_json_place(struct jg_json *json, const char *key, const struct jg_code *code,
                   struct jg_place place)
{
    if (begin_place(json, key, code, place))
        jg_json_close(json, '}');
}

void jg_json_where(struct jg_json *json, const struct jg_job *job)
{
    const struct jg_where *where = &job->outcome.where;
    if (!begin_place(json, "where", &job->code, where->place))
        return;
    jg_json_number(json, "age_seconds", where->age_seconds);
    jg_json_bool(json, "exact", where->source != JG_WHERE_SAMPLED);
    jg_json_whole(json, "added_bytes", where->grown_bytes);
    jg_json_close(json, '}');
}

static void put_growth(struct jg_json *json, const char *key, const struct jg_job *job,
                       const struct jg_growth_row *row)
{
    if (!begin_place(json, key, &job->code, (struct jg_place){row->stack, row->pid}))
        return;
    jg_json_integer(json, "rank", JG_ITEMS(&job->ranks, struct jg_rank)[job->code.peak.rank].rank);
    jg_json_whole(json, "added_bytes", (double)row->kib * JG_KIB);
    jg_json_integer(json, "processes", row->processes);
    jg_json_number(json, "at_seconds", jg_seconds(row->seen_us));
    jg_json_close(json, '}');
}

void jg_json_code(struct jg_json *json, const struct jg_job *job)
{
    jg_json_open(json, "code", '{');
    put_growth(json, "peak", job, &job->code.peak.place);
    jg_json_open(json, "peak_lines", '[');
    JG_EACH_ITEM (builder, &job->code.peak.builders, const struct jg_growth_row) {
        if (builder->stack)
            put_growth(json, NULL, job, builder);
    }
    jg_json_close(json, ']');
    jg_json_open(json, "time", '[');
    for (size_t i = 0;
         i < JG_ITEM_COUNT(&job->places, struct jg_timed_place) && i < MOST_TIMED_PLACES; i++) {
        const struct jg_timed_place *place = &JG_ITEMS(&job->places, struct jg_timed_place)[i];
        begin_place(json, NULL, &job->code, place->place);
        jg_json_number(json, "seconds", place->seconds);
        jg_json_number(json, "running_seconds", jg_running_seconds(place));
        jg_json_number(json, "blocked_seconds", place->by_state[JG_THREAD_BLOCKED]);
        jg_json_number(json, "cpu_seconds", place->cpu_seconds);
        jg_json_number(json, "gpu_idle_seconds", place->gpu_idle_seconds);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}
