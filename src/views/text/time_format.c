#include "views/text/time_format.h"

#include <inttypes.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define CENTISECOND (10 * JG_MILLISECOND)
#define MINUTE (60 * JG_SECOND)
#define HOUR (60 * MINUTE)

/* Scripts parse these, so every byte is as in GNU time 1.9. */
const char jg_time_default_format[] =
    "%Uuser %Ssystem %Eelapsed %PCPU (%Xavgtext+%Davgdata %Mmaxresident)k\n"
    "%Iinputs+%Ooutputs (%Fmajor+%Rminor)pagefaults %Wswaps";
const char jg_time_portable_format[] = "real %e\nuser %U\nsys %S";
const char jg_time_verbose_format[] = "\tCommand being timed: \"%C\"\n"
                                      "\tUser time (seconds): %U\n"
                                      "\tSystem time (seconds): %S\n"
                                      "\tPercent of CPU this job got: %P\n"
                                      "\tElapsed (wall clock) time (h:mm:ss or m:ss): %E\n"
                                      "\tAverage shared text size (kbytes): %X\n"
                                      "\tAverage unshared data size (kbytes): %D\n"
                                      "\tAverage stack size (kbytes): %p\n"
                                      "\tAverage total size (kbytes): %K\n"
                                      "\tMaximum resident set size (kbytes): %M\n"
                                      "\tAverage resident set size (kbytes): %t\n"
                                      "\tMajor (requiring I/O) page faults: %F\n"
                                      "\tMinor (reclaiming a frame) page faults: %R\n"
                                      "\tVoluntary context switches: %w\n"
                                      "\tInvoluntary context switches: %c\n"
                                      "\tSwaps: %W\n"
                                      "\tFile system inputs: %I\n"
                                      "\tFile system outputs: %O\n"
                                      "\tSocket messages sent: %s\n"
                                      "\tSocket messages received: %r\n"
                                      "\tSignals delivered: %k\n"
                                      "\tPage size (bytes): %Z\n"
                                      "\tExit status: %x";

/* Average sizes, swaps, socket messages and signals: Linux reports 0 for them. */
static const char uncounted_specifiers[] = "XDpKtWsrk";

void jg_time_add_ending(struct jg_buffer *out, int wait_status)
{
    if (WIFSIGNALED(wait_status))
        jg_buffer_printf(out, "Command terminated by signal %d\n", WTERMSIG(wait_status));
    else if (WEXITSTATUS(wait_status) != 0)
        jg_buffer_printf(out, "Command exited with non-zero status %d\n", WEXITSTATUS(wait_status));
}

/* GNU time rounds all times down. */
static void add_seconds(struct jg_buffer *out, int64_t time_us, int least_digits)
{
    jg_buffer_printf(out, "%0*" PRId64 ".%02" PRId64, least_digits, time_us / JG_SECOND,
                     time_us % JG_SECOND / CENTISECOND);
}

static void add_clock_time(struct jg_buffer *out, int64_t time_us)
{
    if (time_us >= HOUR) {
        jg_buffer_printf(out, "%" PRId64 ":%02" PRId64 ":%02" PRId64, time_us / HOUR,
                         time_us % HOUR / MINUTE, time_us % MINUTE / JG_SECOND);
    } else {
        jg_buffer_printf(out, "%" PRId64 ":", time_us / MINUTE);
        add_seconds(out, time_us % MINUTE, 2);
    }
}

static void add_cpu_percent(struct jg_buffer *out, const struct jg_time_figures *figures)
{
    /* GNU time divides whole milliseconds, if there are any. */
    int64_t unit_us = figures->elapsed_us >= JG_MILLISECOND ? JG_MILLISECOND : 1;
    int64_t cpu = figures->user_us / unit_us + figures->system_us / unit_us;
    int64_t elapsed = figures->elapsed_us / unit_us;
    if (elapsed > 0)
        jg_buffer_printf(out, "%" PRId64 "%%", cpu * 100 / elapsed);
    else
        jg_buffer_add_text(out, "?%");
}

/* JG_UNKNOWN if the letter stands for no whole number. */
static int64_t count_for(char letter, const struct jg_time_figures *figures)
{
    switch (letter) {
    case 'M':
        return figures->peak_kib;
    case 'F':
        return figures->major_faults;
    case 'R':
        return figures->minor_faults;
    case 'w':
        return figures->voluntary_switches;
    case 'c':
        return figures->involuntary_switches;
    case 'I':
        return figures->blocks_read;
    case 'O':
        return figures->blocks_written;
    case 'Z':
        return getpagesize();
    case 'x':
        return WIFEXITED(figures->wait_status) ? WEXITSTATUS(figures->wait_status) : 0;
    default:
        return strchr(uncounted_specifiers, letter) ? 0 : JG_UNKNOWN;
    }
}

static void add_specifier(struct jg_buffer *out, char letter, const struct jg_time_figures *figures)
{
    switch (letter) {
    case '%':
        jg_buffer_add_byte(out, '%');
        break;
    case 'C':
        for (char *const *word = figures->command; *word; word++)
            jg_buffer_printf(out, "%s%s", word == figures->command ? "" : " ", *word);
        break;
    case 'E':
        add_clock_time(out, figures->elapsed_us);
        break;
    case 'e':
        add_seconds(out, figures->elapsed_us, 1);
        break;
    case 'U':
        add_seconds(out, figures->user_us, 1);
        break;
    case 'S':
        add_seconds(out, figures->system_us, 1);
        break;
    case 'P':
        add_cpu_percent(out, figures);
        break;
    default:
        if (jg_known(count_for(letter, figures)))
            jg_buffer_printf(out, "%" PRId64, count_for(letter, figures));
        else
            jg_buffer_printf(out, "?%c", letter);
    }
}

static void add_escape(struct jg_buffer *out, char letter)
{
    if (letter == 't')
        jg_buffer_add_byte(out, '\t');
    else if (letter == 'n')
        jg_buffer_add_byte(out, '\n');
    else if (letter == '\\')
        jg_buffer_add_byte(out, '\\');
    else
        jg_buffer_printf(out, "?\\%c", letter);
}

void jg_time_add_figures(struct jg_buffer *out, const char *format,
                         const struct jg_time_figures *figures)
{
    for (const char *at = format; *at; at++) {
        if (strcmp(at, "%") == 0) {
            /* GNU time leaves out its newline here. */
            jg_buffer_add_byte(out, '?');
            return;
        }
        if (strcmp(at, "\\") == 0)
            jg_buffer_add_text(out, "?\\");
        else if (*at == '%')
            add_specifier(out, *++at, figures);
        else if (*at == '\\')
            add_escape(out, *++at);
        else
            jg_buffer_add_byte(out, *at);
    }
    jg_buffer_add_byte(out, '\n');
}
