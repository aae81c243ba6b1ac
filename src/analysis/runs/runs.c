#include "analysis/runs/runs.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "analysis/catalog/walk.h"
#include "analysis/runs/cache.h"
#include "analysis/runs/program.h"
#include "analysis/runs/rank_labels.h"
#include "base/clock.h"
#include "base/text.h"
#include "recording/ends.h"

/* What a recording's name and labels are, as far as it takes to tell two apart. */
struct tag {
    char id[sizeof((struct jg_identity *)0)->id];
    uint64_t hash; /* 0 without any */
    size_t place;
};

double jg_label_number(const char *text)
{
    if (text[strspn(text, "0123456789+-.eE")])
        return NAN;
    char *end;
    double number = strtod(text, &end);
    return isfinite(number) && end > text && !*end ? number : NAN;
}

struct jg_buffer jg_run_command_of(const struct jg_runs *runs, const struct jg_listed_run *run)
{
    return (struct jg_buffer){.data = runs->text.data + run->texts[JG_RUN_COMMAND],
                              .size = run->command_size};
}

const struct jg_run_value *jg_run_value_of(const struct jg_runs *runs,
                                           const struct jg_listed_run *run, size_t key)
{
    for (size_t i = run->first_value; i < run->first_value + run->value_count; i++) {
        if (JG_ITEMS(&runs->values, struct jg_run_value)[i].key == key)
            return &JG_ITEMS(&runs->values, struct jg_run_value)[i];
    }
    return NULL;
}

static size_t keep_text(struct jg_runs *runs, const char *text)
{
    size_t offset = runs->text.size;
    if (*text)
        jg_buffer_add(&runs->text, text, strlen(text) + 1);
    return *text ? offset : 0;
}

/* `text` is NULL for a gauge. */
static void add_value(struct jg_runs *runs, struct jg_listed_run *run, const char *name,
                      size_t length, const char *text, double number)
{
    struct jg_run_key wanted = {.is_gauge = !text};
    memcpy(wanted.name, name, length < sizeof wanted.name ? length : sizeof wanted.name - 1);
    const struct jg_run_key *key = JG_MAP_GET(&runs->keys, struct jg_run_key, &wanted);
    runs->values.failed |= !key;
    if (!key)
        return;
    struct jg_run_value value = {(size_t)(key - JG_ITEMS(&runs->keys.items, struct jg_run_key)),
                                 text ? keep_text(runs, text) : 0, number};
    run->value_count += jg_buffer_push(&runs->values, &value, sizeof value) != NULL;
}

static void describe(struct jg_runs *runs, struct jg_listed_run *run, const char *path,
                     const struct jg_start *start, const struct jg_labels *labels,
                     const struct jg_allocation *allocation)
{
    struct jg_labels joined = {0};
    if (run->has_mixed_labels) {
        jg_join_rank_labels(&joined, jg_run_entries(runs, run), run->entry_count);
        labels = &joined;
    }
    char program[JG_PROGRAM_BYTES], uid[24] = "";
    jg_program_of(program, &start->command);
    if (!allocation->user[0] && jg_known(start->uid))
        snprintf(uid, sizeof uid, "%lld", (long long)start->uid);
    const char *texts[] = {
        [JG_RUN_NAME] = jg_run_name(labels, allocation),
        [JG_RUN_PROGRAM] = program,
        [JG_RUN_USER] = allocation->user[0] ? allocation->user : uid,
        [JG_RUN_ACCOUNT] = allocation->account,
        [JG_RUN_PARTITION] = allocation->partition,
        [JG_RUN_HOST] = start->host,
        [JG_RUN_JOB] = allocation->name[0] ? allocation->name : allocation->job_id,
        [JG_RUN_ARRAY] = allocation->array_id,
        [JG_RUN_ID] = start->id,
        [JG_RUN_PATH] = path,
    };
    for (size_t i = 0; i < JG_COUNT(texts); i++)
        run->texts[i] = keep_text(runs, texts[i]);
    run->texts[JG_RUN_COMMAND] = runs->text.size;
    run->command_size = start->command.size;
    jg_buffer_add(&runs->text, jg_buffer_text(&start->command), start->command.size + 1);
    run->array_index = jg_real(allocation->array_index);
    run->array_tasks = jg_real(allocation->array_tasks);

    run->first_value = JG_ITEM_COUNT(&runs->values, struct jg_run_value);
    run->value_count = 0;
    JG_EACH_STRING (pair, &labels->pairs) {
        size_t length = strcspn(pair, "=");
        add_value(runs, run, pair, length, pair + length + 1, jg_label_number(pair + length + 1));
    }
    jg_buffer_free(&joined.pairs);
}

