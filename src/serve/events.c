/* The API's events: a recording's alerts, kills, signals, exceptions, phases and end. */
#include <errno.h>
#include <microhttpd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "recording/phases.h"
#include "serve/routes.h"

enum {
    /* A page ends with the first chunk of the file that takes it past this. */
    PAGE_BYTES = 1 << 20,
    JOB_PAGE_BYTES = 16 << 20,
    CHUNK_BYTES = 16 << 10
};

struct pass {
    struct jg_json *json;
    const struct jg_source *source;
    unsigned wanted;  /* a bit for each row of `kinds` */
    const char *kind; /* of the record that is being read */
};

static void begin(const struct pass *pass, double seconds)
{
    jg_json_open(pass->json, NULL, '{');
    jg_json_string(pass->json, "kind", pass->kind);
    jg_json_string(pass->json, "recording", pass->source->id);
    jg_json_name(pass->json, "host", pass->source->host);
    jg_json_integer(pass->json, "rank", pass->source->rank);
    jg_json_number(pass->json, "timestamp", jg_seconds(pass->source->unix_us) + seconds);
    jg_json_number(pass->json, "at_seconds", seconds);
}

static void add_alert(const struct pass *pass, struct jg_cursor payload)
{
    struct jg_alert alert;
    jg_fields_get(payload, jg_alert_fields, &alert);
    begin(pass, jg_seconds(alert.time_us));
    jg_json_name(pass->json, "name", alert.name);
    jg_json_name(pass->json, "level", alert.level);
    jg_json_name(pass->json, "device", alert.device);
    jg_json_name(pass->json, "message", alert.message);
    jg_json_name(pass->json, "actions", alert.actions);
    jg_json_close(pass->json, '}');
}

static void add_kill(const struct pass *pass, struct jg_cursor payload)
{
    struct jg_kill kill;
    jg_fields_get(payload, jg_kill_fields, &kill);
    begin(pass, jg_seconds(kill.time_us));
    jg_json_integer(pass->json, "count", kill.count);
    jg_json_name(pass->json, "counted_by", kill.counted_by);
    jg_json_integer(pass->json, "pid", kill.pid);
    jg_json_name(pass->json, "name", kill.name);
    jg_json_number(pass->json, "used_bytes", jg_real(kill.used_kib) * JG_KIB);
    jg_json_number(pass->json, "limit_bytes", jg_real(kill.limit_kib) * JG_KIB);
    jg_json_close(pass->json, '}');
}

static void add_signal(const struct pass *pass, struct jg_cursor payload)
{
    struct jg_signal signal;
    jg_fields_get(payload, jg_signal_fields, &signal);
    begin(pass, jg_seconds(signal.time_us));
    jg_json_integer(pass->json, "signal", signal.signal);
    jg_json_close(pass->json, '}');
}

static void add_failure(const struct pass *pass, struct jg_cursor payload)
{
    struct jg_failure failure = {0};
    jg_fields_get(payload, jg_failure_fields, &failure);
    begin(pass, jg_seconds(failure.time_us));
    jg_json_integer(pass->json, "pid", failure.pid);
    jg_json_name(pass->json, "name", failure.kind);
    jg_json_name(pass->json, "exception", failure.exception);
    jg_json_name(pass->json, "message", failure.message);
    jg_json_name(pass->json, "traceback", jg_buffer_text(&failure.traceback));
    jg_json_bool(pass->json, "fatal", failure.is_fatal == 1);
    jg_json_close(pass->json, '}');
    jg_failure_free(&failure);
}

static void add_phases(const struct pass *pass, struct jg_cursor payload)
{
    struct jg_span_row row;
    while (jg_cursor_has_more(&payload) && jg_span_row_get(&payload, &row)) {
        begin(pass, jg_real(row.start_ns) / 1e9);
        jg_json_string(pass->json, "name", row.name);
        jg_json_number(pass->json, "seconds", (jg_real(row.end_ns) - jg_real(row.start_ns)) / 1e9);
        jg_json_integer(pass->json, "pid", row.pid > 0 ? row.pid : JG_UNKNOWN);
        jg_json_integer(pass->json, "depth", row.depth);
        jg_json_close(pass->json, '}');
    }
}

static void add_event(const struct pass *pass, struct jg_cursor payload)
{
    struct jg_event event = {0};
    jg_fields_get(payload, jg_event_fields, &event);
    begin(pass, jg_seconds(event.time_us));
    jg_json_integer(pass->json, "pid", event.pid);
    jg_json_string(pass->json, "name", event.name);
    jg_json_string(pass->json, "text", jg_buffer_text(&event.text));
    jg_json_close(pass->json, '}');
    jg_buffer_free(&event.text);
}

