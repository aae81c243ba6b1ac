#include <stdio.h>

#include "base/number.h"
#include "collect/tree/breakdown.h"
#include "unit.h"

TEST(a_million_processes_fit_in_a_few_kib_and_add_up)
{
    enum {
        PROCESSES = 1000000,
        LARGEST = 123456
    };
    struct jg_breakdown breakdown = {0};
    for (int pid = 1; pid <= PROCESSES; pid++) {
        struct jg_process_row row = {.pid = pid,
                                     .count = 1,
                                     .start_us = pid,
                                     .end_us = pid + 1,
                                     .peak_kib = pid == LARGEST ? JG_GIB : pid % 1000,
                                     .cpu_us = 7};
        snprintf(row.name, sizeof row.name, "test-%d", pid % 5000);
        jg_breakdown_add(&breakdown, &row);
    }
    JG_AUTO_BUFFER payload = {0};
    jg_breakdown_put(&breakdown, &payload);
    assert_in_range(payload.size, 1, 4096);

    struct jg_process_row row;
    struct jg_process_row groups = {0};
    int64_t largest_pid = 0;
    for (struct jg_cursor at = jg_cursor_over(&payload); jg_cursor_has_more(&at);) {
        assert_true(jg_process_row_get(&at, &row));
        groups.count += row.pid ? 0 : row.count;
        groups.cpu_us += row.pid ? 0 : row.cpu_us;
        largest_pid = row.pid && row.peak_kib == JG_GIB ? row.pid : largest_pid;
    }
    assert_int_equal(groups.count, PROCESSES);
    assert_int_equal(groups.cpu_us, 7 * PROCESSES);
    assert_int_equal(largest_pid, LARGEST);
}

RUN_TESTS(cmocka_unit_test(a_million_processes_fit_in_a_few_kib_and_add_up))
