/* The Python frames that a page holds: the most telling of a job's, however many it has. */
#pragma once

#include "analysis/code/code.h"
#include "base/json.h"

/* Zeroed, it holds none. Frames are numbered from 1, a caller before its callees. */
struct jg_page_frames {
    struct jg_stack_table table; /* may also get stacks that are not kept */
    struct jg_map kept;          /* in the order of their numbers */
};

/* Keeps the largest stacks and places of a job's profile. */
void jg_page_frames_choose(struct jg_page_frames *frames, const struct jg_code *code);
/* Keeps a stack of another table whole, and returns its number: 0 if there is no more room. */
uint32_t jg_page_frames_keep(struct jg_page_frames *frames, const struct jg_stack_table *from,
                             jg_stack stack);
/* Of a stack of `frames->table`: 0 if it is not kept. */
uint32_t jg_page_frames_number(const struct jg_page_frames *frames, jg_stack stack);
/* Puts the keys "frames" and "names". */
void jg_page_put_frames(struct jg_json *json, const struct jg_page_frames *frames);
void jg_page_frames_free(struct jg_page_frames *frames);
