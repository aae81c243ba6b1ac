/* Memory that grows steadily until the job ends: on the host, or on a GPU. */
#include <fnmatch.h>

#include "analysis/findings/climb.h"
#include "analysis/findings/rules.h"
#include "base/units.h"

/* A job that ends sooner may have done nothing but start. */
#define START_UP_SECONDS 60.0
/* Parsed into objects, a file may take this many times its size. */
#define MOST_SWELLING 32

static double rise_of(const struct jg_rule_input *input, enum jg_metric metric,
                      const struct jg_climb *climb)
{
    const struct jg_track *track = jg_rule_input_track(input, metric);
    return jg_track_low(track, climb->last) - jg_track_low(track, climb->first);
}

/* Unlike workers that all start at its foot, or commands that come and go. */
static bool adds_workers_throughout(const struct jg_rule_input *input, const struct jg_climb *climb)
{
    const struct jg_track *processes = jg_rule_input_track(input, JG_PROCESSES);
    double most_early = NAN, fewest_late = NAN;
    for (int i = 0; i <= (climb->last - climb->first) / 4; i++) {
        most_early = jg_larger(most_early, jg_track_high(processes, climb->first + i));
        fewest_late = jg_smaller(fewest_late, jg_track_low(processes, climb->last - i));
    }
    return fewest_late > most_early && rise_of(input, JG_PROCESSES, climb) >= 3;
}

/* It keeps loading libraries, keeps what it reads, or starts one worker after another. */
static bool is_starting_up(const struct jg_rule_input *input, const struct jg_climb *climb)
{
    /* A script's imports may come just before its leak. */
    struct jg_climb rest = *climb;
    rest.first += (climb->last - climb->first) / 4;
    double gain = 0.75 * (climb->to_bytes - climb->from_bytes),
           read = rise_of(input, JG_IO_READ, &rest);
    return input->seconds < START_UP_SECONDS &&
           (rise_of(input, JG_MEMORY_MAPPED_FILES, &rest) > jg_larger(gain / 8, 6 * JG_MIB) ||
            (read > jg_larger(gain / MOST_SWELLING, JG_MIB) && read < 2 * gain) ||
            adds_workers_throughout(input, climb));
}

/* The second half is asked first: a parent that loads its data may have begun what its workers'
 * leak continues. The name is empty if no one kind of process explains the climb. */
static struct jg_grower find_grower(const struct jg_rule_input *input, const struct jg_climb *climb)
{
    const struct jg_digest *digest = input->digest;
    const int starts[] = {(climb->first + climb->last) / 2, climb->first};
    for (size_t i = 0; i < JG_COUNT(starts); i++) {
        struct jg_grower grower = jg_growth_log_compare(&digest->growth, &digest->processes,
                                                        starts[i] * digest->bucket_us);
        if (grower.bytes_per_second >= climb->bytes_per_second / 4)
            return grower;
    }
    return (struct jg_grower){0};
}

/* Compilers, linkers, sorters and compressors. The shape of their memory is that of a leak. */
static bool grows_by_design(const char *name)
{
    static const char *const patterns[] = {"cc1*",  "f951", "lto1*", "clang*", "rustc", "cicc",
                                           "ptxas", "as",   "ld",    "ld.*",   "*-ld",  "*-ld.*",
                                           "mold",  "sort", "shuf",  "xz",     "lzma",  "zstd"};
    for (size_t i = 0; i < JG_COUNT(patterns); i++) {
        if (fnmatch(patterns[i], name, 0) == 0)
            return true;
    }
    return false;
}

/* The innermost phase that took long enough and kept most of the gain; else NULL. */
static const struct jg_phase_row *find_phase(const struct jg_rule_input *input,
                                             const struct jg_climb *climb)
{
    const struct jg_phase_row *found = NULL;
    double seconds = jg_times_seconds(input, climb->times);
    JG_EACH_ITEM (row, &input->digest->marks.phases, const struct jg_phase_row) {
        double added = jg_real(input->device ? row->gpu_added_kib : row->added_kib) * JG_KIB;
        bool is_spread = row->count >= 4 || jg_real(row->wall_ns) / 1e9 >= seconds / 2;
        /* One that is briefer than the climb, yet kept more, came before it: it loaded the data. */
        bool is_elsewhere = jg_real(row->wall_ns) / 1e9 < 0.9 * seconds &&
                            added > 1.5 * (climb->to_bytes - climb->from_bytes);
        if (row->name[0] && is_spread && !is_elsewhere &&
            added >= climb->bytes_per_second * seconds / 2 &&
            (!found || row->wall_ns <= found->wall_ns))
            found = row;
    }
    return found;
}

