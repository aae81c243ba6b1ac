/* `jobgauge export --format snakemake`: the file of a Snakemake rule's `benchmark:`. */
#pragma once

#include "analysis/job/job.h"
#include "views/export/samples.h"

/* Writes the job's row, after the header if it is the first. */
void jg_export_snakemake(struct jg_export *export, const struct jg_job *job);
