/* `jobgauge export`: streams every value of a recording as JSON Lines or CSV. */
#pragma once

#include "recording/reader.h"
#include "views/export/lines.h"

struct jg_export {
    int fd;
    bool is_begun; /* something has been written */
    int write_errno;
    /* Not for a trace. */
    enum jg_line_format format;
    bool names_recordings; /* for telling several apart */
};

enum {
    JG_EXPORT_FLUSH_BYTES = 64 << 10
};
/* Writes `out`, unless an earlier write has failed, and empties it. */
void jg_export_flush(struct jg_export *export, struct jg_buffer *out);

/* Writes the samples of a file, then its process breakdown, and says what it had to leave out. */
int jg_export_file(struct jg_export *export, const char *path, struct jg_damage *damage,
                   struct jg_error *error);
