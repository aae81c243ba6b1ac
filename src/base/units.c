#include "base/units.h"

#include <ctype.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"

struct unit {
    const char *spellings; /* each followed by a space */
    double factor;
};

static const struct unit time_units[] = {
    {"us usec microsecond microseconds ", 1e-6},
    {"ms msec millisecond milliseconds ", 0.001},
    {"s sec secs second seconds ", 1},
    {"m min mins minute minutes ", 60},
    {"h hr hrs hour hours ", 3600},
    {"d day days ", 86400},
    {"w week weeks ", 7 * 86400},
    {NULL, 0},
};

static const struct unit size_units[] = {
    {"b byte bytes ", 1},
    {"k kb ki kib ", 0x1p10},
    {"m mb mi mib ", 0x1p20},
    {"g gb gi gib ", 0x1p30},
    {"t tb ti tib ", 0x1p40},
    {"p pb pi pib ", 0x1p50},
    {NULL, 0},
};

/* Text pasted from a web page or a spreadsheet brings no-break spaces. */
static const char *skip_blanks(const char *at)
{
    while (isspace((unsigned char)*at) || (at[0] == '\xc2' && at[1] == '\xa0'))
        at += *at == '\xc2' ? 2 : 1;
    return at;
}

/* Unlike strtod(), takes no sign, hexadecimal or "inf", and ignores the locale. */
static bool take_number(const char **cursor, double *number)
{
    const char *at = *cursor;
    double digits = 0;
    double divisor = 1;
    int count = 0;
    for (; isdigit((unsigned char)*at); at++, count++)
        digits = digits * 10 + (*at - '0');
    if (*at == '.') {
        for (at++; isdigit((unsigned char)*at); at++, count++) {
            digits = digits * 10 + (*at - '0');
            divisor *= 10;
        }
    }
    if (count == 0 || count > 30)
        return false;
    *number = digits / divisor;
    if (*at == 'e' || *at == 'E') {
        const char *exponent = at + 1 + (at[1] == '-' || at[1] == '+');
        int power = 0;
        for (const char *digit = exponent; isdigit((unsigned char)*digit) && power < 100; digit++)
            power = power * 10 + (*digit - '0');
        for (; power > 0; power--)
            *number *= at[1] == '-' ? 0.1 : 10;
        if (isdigit((unsigned char)*exponent))
            at = exponent + strspn(exponent, "0123456789");
    }
    *cursor = at;
    return true;
}

/* Returns the unit's factor, or 0 if the next word is not a unit. */
static double take_unit(const char **cursor, const struct unit *units)
{
    const char *word = skip_blanks(*cursor);
    size_t length = 0;
    while (isalpha((unsigned char)word[length]))
        length++;
    for (; units->spellings && length > 0; units++) {
        for (const char *name = units->spellings; *name; name += strcspn(name, " ") + 1) {
            if (strcspn(name, " ") == length && strncasecmp(name, word, length) == 0) {
                *cursor = skip_blanks(word + length);
                return units->factor;
            }
        }
    }
    return 0;
}

/* Slurm's forms: MM:SS, HH:MM:SS, D-HH, D-HH:MM and D-HH:MM:SS. */
static double clock_seconds(const char *at)
{
    double days = 0;
    double total;
    if (!take_number(&at, &total))
        return NAN;
    bool has_days = *at == '-';
    if (has_days) {
        days = total;
        at++;
        if (!take_number(&at, &total))
            return NAN;
    }
    int parts = 1;
    for (double part; *at == ':' && parts < 3; parts++) {
        at++;
        if (!take_number(&at, &part) || part >= 60)
            return NAN;
        total = total * 60 + part;
    }
    for (; has_days && parts < 3; parts++)
        total *= 60;
    return *skip_blanks(at) ? NAN : days * 86400 + total;
}

static double unit_seconds(const char *at)
{
    double total = 0;
    do {
        double number;
        if (!take_number(&at, &number))
            return NAN;
        double factor = take_unit(&at, time_units);
        if (factor == 0)
            return NAN;
        total += number * factor;
    } while (*at);
    return total;
}

