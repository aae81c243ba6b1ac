/* The phases of `jobgauge mark`. The process that makes such a mark ends at once, so a phase
 * belongs to its shell. Each mark comes with a sample of its own. */
#pragma once

#include "recorder/marks/inbox.h"
#include "recorder/marks/scopes.h"

/* Zero it, and prepare `scopes`. */
struct jg_shell {
    struct jg_scopes scopes;
    struct jg_buffer waiting;
    struct jg_buffer calls; /* of struct jg_call: the open ones, and those that this tick ended */
    int64_t begun_us;       /* when the latest began; 0 before the first */
    int64_t serial;
    bool has_deferred;
    bool was_late;         /* a sample came long after its mark */
    bool has_unattributed; /* a call has ended without figures of its own */
};

/* Keeps a begin or an end for the next sample. */
void jg_shell_take(struct jg_shell *shell, const struct jg_received_mark *received,
                   struct jg_phase_table *table);
/* `defers` keeps new marks for a later sample. Returns false if an end had no phase to close. */
bool jg_shell_read(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                   bool defers);
void jg_shell_free(struct jg_shell *shell);
