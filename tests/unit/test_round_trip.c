/* Whatever is written is read back the same: random records and samples, from fixed seeds. */
#include <stdlib.h>

#include "base/secrets.h"
#include "recording/phases.h"
#include "recording/reader.h"
#include "recording/records.h"
#include "recording/writer.h"
#include "unit.h"

enum {
    ROUNDS = 200,
    MOST_FRAMES = 150,
    MOST_SERIES = 80
};

static unsigned seed;

static int below(int limit)
{
    return rand_r(&seed) % limit;
}

/* Of every length and either sign, and now and then unknown. */
static int64_t any_number(void)
{
    uint64_t bits = 0;
    for (int i = 0; i < 4; i++)
        bits = bits << 16 | (uint64_t)below(1 << 16);
    bits >>= below(64);
    return below(10) == 0 ? JG_UNKNOWN : (int64_t)(below(2) ? bits : ~bits);
}

static void fill_text(char *text, size_t capacity)
{
    size_t length = below(4) ? (size_t)below((int)capacity) : capacity - 1;
    for (size_t i = 0; i < length; i++)
        text[i] = (char)(1 + below(255));
}

static void check_fields(const struct jg_field *fields, size_t size)
{
    char *written = calloc(2, size), *read = written + size;
    for (const struct jg_field *field = fields; field->name; field++) {
        void *member = written + field->offset;
        if (field->type == JG_FIELD_INTEGER)
            *(int64_t *)member = any_number();
        else if (field->type == JG_FIELD_TEXT)
            fill_text(member, field->size);
        for (int i = field->type == JG_FIELD_BUFFER ? below(300) : 0; i > 0; i--)
            jg_buffer_add_byte(member, below(256));
    }
    JG_AUTO_BUFFER payload = {0};
    jg_fields_put(&payload, fields, written);
    jg_fields_get(jg_cursor_over(&payload), fields, read);
    for (const struct jg_field *field = fields; field->name; field++) {
        /* Random bytes spell a secret now and then, such as "pw=...". */
        if (field->type == JG_FIELD_TEXT) {
            jg_mask_text(written + field->offset);
            assert_string_equal(read + field->offset, written + field->offset);
            continue;
        }
        if (field->type == JG_FIELD_INTEGER) {
            assert_memory_equal(read + field->offset, written + field->offset, field->size);
            continue;
        }
        JG_AUTO_BUFFER a = *(struct jg_buffer *)(void *)(read + field->offset);
        JG_AUTO_BUFFER b = *(struct jg_buffer *)(void *)(written + field->offset);
        jg_mask_buffer(&b, 0);
        assert_int_equal(a.size, b.size);
        assert_memory_equal(jg_buffer_text(&a), jg_buffer_text(&b), a.size);
    }
    free(written);
}

TEST(records_of_fields)
{
#define CHECK(name) check_fields(jg_##name##_fields, sizeof(struct jg_##name))
    for (int round = 0; round < ROUNDS; round++) {
        CHECK(start);
        CHECK(end);
        CHECK(note);
        CHECK(allocation);
        CHECK(alert);
        CHECK(kill);
        CHECK(gpu_record);
        CHECK(signal);
        CHECK(event);
        CHECK(failure);
    }
}

static void fill_numbers(void *first, const void *end)
{
    for (int64_t *number = first; (const void *)number < end; number++)
        *number = any_number();
}

TEST(rows_of_phases_and_spans)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct jg_phase_row phases[2] = {{.index = below(JG_MOST_PHASES), .parent = any_number()}};
        struct jg_span_row spans[2] = {0};
        fill_text(phases->name, sizeof phases->name);
        fill_text(phases->metadata, sizeof phases->metadata);
        fill_numbers(&phases->count, phases + 1);
        fill_text(spans->name, sizeof spans->name);
        fill_text(spans->metadata, sizeof spans->metadata);
        fill_numbers(&spans->pid, spans + 1);

        JG_AUTO_BUFFER payload = {0};
        jg_phase_row_put(&payload, phases);
        jg_span_row_put(&payload, spans);
        struct jg_cursor cursor = jg_cursor_over(&payload);
        assert_true(jg_phase_row_get(&cursor, phases + 1) && jg_span_row_get(&cursor, spans + 1));
        assert_false(jg_cursor_has_more(&cursor));
        assert_memory_equal(phases, phases + 1, sizeof *phases);
        assert_memory_equal(spans, spans + 1, sizeof *spans);
    }
}

