#include "views/export/points.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "recording/identity.h"

/* What bounds the series of one recording, however many names its job makes up. */
enum {
    MOST_OWN_GAUGES = 64,
    LONGEST_TAG = 512,
};

const char *const jg_tag_names[] = {
    [JG_TAG_CGROUP] = "cgroup", [JG_TAG_COMMAND] = "command", [JG_TAG_DEVICE] = "device",
    [JG_TAG_HOST] = "host",     [JG_TAG_JOB_ID] = "job_id",   [JG_TAG_LEVEL] = "level",
    [JG_TAG_MODEL] = "model",   [JG_TAG_NAME] = "name",       [JG_TAG_PARENT] = "parent",
    [JG_TAG_PHASE] = "phase",   [JG_TAG_RANK] = "rank",       [JG_TAG_RECORDING] = "recording",
    [JG_TAG_STATE] = "state",   [JG_TAG_UUID] = "uuid",
};

struct walk {
    const struct jg_metrics_input *recording;
    const struct jg_point_visitor *visitor;
    struct jg_point own,
        shared; /* the common tags: of this recording's values, and of shared ones */
    struct jg_buffer texts[JG_TAG_COUNT];
    struct jg_buffer resource;
};

/* The tag is valid until the next call for the same tag. */
static void tag(struct walk *walk, struct jg_point *point, enum jg_tag which, const char *text)
{
    struct jg_buffer *printable = &walk->texts[which];
    jg_buffer_clear(printable);
    jg_text_add_printable(printable, text, LONGEST_TAG);
    point->tags[which] = printable->size > 0 ? printable->data : NULL;
}

/* Of the names that a job makes up, no two may read alike once they are printable. */
static void tag_own_name(struct walk *walk, struct jg_point *point, enum jg_tag which,
                         const char *name)
{
    JG_AUTO_BUFFER distinct = {0};
    for (const char *at = name; *at; at++) {
        if (at[0] == '\\' && at[1] && strchr("ntx", at[1]))
            jg_buffer_add_text(&distinct, "\\x5c");
        else
            jg_buffer_add_byte(&distinct, *at);
    }
    tag(walk, point, which, jg_buffer_text(&distinct));
}

static void emit(const struct walk *walk, struct jg_point point, int family, double value)
{
    point.family = family;
    point.value = value;
    if (isfinite(value))
        walk->visitor->take(walk->visitor->context, &point);
}

static bool claim(struct walk *walk, const char *kind, const char *identity)
{
    const char *job = walk->shared.tags[JG_TAG_JOB_ID];
    jg_buffer_clear(&walk->resource);
    jg_buffer_printf(&walk->resource, "%s\n%s\n%s\n%s", job ? job : "",
                     walk->recording->start->host, kind, identity);
    return walk->visitor->claim(walk->visitor->context, jg_buffer_text(&walk->resource));
}

/* Whether other recordings of the job count against the same limit. */
static bool shares_allocation(const struct jg_allocation *allocation)
{
    return allocation->memory_kind == JG_LIMIT_ENFORCED ||
           allocation->memory_kind == JG_LIMIT_MACHINE || allocation->owns_cgroup == 1;
}

/* Each of these three sets the tags, and returns whether this recording reports the values. */
static bool tag_scope(struct walk *walk, struct jg_point *point, enum jg_scope scope)
{
    const struct jg_allocation *allocation = walk->recording->allocation;
    *point = walk->own;
    if (scope == JG_TREE || scope == JG_RECORDER ||
        (scope == JG_ALLOCATION && !shares_allocation(allocation)))
        return true;
    *point = walk->shared;
    if (scope == JG_CGROUP)
        tag(walk, point, JG_TAG_CGROUP, allocation->cgroup);
    bool is_of_host = scope == JG_HOST || scope == JG_POD;
    return claim(walk, jg_scope_names[scope], is_of_host ? "" : allocation->cgroup);
}

