/* Memory that grows steadily until the job ends: `memory-leak` and `gpu-memory-leak`. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/code/places.h"
#include "analysis/findings/culprit.h"
#include "analysis/findings/programs.h"
#include "analysis/findings/rules.h"
#include "analysis/findings/steady_growth.h"

/* A job is still importing if its mapped files grow by this share of the gain, and this much. */
#define LIBRARIES_OF_GAIN 0.125
#define LEAST_LIBRARY_BYTES (6.0 * JG_MIB)
/* A job is loading data if it reads 1/32 to 2 times its gain: parsed into objects, a file may take
 * 32 times its size. A job that reads more streams its data, and keeps little of it. */
#define LEAST_READ_OF_GAIN (1.0 / 32)
#define MOST_READ_OF_GAIN 2
#define LEAST_READ_BYTES (1.0 * JG_MIB)
#define LEAST_ADDED_WORKERS 3
/* A database that caches what it stores writes about as much as it gains. */
#define LEAST_WRITTEN_OF_GAIN 0.5
/* Growth is no leak if this share of it went into reserved space. The rest is a runtime's own. */
#define FILLED_SHARE 0.6

/* Growth for less of a short job is one of its stages, such as fitting a model. */
#define LEAST_SHARE_OF_SHORT_JOB 0.65
/* A surge marks a stage if it is this share of the gain, and this many times the usual surge. */
#define SURGE_OF_GAIN 0.2
#define SURGE_RATIO 2.0

/* Processes of one name are named if they grow at this share of the job's rate. */
#define LEAST_SHARE_OF_RATE 0.25
/* A phase is named if it kept this share of the gain, and either had so many calls or took this
 * share of the growth's time. */
#define PHASE_SHARE 0.5
#define LEAST_PHASE_CALLS 4
/* A phase that is briefer than the growth and yet kept more came before it, and loaded the data. */
#define BRIEFER_RATIO 0.9
#define KEPT_MORE_RATIO 1.5

static double gain_of(const struct jg_steady_growth *growth)
{
    return growth->to_bytes - growth->from_bytes;
}

static double rise_of(const struct jg_rule_input *input, enum jg_metric metric,
                      const struct jg_steady_growth *growth)
{
    const struct jg_track *track = jg_rule_input_track(input, metric);
    return jg_track_low(track, growth->last) - jg_track_low(track, growth->first);
}

/* False for workers that all start as the growth begins, and for commands that come and go. */
static bool adds_workers_throughout(const struct jg_rule_input *input,
                                    const struct jg_steady_growth *growth)
{
    const struct jg_track *processes = jg_rule_input_track(input, JG_PROCESSES);
    double most_early = NAN, fewest_late = NAN;
    for (int i = 0; i <= (growth->last - growth->first) / JG_QUARTERS; i++) {
        most_early = jg_larger(most_early, jg_track_high(processes, growth->first + i));
        fewest_late = jg_smaller(fewest_late, jg_track_low(processes, growth->last - i));
    }
    return fewest_late > most_early && rise_of(input, JG_PROCESSES, growth) >= LEAST_ADDED_WORKERS;
}

/* A script's imports may come just before its leak. */
static struct jg_steady_growth without_first_quarter(const struct jg_steady_growth *growth)
{
    struct jg_steady_growth rest = *growth;
    rest.first += (growth->last - growth->first) / JG_QUARTERS;
    return rest;
}

/* Whether a short job grew because it loaded libraries, loaded or stored data, or started worker
 * after worker. */
static bool is_starting_up(const struct jg_rule_input *input, const struct jg_steady_growth *growth)
{
    struct jg_steady_growth rest = without_first_quarter(growth);
    double gain = gain_of(growth) * (JG_QUARTERS - 1) / JG_QUARTERS;
    double read = rise_of(input, JG_IO_READ, &rest);
    bool loads_libraries = rise_of(input, JG_MEMORY_MAPPED_FILES, &rest) >
                           jg_larger(LIBRARIES_OF_GAIN * gain, LEAST_LIBRARY_BYTES);
    bool loads_data = read > jg_larger(LEAST_READ_OF_GAIN * gain, LEAST_READ_BYTES) &&
                      read < MOST_READ_OF_GAIN * gain;
    double written = rise_of(input, JG_DISK_WRITTEN, &rest);
    bool stores_data = !input->device && written > LEAST_WRITTEN_OF_GAIN * gain &&
                       written < MOST_READ_OF_GAIN * gain;
    return input->seconds < JG_START_UP_SECONDS &&
           (loads_libraries || loads_data || stores_data || adds_workers_throughout(input, growth));
}

