#include <signal.h>

#include "base/clock.h"
#include "base/units.h"
#include "recording/place.h"
#include "unit.h"

struct example {
    const char *text;
    int64_t value;
};

TEST(durations_are_read_as_people_type_them)
{
    static const struct example examples[] = {
        {"0.5", 500000},
        {".5", 500000},
        {" 250 ms ", 250000},
        {"1.5h", 5400 * JG_SECOND},
        {"1h 30m", 5400 * JG_SECOND},
        {"30:00", 1800 * JG_SECOND},
        {"01:30:00", 5400 * JG_SECOND},
        {"2-12:00:00", 216000 * JG_SECOND},
        {"2S", 2 * JG_SECOND},
        {"1e-2", 10000},
    };
    for (size_t i = 0; i < JG_COUNT(examples); i++) {
        int64_t value = 0;
        struct jg_error error;
        assert_int_equal(jg_parse_duration(examples[i].text, &value, &error), 0);
        assert_int_equal(value, examples[i].value);
    }
}

TEST(sizes_are_powers_of_1024)
{
    static const struct example examples[] = {
        {"16G", 16 * JG_GIB},    {"16GiB", 16 * JG_GIB},  {"16 gb", 16 * JG_GIB},
        {"512Mi", 512 * JG_MIB}, {"1.5t", 1536 * JG_GIB}, {"4096", 4096},
    };
    for (size_t i = 0; i < JG_COUNT(examples); i++) {
        int64_t value = 0;
        struct jg_error error;
        assert_int_equal(jg_parse_size(examples[i].text, &value, &error), 0);
        assert_int_equal(value, examples[i].value);
    }
}

TEST(nonsense_is_refused)
{
    static const char *const texts[] = {"", "-1", "nan", "inf", "1x", "1..2", "0x10", "1e999", "s"};
    for (size_t i = 0; i < JG_COUNT(texts); i++) {
        int64_t value;
        struct jg_error error;
        assert_true(jg_parse_duration(texts[i], &value, &error) < 0);
        assert_true(jg_parse_size(texts[i], &value, &error) < 0);
        assert_false(jg_known(jg_parse_count(texts[i])));
    }
}

TEST(figures_round_into_the_next_unit)
{
    assert_string_equal(jg_format_size(1023.9 * JG_MIB).text, "1.00 GiB");
    assert_string_equal(jg_format_size(NAN).text, "unknown");
    assert_string_equal(jg_format_duration(59.99).text, "1m 00s");
    assert_string_equal(jg_format_duration(843).text, "14m 03s");
    assert_string_equal(jg_format_duration(187200).text, "2d 04h");
}

TEST(signals_go_by_name_or_number)
{
    assert_int_equal(jg_parse_signal("sigusr1"), SIGUSR1);
    assert_int_equal(jg_parse_signal("15"), SIGTERM);
    assert_int_equal(jg_parse_signal("USR"), 0);
    assert_string_equal(jg_format_signal(SIGKILL).text, "SIGKILL");
}

TEST(a_recording_is_named_by_its_start_in_utc)
{
    /* Every day to past 2100, which is no leap year, each at another time. */
    for (time_t seconds = 0; seconds < INT64_C(4200000000); seconds += 86400 - 7) {
        struct jg_start start = {.unix_us = seconds * JG_SECOND, .host = "node", .id = "1"};
        JG_AUTO_BUFFER path = {0};
        jg_new_recording_path(&start, "runs", &path);
        char expected[64];
        strftime(expected, sizeof expected, "runs/%Y%m%d-%H%M%S-node-1.jg",
                 gmtime_r(&seconds, &(struct tm){0}));
        assert_string_equal(path.data, expected);
    }
}

RUN_TESTS(cmocka_unit_test(a_recording_is_named_by_its_start_in_utc),
          cmocka_unit_test(durations_are_read_as_people_type_them),
          cmocka_unit_test(sizes_are_powers_of_1024), cmocka_unit_test(nonsense_is_refused),
          cmocka_unit_test(figures_round_into_the_next_unit),
          cmocka_unit_test(signals_go_by_name_or_number))
