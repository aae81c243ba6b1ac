/* The rules over spans of time that no real job in a test could take. */
#include "base/clock.h"
#include "recorder/alerts/engine.h"
#include "unit.h"

static int raised[JG_RULES];

static void count(void *context, enum jg_rule rule, const struct jg_alert *alert)
{
    (void)context, (void)alert;
    raised[rule]++;
}

static void ignore(void *context, enum jg_rule rule, const char *device)
{
    (void)context, (void)rule, (void)device;
}

struct mib {
    int64_t used, allocated, reserved;
};

/* Plays a job of 10,000 MiB at most, a sample a second. */
static void play(int64_t seconds, struct mib (*at)(int64_t second))
{
    static struct jg_frame frame;
    struct jg_alert_settings settings;
    struct jg_allocation allocation;
    jg_alert_settings_init(&settings);
    jg_fields_reset(jg_allocation_fields, &allocation);
    struct jg_alert_engine engine = {.judge = {&settings, &allocation, {NULL, count, ignore}, 0}};
    memset(raised, 0, sizeof raised);
    frame.count = 0;
    jg_frame_set(&frame, jg_frame_add(&frame, JG_MEMORY_LIMIT, JG_ALLOCATION), 10000 * JG_KIB);
    int used = jg_frame_add(&frame, JG_MEMORY, JG_ALLOCATION);
    int allocated = jg_frame_add(&frame, JG_ALLOCATOR_ALLOCATED, JG_ALLOCATION);
    int reserved = jg_frame_add(&frame, JG_ALLOCATOR_RESERVED, JG_ALLOCATION);
    for (int64_t second = 1; second <= seconds; second++) {
        frame.time_us = second * JG_SECOND;
        frame.values[used] = at(second).used * JG_KIB;
        frame.values[allocated] = at(second).allocated * JG_MIB;
        frame.values[reserved] = at(second).reserved * JG_MIB;
        jg_alert_engine_judge(&engine, &frame);
    }
    jg_alert_engine_free(&engine);
}

static struct mib noisy_leak(int64_t second)
{
    return (struct mib){.used = 2000 + second + second % 7 * 40};
}

TEST(a_slow_leak_under_a_sawtooth_raises_each_alert_once)
{
    play(7800, noisy_leak);
    assert_int_equal(raised[JG_MEMORY_GROWTH], 1);
    assert_int_equal(raised[JG_MEMORY_FORECAST], 1);
    assert_int_equal(raised[JG_MEMORY_WARNING], 1);
    assert_int_equal(raised[JG_MEMORY_CRITICAL], 1);
}

/* Work that began at once would carry the climb on past half the limit, which is a forecast. */
static struct mib load_then_work(int64_t second)
{
    return (struct mib){.used = jg_min(second * 200, 4500) + (second > 30) * (second % 7 * 100)};
}

TEST(loading_and_then_working_raises_nothing)
{
    play(7200, load_then_work);
    assert_memory_equal(raised, (int[JG_RULES]){0}, sizeof raised);
}

static struct mib over_the_line_at_each_step(int64_t second)
{
    return (struct mib){.used = second % 4 ? 6000 : 8500};
}

TEST(crossing_the_line_at_every_step_is_soon_one_episode)
{
    play(7200, over_the_line_at_each_step);
    assert_int_equal(raised[JG_MEMORY_WARNING], 3);
}

static struct mib brief_then_lasting_waste(int64_t second)
{
    bool wastes = (second > 20 && second < 25) || second > 100;
    return (struct mib){4000, wastes ? 2000 : 3900, 4000};
}

TEST(fragmentation_must_last)
{
    play(100, brief_then_lasting_waste);
    assert_int_equal(raised[JG_FRAGMENTATION], 0);
    play(200, brief_then_lasting_waste);
    assert_int_equal(raised[JG_FRAGMENTATION], 1);
}

RUN_TESTS(cmocka_unit_test(a_slow_leak_under_a_sawtooth_raises_each_alert_once),
          cmocka_unit_test(loading_and_then_working_raises_nothing),
          cmocka_unit_test(crossing_the_line_at_every_step_is_soon_one_episode),
          cmocka_unit_test(fragmentation_must_last))
