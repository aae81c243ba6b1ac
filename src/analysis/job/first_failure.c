#include "analysis/job/first_failure.h"

/* Clocks that are kept in step still differ by this much. */
#define CLOSE_SECONDS 0.02
/* Clocks are usually right. They count as skewed only if they spread the failures this many times
 * wider than the times since each host's start do. */
#define SKEW_RATIO 1.5

struct order {
    int first;
    double first_at, last_at;
    double lead_seconds; /* by which `first` precedes the first failure on any other host */
};

static double first_start_on(const struct jg_rank *ranks, size_t count, const char *host)
{
    double first = NAN;
    for (size_t i = 0; i < count; i++)
        first = strcmp(ranks[i].host, host) == 0 ? jg_smaller(first, ranks[i].started_at) : first;
    return first;
}

/* `origins` has, for each rank, the time on its clock to count from; NULL to trust the clocks. */
static double failed_at(const struct jg_rank *ranks, size_t index, const double *origins)
{
    double origin = origins ? jg_larger(origins[index], 0) : 0;
    return jg_larger(ranks[index].started_at, 0) - origin + ranks[index].failed_after;
}

static struct order order_failures(const struct jg_rank *ranks, size_t count, const double *origins)
{
    struct order order = {-1, NAN, NAN, INFINITY};
    for (size_t i = 0; i < count; i++) {
        double at = failed_at(ranks, i, origins);
        order.last_at = jg_larger(order.last_at, at);
        if (!isnan(at) && !(at >= order.first_at)) {
            order.first = (int)i;
            order.first_at = at;
        }
    }
    for (size_t i = 0; i < count && order.first >= 0; i++) {
        if (strcmp(ranks[i].host, ranks[order.first].host) != 0)
            order.lead_seconds =
                jg_smaller(order.lead_seconds, failed_at(ranks, i, origins) - order.first_at);
    }
    return order;
}

int jg_find_first_failure(const struct jg_rank *ranks, size_t count, bool *is_sure)
{
    JG_AUTO_BUFFER origins = {0};
    const char *host = NULL;
    double origin = NAN;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(ranks[i].failed_after) && (!host || strcmp(host, ranks[i].host) != 0))
            origin = first_start_on(ranks, count, host = ranks[i].host);
        jg_buffer_add(&origins, &origin, sizeof origin);
    }
    struct order by_clocks = order_failures(ranks, count, NULL);
    struct order from_starts =
        order_failures(ranks, count, origins.failed ? NULL : JG_ITEMS(&origins, double));
    *is_sure = by_clocks.first == from_starts.first && by_clocks.lead_seconds > CLOSE_SECONDS;
    bool is_skewed = by_clocks.last_at - by_clocks.first_at >
                     SKEW_RATIO * (from_starts.last_at - from_starts.first_at) + CLOSE_SECONDS;
    return is_skewed ? from_starts.first : by_clocks.first;
}
