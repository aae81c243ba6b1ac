/* What a fake driver should answer: the lines of KEY=VALUE in the file $FAKE_GPUS. A key is a name,
 * or "2.name" for one device; a later line wins. The file is read again when it has changed, so a
 * job can add its own pid to it. */
#ifndef SCENARIO_H
#define SCENARIO_H

#include <stdbool.h>

/* NULL if it is not set. A device's key falls back on the plain name, and -1 is no device. */
const char *scenario_text(int device, const char *name);
double scenario_number(int device, const char *name, double fallback);
void scenario_refresh(void);
double seconds_now(void);
/* A real driver may do anything at all then, so the fake ends the process. */
void forbid(bool misuse, const char *what);

#endif