/* Whether Python ran none of the lines of the growth's second quarter again in its last. Steady
 * growth in a loop has a whole round in each. */
static bool moves_on(const struct jg_rule_input *input, const struct jg_steady_growth *growth)
{
    const struct jg_code *code = &input->digest->code;
    struct jg_finding span = {0};
    jg_finding_set_span(&span, input, growth->buckets, 1);
    double quarter = (span.end_seconds - span.start_seconds) / JG_QUARTERS;
    JG_AUTO_BUFFER early = {0};
    JG_AUTO_BUFFER late = {0};
    jg_code_list_places(&early, code, span.start_seconds + quarter,
                        span.start_seconds + 2 * quarter);
    jg_code_list_places(&late, code, span.end_seconds - quarter, span.end_seconds);
    JG_EACH_ITEM (one, &early, const struct jg_timed_place) {
        JG_EACH_ITEM (other, &late, const struct jg_timed_place) {
            if (jg_stack_place(&code->table, one->place.stack) ==
                jg_stack_place(&code->table, other->place.stack))
                return false;
        }
    }
    return early.size > 0 && late.size > 0;
}

/* A loop that leaks takes and frees about as much in each round. A short job that once needs much
 * more, and then finishes, went through stages: it gathered data, and then worked on that. */
static bool has_stages(const struct jg_rule_input *input, const struct jg_steady_growth *growth)
{
    if (input->outcome->kind != JG_OUTCOME_SUCCESS || input->seconds >= JG_START_UP_SECONDS)
        return false;
    if (jg_buckets_share(input, growth->buckets) < LEAST_SHARE_OF_SHORT_JOB ||
        moves_on(input, growth))
        return true;
    const struct jg_track *memory = jg_rule_input_track(input, JG_MEMORY);
    double surges[JG_QUARTERS] = {0}, per_bucket = growth->bytes_per_second * input->bucket_seconds;
    double kept = NAN, highs[JG_QUARTERS] = {0};
    for (int i = input->buckets - 1; i >= growth->first; i--) {
        /* After the growth, memory may have fallen for good. */
        double trend = growth->from_bytes + (i - growth->first) * per_bucket;
        kept = i >= growth->last ? trend : jg_smaller(kept, jg_track_low(memory, i + 1));
        int quarter = (int)jg_min(
            (i - growth->first) * JG_QUARTERS / (growth->last - growth->first), JG_QUARTERS - 1);
        surges[quarter] = jg_larger(surges[quarter], jg_track_high(memory, i) - kept - per_bucket);
        highs[quarter] = jg_larger(highs[quarter], jg_track_high(memory, i));
    }
    if (jg_larger(highs[1], highs[2]) > highs[JG_QUARTERS - 1]) /* a leak would have topped those */
        return true;
    qsort(surges, JG_QUARTERS, sizeof *surges, jg_compare_doubles);
    return surges[JG_QUARTERS - 1] >
           jg_larger(SURGE_OF_GAIN * gain_of(growth), SURGE_RATIO * surges[1]);
}

/* Whether the job was filling a heap, an array or a pool that it had reserved. */
static bool fills_a_reserve(const struct jg_rule_input *input,
                            const struct jg_steady_growth *growth)
{
    struct jg_steady_growth rest = without_first_quarter(growth);
    double gain = gain_of(growth) * (JG_QUARTERS - 1) / JG_QUARTERS;
    return rise_of(input, JG_MEMORY_FILLED, &rest) >= FILLED_SHARE * gain;
}

/* What a job leaks is still there at its end, or goes when a process exits. */
static bool is_given_back(const struct jg_rule_input *input, const struct jg_steady_growth *growth)
{
    const struct jg_track *exits = jg_rule_input_track(input, JG_MEMORY_FREED_BY_EXITS);
    double kept = jg_rule_input_track(input, JG_MEMORY)->last +
                  jg_larger(jg_rule_input_track(input, JG_SWAP)->last, 0) + exits->last -
                  jg_track_low(exits, growth->last);
    return jg_is_most_of(growth->to_bytes - kept, gain_of(growth));
}

