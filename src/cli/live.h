/* Summarises a recording as it is made, so that there is a summary even if it cannot be stored.
 * A process can have one of these. */
#pragma once

#include "recorder/settings.h"

/* For standard error. */
struct jg_observer jg_live_text(void);
/* On one line. */
struct jg_observer jg_live_json(void);