/* So that more can be added to them. */
static void move_values_last(struct jg_runs *runs, struct jg_listed_run *run)
{
    size_t end = JG_ITEM_COUNT(&runs->values, struct jg_run_value);
    if (run->first_value + run->value_count == end ||
        !jg_buffer_reserve(&runs->values, run->value_count * sizeof(struct jg_run_value)))
        return;
    jg_buffer_add(&runs->values, JG_ITEMS(&runs->values, struct jg_run_value) + run->first_value,
                  run->value_count * sizeof(struct jg_run_value));
    run->first_value = end;
}

static void take_overview(struct jg_runs *runs, struct jg_listed_run *run, struct jg_cursor cursor)
{
    run->has_overview = jg_overview_get(&cursor, &run->overview);
    char name[sizeof((struct jg_run_key *)0)->name];
    double value;
    move_values_last(runs, run);
    while (run->has_overview && jg_overview_get_gauge(&cursor, name, sizeof name, &value))
        add_value(runs, run, name, strlen(name), NULL, value);
}

static uint64_t hash_of(const struct jg_labels *labels)
{
    return jg_labels_are_empty(labels)
               ? 0
               : jg_hash(labels->name, strlen(labels->name)) * 31 +
                     jg_hash(jg_buffer_text(&labels->pairs), labels->pairs.size);
}

static void extend_key(struct jg_identity *identity, uint64_t hash)
{
    size_t length = strlen(identity->key);
    snprintf(identity->key + length, sizeof identity->key - length, "/%llx",
             (unsigned long long)hash);
}

/* Each file is a run of its own at first. */
static void add_file(struct jg_runs *runs, struct jg_ends *ends, struct jg_buffer *tags,
                     const char *path, bool is_regular)
{
    struct jg_listed_run run = {.has_head = is_regular && jg_ends_read(ends, path)};
    struct tag tag = {.place = jg_catalog_count(&runs->catalog)};
    if (run.has_head) {
        describe(runs, &run, path, &ends->start, &ends->labels, &ends->allocation);
        take_overview(runs, &run, ends->overview);
        tag.hash = run.labels_hash = hash_of(&ends->labels);
        /* Two users may choose the same $JOBGAUGE_JOB_ID. */
        if (ends->identity.name[0])
            extend_key(&ends->identity,
                       jg_hash(ends->allocation.user, strlen(ends->allocation.user)));
    } else {
        jg_identity_read(&ends->identity, path);
    }
    jg_text_copy(tag.id, sizeof tag.id, ends->identity.id);
    jg_catalog_add_known(&runs->catalog, path, &ends->identity);
    jg_buffer_add(&runs->list, &run, sizeof run);
    jg_buffer_add(tags, &tag, sizeof tag);
}

static int by_id(const void *a, const void *b)
{
    return strcmp(((const struct tag *)a)->id, ((const struct tag *)b)->id);
}

