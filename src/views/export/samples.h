/* `jobgauge export`: streams every value of a recording as JSON Lines or CSV. */
#pragma once

#include "recording/reader.h"
#include "views/export/lines.h"

struct jg_export {
    int fd;
    enum jg_line_format format;
    bool names_recordings; /* for telling several apart */
    bool begun;
    int write_errno;
};

/* Writes the samples of a file, then its process breakdown, and says what it had to leave out. */
int jg_export_file(struct jg_export *export, const char *path, struct jg_damage *damage,
                   struct jg_error *error);
