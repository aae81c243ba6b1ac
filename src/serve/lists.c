/* The lists of recordings and of jobs, from memory alone. */
#include "serve/routes.h"
#include "views/model/sentences.h"

enum {
    COMMAND_CHARACTERS = 200
};

static bool has_failed(const struct jg_stored *stored)
{
    enum jg_outcome_kind kind = jg_outcome_of_status(&stored->end);
    return kind == JG_OUTCOME_SIGNAL || kind == JG_OUTCOME_FAILURE;
}

/* As in a report, the name that the user gave comes before the scheduler's. */
static const char *job_id_of(const struct jg_stored *stored)
{
    return stored->allocation.name[0] ? stored->allocation.name : stored->allocation.job_id;
}

static void add_command(struct jg_json *json, const struct jg_stored *stored)
{
    JG_AUTO_BUFFER command = {0};
    if (stored->start.command.size > 0)
        jg_describe_command(&command, &stored->start, COMMAND_CHARACTERS);
    jg_json_name(json, "command", jg_buffer_text(&command));
}

static const char *state_name(bool is_live, bool has_end)
{
    return is_live ? "running" : has_end ? "ended" : "silent";
}

static void add_recording(struct jg_json *json, const struct jg_stored *stored)
{
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "id", stored->id);
    jg_json_string(json, "job", stored->job);
    jg_json_name(json, "job_id", job_id_of(stored));
    jg_json_name(json, "host", stored->start.host);
    jg_json_integer(json, "rank", stored->allocation.rank);
    add_command(json, stored);
    jg_json_string(json, "state", state_name(jg_stored_is_live(stored), stored->has_end));
    jg_json_integer(json, "exit_code", stored->end.exit_code);
    jg_json_integer(json, "signal", stored->end.signal);
    jg_json_number(json, "started_at", jg_seconds(stored->start.unix_us));
    jg_json_number(json, "updated_at", jg_seconds(stored->modified_us));
    jg_json_integer(json, "size", stored->size);
    jg_json_string(json, "file", strrchr(stored->path, '/') + 1);
    jg_json_close(json, '}');
}

void jg_answer_recording(struct jg_request *request)
{
    const struct jg_stored *stored = jg_request_recording(request);
    if (stored)
        add_recording(&request->json, stored);
}

typedef const struct jg_stored *entry;

static int newest_first(entry a, entry b)
{
    int order = JG_COMPARE(b->start.unix_us, a->start.unix_us);
    return order ? order : strcmp(a->id, b->id);
}

static int by_start(const void *a, const void *b)
{
    return newest_first(*(const entry *)a, *(const entry *)b);
}

static int by_job(const void *a, const void *b)
{
    int order = strcmp((*(const entry *)a)->job, (*(const entry *)b)->job);
    return order ? order : by_start(a, b);
}

static bool is_wanted(const struct jg_request *request, const char *parameter, const char *value)
{
    const char *wanted = jg_request_parameter(request, parameter);
    return !wanted || strcmp(wanted, value) == 0;
}

/* Cuts a list down to the request's limit, and opens the reply. */
static bool begin_list(struct jg_request *request, const char *key, struct jg_buffer *list,
                       size_t size)
{
    int64_t count = (int64_t)(list->size / size), limit = count;
    if (!jg_request_count(request, "limit", 0, JG_MOST_STORED, &limit))
        return false;
    list->size = (size_t)jg_min(count, limit) * size;
    request->reply.failed |= list->failed;
    jg_json_open(&request->json, NULL, '{');
    jg_json_integer(&request->json, "count", count);
    jg_json_open(&request->json, key, '[');
    return true;
}

void jg_answer_recordings(struct jg_request *request)
{
    JG_AUTO_BUFFER list = {0};
    const char *job = jg_request_parameter(request, "job");
    const struct jg_stored *member = job ? jg_store_find(request->store, job) : NULL;
    JG_EACH_STORED (stored, request->store) {
        if ((!job || (member && strcmp(stored->job, member->job) == 0)) &&
            is_wanted(request, "host", stored->start.host))
            jg_buffer_add(&list, &stored, sizeof(entry));
    }
    jg_buffer_sort(&list, sizeof(entry), by_start);
    if (!begin_list(request, "recordings", &list, sizeof(entry)))
        return;
    JG_EACH_ITEM (at, &list, const entry)
        add_recording(&request->json, *at);
    jg_json_close(&request->json, ']');
    jg_json_close(&request->json, '}');
}

struct job {
    entry first; /* to start */
    int64_t recordings, running, ended, failed;
    int64_t ranks, size, modified_us;
};

static int by_first(const void *a, const void *b)
{
    return newest_first(((const struct job *)a)->first, ((const struct job *)b)->first);
}

static void gather_jobs(const struct jg_request *request, struct jg_buffer *jobs)
{
    JG_AUTO_BUFFER list = {0};
    JG_EACH_STORED (stored, request->store) {
        if (is_wanted(request, "job_id", job_id_of(stored)) ||
            is_wanted(request, "job_id", stored->allocation.job_id))
            jg_buffer_add(&list, &stored, sizeof(entry));
    }
    jg_buffer_sort(&list, sizeof(entry), by_job);
    jobs->failed = list.failed;
    struct job *job = NULL;
    JG_EACH_ITEM (at, &list, const entry) {
        if (!job || strcmp(job->first->job, (*at)->job) != 0)
            job = jg_buffer_push(jobs, &(struct job){.ranks = JG_UNKNOWN}, sizeof *job);
        if (!job)
            return;
        job->first = *at;
        job->recordings++;
        job->running += jg_stored_is_live(*at);
        job->ended += (*at)->has_end;
        job->failed += has_failed(*at);
        job->ranks = jg_max(job->ranks, (*at)->allocation.ranks);
        job->size += (*at)->size;
        job->modified_us = jg_max(job->modified_us, (*at)->modified_us);
    }
}

void jg_answer_jobs(struct jg_request *request)
{
    JG_AUTO_BUFFER jobs = {0};
    gather_jobs(request, &jobs);
    jg_buffer_sort(&jobs, sizeof(struct job), by_first);
    if (!begin_list(request, "jobs", &jobs, sizeof(struct job)))
        return;
    struct jg_json *json = &request->json;
    JG_EACH_ITEM (job, &jobs, const struct job) {
        jg_json_open(json, NULL, '{');
        jg_json_string(json, "id", job->first->job);
        jg_json_name(json, "job_id", job_id_of(job->first));
        add_command(json, job->first);
        jg_json_string(json, "state", state_name(job->running > 0, job->ended == job->recordings));
        jg_json_integer(json, "ranks", job->ranks);
        jg_json_integer(json, "recordings", job->recordings);
        jg_json_integer(json, "running", job->running);
        jg_json_integer(json, "failed", job->failed);
        jg_json_number(json, "started_at", jg_seconds(job->first->start.unix_us));
        jg_json_number(json, "updated_at", jg_seconds(job->modified_us));
        jg_json_integer(json, "size", job->size);
        jg_json_close(json, '}');
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}
