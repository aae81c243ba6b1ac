/* Which rank failed first, when each host has a clock of its own.
 *
 * Hosts' starts differ because their clocks do, or because they really began apart. A wrong clock
 * moves a host's end as far as its start, while ranks that began apart still end together. So both
 * readings are tried, and where they disagree the one that brings the ends closer is believed. */
#include "analysis/job/rank.h"

/* Clocks that are kept in step still differ by this much. */
#define CLOSE_SECONDS 0.02

struct reading {
    int first;
    double first_at, last_at;
    double lead_seconds; /* over the first on any other host */
};

static double first_start_on(const struct jg_rank *ranks, size_t count, const char *host)
{
    double first = NAN;
    for (size_t i = 0; i < count; i++)
        first = strcmp(ranks[i].host, host) == 0 ? jg_smaller(first, ranks[i].started_at) : first;
    return first;
}

/* `zeros` has the moment on each rank's clock that counts as the same for all. */
static struct reading read_clocks(const struct jg_rank *ranks, size_t count, const double *zeros)
{
    struct reading reading = {-1, NAN, NAN, INFINITY};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            double start = jg_larger(ranks[i].started_at, 0) - (zeros ? jg_larger(zeros[i], 0) : 0);
            double at = start + ranks[i].failed_after;
            reading.last_at = jg_larger(reading.last_at, at);
            if (pass == 0 && !isnan(at) && !(at >= reading.first_at)) {
                reading.first = (int)i;
                reading.first_at = at;
            } else if (pass == 1 && !isnan(at) &&
                       strcmp(ranks[i].host, ranks[reading.first].host) != 0) {
                reading.lead_seconds = jg_smaller(reading.lead_seconds, at - reading.first_at);
            }
        }
    }
    return reading;
}

int jg_find_first_failure(const struct jg_rank *ranks, size_t count, bool *is_sure)
{
    JG_AUTO_BUFFER zeros = {0};
    const char *host = NULL;
    double zero = NAN;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(ranks[i].failed_after) && (!host || strcmp(host, ranks[i].host) != 0))
            zero = first_start_on(ranks, count, host = ranks[i].host);
        jg_buffer_add(&zeros, &zero, sizeof zero);
    }
    struct reading as_told = read_clocks(ranks, count, NULL);
    struct reading from_starts =
        read_clocks(ranks, count, zeros.failed ? NULL : JG_ITEMS(&zeros, double));
    *is_sure = as_told.first == from_starts.first && as_told.lead_seconds > CLOSE_SECONDS;
    /* Clocks are right more often than not, so the other reading must be clearly the better. */
    bool is_skewed = as_told.last_at - as_told.first_at >
                     1.5 * (from_starts.last_at - from_starts.first_at) + CLOSE_SECONDS;
    return is_skewed ? from_starts.first : as_told.first;
}
