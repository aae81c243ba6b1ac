#include "base/dates.h"

#include <ctype.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"
#include "base/units.h"

/* A smaller number without a unit is more likely a year or a mistake. */
#define LEAST_UNIX_SECONDS INT64_C(100000000)
#define MOST_UNIX_SECONDS INT64_C(100000000000)

static struct tm midnight(void)
{
    time_t now = time(NULL);
    struct tm local = {0};
    localtime_r(&now, &local);
    return (struct tm){
        .tm_year = local.tm_year, .tm_mon = local.tm_mon, .tm_mday = local.tm_mday, .tm_isdst = -1};
}

/* Returns what follows the date and the time, or NULL if there is neither. */
static const char *take_date(const char *text, struct tm *date)
{
    static const char *const forms[] = {
        "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M", "%Y-%m-%d %H:%M",
        "%Y-%m-%d",          "%Y/%m/%d",          "%H:%M:%S",       "%H:%M"};
    for (size_t i = 0; i < JG_COUNT(forms); i++) {
        *date = midnight();
        const char *rest = strptime(text, forms[i], date);
        struct tm checked = *date;
        /* It would take 31 February for a day in March, and 1-2-3 for one in antiquity. */
        if (rest && date->tm_year >= 70 && timegm(&checked) >= 0 && checked.tm_mon == date->tm_mon)
            return *rest == '.' ? rest + 1 + strspn(rest + 1, "0123456789") : rest;
    }
    return NULL;
}

static int64_t seconds_of_date(const char *text)
{
    struct tm date = midnight(), zone = {0};
    bool is_yesterday = strcasecmp(text, "yesterday") == 0;
    date.tm_mday -= is_yesterday;
    const char *rest = is_yesterday || strcasecmp(text, "today") == 0 ? "" : take_date(text, &date);
    if (rest && !*rest)
        return mktime(&date);
    rest = rest ? strptime(rest, " %z", &zone) : NULL;
    return rest && !*rest ? timegm(&date) - zone.tm_gmtoff : JG_UNKNOWN;
}

int jg_parse_date(const char *text, int64_t *unix_us, struct jg_error *error)
{
    char word[64];
    struct jg_trimmed trimmed = jg_text_trim(text, strnlen(text, sizeof word - 1));
    jg_text_copy(word, trimmed.size + 1, trimmed.at);
    int64_t count = jg_parse_count(word + (word[0] == '@'));
    int64_t seconds =
        count >= LEAST_UNIX_SECONDS && count < MOST_UNIX_SECONDS ? count : seconds_of_date(word);
    if (jg_known(seconds)) {
        *unix_us = seconds * JG_SECOND;
        return 0;
    }
    if (jg_text_ends(word, " ago"))
        word[strlen(word) - strlen(" ago")] = '\0';
    const char *span = jg_text_starts(word, "now-") ? word + strlen("now-") : word + (*word == '-');
    int64_t ago_us = 0;
    struct jg_error ignored;
    if (strcasecmp(word, "now") != 0 &&
        (!*span || !isalpha((unsigned char)span[strlen(span) - 1]) ||
         jg_parse_duration(span, &ago_us, &ignored) < 0))
        return jg_refuse(error,
                         "'%.60s' is not a time: write 2d or 3h for so long ago, today, 14:00 or "
                         "2027-01-31",
                         text);
    *unix_us = jg_clock_us(CLOCK_REALTIME) - ago_us;
    return 0;
}
