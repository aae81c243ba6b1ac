/* Sizes, durations and the other values that people type. The input is one of them. */
#include "base/units.h"
#include "base/clock.h"
#include "base/json.h"
#include "base/refusals.h"
#include "base/secrets.h"
#include "base/text.h"
#include "collect/limits/java.h"
#include "collect/mounts.h"
#include "fuzz.h"
#include "recorder/alerts/rules.h"
#include "recording/labels.h"

typedef int parser(const char *text, int64_t *value, struct jg_error *error);

static int64_t parsed(parser *parse, const char *text)
{
    int64_t value = JG_UNKNOWN;
    struct jg_error error = {0};
    bool is_taken = parse(text, &value, &error) == 0;
    REQUIRE(is_taken ? value >= 0 : !jg_known(value) && error.text[0]);
    return value;
}

/* What we print must be taken back, to the three digits that it has. */
static void check_size(const char *text, const char *padded)
{
    int64_t bytes = parsed(jg_parse_size, text);
    REQUIRE(parsed(jg_parse_size, padded) == bytes);
    if (!jg_known(bytes) || bytes > INT64_C(1000) << 50)
        return;
    int64_t again = parsed(jg_parse_size, jg_format_size((double)bytes).text);
    REQUIRE(jg_known(again) && jg_distance(again, bytes) <= bytes / 100);
}

static void check_duration(const char *text, const char *padded)
{
    int64_t us = parsed(jg_parse_duration, text);
    REQUIRE(parsed(jg_parse_duration, padded) == us);
    if (!jg_known(us))
        return;
    int64_t again = parsed(jg_parse_duration, jg_format_duration(jg_seconds(us)).text);
    REQUIRE(jg_known(again) && jg_distance(again, us) <= us / 10);
}

static void check_alerts(const char *text)
{
    struct jg_alert_settings settings;
    struct jg_error error;
    jg_alert_settings_init(&settings);
    int rule = jg_alert_settings_set(&settings, text, &error);
    REQUIRE(rule < 0 || settings.off[rule] ||
            (isfinite(settings.thresholds[rule]) && settings.thresholds[rule] >= 0));
    bool is_added = jg_alert_settings_add_action(&settings, text, &error) >= 0;
    REQUIRE(settings.action_count == is_added);
}

static void check_labels(const char *text)
{
    struct jg_labels labels = {0};
    struct jg_error error;
    jg_labels_set_name(&labels, text, &error);
    jg_labels_add_list(&labels, text, &error);
    JG_EACH_STRING (pair, &labels.pairs)
        REQUIRE(pair[0] != '=' && strchr(pair, '='));
    jg_buffer_free(&labels.pairs);
}

static void check_text(const char *text)
{
    JG_AUTO_BUFFER out = {0};
    jg_text_add_printable(&out, text, 40);
    jg_json_literal(&(struct jg_json){.out = &out}, NULL, text);
    require_printable(&out);
}

static size_t count_words(const char *bytes, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += !bytes[i];
    return count;
}

/* The copies have no NUL after them, so that the sanitizer sees a look beyond the end. */
static void check_masking(const char *bytes, size_t size, enum jg_stars stars)
{
    char *once = memcpy(malloc(size), bytes, size), *twice = malloc(size);
    size_t masked = jg_mask_bytes(once, size, stars);
    REQUIRE(stars == JG_FEW_STARS ? masked <= size : masked == size);
    REQUIRE(count_words(once, masked) == count_words(bytes, size));
    REQUIRE(jg_mask_bytes(memcpy(twice, once, masked), masked, stars) == masked);
    REQUIRE(memcmp(once, twice, masked) == 0);
    masked = jg_mask_metadata(memcpy(once, bytes, size), size, stars);
    REQUIRE(stars == JG_FEW_STARS ? masked <= size : masked == size);
    free(once);
    free(twice);
}

/* A job writes its log and a JVM's counters, and may name its mounts. */
static void check_jobs_bytes(const char *bytes, size_t size)
{
    REQUIRE(jg_find_last_refusal(bytes, size)->text != NULL);
    char *line = strndup(bytes, size);
    struct jg_mount mount;
    REQUIRE(!jg_parse_mount(line, &mount) || (mount.device && mount.point && mount.type));
    free(line);
    static const char header[28] = {'\xca', '\xfe', '\xc0', '\xc0', [24] = sizeof header};
    char *counters = memcpy(malloc(sizeof header + size), header, sizeof header);
    memcpy(counters + sizeof header, bytes, size);
    struct jg_java_record jvm;
    REQUIRE(!jg_parse_java_counters(counters, sizeof header + size, 0, &jvm) ||
            jvm.used_bytes >= 0);
    free(counters);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    JG_AUTO_BUFFER padded = {0};
    jg_buffer_printf(&padded, " \xc2\xa0%s\t\r\n", text);
    check_size(text, padded.data);
    check_duration(text, padded.data);
    REQUIRE(jg_parse_count(text) == jg_parse_count(padded.data));
    int signal = jg_parse_signal(text);
    REQUIRE(signal >= 0 && signal == jg_parse_signal(padded.data));
    check_alerts(text);
    check_labels(text);
    check_text(text);
    if (size > 0) {
        check_jobs_bytes((const char *)data, size);
        check_masking((const char *)data, size, JG_FEW_STARS);
        check_masking((const char *)data, size, JG_STAR_EACH_BYTE);
    }
    free(text);
    return 0;
}
