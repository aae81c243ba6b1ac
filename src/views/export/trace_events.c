#include "views/export/trace_events.h"

#include "base/clock.h"
#include "views/json/parts.h"

/* No pid reaches it, so its multiples keep the processes of different hosts apart. */
#define PID_LIMIT (INT64_C(1) << 22)

static int64_t trace_pid(const struct jg_trace_events *events, int64_t pid)
{
    return events->recording * PID_LIMIT + (pid > 0 && pid < PID_LIMIT ? pid : events->main_pid);
}

static void begin(struct jg_trace_events *events, const char *kind, const char *name, int64_t pid,
                  int64_t thread, double time_us)
{
    struct jg_json *json = &events->json;
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "ph", kind);
    jg_json_string(json, "name", name);
    jg_json_integer(json, "pid", pid);
    jg_json_integer(json, "tid", thread);
    jg_json_number(json, "ts", events->offset_us + time_us);
}

/* Closes the arguments and the event. */
static void end(struct jg_trace_events *events)
{
    jg_json_close(&events->json, '}');
    jg_json_close(&events->json, '}');
    jg_buffer_add_byte(events->json.out, '\n');
}

static void name_track(struct jg_trace_events *events, const char *kind, int64_t pid,
                       int64_t thread, const char *name)
{
    begin(events, "M", kind, pid, thread, 0);
    jg_json_open(&events->json, "args", '{');
    jg_json_string(&events->json, "name", name);
    end(events);
}

void jg_trace_name_process(struct jg_trace_events *events, int64_t pid, const char *name)
{
    name_track(events, "process_name", trace_pid(events, pid), trace_pid(events, pid), name);
}

void jg_trace_counter(struct jg_trace_events *events, const char *name, const char *unit,
                      int64_t time_us, double value)
{
    begin(events, "C", name, trace_pid(events, 0), trace_pid(events, 0), (double)time_us);
    jg_json_open(&events->json, "args", '{');
    jg_json_exact(&events->json, unit, value);
    end(events);
}

void jg_trace_instant(struct jg_trace_events *events, const char *category, const char *name,
                      int64_t time_us, const char *message)
{
    begin(events, "i", name, trace_pid(events, 0), trace_pid(events, 0), (double)jg_or(time_us, 0));
    jg_json_string(&events->json, "cat", category);
    jg_json_string(&events->json, "s", "p");
    jg_json_open(&events->json, "args", '{');
    jg_json_string(&events->json, "message", message);
    end(events);
}

static void begin_span(struct jg_trace_events *events, const char *kind,
                       const struct jg_span_row *span, int64_t time_ns)
{
    /* Those of `jobgauge mark` belong to no thread. */
    int64_t thread = span->pid > 0 ? trace_pid(events, span->thread) : 2 * PID_LIMIT;
    begin(events, kind, span->name, trace_pid(events, span->pid), thread, (double)time_ns / 1e3);
    jg_json_string(&events->json, "cat", "phase");
    if (*kind != 'X')
        jg_json_integer(&events->json, "id", events->overlapping);
}

void jg_trace_span(struct jg_trace_events *events, const struct jg_span_row *span, bool is_open)
{
    if (span->start_ns < 0 || span->end_ns < span->start_ns)
        return;
    bool nests = jg_nesting_admit(&events->nesting, span);
    events->overlapping += !nests;
    begin_span(events, nests ? "X" : "b", span, span->start_ns);
    if (nests)
        jg_json_number(&events->json, "dur", (double)(span->end_ns - span->start_ns) / 1e3);
    jg_json_open(&events->json, "args", '{');
    if (span->metadata[0])
        jg_json_metadata(&events->json, "metadata", span->metadata);
    if (is_open)
        jg_json_bool(&events->json, "unfinished", true);
    end(events);
    if (nests)
        return;
    begin_span(events, "e", span, span->end_ns);
    jg_json_open(&events->json, "args", '{');
    end(events);
}

/* On a thread of its own, since a phase may end after its process was last seen. */
void jg_trace_process(struct jg_trace_events *events, const struct jg_process_row *process)
{
    if (process->pid <= 0 || process->start_us < 0 || process->end_us < process->start_us)
        return;
    int64_t pid = trace_pid(events, process->pid), thread = PID_LIMIT + pid % PID_LIMIT;
    if (process->pid != events->main_pid)
        jg_trace_name_process(events, process->pid, process->name);
    name_track(events, "thread_name", pid, thread, "lifetime");
    begin(events, "X", process->name, pid, thread, (double)process->start_us);
    struct jg_json *json = &events->json;
    jg_json_string(json, "cat", "process");
    jg_json_integer(json, "dur", process->end_us - process->start_us);
    jg_json_open(json, "args", '{');
    jg_json_integer(json, "pid", process->pid);
    jg_json_number(json, "peak_memory_bytes", jg_real(process->peak_kib) * JG_KIB);
    jg_json_number(json, "cpu_seconds", jg_seconds(process->cpu_us));
    end(events);
}
