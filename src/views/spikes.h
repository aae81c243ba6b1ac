/* Where a chart puts a rise of the recorded peak, which knows of spikes between samples. */
#ifndef JG_VIEWS_SPIKES_H
#define JG_VIEWS_SPIKES_H

#include <stdbool.h>

/* A rise was reached since the sample before, with one exception. When the job has gone, the kernel
 * gives the exact figure for a peak that samples had only come near, however long ago that was. */
static inline bool jg_peak_is_late_correction(double peak, double peak_before, double level)
{
    return level == 0 && peak < 1.25 * peak_before;
}

#endif
