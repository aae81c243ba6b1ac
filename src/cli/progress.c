#include "cli/progress.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/units.h"
#include "options/console.h"
#include "recording/reader.h"

#define REDRAW_EVERY_US (200 * JG_MILLISECOND)

static struct {
    int64_t due_us;
    double read_bytes, expected_bytes;
} progress;

static void advance(size_t bytes)
{
    progress.read_bytes += (double)bytes;
    int64_t now_us = jg_now_us();
    if (now_us < progress.due_us)
        return;
    progress.due_us = now_us + REDRAW_EVERY_US;
    char text[80];
    /* A live recording grows, and that of the rank which failed first is read twice. */
    if (progress.expected_bytes > 0)
        snprintf(text, sizeof text, "Reading: %.0f%%",
                 jg_smaller(100 * progress.read_bytes / progress.expected_bytes, 99));
    else
        snprintf(text, sizeof text, "Reading: %s", jg_format_size(progress.read_bytes).text);
    jg_show_status(text);
}

void jg_progress_begin(void)
{
    const char *terminal = getenv("TERM");
    if (!progress.due_us && isatty(STDERR_FILENO) && !(terminal && strcmp(terminal, "dumb") == 0)) {
        progress.due_us = jg_now_us() + JG_SECOND;
        jg_reader_progress = advance;
        atexit(jg_progress_end);
    }
}

void jg_progress_expect(const struct jg_catalog *catalog)
{
    if (progress.expected_bytes == 0 || progress.read_bytes >= progress.expected_bytes)
        progress.read_bytes = progress.expected_bytes = 0;
    struct stat file;
    for (size_t i = 0; jg_reader_progress && i < jg_catalog_count(catalog); i++) {
        if (stat(jg_catalog_path(catalog, i), &file) == 0)
            progress.expected_bytes += (double)file.st_size;
    }
}

void jg_progress_end(void)
{
    jg_reader_progress = NULL;
    jg_show_status("");
}
