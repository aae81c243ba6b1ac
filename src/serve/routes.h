/* The handlers that router.c lists, and how they find the recordings that a path names. */
#pragma once

#include "serve/request.h"
#include "views/report.h"

/* The recording that the path names. If there is none, refuses and returns NULL. */
const struct jg_stored *jg_route_recording(struct jg_request *request);
/* Make the recordings that the path names the request's sources, or refuse. */
bool jg_route_take_recording(struct jg_request *request);
bool jg_route_take_job(struct jg_request *request);
/* Replies with a view of the request's sources. It reads them, so it is for deferred work. */
void jg_route_report(struct jg_request *request, jg_report *report);

jg_answer jg_answer_metrics, jg_answer_upload, jg_answer_jobs, jg_answer_recordings,
    jg_answer_recording, jg_answer_series;
/* These read the sources, so they are deferred work. */
jg_answer jg_read_recording_events, jg_read_job_events, jg_read_page_data;
