/* Summarises a recording as it is made, so that there is a summary even if it cannot be stored.
 * A process can have one of these. */
#pragma once

#include "recorder/settings.h"

/* As text for standard error, or as JSON on one line. */
struct jg_observer jg_live_summary(bool is_json);
