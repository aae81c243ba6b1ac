#include "recorder/notes.h"

#include "base/text.h"

bool jg_notes_add(struct jg_notes *notes, const char *topic, const char *text)
{
    struct jg_note note = {.time_us = notes->frame->time_us};
    jg_text_copy(note.topic, sizeof note.topic, topic);
    size_t slot = 0;
    while (slot < JG_MOST_TOPICS && notes->topics[slot][0] &&
           strcmp(notes->topics[slot], note.topic) != 0)
        slot++;
    if (slot == JG_MOST_TOPICS || notes->topics[slot][0])
        return false;
    jg_text_copy(notes->topics[slot], sizeof notes->topics[slot], topic);
    jg_text_copy(note.text, sizeof note.text, text);
    jg_writer_add_fields(notes->writer, JG_RECORD_NOTE, jg_note_fields, &note);
    return true;
}

/* At the end the summary says it. */
void jg_notes_warn(struct jg_notes *notes, const char *topic, const char *text)
{
    if (jg_notes_add(notes, topic, text) &&
        (notes->has_no_summary || notes->frame->patience_us == 0))
        jg_buffer_add_string(&notes->warnings, "warning: %s", text);
}