static bool tag_gpu(struct walk *walk, struct jg_point *point, const char *device, bool is_share)
{
    const struct jg_gpu_record *found = NULL;
    JG_EACH_ITEM (gpu, walk->recording->gpus, const struct jg_gpu_record)
        found = strcmp(gpu->device, device) == 0 ? gpu : found;
    /* With no driver, all that we know of a device comes from the job's own allocator. */
    bool is_own = is_share || !found;
    *point = is_own ? walk->own : walk->shared;
    tag(walk, point, JG_TAG_DEVICE, device);
    tag(walk, point, JG_TAG_UUID, found ? found->uuid : "");
    return is_own || claim(walk, "gpu", found->uuid[0] ? found->uuid : device);
}

static bool is_jobs_share(const struct jg_series *series)
{
    return jg_text_starts(series->name, "allocator_") || jg_text_starts(series->name, "gpu_job_");
}

static bool tag_series(struct walk *walk, struct jg_point *point, const struct jg_series *series)
{
    if (series->scope == JG_OWN_GAUGE) {
        *point = walk->own;
        tag_own_name(walk, point, JG_TAG_NAME, series->name);
        return true;
    }
    if (series->scope == JG_FILESYSTEM) {
        *point = walk->own;
        tag_own_name(walk, point, JG_TAG_DEVICE, series->device);
        return true;
    }
    if (series->scope != JG_GPU && series->scope != JG_SCOPE_COUNT)
        return tag_scope(walk, point, series->scope);
    return tag_gpu(walk, point, series->device, is_jobs_share(series));
}

static bool have_same_tags(const struct jg_series *a, const struct jg_series *b)
{
    return a->scope != JG_OWN_GAUGE && is_jobs_share(a) == is_jobs_share(b) &&
           strcmp(a->device, b->device) == 0;
}

static void emit_series(struct walk *walk, bool is_running)
{
    const struct jg_reader *reader = walk->recording->reader;
    const struct jg_series *tagged = NULL;
    struct jg_point point = {0};
    bool reports = false;
    for (int i = 0, own_gauges = 0; i < reader->series_count; i++) {
        const struct jg_series *series = &reader->series[i];
        own_gauges += series->scope == JG_OWN_GAUGE;
        int family = jg_reader_has(reader, i) ? jg_family_of(series) : -1;
        if (family < 0 || (!is_running && series->kind == JG_GAUGE) ||
            (series->scope == JG_OWN_GAUGE && own_gauges > MOST_OWN_GAUGES))
            continue;
        if (!tagged || !have_same_tags(tagged, series))
            reports = tag_series(walk, &point, tagged = series);
        double value =
            jg_series_scale(series, reader->sample.readings[i].value) * jg_family(family)->factor;
        if (reports && isfinite(value)) {
            emit(walk, point, family, value);
            point.is_like_previous = true;
        }
    }
}

/* The program and its script or module. Later words may hold secrets, and labels are public. */
static void tag_command(struct walk *walk, struct jg_point *point)
{
    JG_AUTO_BUFFER words = {0};
    int count = 0;
    JG_EACH_STRING (word, &walk->recording->start->command) {
        bool is_module_flag = count == 1 && strcmp(word, "-m") == 0;
        if (count == 2 || (count == 1 && !is_module_flag && (word[0] == '-' || strchr(word, '='))))
            break;
        const char *slash = strrchr(word, '/');
        jg_buffer_printf(&words, "%s%.64s", words.size > 0 ? " " : "", slash ? slash + 1 : word);
        count += !is_module_flag;
    }
    tag(walk, point, JG_TAG_COMMAND, jg_buffer_text(&words));
}

static double time_of_day(const struct jg_metrics_input *recording, int64_t time_us)
{
    return jg_seconds(recording->start->unix_us) + jg_seconds(time_us);
}