/* Ends the message, and tells how near the limit of `pool` is. */
static void describe(const struct jg_rule_input *input, const struct jg_climb *climb,
                     const char *pool, struct jg_finding *finding)
{
    const struct jg_phase_row *phase = find_phase(input, climb);
    char start[JG_FINDING_TEXT_BYTES];
    memcpy(start, finding->message, sizeof start);
    jg_finding_set_message(finding, phase ? "%s, during \"%s\"." : "%s.%s", start,
                           phase ? phase->name : "");
    jg_finding_add_evidence(finding, "It rose from %s to %s.",
                            jg_format_size(climb->from_bytes).text,
                            jg_format_size(climb->to_bytes).text);
    jg_finding_set_span(finding, input, climb->times, 1);
    finding->cost_percent = 100 * (1 - climb->from_bytes / climb->to_bytes);

    double limit =
        jg_track_level(jg_digest_track_on(input->digest, JG_MEMORY_LIMIT, pool), climb->last);
    double left =
        limit - jg_track_high(jg_digest_track_on(input->digest, JG_MEMORY, pool), climb->last);
    enum jg_outcome_kind kind = input->outcome->kind;
    if (input->device ? kind == JG_OUTCOME_GPU_OOM
                      : kind == JG_OUTCOME_OOM_KILL || kind == JG_OUTCOME_MEMORY_ERROR)
        finding->cost_percent = 100;
    else if (left > 0)
        jg_finding_add_evidence(
            finding, "At that rate %s the limit of %s in another %s.",
            !input->device && input->digest->allocation.local_ranks > 1 ? "the node's ranks reach"
                                                                        : "it reaches",
            jg_format_size(limit).text, jg_format_duration(left / climb->bytes_per_second).text);
    else if (left <= 0)
        jg_finding_add_evidence(finding, "It has reached the limit of %s.",
                                jg_format_size(limit).text);
}

/* Growth that is on no process's heap has other causes. Returns false if most of it is on one. */
static bool blame_shared_memory(const struct jg_rule_input *input, const struct jg_climb *climb,
                                struct jg_finding *finding)
{
    double half = (climb->to_bytes - climb->from_bytes) / 2;
    double shared = rise_of(input, JG_MEMORY_SHARED, climb);
    if (!(shared > half))
        return false;
    bool is_in_files = input->digest->has_peak && rise_of(input, JG_SHM_USED, climb) > shared / 2;
    jg_finding_set_message(finding, "%s grew steadily by %s/s",
                           is_in_files ? "Files in memory (tmpfs, memfd)" : "Shared memory",
                           jg_format_size(climb->bytes_per_second).text);
    finding->suggestion =
        is_in_files ? "Files in /dev/shm or on another tmpfs count as memory. Delete those that "
                      "the job is done with, or write them to a disk."
                    : "Look for shared segments or tensors that are never released, or a queue "
                      "between processes that only grows.";
    return true;
}

bool jg_find_leak(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_track *memory = jg_rule_input_track(input, JG_MEMORY);
    const struct jg_track *swap = jg_rule_input_track(input, JG_SWAP);
    struct jg_curve lows;
    for (int i = 0; i < JG_TRACK_BUCKETS; i++)
        lows.at[i] = jg_track_low(memory, i) + jg_larger(jg_track_low(swap, i), 0);
    struct jg_climb climb = jg_climb_find(input, &lows);
    bool is_copying =
        jg_findings_named(input->findings, "copy-on-write") &&
        rise_of(input, JG_MEMORY_COPIED, &climb) > (climb.to_bytes - climb.from_bytes) / 2;
    if (!climb.times || is_copying || is_starting_up(input, &climb))
        return false;
    if (blame_shared_memory(input, &climb, finding)) {
        describe(input, &climb, jg_scope_names[JG_ALLOCATION], finding);
        return true;
    }
    struct jg_grower grower = find_grower(input, &climb);
    if (grows_by_design(grower.name))
        return false;
    struct jg_label rate = jg_format_size(climb.bytes_per_second);
    if (grower.name[0])
        jg_finding_set_message(finding, "Memory grew steadily by %s/s, in %lld %s process%s",
                               rate.text, (long long)grower.processes, grower.name,
                               grower.processes == 1 ? "" : "es");
    else
        jg_finding_set_message(finding, "Memory grew steadily by %s/s", rate.text);
    describe(input, &climb, jg_scope_names[JG_ALLOCATION], finding);
    finding->suggestion = "Look for a list or cache that only grows; in Python, "
                          "jobgauge.profiling.check_leaks finds the line.";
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
    struct jg_climb climb = jg_climb_find(input, &lows);
    if (!climb.times || is_starting_up(input, &climb))
        return false;
    jg_finding_set_message(finding, "Memory on %s grew steadily by %s/s", input->device,
                           jg_format_size(climb.bytes_per_second).text);
    describe(input, &climb, input->device, finding);
    finding->suggestion =
        "Look for tensors that outlive their step, such as a loss kept without .item().";
    return true;
}
