/* A month of stacks that never repeat, written and read back. */
#include <stdio.h>

#include "analysis/code/places.h"
#include "base/clock.h"
#include "recorder/stacks/log.h"
#include "recording/reader.h"
#include "unit.h"

#define MONTH_US (31 * 86400 * JG_SECOND)
#define STATED_BYTES (25 * JG_MIB)

enum {
    PROCESSES = 4,
    LIBRARY_FRAMES = 4,
    USER_LINES = 10,
    PEAK_LINE = 77,
    TICKS = 40000,
};

static struct jg_stack_state known;

static jg_stack push(jg_stack caller, const char *file, const char *function, int32_t line)
{
    uint32_t name = jg_stack_table_name(&known.table, file);
    return jg_stack_push(&known.table, caller, name, jg_stack_table_name(&known.table, function),
                         line);
}

static jg_stack new_stack(int32_t user_line)
{
    static int32_t serial;
    char function[32];
    snprintf(function, sizeof function, "generated_%d", ++serial);
    jg_stack stack = push(0, "train.py", "main", user_line);
    for (int i = 0; i < LIBRARY_FRAMES; i++)
        stack = push(stack, "/env/site-packages/library.py", function, serial % 1000 + i);
    return stack;
}

static void move_threads(int tick, int64_t now_us)
{
    JG_EACH_PYTHON_PROCESS (process, &known) {
        struct jg_python_thread *thread = JG_ITEMS(&process->threads, struct jg_python_thread);
        jg_stack_state_count_thread(&known, process, thread, now_us);
        thread->doing.stack = new_stack(1 + tick % USER_LINES);
        process->seen_us = known.changed_us = now_us;
    }
}

static void raise_peak(int32_t line, int64_t now_us, int64_t kib)
{
    jg_peak_stacks_move(&known.peak, kib);
    assert_true(jg_peak_stacks_begin_candidate(&known.peak));
    struct jg_growth_row step = {new_stack(line), 1, kib, 1, now_us};
    jg_buffer_add(&known.peak.candidate, &step, sizeof step);
    jg_peak_stacks_take_reading(&known.peak, now_us, 0, kib);
}

static void take_record(void *code, const struct jg_reader *reader, const struct jg_record *record)
{
    (void)reader;
    jg_code_take_record(code, record);
}

TEST(a_month_in_trouble_stays_within_the_stated_size_and_keeps_its_peak_and_its_time)
{
    static struct jg_writer writer;
    static struct jg_code code;
    static struct jg_reader reader = {.visitor = {&code, NULL, take_record}};
    struct jg_stack_log log;
    struct jg_error error;
    jg_writer_begin(&writer);
    jg_stack_log_open(&log, &known, &writer);
    for (int pid = 1; pid <= PROCESSES; pid++) {
        struct jg_python_thread thread = {.doing.is_main = 1, .is_timed = true};
        jg_buffer_add(&jg_stack_state_add(&known, pid)->threads, &thread, sizeof thread);
    }
    size_t most_stacks = 0;
    for (int tick = 0; tick <= TICKS; tick++) {
        /* Ticks are dense at first, as the records are. */
        double part = (double)tick / TICKS;
        int64_t now_us = (int64_t)(part * part * part * (double)MONTH_US);
        move_threads(tick, now_us);
        if (tick % 100 == 1 && tick < TICKS / 2)
            raise_peak(1, now_us, INT64_C(100) * tick);
        if (tick == TICKS / 4 * 3)
            raise_peak(PEAK_LINE, now_us, 8 * JG_MIB);
        jg_stack_log_write(&log, &known, now_us, tick % 2 ? JG_STACKS_NOW : JG_STACKS_IN_TROUBLE);
        if (jg_stack_table_count(&known.table) > most_stacks)
            most_stacks = jg_stack_table_count(&known.table);
        assert_int_equal(jg_reader_feed(&reader, writer.out.data, writer.out.size, &error), 0);
        jg_buffer_clear(&writer.out);
    }
    print_message("%lld KiB\n", (long long)(writer.total_bytes / JG_KIB));
    assert_in_range(writer.total_bytes, JG_MIB, STATED_BYTES);
    assert_in_range(most_stacks, 1, 40000);
    assert_in_range(JG_ITEM_COUNT(&code.profile.cells.items, struct jg_profile_cell), 1, 100000);
    assert_string_equal(jg_format_place(&code.table, code.peak.place.stack).text,
                        "train.py:77 in main");

    /* Without the last record, as after a kill. */
    JG_AUTO_BUFFER places = {0};
    jg_code_list_places(&places, &code, -INFINITY, INFINITY);
    assert_int_equal(JG_ITEM_COUNT(&places, struct jg_timed_place), USER_LINES);
    JG_EACH_ITEM (place, &places, const struct jg_timed_place)
        assert_in_range(
            (int64_t)(100 * place->seconds / jg_seconds(MONTH_US) * USER_LINES / PROCESSES), 90,
            100);
    assert_int_equal(JG_ITEM_COUNT(&code.processes, struct jg_last_stacks), PROCESSES);

    jg_stack_log_close(&log);
    jg_stack_state_free(&known);
    jg_writer_free(&writer);
    jg_reader_free(&reader);
    jg_code_free(&code);
}

RUN_TESTS(cmocka_unit_test(
    a_month_in_trouble_stays_within_the_stated_size_and_keeps_its_peak_and_its_time))
