/* Summarises a recording as it is made, so that there is a summary even if it cannot be stored.
 * A process can have one of these. */
#pragma once

#include "recorder/settings.h"

enum jg_live_form {
    JG_LIVE_TEXT,   /* for standard error */
    JG_LIVE_JSON,   /* on one line */
    JG_LIVE_SILENT, /* only the recording's overview, which the others give too */
};

struct jg_observer jg_live_summary(enum jg_live_form form);
