/* `io-wait`: a job that waits for storage. */
#include "analysis/findings/rules.h"

#define LEAST_BLOCKED_THREADS 0.25
/* Of the time that the threads spent either waiting or on a CPU. */
#define WAITING_SHARE 0.4
#define WAITING_SHARE_OF_JOB 0.3
/* Bytes a second. A wait with less traffic is of another kind, such as a parent's in vfork(). */
#define LEAST_TRAFFIC (16.0 * JG_KIB)
/* A job that waits for reads slower than this is reading small pieces. */
#define SMALL_PIECES_RATE (10.0 * JG_MIB)
/* Major faults a second, from which a job may be reading through a mapping. */
#define LEAST_FAULTS 10.0

static double waiting_share(double blocked, double running)
{
    return blocked / (blocked + running);
}

static double rate_of(const struct jg_rule_input *input, enum jg_metric metric, jg_bucket_set set)
{
    return jg_larger(jg_mean_during(jg_rule_input_track(input, metric), set), 0);
}

static const char *suggest(const struct jg_rule_input *input, jg_bucket_set waiting, double read,
                           double written)
{
    if (written > read)
        return "Write in larger pieces, sync less often, or write to a local disk.";
    if (rate_of(input, JG_MAJOR_FAULTS, waiting) >= LEAST_FAULTS &&
        !jg_is_most_of(rate_of(input, JG_IO_READ, waiting), read))
        return "A mapped file is fetched piece by piece. If it fits in memory, read it in order "
               "first (cat FILE >/dev/null); or copy it to a faster disk.";
    return read < SMALL_PIECES_RATE
               ? "Read in larger pieces and from fewer files, or copy the data to a local disk."
               : "Read ahead in other threads, or copy the data to a faster disk.";
}

bool jg_find_io_wait(const struct jg_rule_input *input, struct jg_finding *finding)
{
    struct jg_curve blocked = jg_curve_smooth(input, input->blocked);
    struct jg_curve share = jg_curve_smooth(input, input->cpu_time);
    for (int i = 0; i < input->buckets; i++)
        share.at[i] = waiting_share(blocked.at[i], share.at[i]);
    jg_bucket_set waiting = jg_when_at_least(input, blocked, LEAST_BLOCKED_THREADS) &
                            jg_when_at_least(input, share, WAITING_SHARE);
    /* The kernel does not count all network filesystems as storage. */
    double read = rate_of(input, JG_DISK_READ, waiting),
           written = rate_of(input, JG_DISK_WRITTEN, waiting);
    if (read + written == 0) {
        read = rate_of(input, JG_IO_READ, waiting);
        written = rate_of(input, JG_IO_WRITTEN, waiting);
    }
    if (!jg_lasts_long_enough(input, waiting, WAITING_SHARE_OF_JOB) ||
        read + written < LEAST_TRAFFIC)
        return false;

    double threads = jg_mean_during(input->blocked, waiting),
           used = jg_mean_during(input->cpu_time, waiting);
    jg_finding_set_span(finding, input, waiting,
                        waiting_share(threads, used) * jg_smaller(threads + used, 1));
    jg_finding_set_message(finding, "The job spent %s of its working time waiting for storage.",
                           jg_format_percent(100 * waiting_share(threads, used)).text);
    jg_finding_add_evidence(finding, "On average %.2f threads waited and %.2f ran.", threads, used);
    jg_finding_add_evidence(finding, "The job read %s and wrote %s.", jg_format_rate(read).text,
                            jg_format_rate(written).text);
    finding->suggestion = suggest(input, waiting, read, written);
    return true;
}
