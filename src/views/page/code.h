/* What a page shows of a job's Python code.
 *
 * The job's own profile only chooses the frames. Their times are added up anew as each recording is
 * read for its charts: so they lie on the timeline's axis whatever the hosts' clocks say, and keep
 * finer buckets than a profile of all stacks can. */
#pragma once

#include "analysis/job/job.h"
#include "views/page/frames.h"

struct jg_page_code {
    const struct jg_job *job;
    bool has_user_stacks;
    struct jg_page_frames frames;
    /* In these, a cell's stack is the number of a frame, and 0 for all that were not kept. */
    struct jg_profile stacks, places;
    /* The sums of the lengths of the recorder's windows, and of their squares. */
    double window_seconds, window_squares;

    /* Of the recording that is being read. */
    struct jg_stack_decoder decoder;
    int64_t offset_us;
};

void jg_page_code_init(struct jg_page_code *code, const struct jg_job *job);
/* Call before each recording's records, with where it starts on the timeline. */
void jg_page_code_begin_recording(struct jg_page_code *code, int64_t offset_us);
void jg_page_code_take_record(struct jg_page_code *code, const struct jg_record *record);
/* Puts the key "code", unless the job has no stack. */
void jg_page_put_code(struct jg_json *json, struct jg_page_code *code);
void jg_page_code_free(struct jg_page_code *code);
#define JG_AUTO_PAGE_CODE __attribute__((cleanup(jg_page_code_free))) struct jg_page_code
