/* The digest of one recording: its records and the statistics of its series, gathered in one pass
 * and bounded memory. Summaries and findings are computed from it. */
#pragma once

#include "analysis/code/code.h"
#include "analysis/digest/batching.h"
#include "analysis/digest/growth.h"
#include "analysis/digest/limit_records.h"
#include "analysis/digest/marks.h"
#include "analysis/digest/suspensions.h"
#include "analysis/series/lower_bound.h"
#include "recording/labels.h"
#include "recording/reader.h"
#include "recording/records.h"

struct jg_digested_kill {
    struct jg_kill kill;
    struct jg_growing_process grower; /* the process that was growing before the kill */
};

/* How near memory was to its limit in the last sample that saw the job alive. */
struct jg_last_memory {
    double used_bytes, limit_bytes;
    double bytes_per_second;
    double seconds_over; /* the limit, over the whole job */

    int64_t time_us;
};

/* The series that are looked at in every sample. */
enum jg_followed {
    JG_FOLLOWED_STORED,
    JG_FOLLOWED_HELD,
    JG_FOLLOWED_SHARED,
    JG_FOLLOWED_PROCESSES,
    JG_FOLLOWED_USED,
    JG_FOLLOWED_LIMIT,
    JG_FOLLOWED_COUNT
};

struct jg_digest {
    struct jg_allocation allocation;
    struct jg_start start;
    struct jg_labels labels;
    struct jg_end end;
    bool has_end;
    int64_t last_sample_us; /* JG_UNKNOWN if none is intact */
    int64_t last_gap_us;    /* between the last two */
    int64_t sampled_run_us; /* the run time at the last: tracks leave out suspensions */
    int64_t modified_us;    /* the file's time of day, if it came from a file */

    struct jg_last_memory last_memory;
    struct jg_peak peak; /* as recorded; peak.h makes sense of it */
    bool has_peak;
    double most_with_stored_bytes; /* `memory` plus `shm_used`, for recordings with no `peak` */
    double most_unshared_bytes;    /* `memory` less `memory_shared` */
    struct jg_lower_bound lower_bound;
    struct jg_growth_log growth;
    struct jg_mark_log marks;
    struct jg_code code;
    struct jg_suspension_log suspensions;
    struct jg_limit_records system;
    enum jg_stop_reason stop_reason;
    int64_t stop_us; /* when the scheduler began to end the job for that reason */

    struct jg_buffer gpus;      /* of struct jg_gpu_record */
    struct jg_buffer alerts;    /* of struct jg_alert */
    struct jg_buffer kills;     /* of struct jg_digested_kill */
    struct jg_buffer signals;   /* of struct jg_signal */
    struct jg_buffer deaths;    /* of struct jg_process_death */
    struct jg_buffer notes;     /* of struct jg_note */
    struct jg_buffer processes; /* of struct jg_process_row */
    struct jg_buffer tracks;    /* of struct jg_track, by the index of the series */
    int64_t bucket_us;          /* of all tracks */

    /* For a chart or an export: called with each sample and record, after the digest has taken it.
     */
    struct jg_visitor listener;
    bool skips_samples; /* for a listener that needs only the digest's records */

    struct jg_batch batch;
    int followed[JG_FOLLOWED_COUNT];
    int64_t followed_definitions;
    struct jg_reader reader; /* feed this */
};

/* NULL if memory has run out. */
struct jg_digest *jg_digest_new(void);
/* Sets *digest only on success. */
int jg_digest_read(struct jg_digest **digest, const char *path, struct jg_error *error);
void jg_digest_free(struct jg_digest **digest);
#define JG_AUTO_DIGEST __attribute__((cleanup(jg_digest_free))) struct jg_digest *

/* Never NULL: a series that was not recorded has a track of NANs. */
const struct jg_track *jg_digest_track(const struct jg_digest *digest, enum jg_metric metric,
                                       enum jg_scope scope);
const struct jg_track *jg_digest_track_on(const struct jg_digest *digest, enum jg_metric metric,
                                          const char *device);
bool jg_digest_has_alert(const struct jg_digest *digest, const char *name);
bool jg_digest_has_note(const struct jg_digest *digest, const char *topic);
/* Whether the command is a client such as srun or docker, whose work is done outside its tree. */
bool jg_digest_is_of_client(const struct jg_digest *digest);
/* From its start to its end, or to its last sample. */
int64_t jg_digest_wall_us(const struct jg_digest *digest);
/* The same, less the time for which it was suspended. */
int64_t jg_digest_run_us(const struct jg_digest *digest);