/* The processes that grew; the name is empty if no one name explains the growth. The second half
 * is tried first, since a parent may load its data before its workers begin to leak. */
static struct jg_growing_process find_grower(const struct jg_rule_input *input,
                                             const struct jg_steady_growth *growth)
{
    const struct jg_digest *digest = input->digest;
    const int starts[] = {(growth->first + growth->last) / 2, growth->first};
    for (size_t i = 0; i < JG_COUNT(starts); i++) {
        double from = jg_recording_seconds(&digest->suspensions, starts[i] * input->bucket_seconds);
        struct jg_growing_process grower = jg_growth_log_compare(
            &digest->growth, &digest->processes, (int64_t)jg_smaller(from * 1e6, 0x1p62));
        if (grower.bytes_per_second >= LEAST_SHARE_OF_RATE * growth->bytes_per_second)
            return grower;
    }
    return (struct jg_growing_process){0};
}

/* The innermost phase that took long enough and kept most of the gain; else NULL. */
static const struct jg_phase_row *find_phase(const struct jg_rule_input *input,
                                             const struct jg_steady_growth *growth)
{
    const struct jg_phase_row *found = NULL;
    double seconds = jg_buckets_seconds(input, growth->buckets);
    JG_EACH_ITEM (row, &input->digest->marks.phases, const struct jg_phase_row) {
        double added = jg_real(input->device ? row->gpu_added_kib : row->added_kib) * JG_KIB;
        double phase_seconds = jg_real(row->wall_ns) / 1e9;
        bool is_long_or_repeated =
            row->count >= LEAST_PHASE_CALLS || phase_seconds >= PHASE_SHARE * seconds;
        bool came_before =
            phase_seconds < BRIEFER_RATIO * seconds && added > KEPT_MORE_RATIO * gain_of(growth);
        bool kept_most = added >= PHASE_SHARE * growth->bytes_per_second * seconds;
        if (row->name[0] && is_long_or_repeated && !came_before && kept_most &&
            (!found || row->wall_ns <= found->wall_ns))
            found = row;
    }
    return found;
}

/* Fills in all but the suggestion: "<subject> grew steadily by 1.00 MiB/s<where>", and how near the
 * limit of the host's or the GPU's memory is. */
static void describe_leak(const struct jg_rule_input *input, const struct jg_steady_growth *growth,
                          const char *subject, const char *where, struct jg_finding *finding)
{
    const char *pool = input->device ? input->device : jg_scope_names[JG_ALLOCATION];
    const struct jg_phase_row *phase = find_phase(input, growth);
    jg_finding_set_message(finding, "%s%s%s grew steadily by %s%s%s%s%s.", subject,
                           input->device ? " on " : "", input->device ? input->device : "",
                           jg_format_rate(growth->bytes_per_second).text, where,
                           phase ? ", during \"" : "", phase ? phase->name : "", phase ? "\"" : "");
    jg_finding_add_evidence(finding, "It rose from %s to %s.",
                            jg_format_size(growth->from_bytes).text,
                            jg_format_size(growth->to_bytes).text);
    jg_finding_set_span(finding, input, growth->buckets, 1);
    finding->cost_percent = 100 * (1 - growth->from_bytes / growth->to_bytes);

    double limit =
        jg_track_level(jg_digest_track_on(input->digest, JG_MEMORY_LIMIT, pool), growth->last);
    double left =
        limit - jg_track_high(jg_digest_track_on(input->digest, JG_MEMORY, pool), growth->last);
    enum jg_outcome_kind kind = input->outcome->kind;
    bool ended_the_job = input->device
                             ? kind == JG_OUTCOME_GPU_OOM
                             : kind == JG_OUTCOME_OOM_KILL || kind == JG_OUTCOME_MEMORY_ERROR;
    if (ended_the_job)
        finding->cost_percent = 100;
    else if (left > 0)
        jg_finding_add_evidence(
            finding, "At that rate %s the limit of %s in another %s.",
            !input->device && input->digest->allocation.local_ranks > 1 ? "the node's ranks reach"
                                                                        : "it reaches",
            jg_format_size(limit).text, jg_format_duration(left / growth->bytes_per_second).text);
    else if (left <= 0)
        jg_finding_add_evidence(finding, "It has reached the limit of %s.",
                                jg_format_size(limit).text);
}