int jg_parse_duration(const char *text, int64_t *microseconds, struct jg_error *error)
{
    double seconds = clock_seconds(skip_blanks(text));
    if (isnan(seconds))
        seconds = unit_seconds(skip_blanks(text));
    if (isnan(seconds))
        return jg_refuse(error, "'%.60s' is not a duration: write 0.5, 250ms, 1.5h or 01:30:00",
                         text);
    if (seconds > 3650 * 86400.0)
        return jg_refuse(error, "'%.60s' is too long: the limit is 3650 days", text);
    *microseconds = (int64_t)(seconds * (double)JG_SECOND + 0.5);
    return 0;
}

int jg_parse_size(const char *text, int64_t *bytes, struct jg_error *error)
{
    const char *at = skip_blanks(text);
    double number = 0;
    double factor = 0;
    if (take_number(&at, &number))
        factor = *skip_blanks(at) ? take_unit(&at, size_units) : 1;
    if (factor == 0 || *skip_blanks(at))
        return jg_refuse(error, "'%.60s' is not a size: write 512M, 16G or 1.5TiB", text);
    if (number * factor > 0x1p60)
        return jg_refuse(error, "'%.60s' is too large: the limit is 1024 PiB", text);
    *bytes = (int64_t)(number * factor + 0.5);
    return 0;
}

int64_t jg_parse_count(const char *text)
{
    const char *at = skip_blanks(text);
    size_t digits = strspn(at, "0123456789");
    if (digits == 0 || digits > 18 || *skip_blanks(at + digits))
        return JG_UNKNOWN;
    int64_t count = 0;
    for (size_t i = 0; i < digits; i++)
        count = count * 10 + (at[i] - '0');
    return count;
}

struct jg_label jg_format_size(double bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct jg_label label = {"unknown"};
    if (!(bytes >= 0 && bytes < 0x1p70))
        return label;
    size_t unit = 0;
    for (; bytes >= 1023.5 && unit + 1 < JG_COUNT(names); unit++)
        bytes /= 1024;
    int decimals = unit == 0 || bytes >= 99.95 ? 0 : bytes >= 9.995 ? 1 : 2;
    snprintf(label.text, sizeof label.text, "%.*f %s", decimals, bytes, names[unit]);
    return label;
}

struct jg_label jg_format_duration(double seconds)
{
    struct jg_label label = {"unknown"};
    if (!(seconds >= 0 && seconds < 1e13))
        return label;
    /* To the microsecond first, as in JSON, so that a page made from that reads the same. */
    if (seconds >= 0.001 && seconds < 60)
        seconds = (double)(long long)(seconds * 1e6 + 0.5) / 1e6;
    long long whole = (long long)(seconds + 0.5);
    if (seconds > 0 && seconds < 0.0009995)
        snprintf(label.text, sizeof label.text, "%.*f us", seconds < 0.00000995, seconds * 1e6);
    else if (seconds > 0 && seconds < 0.0995)
        snprintf(label.text, sizeof label.text, "%.*f ms", seconds < 0.00995, seconds * 1000);
    else if (seconds < 59.95)
        snprintf(label.text, sizeof label.text, "%.*f s",
                 seconds == 0      ? 0
                 : seconds < 9.995 ? 2
                                   : 1,
                 seconds);
    else if (whole < 3600)
        snprintf(label.text, sizeof label.text, "%lldm %02llds", whole / 60, whole % 60);
    else if (whole < 86400)
        snprintf(label.text, sizeof label.text, "%lldh %02lldm", whole / 3600, whole / 60 % 60);
    else
        snprintf(label.text, sizeof label.text, "%lldd %02lldh", whole / 86400, whole / 3600 % 24);
    return label;
}

static struct jg_label with_decimals(double value, int decimals, const char *unit)
{
    struct jg_label label = {"unknown"};
    if (value > -0x1p70 && value < 0x1p70)
        snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, unit);
    return label;
}

struct jg_label jg_format_size_change(double bytes)
{
    struct jg_label label;
    snprintf(label.text, sizeof label.text, "%s%.30s", bytes < 0 ? "-" : "",
             jg_format_size(bytes < 0 ? -bytes : bytes).text);
    return label;
}

