/* Tries the estimator on scripted readings, for cases that real jobs show only when a reading falls
 * at the right moment. Sizes are MiB, and page faults the MiB of small pages that they stand for.
 */
#ifndef SCRIPTED_READINGS_H
#define SCRIPTED_READINGS_H

#include "base/clock.h"
#include "collect/memory/estimate/estimate.h"
#include "collect/memory/estimate/needs.h"
#include "unit.h"

#define MIB JG_KIB
#define FAULTS (MIB / 4)

static struct jg_estimate estimate;
static struct jg_counters counters = {.page_kib = 4};
static struct jg_evidence evidence;
static const struct jg_memory_figures *const figures = &estimate.figures;

static inline int forget(__attribute__((unused)) void **state)
{
    jg_estimate_free(&estimate);
    jg_buffer_free(&counters.processes);
    jg_buffer_free(&evidence.forks);
    jg_buffer_free(&evidence.rollups);
    estimate = (struct jg_estimate){0};
    counters = (struct jg_counters){.page_kib = 4};
    evidence = (struct jg_evidence){0};
    return 0;
}

#define ADD(list, type, ...) jg_buffer_add(&(list), &(type){__VA_ARGS__}, sizeof(type))
#define PROCESS(...) ADD(counters.processes, struct jg_process_reading, .threads = 1, __VA_ARGS__)
#define LOOK(...) ADD(evidence.forks, struct jg_fork_reading, __VA_ARGS__)
#define ROLLUP(...) ADD(evidence.rollups, struct jg_rollup_reading, __VA_ARGS__)

static inline void holds(int64_t id, int64_t mib, int64_t high_water_mib, int64_t faulted_mib)
{
    PROCESS(.id = id, .anonymous = mib * MIB, .high_water = high_water_mib * MIB,
            .faults = faulted_mib * FAULTS, .cpu_us = 1 + faulted_mib * FAULTS);
}

static inline void forks(int64_t origin, int64_t id, int64_t mib)
{
    PROCESS(.id = id, .origin = origin, .is_fork = true, .anonymous = mib * MIB,
            .high_water = mib * MIB);
}

static inline void ends(int64_t id)
{
    PROCESS(.id = id, .has_ended = true);
}

/* Takes what was told since the last call as one reading, a tenth of a second later. */
static inline void take(void)
{
    counters.to_us = counters.from_us + 100 * JG_MILLISECOND;
    jg_estimate_take_counters(&estimate, &counters);
    jg_estimate_take_looks(&estimate, &evidence);
    jg_estimate_take_evidence(&estimate, &counters, &evidence);
    counters = (struct jg_counters){
        .page_kib = 4, .from_us = counters.to_us, .processes = counters.processes};
    evidence.objects.is_look = evidence.objects.grown = evidence.objects.lost = 0;
    jg_buffer_clear(&counters.processes);
    jg_buffer_clear(&evidence.forks);
    jg_buffer_clear(&evidence.rollups);
}

#define ASSERT_PEAKS(read, best, most)                        \
    do {                                                      \
        assert_int_equal(figures->highest_level, (read)*MIB); \
        assert_int_equal(figures->peak, (best)*MIB);          \
        assert_int_equal(figures->possible_peak, (most)*MIB); \
    } while (0)

#define CASE(name) cmocka_unit_test_teardown(name, forget)

#endif
