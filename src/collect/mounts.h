/* Parses the table of mounts. Reading it never waits for a mount. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The strings lie in the line. */
struct jg_mount {
    int64_t id;
    const char *device; /* MAJOR:MINOR */
    const char *root;   /* the folder of the filesystem that it shows; "" for the top */
    const char *point;
    const char *type, *source, *options;
    bool is_writable;
};

/* Takes a line of mountinfo, and changes it. */
bool jg_parse_mount(char *line, struct jg_mount *mount);
