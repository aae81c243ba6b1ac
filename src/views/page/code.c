#include "views/page/code.h"

#include "analysis/code/places.h"
#include "base/clock.h"
#include "views/model/code.h"
#include "views/page/numbers.h"

/* A line that held less of the peak than this is not listed. */
#define LEAST_SHARE_OF_PEAK 0.02

/* A cell takes about 20 bytes. */
enum {
    MOST_STACK_CELLS = 16000,
    MOST_PLACE_CELLS = 12000,
    MOST_PEAK_LINES = 5,
    SECONDS_DIGITS = 4,
    WHOLE_DIGITS = 10,
};

/* As web/scripts/profile.js has them. */
enum doing {
    RUNS,
    WAITS,
    WAITS_IN_BACKGROUND, /* a thread other than the main one, which no total counts */
};

void jg_page_code_init(struct jg_page_code *code, const struct jg_job *job)
{
    *code =
        (struct jg_page_code){.job = job, .has_user_stacks = jg_code_has_user_stacks(&job->code)};
    jg_page_frames_choose(&code->frames, &job->code);
}

void jg_page_code_begin_recording(struct jg_page_code *code, int64_t offset_us)
{
    jg_map_free(&code->decoder.definitions);
    code->offset_us = offset_us;
}

static enum doing doing_of(struct jg_activity_key key)
{
    if (jg_thread_runs(key.state))
        return RUNS;
    return key.is_main || key.state != JG_THREAD_WAITING ? WAITS : WAITS_IN_BACKGROUND;
}

/* A frame that was not kept is folded into its caller. */
static uint32_t nearest_kept(const struct jg_page_frames *frames, jg_stack stack)
{
    while (stack && !jg_page_frames_number(frames, stack))
        stack = jg_stack_top(&frames->table, stack).caller;
    return jg_page_frames_number(frames, stack);
}

static void take_times(struct jg_page_code *code, struct jg_cursor payload)
{
    const struct jg_page_frames *frames = &code->frames;
    const struct jg_code of_rows = {.table = frames->table};
    int64_t from_us = jg_stack_record_get_number(&payload) + code->offset_us;
    int64_t length_us = jg_stack_record_get_number(&payload);
    code->window_seconds += jg_seconds(length_us);
    code->window_squares += jg_seconds(length_us) * jg_seconds(length_us);
    struct jg_time_row row;
    while (jg_cursor_has_more(&payload) && jg_time_row_get(&payload, &code->decoder, &row)) {
        if (!row.key.stack || jg_is_idle_thread(&of_rows, row.key, code->has_user_stacks))
            continue;
        struct jg_profile_cell cell = {
            .key.doing = {nearest_kept(frames, row.key.stack), (uint16_t)doing_of(row.key), 0, 0},
            .seconds = jg_seconds(row.wall_us),
            .gpu_idle_seconds = jg_seconds(row.gpu_idle_us)};
        jg_profile_add(&code->stacks, cell, from_us, from_us + length_us);
        cell.key.doing.stack =
            jg_page_frames_number(frames, jg_stack_place(&frames->table, row.key.stack));
        jg_profile_add(&code->places, cell, from_us, from_us + length_us);
    }
}

void jg_page_code_take_record(struct jg_page_code *code, const struct jg_record *record)
{
    if (record->type == JG_RECORD_STACKS)
        jg_stack_decoder_add(&code->decoder, &code->frames.table, record->payload);
    else if (record->type == JG_RECORD_STACK_TIMES)
        take_times(code, record->payload);
}

static void put_profile(struct jg_json *json, const char *key, struct jg_profile *profile,
                        size_t most_cells)
{
    static const struct {
        const char *key;
        int digits;
    } columns[] = {{"frame", WHOLE_DIGITS},
                   {"bucket", WHOLE_DIGITS},
                   {"doing", WHOLE_DIGITS},
                   {"seconds", SECONDS_DIGITS},
                   {"gpu_idle_seconds", SECONDS_DIGITS}};
    jg_profile_coarsen(profile, JG_MOST_PROFILE_BUCKETS, most_cells);
    JG_AUTO_BUFFER rows = {0};
    JG_EACH_ITEM (cell, &profile->cells.items, const struct jg_profile_cell) {
        double row[JG_COUNT(columns)] = {cell->key.doing.stack, (double)cell->key.bucket,
                                         cell->key.doing.state, cell->seconds,
                                         cell->gpu_idle_seconds};
        jg_buffer_add(&rows, row, sizeof row);
    }
    jg_json_open(json, key, '{');
    jg_json_number(json, "bucket_seconds", jg_seconds(profile->bucket_us));
    jg_json_integer(json, "count",
                    (int64_t)JG_ITEM_COUNT(&profile->cells.items, struct jg_profile_cell));
    for (size_t i = 0; i < JG_COUNT(columns); i++)
        jg_page_put_column(json, columns[i].key, &rows, i, JG_COUNT(columns), columns[i].digits);
    jg_json_close(json, '}');
}