struct jg_label jg_format_rate(double bytes_per_second)
{
    struct jg_label label;
    snprintf(label.text, sizeof label.text, "%.30s%s", jg_format_size(bytes_per_second).text,
             isnan(bytes_per_second) ? "" : "/s");
    return label;
}

struct jg_label jg_format_cores(double cores)
{
    return with_decimals(cores, cores < 9.995 ? 2 : cores < 999.5 ? 1 : 0, "");
}

struct jg_label jg_format_allocated_cores(double cores)
{
    struct jg_label label, number = jg_format_cores(cores);
    /* An allocation is exact, so it has no trailing zeros: "2.00" gives "2", and "0.50" "0.5". */
    size_t length = strlen(number.text);
    while (memchr(number.text, '.', length) && strchr("0.", number.text[length - 1]))
        number.text[--length] = '\0';
    snprintf(label.text, sizeof label.text, "%.30s core%s", number.text,
             strcmp(number.text, "1") == 0 ? "" : "s");
    return label;
}

struct jg_label jg_format_percent(double percent)
{
    return with_decimals(percent, percent > 0 && percent < 0.995 ? 2 : 0, "%");
}

struct jg_label jg_format_fine_percent(double percent)
{
    return with_decimals(percent, percent < 1 ? 2 : 1, "%");
}

struct jg_label jg_format_energy(double joules)
{
    double watt_hours = joules / 3600;
    return watt_hours < 100 ? with_decimals(watt_hours, 2, " Wh")
                            : with_decimals(watt_hours / 1000, 2, " kWh");
}

struct jg_label jg_format_count(double count)
{
    return with_decimals(count, 0, "");
}

struct jg_label jg_format_number(double value)
{
    struct jg_label label = {"unknown"};
    if (!isnan(value))
        snprintf(label.text, sizeof label.text, "%g", value);
    return label;
}

/* sigabbrev_np() is newer than the C library of many clusters. */
static const char *const signal_names[] = {
    [SIGHUP] = "HUP",   [SIGINT] = "INT",       [SIGQUIT] = "QUIT", [SIGILL] = "ILL",
    [SIGTRAP] = "TRAP", [SIGABRT] = "ABRT",     [SIGBUS] = "BUS",   [SIGFPE] = "FPE",
    [SIGKILL] = "KILL", [SIGUSR1] = "USR1",     [SIGSEGV] = "SEGV", [SIGUSR2] = "USR2",
    [SIGPIPE] = "PIPE", [SIGALRM] = "ALRM",     [SIGTERM] = "TERM", [SIGCHLD] = "CHLD",
    [SIGCONT] = "CONT", [SIGSTOP] = "STOP",     [SIGTSTP] = "TSTP", [SIGTTIN] = "TTIN",
    [SIGTTOU] = "TTOU", [SIGURG] = "URG",       [SIGXCPU] = "XCPU", [SIGXFSZ] = "XFSZ",
    [SIGPROF] = "PROF", [SIGVTALRM] = "VTALRM", [SIGIO] = "IO",     [SIGWINCH] = "WINCH",
    [SIGPWR] = "PWR",   [SIGSYS] = "SYS",
};

struct jg_label jg_format_signal(int signal)
{
    struct jg_label label;
    if (signal > 0 && (size_t)signal < JG_COUNT(signal_names) && signal_names[signal])
        snprintf(label.text, sizeof label.text, "SIG%s", signal_names[signal]);
    else
        snprintf(label.text, sizeof label.text, "signal %d", signal);
    return label;
}

int jg_parse_signal(const char *text)
{
    int64_t number = jg_parse_count(text);
    if (number > 0 && number <= SIGRTMAX)
        return (int)number;
    text = skip_blanks(text);
    if (strncasecmp(text, "SIG", 3) == 0)
        text += 3;
    for (size_t i = 1; i < JG_COUNT(signal_names); i++) {
        const char *name = signal_names[i];
        if (name && strncasecmp(text, name, strlen(name)) == 0 &&
            !*skip_blanks(text + strlen(name)))
            return (int)i;
    }
    return 0;
}
