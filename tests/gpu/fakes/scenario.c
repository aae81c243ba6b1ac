#include "scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum {
    MOST_LINES = 1024,
    DEVICES = 64,
};

static char text[1 << 16];
static struct line {
    const char *name, *value;
    struct line *earlier;
} lines[MOST_LINES], *latest[DEVICES + 1];

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void forbid(bool misuse, const char *what)
{
    if (!misuse)
        return;
    fprintf(stderr, "fake driver: %s\n", what);
    abort();
}

void scenario_refresh(void)
{
    static double checked_at;
    static off_t size = -1;
    struct stat status;
    if (seconds_now() - checked_at < 0.01)
        return;
    checked_at = seconds_now();
    const char *path = getenv("FAKE_GPUS");
    FILE *file =
        path && stat(path, &status) == 0 && status.st_size != size ? fopen(path, "r") : NULL;
    if (!file)
        return;
    size = (off_t)fread(text, 1, sizeof text - 1, file);
    text[size] = '\0';
    fclose(file);
    memset(latest, 0, sizeof latest);
    char *rest = text;
    for (struct line *line = lines; rest && line < lines + MOST_LINES; line++) {
        char *value = strsep(&rest, "\n");
        char *name = strsep(&value, "=");
        long slot = strchr(name, '.') ? strtol(strsep(&name, "."), NULL, 10) + 1 : 0;
        *line = (struct line){name, value, latest[slot]};
        latest[slot] = value ? line : latest[slot];
    }
}

const char *scenario_text(int device, const char *name)
{
    for (int slot = device + 1;; slot = 0) {
        for (const struct line *line = latest[slot]; line; line = line->earlier) {
            if (line->name[0] == name[0] && strcmp(line->name, name) == 0)
                return line->value;
        }
        if (slot == 0)
            return NULL;
    }
}

double scenario_number(int device, const char *name, double fallback)
{
    const char *value = scenario_text(device, name);
    return value ? strtod(value, NULL) : fallback;
}
