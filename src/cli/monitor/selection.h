/* Which gauges and devices the user asked `monitor` for. */
#pragma once

#include "cli/monitor/gauges.h"

/* Zeroed, it holds the default gauges on every device. */
struct jg_selection {
    uint64_t gauges;           /* a bit for each row of jg_gauges */
    uint64_t named;            /* likewise, without those that only "all" asked for */
    struct jg_buffer patterns; /* of regex_t */
};

/* Takes names parted by commas or blanks, or "all". */
int jg_selection_add_gauges(struct jg_selection *selection, const char *names,
                            struct jg_error *error);
/* Takes a regular expression, which must match the whole name of some possible device. */
int jg_selection_add_devices(struct jg_selection *selection, const char *pattern,
                             struct jg_error *error);
bool jg_selection_has_gauge(const struct jg_selection *selection, const struct jg_gauge *gauge);
bool jg_selection_has_device(const struct jg_selection *selection, const char *device);
void jg_selection_free(struct jg_selection *selection);
