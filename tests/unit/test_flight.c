#include "base/clock.h"
#include "recorder/flight.h"
#include "recording/reader.h"
#include "unit.h"

enum {
    DAY = 24 * 3600
};

static void check_detail(void *next_second, const struct jg_reader *reader,
                         const struct jg_record *record)
{
    (void)reader;
    static struct jg_sample sample;
    int64_t *next = next_second;
    struct jg_cursor payload = record->payload;
    jg_sample_reset(&sample);
    assert_int_equal(record->type, JG_RECORD_DETAIL);
    while (jg_cursor_has_more(&payload)) {
        assert_true(jg_sample_get(jg_get_bytes(&payload), &sample));
        int64_t second = sample.time_us / JG_SECOND;
        if (*next == 0)
            assert_in_range(second, DAY - 360, DAY - 180);
        else
            assert_int_equal(second, *next);
        assert_int_equal(sample.readings[0].value, second * 3);
        *next = second + 1;
    }
}

TEST(after_a_day_it_holds_every_tick_of_the_last_minutes)
{
    static struct jg_flight flight;
    static struct jg_frame frame;
    static struct jg_writer writer;
    jg_frame_add(&frame, JG_MEMORY, JG_TREE);
    for (int64_t second = 0; second < DAY; second++) {
        frame.time_us = second * JG_SECOND;
        frame.values[0] = second * 3;
        jg_flight_add_frame(&flight, &frame);
    }
    jg_writer_begin(&writer);
    jg_flight_write(&flight, &writer);
    jg_flight_write(&flight, &writer);

    static int64_t next_second;
    static struct jg_reader reader = {.visitor = {.context = &next_second, .record = check_detail}};
    struct jg_error error;
    assert_int_equal(jg_reader_feed(&reader, writer.out.data, writer.out.size, &error), 0);
    assert_int_equal(next_second, DAY);
    jg_reader_free(&reader);
    jg_writer_free(&writer);
    jg_flight_free(&flight);
}

RUN_TESTS(cmocka_unit_test(after_a_day_it_holds_every_tick_of_the_last_minutes))