/* Growth of shared memory is on no process's heap, and has other causes. */
static void describe_shared_leak(const struct jg_rule_input *input,
                                 const struct jg_steady_growth *growth, struct jg_finding *finding)
{
    bool is_in_files =
        input->digest->has_peak && jg_is_most_of(rise_of(input, JG_SHM_USED, growth),
                                                 rise_of(input, JG_MEMORY_SHARED, growth));
    describe_leak(input, growth, is_in_files ? "Files in memory (tmpfs, memfd)" : "Shared memory",
                  "", finding);
    finding->suggestion =
        is_in_files ? "Files in /dev/shm or on another tmpfs count as memory. Delete those that "
                      "the job is done with, or write them to a disk."
                    : "Look for shared segments or tensors that are never released, or a queue "
                      "between processes that only grows.";
}

static const char *suggest(enum jg_language language)
{
#define LOOK "Look for a list or cache that only grows"
    switch (language) {
    case JG_PYTHON:
        return LOOK "; in Python, jobgauge.profiling.check_leaks finds the line.";
    case JG_JAVA:
        return LOOK "; in Java, jcmd PID GC.class_histogram shows what fills the heap.";
    case JG_R:
        return LOOK "; in R, object.size() shows which variable it is.";
    default:
        return LOOK ", or for memory that is allocated and never freed.";
    }
}

bool jg_find_leak(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *memory = jg_rule_input_track(input, JG_MEMORY);
    const struct jg_track *swap = jg_rule_input_track(input, JG_SWAP);
    struct jg_curve lows;
    for (int i = 0; i < JG_TRACK_BUCKETS; i++)
        lows.at[i] = jg_track_low(memory, i) + jg_larger(jg_track_low(swap, i), 0);
    struct jg_steady_growth growth = jg_steady_growth_find(input, &lows);
    bool is_copying = jg_findings_named(input->findings, "copy-on-write") &&
                      jg_is_most_of(rise_of(input, JG_MEMORY_COPIED, &growth), gain_of(&growth));
    if (!growth.buckets || is_copying || is_starting_up(input, &growth) ||
        has_stages(input, &growth) || fills_a_reserve(input, &growth) ||
        is_given_back(input, &growth))
        return false;
    if (jg_is_most_of(rise_of(input, JG_MEMORY_SHARED, &growth), gain_of(&growth))) {
        describe_shared_leak(input, &growth, finding);
        return true;
    }
    struct jg_growing_process grower = find_grower(input, &growth);
    /* Older recordings cannot tell a JVM's heap from a leak. */
    bool knows_reserves = !isnan(jg_rule_input_track(input, JG_MEMORY_FILLED)->high);
    if (jg_grows_by_design(grower.name) ||
        (!knows_reserves && jg_language_of(grower.name) == JG_JAVA))
        return false;
    char where[JG_FINDING_TEXT_BYTES] = "";
    if (grower.name[0])
        snprintf(where, sizeof where, ", in %lld %s process%s", (long long)grower.processes,
                 grower.name, grower.processes == 1 ? "" : "es");
    describe_leak(input, &growth, "Memory", where, finding);
    finding->suggestion = suggest(jg_language_in(input->digest, grower.name));
    /* By its trend, since the growth may end on a spike. */
    double gain = growth.bytes_per_second * (growth.last - growth.first) * input->bucket_seconds;
    jg_finding_name_grower(finding, input, growth.from_bytes,
                           jg_smaller(growth.from_bytes + gain, growth.to_bytes));
    return true;
}

bool jg_find_gpu_leak(const struct jg_rule_input *input, struct jg_finding *finding)
{
    /* An allocator's cache may grow while its tensors do not, and the other way round. */
    const struct jg_track *memory = jg_rule_input_track(input, JG_ALLOCATOR_ALLOCATED);
    if (isnan(memory->high))
        memory = jg_rule_input_track(input, JG_GPU_JOB_MEMORY);
    struct jg_curve lows;
    for (int i = 0; i < JG_TRACK_BUCKETS; i++)
        lows.at[i] = jg_track_low(memory, i);
    struct jg_steady_growth growth = jg_steady_growth_find(input, &lows);
    if (!growth.buckets || is_starting_up(input, &growth))
        return false;
    describe_leak(input, &growth, "Memory", "", finding);
    finding->suggestion =
        "Look for tensors that outlive their step, such as a loss kept without .item().";
    return true;
}