static void emit_facts(struct walk *walk)
{
    const struct jg_metrics_input *recording = walk->recording;
    struct jg_point point = walk->own;
    tag_command(walk, &point);
    emit(walk, point, JG_FAMILY_INFO, 1);
    point = walk->own;
    point.tags[JG_TAG_STATE] = jg_outcome_names[recording->state];
    emit(walk, point, JG_FAMILY_STATE, 1);
    emit(walk, walk->own, JG_FAMILY_STARTED, time_of_day(recording, 0));
    emit(walk, walk->own, JG_FAMILY_SAMPLED,
         time_of_day(recording, recording->reader->sample.time_us));
    if (recording->state != JG_OUTCOME_RUNNING)
        return;
    emit(walk, walk->own, JG_FAMILY_DEADLINE, jg_seconds(recording->allocation->ends_unix_us));
    if (tag_scope(walk, &point, JG_ALLOCATION))
        emit(walk, point, JG_FAMILY_CORES, jg_real(recording->allocation->centicores) / 100);
    JG_EACH_ITEM (gpu, recording->gpus, const struct jg_gpu_record) {
        if (!tag_gpu(walk, &point, gpu->device, false))
            continue;
        tag(walk, &point, JG_TAG_MODEL, gpu->name);
        emit(walk, point, JG_FAMILY_GPU_INFO, 1);
    }
}

static void emit_alerts_and_phases(struct walk *walk)
{
    const struct jg_event_metrics *event_metrics = walk->recording->event_metrics;
    JG_EACH_ITEM (alert, &event_metrics->alerts, const struct jg_latest_alert) {
        struct jg_point point = walk->own;
        tag(walk, &point, JG_TAG_NAME, alert->name);
        tag(walk, &point, JG_TAG_LEVEL, alert->level);
        emit(walk, point, JG_FAMILY_ALERT, time_of_day(walk->recording, alert->time_us));
    }
    JG_EACH_ITEM (phase, &event_metrics->phases, const struct jg_phase_total) {
        struct jg_point point = walk->own;
        tag_own_name(walk, &point, JG_TAG_PHASE, phase->name);
        emit(walk, point, JG_FAMILY_PHASE_SECONDS, jg_real(phase->wall_ns) / 1e9);
        emit(walk, point, JG_FAMILY_PHASE_CALLS, jg_real(phase->count));
    }
}

/* People look for the scheduler's id, so all the launches of one job share it. */
static void tag_job(struct walk *walk)
{
    const struct jg_allocation *allocation = walk->recording->allocation;
    JG_AUTO_BUFFER job = {0};
    if (allocation->job_id[0] && !allocation->name[0])
        jg_buffer_add_text(&job, allocation->job_id);
    else
        jg_job_key(&job, walk->recording->start, allocation);
    tag(walk, &walk->shared, JG_TAG_JOB_ID, jg_buffer_text(&job));
}

void jg_points_of(const struct jg_metrics_input *recording, const struct jg_point_visitor *visitor)
{
    if (!recording->start->id[0])
        return;
    struct walk walk = {.recording = recording, .visitor = visitor};
    tag_job(&walk);
    tag(&walk, &walk.shared, JG_TAG_HOST, recording->start->host);
    /* Counters start with their recording, so a series cannot pass from one to another. */
    tag(&walk, &walk.shared, JG_TAG_RECORDING, recording->start->id);
    walk.own = walk.shared;
    JG_AUTO_BUFFER rank = {0};
    if (jg_known(recording->allocation->rank))
        jg_buffer_printf(&rank, "%" PRId64, recording->allocation->rank);
    walk.own.tags[JG_TAG_RANK] = rank.data;
    tag(&walk, &walk.own, JG_TAG_PARENT, recording->start->enclosing_id);

    emit_facts(&walk);
    emit_series(&walk, recording->state == JG_OUTCOME_RUNNING);
    emit_alerts_and_phases(&walk);
    for (int i = 0; i < JG_TAG_COUNT; i++)
        jg_buffer_free(&walk.texts[i]);
    jg_buffer_free(&walk.resource);
}
