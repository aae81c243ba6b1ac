#include "recorder/marks/quick_probes.h"

#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include "base/clock.h"
#include "base/files.h"

#define SHORTEST_US JG_MILLISECOND
#define FIRST_US (2 * JG_MILLISECOND)
/* From here on the recorder's usual probes do as well. */
#define LONGEST_US (150 * JG_MILLISECOND)
#define BUDGET_US (250 * JG_MILLISECOND)

enum {
    US_PER_BUDGET_US = 1000, /* 0.1% of a core in the long run */
    PROBES_PER_AGE = 16,
    PROBES_PER_CLIMB = 50,
    /* A large tree takes milliseconds to read. */
    PERIOD_PER_COST = 4,
    MOST_REQUESTS_AT_ONCE = 64,
};

void jg_quick_probes_init(struct jg_quick_probes *probes)
{
    *probes =
        (struct jg_quick_probes){.requests_fd = -1,
                                 .timer_fd = -1,
                                 .budget = {.most = BUDGET_US, .us_per_unit = US_PER_BUDGET_US}};
}

void jg_quick_probes_open(struct jg_quick_probes *probes, const struct jg_inbox *inbox)
{
    if (probes->timer_fd >= 0)
        return;
    probes->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (probes->timer_fd < 0)
        return;
    struct sockaddr_un name;
    socklen_t length = jg_marks_socket_name(&name, inbox->address, JG_PROBES_SUFFIX);
    probes->requests_fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (probes->requests_fd >= 0 && bind(probes->requests_fd, (struct sockaddr *)&name, length) < 0)
        jg_close(&probes->requests_fd);
    struct epoll_event event = {.events = EPOLLIN | EPOLLET, .data.fd = inbox->fd};
    epoll_ctl(inbox->events, EPOLL_CTL_ADD, probes->timer_fd, &event);
    epoll_ctl(inbox->events, EPOLL_CTL_ADD, probes->requests_fd, &event);
}

/* 0 stops it. */
static void set_timer(struct jg_quick_probes *probes, int64_t after_us)
{
    if (after_us == 0 && !probes->is_armed)
        return;
    if (!probes->is_armed)
        probes->cpu_us = jg_clock_us(CLOCK_PROCESS_CPUTIME_ID);
    probes->is_armed = after_us > 0;
    probes->due_us = jg_now_us() + after_us;
    timerfd_settime(probes->timer_fd, 0, &(struct itimerspec){.it_value = jg_timespec(after_us)},
                    NULL);
}

/* Phases that come again and again leave half of the budget to new ones. */
static bool can_afford(int reasons, int64_t budget_us)
{
    return budget_us > (reasons & JG_PROBE_NEW_PHASE ? 0 : BUDGET_US / 2);
}

void jg_quick_probes_ask(struct jg_quick_probes *probes, int reasons)
{
    int64_t now_us = jg_now_us();
    if (!can_afford(reasons, jg_budget_left(&probes->budget, now_us)))
        return;
    probes->reasons = reasons;
    probes->asked_us = now_us;
    if (!probes->is_armed || probes->due_us > now_us + FIRST_US)
        set_timer(probes, FIRST_US);
}

bool jg_quick_probes_receive(struct jg_quick_probes *probes, const struct jg_inbox *inbox)
{
    struct jg_probe_request request;
    for (int i = 0; i < MOST_REQUESTS_AT_ONCE && probes->requests_fd >= 0; i++) {
        ssize_t got = recv(probes->requests_fd, &request, sizeof request, 0);
        if (got < 0)
            break;
        if (got == sizeof request &&
            strncmp(request.address, inbox->address, sizeof request.address) == 0)
            jg_quick_probes_ask(probes, request.reasons);
    }
    return probes->is_armed && jg_now_us() >= probes->due_us;
}

int64_t jg_quick_probes_period_us(const struct jg_tick *tick, int64_t phase_kib, int reasons,
                                  int64_t since_request_us, int64_t budget_us)
{
    if (!jg_known(phase_kib) || !jg_known(tick->kib) || budget_us <= 0)
        return 0;
    if (tick->peak_kib - phase_kib < JG_LEAST_HIDDEN_KIB && !(reasons & JG_PROBE_BELOW_HIGH_WATER))
        return 0;
    int64_t period_us = can_afford(reasons, budget_us)
                            ? jg_max(since_request_us / PROBES_PER_AGE, FIRST_US)
                            : LONGEST_US;
    /* Page faults tell where a climb by small pages has ended. Any other must be followed. */
    double kib_per_us = 1000 * tick->spike.uncounted_kib_per_ns;
    if (kib_per_us > 0) {
        double step_kib =
            jg_larger((double)tick->kib / PROBES_PER_CLIMB, (double)(phase_kib - tick->kib) / 2);
        period_us =
            (int64_t)jg_smaller((double)period_us, jg_larger(step_kib / kib_per_us, SHORTEST_US));
    }
    return period_us < LONGEST_US ? period_us : 0;
}

void jg_quick_probes_plan(struct jg_quick_probes *probes, const struct jg_tick *tick,
                          int64_t phase_kib)
{
    int64_t now_us = jg_now_us(), cost_us = 0;
    if (probes->is_armed) {
        cost_us = jg_clock_us(CLOCK_PROCESS_CPUTIME_ID) - probes->cpu_us;
        probes->cpu_us += cost_us;
        cost_us = now_us >= probes->due_us ? cost_us : 0; /* or the reading was not for us */
        probes->budget.spent += cost_us;
    }
    int64_t since_request_us = now_us - probes->asked_us;
    int64_t period_us =
        jg_quick_probes_period_us(tick, phase_kib, probes->reasons, since_request_us,
                                  jg_budget_left(&probes->budget, now_us));
    /* The phase that asked may not show yet. */
    if (period_us == 0 && since_request_us < FIRST_US)
        period_us = FIRST_US;
    set_timer(probes, period_us ? jg_max(period_us, PERIOD_PER_COST * cost_us) : 0);
}

void jg_quick_probes_close(struct jg_quick_probes *probes)
{
    jg_close(&probes->requests_fd);
    jg_close(&probes->timer_fd);
}
