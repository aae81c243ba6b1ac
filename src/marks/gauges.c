#include "marks/gauges.h"

#include <errno.h>

#include "base/number.h"
#include "marks/region.h"

#define OFFER_EVERY_NS INT64_C(10000000)

static void push_outwards(jg_shared *extreme, double value, double sign)
{
    int64_t bits = jg_shared_get(extreme);
    while (sign * value > sign * jg_double_of(bits) &&
           !atomic_compare_exchange_weak(extreme, &bits, jg_bits_of(value)))
        continue;
}

static void offer_now_and_then(int64_t now_ns)
{
    static jg_shared offered_ns;
    if (!jg_recorders_want_region() || now_ns - jg_shared_get(&offered_ns) < OFFER_EVERY_NS)
        return;
    jg_shared_set(&offered_ns, now_ns);
    jg_region_offer();
}

void jg_gauge_publish(const char *name, double value)
{
    if (!jg_recorders_exist())
        return;
    int saved_errno = errno;
    int64_t now_ns = jg_marks_now_ns();
    struct jg_region *region = jg_region_get();
    struct jg_shared_gauge *gauge = region ? jg_region_find_gauge(name) : NULL;
    if (gauge && isfinite(value)) {
        push_outwards(&gauge->low, value, -1);
        push_outwards(&gauge->high, value, 1);
    }
    if (gauge) {
        jg_shared_set(&gauge->value, jg_bits_of(value));
        jg_shared_set(&gauge->set_ns, now_ns);
    } else if (region) {
        jg_shared_set(&region->lost_gauges, 1);
    }
    offer_now_and_then(now_ns);
    errno = saved_errno;
}

void jg_allocator_publish(const struct jg_allocator_identity *identity,
                          const int64_t figures[JG_FIGURES])
{
    struct jg_shared_allocator *allocator =
        jg_region_get() ? jg_region_find_allocator(identity) : NULL;
    for (int i = 0; allocator && i < JG_FIGURES; i++)
        jg_shared_set(&allocator->figures[i], figures[i]);
    offer_now_and_then(jg_marks_now_ns());
}