/* The steps of a workflow that is recorded as a whole are runs of their own, if they are named. */
static void set_apart_nested(struct jg_runs *runs, struct jg_buffer *tags)
{
    struct jg_catalog_entry *entries = JG_ITEMS(&runs->catalog.entries, struct jg_catalog_entry);
    jg_buffer_sort(tags, sizeof(struct tag), by_id);
    JG_EACH_ITEM (tag, tags, const struct tag) {
        struct jg_identity *identity = &entries[tag->place].identity;
        if (tag->hash == 0 || !identity->enclosing_id[0])
            continue;
        struct tag wanted = {0};
        jg_text_copy(wanted.id, sizeof wanted.id, identity->enclosing_id);
        const struct tag *outer =
            bsearch(&wanted, tags->data, JG_ITEM_COUNT(tags, struct tag), sizeof *tag, by_id);
        if (!outer || outer->hash == tag->hash ||
            !jg_identity_encloses(&entries[outer->place].identity, identity))
            continue;
        JG_ITEMS(&runs->list, struct jg_listed_run)[tag->place].is_nested = true;
        identity->enclosing_id[0] = '\0';
        extend_key(identity, tag->hash);
    }
}

static int by_start(const void *a, const void *b)
{
    const struct jg_listed_run *left = a, *right = b;
    int order = JG_COMPARE(jg_larger(left->overview.started_at, -1),
                           jg_larger(right->overview.started_at, -1));
    return order ? order : JG_COMPARE(left->first_entry, right->first_entry);
}

