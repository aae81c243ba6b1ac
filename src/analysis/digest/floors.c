#include "analysis/digest/floors.h"

#include "base/number.h"

enum {
    MOST_FLOORS = 128
};

#define MOST_BYTES 0x1p62
#define FIRST_TOLERANCE_SHARE 0.001 /* of the peak */
#define TOLERANCE_GROWTH 1.5        /* each time that the list is full */

/* An unknown level counts as 0, which is a safe lower bound. */
static struct jg_level bounded(struct jg_level level)
{
    double bytes = jg_smaller(jg_larger(level.bytes, 0), MOST_BYTES);
    return (struct jg_level){bytes, jg_smaller(jg_larger(level.unshared_bytes, 0), bytes)};
}

static struct jg_level lower(struct jg_level a, struct jg_level b)
{
    return (struct jg_level){jg_smaller(a.bytes, b.bytes),
                             jg_smaller(a.unshared_bytes, b.unshared_bytes)};
}

static bool join(struct jg_floor *floor, const struct jg_floor *next, double tolerance)
{
    struct jg_floor both = {next->until_us, lower(floor->level, next->level),
                            jg_larger(floor->highest_bytes, next->highest_bytes)};
    double unshared = jg_larger(floor->level.unshared_bytes, next->level.unshared_bytes);
    if (both.highest_bytes - both.level.bytes > tolerance ||
        unshared - both.level.unshared_bytes > tolerance)
        return false;
    *floor = both;
    return true;
}

static void coarsen(struct jg_floors *floors)
{
    struct jg_floor *list = JG_ITEMS(&floors->list, struct jg_floor);
    size_t count = JG_ITEM_COUNT(&floors->list, struct jg_floor), last = 0;
    floors->tolerance_bytes = jg_larger(TOLERANCE_GROWTH * floors->tolerance_bytes,
                                        floors->top.bytes * FIRST_TOLERANCE_SHARE + 1);
    for (size_t i = 1; i < count; i++) {
        if (!join(&list[last], &list[i], floors->tolerance_bytes))
            list[++last] = list[i];
    }
    floors->list.size = (last + 1) * sizeof *list;
}

void jg_floors_add(struct jg_floors *floors, int64_t time_us, struct jg_level level,
                   struct jg_level lowest)
{
    struct jg_floor floor = {time_us, lower(floors->latest, bounded(lowest)), 0};
    floor.highest_bytes = floor.level.bytes;
    floors->latest = bounded(level);
    if (floors->latest.bytes > floors->top.bytes) {
        floors->top = floors->latest;
        floors->top_us = time_us;
    }
    size_t count = JG_ITEM_COUNT(&floors->list, struct jg_floor);
    if (count > 0 &&
        join(&JG_ITEMS(&floors->list, struct jg_floor)[count - 1], &floor, floors->tolerance_bytes))
        return;
    jg_buffer_add(&floors->list, &floor, sizeof floor);
    while (JG_ITEM_COUNT(&floors->list, struct jg_floor) > MOST_FLOORS)
        coarsen(floors);
}