static void add_end(const struct pass *pass, struct jg_cursor payload)
{
    struct jg_end end;
    jg_fields_get(payload, jg_end_fields, &end);
    begin(pass, jg_seconds(end.time_us));
    jg_json_integer(pass->json, "exit_code", end.exit_code);
    jg_json_integer(pass->json, "signal", end.signal);
    jg_json_close(pass->json, '}');
}

static const struct {
    const char *name;
    int record_type;
    void (*add)(const struct pass *pass, struct jg_cursor payload);
} kinds[] = {
    {"alert", JG_RECORD_ALERT, add_alert},    {"kill", JG_RECORD_KILL, add_kill},
    {"signal", JG_RECORD_SIGNAL, add_signal}, {"failure", JG_RECORD_FAILURE, add_failure},
    {"phase", JG_RECORD_SPANS, add_phases},   {"event", JG_RECORD_EVENT, add_event},
    {"end", JG_RECORD_END, add_end},
};

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    struct pass *pass = context;
    for (size_t i = 0; i < JG_COUNT(kinds); i++) {
        if (kinds[i].record_type == record->type && pass->wanted >> i & 1) {
            pass->kind = kinds[i].name;
            kinds[i].add(pass, record->payload);
        }
    }
}

static bool begin_pass(struct jg_request *request, struct pass *pass)
{
    const char *list = jg_request_parameter(request, "kind");
    *pass = (struct pass){.json = &request->json, .wanted = list ? 0 : ~0U};
    while (list) {
        size_t length = strcspn(list, ",");
        size_t kind = 0;
        while (kind < JG_COUNT(kinds) &&
               !(strlen(kinds[kind].name) == length && memcmp(kinds[kind].name, list, length) == 0))
            kind++;
        if (kind == JG_COUNT(kinds))
            return jg_request_refuse(request, MHD_HTTP_BAD_REQUEST,
                                     "kind takes alert, kill, signal, failure, phase, event and "
                                     "end, with commas between, not '%.60s'",
                                     list);
        pass->wanted |= 1U << kind;
        list = list[length] ? list + length + 1 : NULL;
    }
    jg_json_open(pass->json, NULL, '{');
    jg_json_open(pass->json, "events", '[');
    return true;
}

/* Reads on from *offset until the reply has `most_bytes`, and leaves it after the last record that
 * was read. Returns 1 if it stopped for that, 0 at the end of the file, or -errno. */
static int add_events(struct pass *pass, int64_t *offset, size_t most_bytes)
{
    JG_AUTO_CLOSE fd = jg_open("%s", pass->source->path);
    struct jg_reader *reader = fd < 0 ? NULL : calloc(1, sizeof *reader);
    if (!reader)
        return fd < 0 ? fd : -ENOMEM;
    reader->visitor = (struct jg_visitor){pass, NULL, take_record};
    reader->header_is_read = *offset > 0;
    int status = 1;
    while (status == 1 && pass->json->out->size < most_bytes) {
        char chunk[CHUNK_BYTES];
        struct jg_error error;
        ssize_t got = pread(fd, chunk, sizeof chunk, *offset);
        if (got <= 0)
            status = got < 0 ? -errno : 0;
        else if (jg_reader_feed(reader, chunk, (size_t)got, &error) < 0)
            status = -error.code;
        *offset += jg_max(got, 0);
    }
    *offset -= (int64_t)reader->pending.size;
    jg_reader_free(reader);
    free(reader);
    return status;
}

static void finish(struct jg_request *request, int status, int64_t next)
{
    jg_json_close(&request->json, ']');
    if (jg_known(next))
        jg_json_integer(&request->json, "next", next);
    jg_json_bool(&request->json, "more", status == 1);
    jg_json_close(&request->json, '}');
    if (status < 0)
        jg_request_refuse(request, MHD_HTTP_INTERNAL_SERVER_ERROR, "cannot read a recording: %s",
                          strerror(-status));
}

void jg_read_recording_events(struct jg_request *request)
{
    struct pass pass;
    int64_t offset = 0;
    if (!jg_request_count(request, "after", 0, INT64_C(1) << 53, &offset) ||
        !begin_pass(request, &pass))
        return;
    pass.source = JG_ITEMS(&request->sources, struct jg_source);
    int status = add_events(&pass, &offset, PAGE_BYTES);
    finish(request, status, offset);
}

static int by_rank(const void *a, const void *b)
{
    const struct jg_source *left = a, *right = b;
    int order = JG_COMPARE(left->rank, right->rank);
    return order ? order : strcmp(left->id, right->id);
}

void jg_read_job_events(struct jg_request *request)
{
    struct pass pass;
    if (!begin_pass(request, &pass))
        return;
    jg_buffer_sort(&request->sources, sizeof(struct jg_source), by_rank);
    int status = 0;
    JG_EACH_ITEM (source, &request->sources, const struct jg_source) {
        pass.source = source;
        if (status == 0)
            status = add_events(&pass, &(int64_t){0}, JOB_PAGE_BYTES);
    }
    finish(request, status, JG_UNKNOWN);
}