/* Keeps the runs for which the first entry of a job stands. */
static void merge_jobs(struct jg_runs *runs)
{
    struct jg_listed_run *list = JG_ITEMS(&runs->list, struct jg_listed_run);
    size_t total = jg_catalog_count(&runs->catalog), kept = 0;
    for (size_t first = 0, count; first < total; first += count) {
        const struct jg_catalog_entry *entries = jg_catalog_job(&runs->catalog, first, &count);
        struct jg_listed_run *run = NULL;
        for (size_t i = 0; i < count; i++) {
            if (entries[i].is_copy || (run && entries[i].is_nested))
                continue;
            if (run) {
                run->has_overview = false;
                run->has_mixed_labels |= run->labels_hash != list[entries[i].place].labels_hash;
            }
            run = run ? run : &list[entries[i].place];
            double started_at = jg_seconds(entries[i].identity.started_us);
            run->overview.started_at =
                run->entry_count ? jg_smaller(run->overview.started_at, started_at) : started_at;
            run->first_entry = first;
            run->entry_count = count;
        }
    }
    for (size_t i = 0; i < total; i++) {
        if (list[i].entry_count > 0)
            list[kept++] = list[i];
    }
    runs->list.size = kept * sizeof *list;
    jg_buffer_sort(&runs->list, sizeof *list, by_start);
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static bool has_failed(const struct jg_runs *runs)
{
    return runs->list.failed || runs->catalog.entries.failed || runs->values.failed ||
           runs->text.failed || runs->complaints.failed;
}

int jg_runs_find(struct jg_runs *runs, const char *const *paths, size_t count,
                 struct jg_error *error)
{
    JG_AUTO_ENDS ends = {0};
    JG_AUTO_BUFFER tags = {0};
    JG_AUTO_BUFFER files = {0};
    JG_AUTO_BUFFER order = {0};
    jg_buffer_add_byte(&runs->text, '\0');
    for (size_t i = 0; i < count; i++) {
        struct stat file;
        if (stat(paths[i], &file) < 0 || (!S_ISREG(file.st_mode) && !S_ISDIR(file.st_mode)))
            add_file(runs, &ends, &tags, paths[i], false);
        else if (S_ISDIR(file.st_mode))
            jg_walk_folder(paths[i], &files);
        else
            jg_buffer_add_string(&files, "%s", paths[i]);
    }
    JG_EACH_STRING (path, &files)
        jg_buffer_add(&order, &path, sizeof path);
    jg_buffer_sort(&order, sizeof(const char *), by_text);
    JG_EACH_ITEM (path, &order, const char *) {
        if ((void *)path == order.data || strcmp(path[-1], *path) != 0)
            add_file(runs, &ends, &tags, *path, true);
    }
    if (has_failed(runs) || tags.failed || files.failed || order.failed)
        return jg_fail(error, ENOMEM, "cannot list the recordings");
    JG_EACH_ITEM (entry, &runs->catalog.entries, struct jg_catalog_entry)
        entry->is_of_folder = true;
    set_apart_nested(runs, &tags);
    jg_catalog_group(&runs->catalog);
    merge_jobs(runs);
    return 0;
}

static void take_cached(struct jg_runs *runs, struct jg_listed_run *run,
                        struct jg_overview_cache *cache, uint64_t key)
{
    JG_AUTO_ENDS ends = {0};
    struct jg_cursor overview;
    size_t lead;
    if (!jg_overview_cache_find(cache, key, &lead, &overview) || lead >= run->entry_count)
        return;
    const char *path = jg_run_entries(runs, run)[lead].path;
    /* A run of one recording has its texts already. */
    if (run->entry_count == 1 ? !run->has_head : !jg_ends_read(&ends, path))
        return;
    if (run->entry_count > 1)
        describe(runs, run, path, &ends.start, &ends.labels, &ends.allocation);
    take_overview(runs, run, overview);
}

static void read_in_full(struct jg_runs *runs, struct jg_listed_run *run,
                         const struct jg_overview_cache *cache, uint64_t key)
{
    const struct jg_catalog_entry *entries = jg_run_entries(runs, run);
    JG_AUTO_JOB job;
    struct jg_error error;
    int status = jg_job_read(&job, entries, run->entry_count, &error);
    jg_buffer_add(&runs->complaints, job.complaints.data, job.complaints.size);
    if (status < 0 && job.complaints.size == 0)
        jg_buffer_add_string(&runs->complaints, "%s", error.text);
    if (status < 0)
        return;
    run->overview = jg_overview_of(&job);
    run->has_overview = true;
    describe(runs, run, job.lead->path, job.details.start, job.details.labels,
             &job.lead->allocation);
    JG_EACH_ITEM (gauge, &job.details.gauges, const struct jg_own_gauge)
        add_value(runs, run, gauge->name, strlen(gauge->name), NULL, gauge->last);
    size_t lead = 0;
    while (lead + 1 < run->entry_count && entries[lead].path != job.lead->path)
        lead++;
    run->has_head &= key != 0;
    if (run->has_head && !job.is_running && job.complaints.size == 0)
        jg_overview_cache_add(cache, key, lead, &job);
}

int jg_runs_complete(struct jg_runs *runs, struct jg_error *error)
{
    JG_AUTO_OVERVIEW_CACHE cache = {0};
    size_t kept = 0;
    JG_EACH_ITEM (run, &runs->list, struct jg_listed_run) {
        uint64_t key = run->has_overview
                           ? 0
                           : jg_overview_cache_key(jg_run_entries(runs, run), run->entry_count);
        run->has_mixed_labels &= key != 0; /* a pipe cannot be read twice */
        if (key)
            take_cached(runs, run, &cache, key);
        if (!run->has_overview)
            read_in_full(runs, run, &cache, key);
        if (run->has_overview)
            JG_ITEMS(&runs->list, struct jg_listed_run)[kept++] = *run;
    }
    runs->list.size = kept * sizeof(struct jg_listed_run);
    return has_failed(runs) ? jg_fail(error, ENOMEM, "cannot list the recordings") : 0;
}

void jg_runs_free(struct jg_runs *runs)
{
    jg_catalog_free(&runs->catalog);
    jg_map_free(&runs->keys);
    struct jg_buffer *buffers[] = {&runs->list,        &runs->values,        &runs->text,
                                   &runs->allocations, &runs->by_allocation, &runs->complaints};
    for (size_t i = 0; i < JG_COUNT(buffers); i++)
        jg_buffer_free(buffers[i]);
}
