#include "analysis/job/first_failure.h"

/* Clocks that are kept in step still differ by this much. */
#define CLOSE_SECONDS 0.02
/* Clocks are right more often than not, so they must spread the failures this much further. */
#define SKEW_RATIO 1.5

struct order {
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
static struct order order_failures(const struct jg_rank *ranks, size_t count, const double *zeros)
{
    struct order order = {-1, NAN, NAN, INFINITY};
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < count; i++) {
            double start = jg_larger(ranks[i].started_at, 0) - (zeros ? jg_larger(zeros[i], 0) : 0);
            double at = start + ranks[i].failed_after;
            order.last_at = jg_larger(order.last_at, at);
            if (pass == 0 && !isnan(at) && !(at >= order.first_at)) {
                order.first = (int)i;
                order.first_at = at;
            } else if (pass == 1 && !isnan(at) &&
                       strcmp(ranks[i].host, ranks[order.first].host) != 0) {
                order.lead_seconds = jg_smaller(order.lead_seconds, at - order.first_at);
            }
        }
    }
    return order;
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
    struct order by_clocks = order_failures(ranks, count, NULL);
    struct order from_starts =
        order_failures(ranks, count, zeros.failed ? NULL : JG_ITEMS(&zeros, double));
    *is_sure = by_clocks.first == from_starts.first && by_clocks.lead_seconds > CLOSE_SECONDS;
    bool is_skewed = by_clocks.last_at - by_clocks.first_at >
                     SKEW_RATIO * (from_starts.last_at - from_starts.first_at) + CLOSE_SECONDS;
    return is_skewed ? from_starts.first : by_clocks.first;
}