/* Frame N is at N microseconds. */
static struct example {
    struct jg_frame frame;
    struct jg_writer writer;
    int64_t values[MOST_FRAMES][MOST_SERIES];
    int64_t next; /* the first frame that no sample has covered */
} example;

static void write_example(int frames)
{
    memset(&example, 0, sizeof example);
    struct jg_frame *frame = &example.frame;
    jg_writer_begin(&example.writer);
    int calm = 1 + below(40);
    for (; frame->time_us < frames; frame->time_us++) {
        while (frame->count < MOST_SERIES && below(2))
            jg_frame_add(frame, below(2) ? JG_MEMORY : JG_CPU_TIME, JG_TREE);
        uint64_t step = (uint64_t)any_number() >> 32;
        for (int i = 0; i < frame->count; i++) {
            int way = below(calm + 2);
            if (way == 0)
                frame->values[i] = any_number();
            else if (way == 1)
                frame->values[i] = (int64_t)((uint64_t)frame->values[i] + step);
        }
        for (int i = 0; i < MOST_SERIES; i++)
            example.values[frame->time_us][i] = i < frame->count ? frame->values[i] : JG_UNKNOWN;
        jg_writer_add_frame(&example.writer, frame,
                            frame->time_us == frames - 1 || below(50) == 0 ? JG_WRITE_KEY
                            : below(3)                                     ? JG_WRITE_NOW
                                                                           : JG_WRITE_LATER);
    }
}

/* A sample has the values of its last frame, and for gauges the extremes of all its frames. */
static void check_sample(void *unused, const struct jg_reader *reader)
{
    (void)unused;
    int64_t last = reader->sample.time_us;
    assert_in_range(last, example.next, MOST_FRAMES - 1);
    for (int i = 0; i < MOST_SERIES; i++) {
        struct jg_reading wanted = jg_reading_of(example.values[last][i]);
        assert_int_equal(jg_reader_has(reader, i), jg_known(wanted.value));
        for (int64_t at = example.next; at < last; at++) {
            int64_t value = example.values[at][i];
            if (example.frame.series[i].kind != JG_GAUGE || !jg_known(value))
                continue;
            assert_true(jg_known(wanted.value));
            wanted.low = jg_min(wanted.low, value);
            wanted.high = jg_max(wanted.high, value);
        }
        if (!jg_known(wanted.value))
            continue;
        assert_memory_equal(&reader->sample.readings[i], &wanted, sizeof wanted);
        assert_int_equal(reader->series[i].metric, example.frame.series[i].metric);
    }
    example.next = last + 1;
}

/* In random pieces. Returns how many frames its samples cover. */
static int64_t read_example(size_t size)
{
    static struct jg_reader reader;
    reader = (struct jg_reader){.visitor = {.sample = check_sample}};
    example.next = 0;
    struct jg_error error;
    for (size_t at = 0, piece; at < size; at += piece) {
        piece = (size_t)jg_min(1 + below(500), (int64_t)(size - at));
        assert_int_equal(jg_reader_feed(&reader, example.writer.out.data + at, piece, &error), 0);
    }
    assert_int_equal(jg_reader_finish(&reader, &error), 0);
    assert_int_equal(reader.damage.skipped_bytes + reader.damage.skipped_samples, 0);
    jg_reader_free(&reader);
    return example.next;
}

TEST(samples)
{
    for (int round = 0; round < ROUNDS; round++) {
        int frames = 1 + below(MOST_FRAMES);
        write_example(frames);
        assert_int_equal(read_example(example.writer.out.size), frames);
        jg_writer_free(&example.writer);
    }
}

TEST(every_prefix_of_samples)
{
    for (int frames = 1; frames <= 16; frames++) {
        write_example(frames);
        int64_t covered = 0;
        for (size_t size = JG_HEADER_BYTES; size <= example.writer.out.size; size++) {
            int64_t now = read_example(size);
            assert_in_range(now, covered, frames);
            covered = now;
        }
        assert_int_equal(covered, frames);
        jg_writer_free(&example.writer);
    }
}

RUN_TESTS(cmocka_unit_test(records_of_fields), cmocka_unit_test(rows_of_phases_and_spans),
          cmocka_unit_test(samples), cmocka_unit_test(every_prefix_of_samples))
