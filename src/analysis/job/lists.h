/* What is listed by name or by device, gathered over a job's recordings. Zeroed, it is empty. */
#ifndef JG_ANALYSIS_JOB_LISTS_H
#define JG_ANALYSIS_JOB_LISTS_H

#include "analysis/summary/summary.h"

/* Who spent the longest in a phase. */
struct jg_phase_spread {
    int64_t recordings;
    int64_t least_ns, most_ns;
    size_t most_in; /* the index of a recording */
};

/* The first on its topic. */
struct jg_first_note {
    struct jg_note note;
    size_t recording;
};

struct jg_lists {
    struct jg_mark_log marks;       /* its phases alone */
    struct jg_buffer phase_spreads; /* of struct jg_phase_spread, by the same index */
    struct jg_buffer gpus;          /* of struct jg_gpu_use, each GPU once */
    struct jg_buffer gpu_records;   /* of struct jg_gpu_record, by the same index */
    struct jg_buffer alerts;        /* of struct jg_alert */
    struct jg_buffer findings;      /* of struct jg_finding */
    struct jg_buffer processes;     /* of struct jg_process_row: the names alone */
    struct jg_buffer notes;         /* of struct jg_first_note */
};

void jg_lists_add(struct jg_lists *lists, const struct jg_summary *summary, size_t index);
/* Call after the last. */
void jg_lists_finish(struct jg_lists *lists);
void jg_lists_free(struct jg_lists *lists);

#endif
