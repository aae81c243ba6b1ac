/* Notes and warnings about a job's figures, recorded once for each topic. Not thread-safe. */
#pragma once

#include "recording/records.h"
#include "recording/writer.h"

enum {
    JG_MOST_TOPICS = 48
};

/* Zero it, and set the first three. The owner frees `warnings`. */
struct jg_notes {
    const struct jg_frame *frame;
    struct jg_writer *writer;
    bool has_no_summary;

    struct jg_buffer warnings; /* for the user: strings, each followed by a NUL */
    char topics[JG_MOST_TOPICS][sizeof((struct jg_note *)0)->topic];
};

/* Records a note, and returns whether its topic is new. */
bool jg_notes_add(struct jg_notes *notes, const char *topic, const char *text);
/* The same, and the user is told at once. */
void jg_notes_warn(struct jg_notes *notes, const char *topic, const char *text);
