/* Phases and gauges for a job that jobgauge records. Link with -ljobgauge.
 *
 * Without a recorder these do nothing. They never wait for it, print or fail, and they keep errno.
 * Any thread may call them, also after fork(), but a signal handler may not. */
#ifndef JOBGAUGE_H
#define JOBGAUGE_H

#ifdef __cplusplus
extern "C" {
#endif

#define JOBGAUGE_API __attribute__((visibility("default")))

/* Opens a phase inside this thread's innermost one. The name is copied. */
JOBGAUGE_API void jobgauge_phase_begin(const char *name);
/* Adds metadata to this thread's innermost phase. */
JOBGAUGE_API void jobgauge_phase_note(const char *key, const char *value);
/* Closes it. A thread that ends closes all of its own, and a forked child starts with none. */
JOBGAUGE_API void jobgauge_phase_end(void);
/* Sets a named level, such as a loss or the length of a queue. NAN makes it unknown. */
JOBGAUGE_API void jobgauge_gauge(const char *name, double value);
/* 1 if a recorder listens to this process, else 0. */
JOBGAUGE_API int jobgauge_is_recorded(void);

#ifdef __cplusplus
}
#endif

#endif
