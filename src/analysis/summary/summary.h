/* The figures of one recording. Bytes, seconds and cores; NAN where unknown. */
#ifndef JG_ANALYSIS_SUMMARY_SUMMARY_H
#define JG_ANALYSIS_SUMMARY_SUMMARY_H

#include "analysis/advice/advice.h"
#include "analysis/findings/finding.h"
#include "analysis/summary/allocators.h"
#include "analysis/summary/gpus.h"
#include "analysis/summary/peak.h"

/* What the tree, its main process or its descendants used. */
struct jg_use {
    double cpu_seconds;
    double user_seconds;
    double system_seconds;
    double mean_cores;
    double peak_bytes;
    double sampled_peak_bytes;
    double mean_bytes;
    double swap_peak_bytes;
    double minor_faults;
    double major_faults;
    double disk_read_bytes;
    double disk_written_bytes;
    double io_read_bytes;
    double io_written_bytes;
    double peak_threads;
};

/* The figures that only the whole tree has. */
struct jg_whole {
    double peak_cores;
    double possible_peak_bytes;
    enum jg_peak_source peak_source;
    struct jg_peak_parts peak_parts;
    double largest_process_bytes;
    double shared_peak_bytes;
    double mapped_file_peak_bytes;
    double peak_processes;
    double samples, recorder_cpu_seconds;
};

struct jg_job;

struct jg_summary {
    const struct jg_job *job;        /* that it is the summary of, which views need; else NULL */
    const struct jg_digest *digest;  /* borrowed */
    const char *path;                /* borrowed; NULL while it is being recorded */
    const struct jg_mark_log *marks; /* borrowed */
    const struct jg_buffer *alerts, *processes; /* borrowed; as in a digest */
    struct jg_outcome outcome;
    struct jg_advice advice;
    double wall_seconds;
    struct jg_use tree, main, descendants;
    struct jg_whole whole;
    struct jg_buffer gpus;       /* of struct jg_gpu_use */
    struct jg_buffer allocators; /* of struct jg_allocator_use */
    struct jg_buffer findings;   /* of struct jg_finding, the most costly first */
    struct jg_buffer caveats;    /* sentences on how far to trust it, each followed by a NUL */
};

void jg_summary_make(struct jg_summary *summary, const struct jg_digest *digest, const char *path);
void jg_summary_free(struct jg_summary *summary);
#define JG_AUTO_SUMMARY __attribute__((cleanup(jg_summary_free))) struct jg_summary

/* Each figure is read at its own moment and in its own way, but a part is never above the whole. */
void jg_summary_fit_parts(struct jg_summary *summary);
double jg_process_peak_bytes(const struct jg_process_row *row, const struct jg_summary *summary);
double jg_phase_peak_bytes(const struct jg_phase_row *row, const struct jg_summary *summary);

/* How much of the time limit is used. The allocation may have begun long before the recording. */
double jg_allocation_used_seconds(const struct jg_summary *summary);
/* Whether that is notably more than its own time. */
bool jg_began_late(const struct jg_summary *summary);

#endif
