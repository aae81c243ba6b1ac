/* `jobgauge export --format folded`: a job's time by Python stack, for flame graphs. */
#pragma once

#include "analysis/job/job.h"
#include "views/export/samples.h"

/* Writes a line for each stack: "main (train.py:9);step (train.py:4) 1520", in milliseconds. */
void jg_export_folded(struct jg_export *export, const struct jg_job *job);
