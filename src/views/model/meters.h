/* The meters of a job. A figure that is added here shows in the text summary, the page and `top`.
 */
#pragma once

#include "analysis/job/job.h"
#include "views/model/meter.h"

struct jg_meter_choice {
    enum jg_period period;
    size_t most_gpus;             /* that get meters of their own; more are summed up */
    double read_rate, write_rate; /* of disks, for JG_NOW: bytes per second, or NAN */
};

/* Appends a struct jg_meter for each. */
void jg_meters_make(struct jg_buffer *meters, const struct jg_job *job,
                    const struct jg_meter_choice *choice);
/* Whether the job moved far more than its disks did. The kernel does not count every network
 * filesystem as a disk. */
bool jg_io_exceeds_disk(double io_bytes, double disk_bytes);
