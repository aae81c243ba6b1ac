/* The handlers that router.c lists. */
#pragma once

#include "serve/request.h"

jg_answer jg_answer_metrics, jg_answer_upload, jg_answer_jobs, jg_answer_recordings,
    jg_answer_recording;
/* These read the sources, so they are deferred work. */
jg_answer jg_read_recording_events, jg_read_job_events, jg_read_series, jg_read_page_data,
    jg_read_runs_data;
