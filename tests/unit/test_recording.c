#include <stdlib.h>

#include "analysis/digest/digest.h"
#include "base/clock.h"
#include "recording/writer.h"
#include "unit.h"

enum {
    SAMPLES = 150,
    SERIES = 3
};

static struct jg_frame frame;
static struct jg_writer writer;

static void begin(void)
{
    frame.count = 0;
    writer = (struct jg_writer){0};
    jg_writer_begin(&writer);
}

/* Steady growth, wild swings and gaps, so that every kind of change is coded. */
static int64_t value_at(int64_t sample, int series)
{
    if (series == 0)
        return 1000 * sample;
    if (series == 1)
        return sample % 2 ? INT64_MAX - sample : INT64_MIN + 1 + sample;
    return sample % 7 == 3 ? JG_UNKNOWN : sample * sample % 11;
}

static void write_example(void)
{
    begin();
    jg_frame_add(&frame, JG_CPU_TIME, JG_TREE);
    jg_frame_add(&frame, JG_MEMORY, JG_TREE);
    jg_frame_add(&frame, JG_THREADS, JG_TREE);
    for (int sample = 0; sample < SAMPLES; sample++) {
        frame.time_us = sample * JG_SECOND;
        for (int i = 0; i < SERIES; i++)
            frame.values[i] = value_at(sample, i);
        jg_writer_add_frame(&writer, &frame, JG_WRITE_IF_DUE);
    }
}

static void check_sample(void *count, const struct jg_reader *reader)
{
    ++*(int *)count;
    for (int i = 0; i < SERIES; i++) {
        int64_t value = i < reader->sample.count ? reader->sample.readings[i].value : JG_UNKNOWN;
        assert_int_equal(value, value_at(reader->sample.time_us / JG_SECOND, i));
    }
}

/* Returns how many samples were read, all of them right; or -1 if the bytes were refused. */
static int read_example(size_t size, size_t piece, struct jg_damage *damage)
{
    static struct jg_reader reader;
    int count = 0;
    reader = (struct jg_reader){.visitor = {.context = &count, .sample = check_sample}};
    struct jg_error error;
    int status = 0;
    for (size_t at = 0; at < size && status == 0; at += piece)
        status = jg_reader_feed(&reader, writer.out.data + at,
                                piece < size - at ? piece : size - at, &error);
    status = status < 0 ? status : jg_reader_finish(&reader, &error);
    *damage = reader.damage;
    jg_reader_free(&reader);
    return status < 0 ? -1 : count;
}

TEST(what_is_written_is_read_however_it_arrives)
{
    write_example();
    for (size_t piece = 1; piece < 40; piece++) {
        struct jg_damage damage;
        assert_int_equal(read_example(writer.out.size, piece, &damage), SAMPLES);
        assert_int_equal(damage.skipped_bytes + damage.cut_bytes, 0);
    }
    jg_writer_free(&writer);
}

TEST(every_prefix_gives_its_whole_samples)
{
    write_example();
    int before = 0;
    for (size_t size = JG_HEADER_BYTES; size <= writer.out.size; size++) {
        struct jg_damage damage;
        int count = read_example(size, size, &damage);
        assert_in_range(count, before, before + 1);
        assert_int_equal(damage.skipped_bytes, 0);
        if (before > 0)
            assert_int_equal(damage.cut_bytes == 0, count > before);
        before = count;
    }
    assert_int_equal(before, SAMPLES);
    jg_writer_free(&writer);
}

TEST(damage_at_any_byte_is_noticed_and_costs_one_run_of_samples)
{
    write_example();
    for (size_t at = 0; at < writer.out.size; at++) {
        char flip = (char)(at == JG_MAGIC_BYTES ? 1 : 1 << at % 8); /* not to a newer version */
        writer.out.data[at] = (char)(writer.out.data[at] ^ flip);
        struct jg_damage damage;
        assert_in_range(read_example(writer.out.size, 4096, &damage), SAMPLES - 65, SAMPLES);
        assert_true(damage.skipped_bytes + damage.cut_bytes > 0);
        writer.out.data[at] = (char)(writer.out.data[at] ^ flip);
    }
    jg_writer_free(&writer);
}

