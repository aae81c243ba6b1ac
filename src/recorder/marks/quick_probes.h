/* Extra readings for the peaks of phases. The kernel's high-water marks say nothing of a phase that
 * stays below an earlier peak, so then readings come quickly at its start and while it climbs. */
#pragma once

#include "recorder/marks/inbox.h"
#include "recorder/marks/table.h"

struct jg_quick_probes {
    int requests_fd, timer_fd; /* -1 until the job's first mark */
    bool is_armed;
    int reasons;      /* of the latest request: bits of enum jg_probe_reason */
    int64_t asked_us; /* like all times here, on the monotonic clock */
    int64_t due_us;
    int64_t cpu_us; /* ours, when the timer was set */
    struct jg_budget budget;
};

void jg_quick_probes_init(struct jg_quick_probes *probes);
/* From the first call on, requests and the timer wake the recorder as the inbox does. */
void jg_quick_probes_open(struct jg_quick_probes *probes, const struct jg_inbox *inbox);
/* A phase has begun. */
void jg_quick_probes_ask(struct jg_quick_probes *probes, int reasons);
/* Takes the job's requests. Returns whether a probe is due. */
bool jg_quick_probes_receive(struct jg_quick_probes *probes, const struct jg_inbox *inbox);
/* Call after each reading. `phase_kib` is the lowest peak of the open phases, if there are any. */
void jg_quick_probes_plan(struct jg_quick_probes *probes, const struct jg_tick *tick,
                          int64_t phase_kib);
/* The time to the next probe, or 0 for none. It depends on its arguments alone. */
int64_t jg_quick_probes_period_us(const struct jg_tick *tick, int64_t phase_kib, int reasons,
                                  int64_t since_request_us, int64_t budget_us);
void jg_quick_probes_close(struct jg_quick_probes *probes);
