/* Linked into a copy of jobgauge, it writes the estimator's readings to the file `readings`. */
#include <inttypes.h>
#include <stdio.h>

#include "readings.h"

static void put_lines(FILE *out, enum line_kind kind, const void *items, size_t bytes,
                      size_t item_bytes)
{
    const int64_t *numbers = items;
    for (size_t at = 0; at < bytes; at += sizeof *numbers) {
        if (at % item_bytes == 0)
            fputc((int)kind, out);
        fprintf(out, " %" PRId64, *numbers++);
        if ((at + sizeof *numbers) % item_bytes == 0)
            fputc('\n', out);
    }
}

#define PUT_LIST(kind, list, type) put_lines(out, kind, (list).data, (list).size, sizeof(type))

// NOLINTBEGIN(bugprone-reserved-identifier)
typedef void taker(struct jg_estimate *, const struct jg_counters *, const struct jg_evidence *);
taker __real_jg_estimate_take_evidence, __wrap_jg_estimate_take_evidence;

void __wrap_jg_estimate_take_evidence(struct jg_estimate *estimate,
                                      const struct jg_counters *counters,
                                      const struct jg_evidence *evidence)
{
    static FILE *out;
    out = out ? out : fopen("readings", "we");
    PUT_LIST(PROCESS_LINE, counters->processes, struct jg_process_reading);
    PUT_LIST(FORK_LINE, evidence->forks, struct jg_fork_reading);
    PUT_LIST(ROLLUP_LINE, evidence->rollups, struct jg_rollup_reading);
    put_lines(out, GROUP_LINE, &evidence->group, sizeof evidence->group, sizeof evidence->group);
    put_lines(out, OBJECTS_LINE, &evidence->objects, sizeof evidence->objects,
              sizeof evidence->objects);
    put_lines(out, COUNTERS_LINE, counters, COUNTERS_BYTES, COUNTERS_BYTES);
    fflush(out);
    __real_jg_estimate_take_evidence(estimate, counters, evidence);
}
// NOLINTEND(bugprone-reserved-identifier)
