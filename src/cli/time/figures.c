#include "cli/time/figures.h"

#include "analysis/job/read.h"
#include "analysis/runs/overview.h"
#include "base/clock.h"
#include "base/files.h"

/* The recorder sends these as whole numbers, in this order. */
enum total {
    CPU_US,
    SYSTEM_US,
    PEAK_KIB,
    MAJOR_FAULTS,
    MINOR_FAULTS,
    BLOCKS_READ,
    BLOCKS_WRITTEN,
    TOTALS
};

enum {
    BLOCK_BYTES = 512
};

static void take(void *recording, const void *bytes, size_t size)
{
    jg_growing_recording_add(recording, bytes, size);
}

static void prepare(void *recording)
{
    jg_growing_recording_catch_up(recording);
}

static void conclude(void *recording, struct jg_buffer *text, const char *path)
{
    (void)path;
    JG_AUTO_JOB job;
    if (!jg_job_of_growing(&job, recording, NULL))
        return;
    const struct jg_use *tree = &job.totals.tree;
    const double totals[TOTALS] = {
        [CPU_US] = tree->cpu_seconds * JG_SECOND,
        [SYSTEM_US] = tree->system_seconds * JG_SECOND,
        [PEAK_KIB] = tree->peak_bytes / JG_KIB,
        [MAJOR_FAULTS] = tree->major_faults,
        [MINOR_FAULTS] = tree->minor_faults,
        [BLOCKS_READ] = tree->disk_read_bytes / BLOCK_BYTES,
        [BLOCKS_WRITTEN] = tree->disk_written_bytes / BLOCK_BYTES,
    };
    for (int i = 0; i < TOTALS; i++)
        jg_buffer_printf(text, "%.0f ", jg_larger(totals[i], 0));
}

static void put_overview(void *recording, struct jg_buffer *figures, const char *path)
{
    JG_AUTO_JOB job;
    if (jg_job_of_growing(&job, recording, path))
        jg_overview_put(figures, &job);
}

struct jg_observer jg_time_observer(void)
{
    static struct jg_growing_recording recording;
    return (struct jg_observer){.context = &recording,
                                .take = take,
                                .conclude = conclude,
                                .prepare = prepare,
                                .put_overview = put_overview};
}

/* Each source can only fall short. A wait misses processes that still run and those whose parent
 * ignores SIGCHLD, and gives the peak of one process alone. The recorder's peak leaves out mapped
 * files, which users of %M expect in a single process's. So each figure is the larger of the two.
 */
struct jg_time_figures jg_time_figures_of(char *const *command, const struct jg_timed_run *run)
{
    const struct jg_reaped *reaped = &run->reaped;
    int64_t totals[TOTALS] = {
        [CPU_US] = reaped->total.of[JG_COUNT_CPU_US],
        [SYSTEM_US] = reaped->total.of[JG_COUNT_SYSTEM_US],
        [PEAK_KIB] = reaped->largest_resident_kib,
        [MAJOR_FAULTS] = reaped->total.of[JG_COUNT_MAJOR_FAULTS],
        [MINOR_FAULTS] = reaped->total.of[JG_COUNT_MINOR_FAULTS],
        [BLOCKS_READ] = reaped->blocks_read,
        [BLOCKS_WRITTEN] = reaped->blocks_written,
    };
    const char *recorded = jg_buffer_text(&run->summary);
    for (int i = 0; i < TOTALS; i++)
        totals[i] = jg_max(totals[i], jg_or(jg_take_integer(&recorded), 0));
    return (struct jg_time_figures){
        .command = command,
        .wait_status = reaped->wait_status,
        .elapsed_us = run->elapsed_us,
        .user_us = totals[CPU_US] - totals[SYSTEM_US],
        .system_us = totals[SYSTEM_US],
        .peak_kib = totals[PEAK_KIB],
        .major_faults = totals[MAJOR_FAULTS],
        .minor_faults = totals[MINOR_FAULTS],
        .voluntary_switches = reaped->voluntary_switches,
        .involuntary_switches = reaped->involuntary_switches,
        .blocks_read = totals[BLOCKS_READ],
        .blocks_written = totals[BLOCKS_WRITTEN],
    };
}
