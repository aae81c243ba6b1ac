/* Lets a job go by its recorder rather than by the clock, so that load cannot change what the
 * samples see. The recording must be the only one that grows in ./jobgauge-runs. */
#ifndef LOCKSTEP_H
#define LOCKSTEP_H

/* Sleeps until so many samples have been taken, from start to end, since the call. */
__attribute__((visibility("default"))) void await_samples(int count);

#endif