TEST(a_record_that_is_too_large_costs_no_other)
{
    write_example();
    JG_AUTO_BUFFER payload = {0};
    jg_buffer_printf(&payload, "%*s", JG_LARGEST_PAYLOAD + 1, "");
    jg_writer_add_record(&writer, JG_RECORD_EVENT, &payload);
    frame.time_us = SAMPLES * JG_SECOND;
    for (int i = 0; i < SERIES; i++)
        frame.values[i] = value_at(SAMPLES, i);
    jg_writer_add_frame(&writer, &frame, JG_WRITE_NOW);
    struct jg_damage damage;
    assert_int_equal(read_example(writer.out.size, 4096, &damage), SAMPLES + 1);
    jg_writer_free(&writer);
}

TEST(a_series_that_comes_and_goes_puts_off_no_frame)
{
    begin();
    jg_frame_add(&frame, JG_MEMORY, JG_TREE);
    writer.total_bytes = 8 * JG_MIB; /* so that a window lasts a second */
    int written = 0;
    for (int tick = 1; tick <= 100; tick++) {
        frame.time_us = tick * (JG_SECOND / 10);
        frame.values[0] = tick % 3 ? tick : JG_UNKNOWN;
        written += jg_writer_add_frame(&writer, &frame, JG_WRITE_IF_DUE);
    }
    assert_int_equal(written, 10);
    jg_writer_free(&writer);
}

/* Forty series that all jump about, which is worse than a real job. */
TEST(a_month_stays_within_32_mib_and_keeps_its_extremes)
{
    const int64_t seconds = 31 * 24 * 3600;
    begin();
    for (int i = 0; i < 40; i++)
        jg_frame_add(&frame, JG_MEMORY, i == 0 ? JG_TREE : JG_HOST);
    JG_AUTO_DIGEST digest = jg_digest_new();
    struct jg_error error;
    uint64_t noise = 1;
    for (int64_t second = 0; second <= seconds; second++) {
        frame.time_us = second * JG_SECOND;
        for (int i = 0; i < frame.count; i++) {
            noise = noise * 6364136223846793005U + 1442695040888963407U;
            frame.values[i] = 1000 + (int64_t)(noise >> 40);
        }
        if (second == seconds - 12345 || second == seconds / 2)
            frame.values[0] = second == seconds / 2 ? 1 : JG_GIB;
        jg_writer_add_frame(&writer, &frame, second < seconds ? JG_WRITE_IF_DUE : JG_WRITE_KEY);
        if (writer.out.size == 0)
            continue;
        jg_reader_feed(&digest->reader, writer.out.data, writer.out.size, &error);
        jg_buffer_clear(&writer.out);
    }
    assert_in_range(writer.total_bytes, 8 * JG_MIB, 32 * JG_MIB);
    const struct jg_track *memory = jg_digest_track(digest, JG_MEMORY, JG_TREE);
    assert_int_equal((int64_t)memory->high, JG_GIB * JG_KIB);
    assert_int_equal((int64_t)memory->low, JG_KIB);
    jg_writer_free(&writer);
}

RUN_TESTS(cmocka_unit_test(what_is_written_is_read_however_it_arrives),
          cmocka_unit_test(every_prefix_gives_its_whole_samples),
          cmocka_unit_test(damage_at_any_byte_is_noticed_and_costs_one_run_of_samples),
          cmocka_unit_test(a_record_that_is_too_large_costs_no_other),
          cmocka_unit_test(a_series_that_comes_and_goes_puts_off_no_frame),
          cmocka_unit_test(a_month_stays_within_32_mib_and_keeps_its_extremes))