/* Of the job's table: the numbers of its innermost frame and of its place. Both may be 0. */
static void put_stack(struct jg_json *json, const char *key, struct jg_page_code *code,
                      jg_stack stack)
{
    const struct jg_stack_table *table = &code->job->code.table;
    uint32_t innermost = jg_page_frames_keep(&code->frames, table, stack);
    jg_stack place = innermost ? jg_stack_cut_at_place(table, stack) : 0;
    jg_json_open(json, key, '[');
    jg_json_integer(json, NULL, innermost);
    jg_json_integer(json, NULL, jg_page_frames_keep(&code->frames, table, place));
    jg_json_close(json, ']');
}

static void put_where(struct jg_json *json, struct jg_page_code *code)
{
    JG_AUTO_BUFFER sentence = {0};
    jg_describe_where(&sentence, code->job);
    if (sentence.size == 0)
        return;
    jg_json_open(json, "where", '{');
    jg_json_string(json, "sentence", sentence.data);
    put_stack(json, "stack", code, code->job->outcome.where.place.stack);
    jg_json_close(json, '}');
}

static void put_growth(struct jg_json *json, const char *key, struct jg_page_code *code,
                       const struct jg_growth_row *row)
{
    jg_json_open(json, key, '{');
    jg_json_number(json, "bytes", (double)row->kib * JG_KIB);
    put_stack(json, "stack", code, row->stack);
    jg_json_close(json, '}');
}

static void put_peak(struct jg_json *json, struct jg_page_code *code)
{
    const struct jg_job *job = code->job;
    const struct jg_code_peak *peak = &job->code.peak;
    JG_AUTO_BUFFER sentence = {0};
    jg_describe_peak_lines(&sentence, job);
    if (sentence.size == 0)
        return;
    double start = JG_ITEMS(&job->ranks, struct jg_rank)[peak->rank].started_at;
    jg_json_open(json, "peak", '{');
    jg_json_string(json, "sentence", sentence.data);
    jg_json_integer(json, "recording", (int64_t)peak->rank);
    /* From the start of that recording. */
    jg_json_number(json, "at_seconds", jg_seconds(peak->time_us) - (start - job->code.started_at));
    jg_json_number(json, "bytes", peak->bytes);
    if (peak->place.stack && (double)peak->place.kib * JG_KIB >= JG_LEAST_TOLD_BYTES)
        put_growth(json, "place", code, &peak->place);
    jg_json_open(json, "lines", '[');
    int count = 0;
    JG_EACH_ITEM (row, &peak->builders, const struct jg_growth_row) {
        if (row->stack && (double)row->kib * JG_KIB >= LEAST_SHARE_OF_PEAK * peak->bytes &&
            count++ < MOST_PEAK_LINES)
            put_growth(json, NULL, code, row);
    }
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

void jg_page_put_code(struct jg_json *json, struct jg_page_code *code)
{
    const struct jg_job *job = code->job;
    if (jg_stack_table_count(&job->code.table) == 0)
        return;
    jg_json_open(json, "code", '{');
    /* In the order of their claim to the room for frames. */
    put_where(json, code);
    put_peak(json, code);
    jg_json_open(json, "findings", '[');
    JG_EACH_ITEM (finding, &job->findings, const struct jg_finding)
        put_stack(json, NULL, code, finding->place.stack);
    jg_json_close(json, ']');
    jg_json_open(json, "alerts", '[');
    JG_EACH_ITEM (alert, &job->alerts, const struct jg_alert)
        put_stack(json, NULL, code, (jg_stack)alert->stack);
    jg_json_close(json, ']');
    jg_page_put_frames(json, &code->frames);
    /* The length of the window that a moment is in, on average. */
    jg_json_number(json, "window_seconds",
                   code->window_seconds > 0 ? code->window_squares / code->window_seconds : 0);
    put_profile(json, "stacks", &code->stacks, MOST_STACK_CELLS);
    put_profile(json, "places", &code->places, MOST_PLACE_CELLS);
    jg_json_close(json, '}');
}

void jg_page_code_free(struct jg_page_code *code)
{
    jg_page_frames_free(&code->frames);
    jg_map_free(&code->stacks.cells);
    jg_map_free(&code->places.cells);
    jg_map_free(&code->decoder.definitions);
}
