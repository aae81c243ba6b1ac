#include "recorder/marks/gauges.h"

#include "base/secrets.h"

struct gauge {
    int series;
    int64_t set_ns;
    double value, low, high;
};

/* What we last read of one process's. */
struct known_gauge {
    int64_t set_ns, low, high;
};

static struct gauge *find(struct jg_own_gauges *gauges, const char *name)
{
    JG_EACH_ITEM (gauge, &gauges->all, struct gauge) {
        if (strcmp(gauges->frame->series[gauge->series].name, name) == 0)
            return gauge;
    }
    size_t count = JG_ITEM_COUNT(&gauges->all, struct gauge);
    int series = count < JG_MOST_GAUGES && name[0] ? jg_frame_add_own(gauges->frame, name) : -1;
    gauges->is_full |= series < 0;
    struct gauge fresh = {series, 0, NAN, NAN, NAN};
    return series < 0 ? NULL : jg_buffer_push(&gauges->all, &fresh, sizeof fresh);
}

static void widen(struct jg_own_gauges *gauges, struct gauge *gauge, double value)
{
    if (!isfinite(value) || value == gauge->value)
        return;
    gauge->low = jg_smaller(gauge->low, value);
    gauge->high = jg_larger(gauge->high, value);
    gauges->has_extremes = true;
}

static struct gauge *set(struct jg_own_gauges *gauges, const char *name, double value,
                         int64_t set_ns)
{
    struct gauge *gauge = find(gauges, name);
    gauges->settings++;
    if (!gauge)
        return NULL;
    widen(gauges, gauge, value);
    if (set_ns >= gauge->set_ns) {
        gauge->set_ns = set_ns;
        gauge->value = value;
        jg_frame_set(gauges->frame, gauge->series, jg_stored_double(value));
    }
    return gauge;
}

void jg_own_gauges_set(struct jg_own_gauges *gauges, const char *name, double value, int64_t set_ns)
{
    char cut[JG_GAUGE_NAME_BYTES];
    jg_marks_copy_name(cut, sizeof cut, name);
    jg_mask_text(cut);
    set(gauges, cut, value, set_ns);
}

void jg_own_gauges_read(struct jg_own_gauges *gauges, struct jg_marks_process *process)
{
    const struct jg_region *region = process->region;
    gauges->is_full |= jg_shared_get(&region->lost_gauges) != 0;
    int count = jg_untrusted_count(&region->gauge_count, JG_MOST_GAUGES);
    for (int i = 0; i < count; i++) {
        if ((size_t)i == JG_ITEM_COUNT(&process->gauges, struct known_gauge))
            jg_buffer_add(&process->gauges, &(struct known_gauge){0, -1, -1},
                          sizeof(struct known_gauge));
        if (process->gauges.failed)
            return;
        struct known_gauge *known = &JG_ITEMS(&process->gauges, struct known_gauge)[i];
        const struct jg_shared_gauge *shared = &region->gauges[i];
        struct known_gauge now = {jg_shared_get(&shared->set_ns), jg_shared_get(&shared->low),
                                  jg_shared_get(&shared->high)};
        if (now.set_ns == known->set_ns)
            continue;
        char name[JG_GAUGE_NAME_BYTES];
        jg_untrusted_copy(name, shared->name, sizeof name);
        jg_mask_text(name); /* Names that differ only in a secret are one series. */
        struct gauge *gauge =
            process->is_older
                ? NULL
                : set(gauges, name, jg_double_of(jg_shared_get(&shared->value)), now.set_ns);
        if (gauge && now.low != known->low)
            widen(gauges, gauge, jg_double_of(now.low));
        if (gauge && now.high != known->high)
            widen(gauges, gauge, jg_double_of(now.high));
        *known = now;
    }
}

void jg_own_gauges_add_extremes(struct jg_own_gauges *gauges, struct jg_writer *writer)
{
    if (!gauges->has_extremes)
        return;
    gauges->has_extremes = false;
    for (int side = 0; side < 2; side++) {
        JG_EACH_ITEM (gauge, &gauges->all, const struct gauge) {
            if (!isnan(gauge->low))
                jg_frame_set(gauges->frame, gauge->series,
                             jg_stored_double(side ? gauge->high : gauge->low));
        }
        jg_writer_add_frame(writer, gauges->frame, JG_WRITE_LATER);
    }
    JG_EACH_ITEM (gauge, &gauges->all, struct gauge) {
        gauge->low = gauge->high = NAN;
        jg_frame_set(gauges->frame, gauge->series, jg_stored_double(gauge->value));
    }
}
