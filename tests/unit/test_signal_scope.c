#include <signal.h>

#include "unit.h"
#include "watcher/signal_scope.h"

enum {
    SENDER = 100,
    REAL_TIME = 40
};

static struct jg_arrivals arrivals;

static void add(struct jg_buffer *list, int signal, int64_t milliseconds)
{
    struct jg_arrival arrival = {{.ssi_signo = (uint32_t)signal, .ssi_pid = SENDER},
                                 milliseconds * JG_MILLISECOND,
                                 milliseconds * JG_MILLISECOND};
    jg_buffer_add(list, &arrival, sizeof arrival);
}

static void own(int signal, int64_t milliseconds)
{
    add(&arrivals.own, signal, milliseconds);
}

static void witnessed(int signal, int64_t milliseconds)
{
    add(&arrivals.witnessed[JG_IN_OUR_GROUP], signal, milliseconds);
}

/* A letter for the reach of each signal. */
static void expect(const char *wanted)
{
    JG_AUTO_BUFFER found = {0};
    jg_arrivals_expire(&arrivals, JG_SECOND);
    for (struct signalfd_siginfo info; arrivals.own.size > 0;)
        jg_buffer_add_byte(&found, "wge"[jg_arrivals_take(&arrivals, &info)]);
    jg_arrivals_free(&arrivals);
    assert_string_equal(jg_buffer_text(&found), wanted);
}

TEST(the_witnesses_tell_how_far_a_signal_went)
{
    own(SIGINT, 0), own(SIGUSR1, 1), own(SIGTERM, 2);
    witnessed(SIGUSR1, 1), witnessed(SIGTERM, 40);
    add(&arrivals.witnessed[JG_IN_OWN_GROUP], SIGTERM, 41);
    expect("wge");
}

TEST(timeout_signals_its_child_and_then_its_group)
{
    own(SIGTERM, 0), own(SIGTERM, 1), witnessed(SIGTERM, 1);
    expect("g");
}

TEST(a_later_signal_to_the_watcher_is_another)
{
    witnessed(SIGTERM, 0), own(SIGTERM, 0), own(SIGTERM, 20);
    expect("gw");
}

TEST(a_witness_that_waited_for_the_cpu_got_two_as_one)
{
    own(SIGINT, 0), own(SIGINT, 30), witnessed(SIGINT, 45);
    expect("g");
}

TEST(real_time_signals_never_merge)
{
    own(REAL_TIME, 0), own(REAL_TIME, 0), own(REAL_TIME, 0);
    witnessed(REAL_TIME, 0), witnessed(REAL_TIME, 0);
    expect("ggw");
}

TEST(what_a_witness_alone_got_long_ago_swallows_nothing)
{
    witnessed(SIGTERM, 0), own(SIGTERM, 500);
    expect("w");
}

TEST(unless_the_watcher_had_no_turn_since)
{
    witnessed(SIGTERM, 0), own(SIGTERM, 500);
    JG_ITEMS(&arrivals.own, struct jg_arrival)->earliest_us = 0;
    expect("g");
}

RUN_TESTS(cmocka_unit_test(the_witnesses_tell_how_far_a_signal_went),
          cmocka_unit_test(timeout_signals_its_child_and_then_its_group),
          cmocka_unit_test(a_later_signal_to_the_watcher_is_another),
          cmocka_unit_test(a_witness_that_waited_for_the_cpu_got_two_as_one),
          cmocka_unit_test(real_time_signals_never_merge),
          cmocka_unit_test(what_a_witness_alone_got_long_ago_swallows_nothing),
          cmocka_unit_test(unless_the_watcher_had_no_turn_since))
