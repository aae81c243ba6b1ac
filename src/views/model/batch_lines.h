/* The advice for batch schedulers other than Slurm, in the form in which the job was submitted. */
#pragma once

#include "views/model/request_shape.h"

void jg_describe_pbs_line(struct jg_buffer *out, const struct jg_request_shape *shape);
void jg_describe_lsf_line(struct jg_buffer *out, const struct jg_request_shape *shape);
void jg_describe_grid_engine_line(struct jg_buffer *out, const struct jg_request_shape *shape);
void jg_describe_flux_line(struct jg_buffer *out, const struct jg_request_shape *shape);
void jg_describe_condor_lines(struct jg_buffer *out, const struct jg_request_shape *shape);
