/* Sizes and durations, as people type and read them. */
#pragma once

#include <stdint.h>

#include "base/error.h"

/* Reads 0.5, 250ms, 1.5h, "1h 30m", 30:00, 01:30:00 or 2-12:00:00. A bare number is seconds. */
int jg_parse_duration(const char *text, int64_t *microseconds, struct jg_error *error);
/* Reads 16G, 16GiB, "16 gb", 1.5t or 512Mi. Every prefix is a power of 1024, as it is for Slurm
 * and Docker. A bare number is bytes. */
int jg_parse_size(const char *text, int64_t *bytes, struct jg_error *error);
/* Reads a whole number from 0 up, with blanks around it at most. Otherwise JG_UNKNOWN. */
int64_t jg_parse_count(const char *text);

/* Returned by value, so that `jg_format_size(n).text` can be an argument. */
struct jg_label {
    char text[40];
};
/* "1.50 GiB", or "unknown" for NAN. */
struct jg_label jg_format_size(double bytes);
/* "0.25 s", "14m 03s", "2d 04h", or "unknown" for NAN. */
struct jg_label jg_format_duration(double seconds);
/* These give "unknown" for NAN too. */
struct jg_label jg_format_size_change(double bytes);     /* "-1.50 GiB" */
struct jg_label jg_format_rate(double bytes_per_second); /* "1.50 GiB/s" */
struct jg_label jg_format_cores(double cores);           /* "1.31", "12.5" */
struct jg_label jg_format_allocated_cores(double cores); /* "1 core", "0.5 cores" */
struct jg_label jg_format_percent(double percent);       /* "42%", "0.25%" */
struct jg_label jg_format_fine_percent(double percent);  /* "49.7%", to compare two */
struct jg_label jg_format_energy(double joules);         /* "3.20 Wh", "1.50 kWh" */
struct jg_label jg_format_count(double count);           /* "1024" */
struct jg_label jg_format_number(double value);          /* "0.125", "1e+09" */
/* "SIGKILL", or "signal 40" for one without a name. */
struct jg_label jg_format_signal(int signal);
/* Reads USR1, SIGUSR1, usr1 or 10. Returns 0 for anything else. */
int jg_parse_signal(const char *text);
