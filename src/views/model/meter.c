#include "views/model/meter.h"

#include <stdio.h>

#include "base/number.h"
#include "base/text.h"

#define DOUBTFUL_SHARE 0.8
#define BAD_SHARE 0.95

struct jg_meter jg_meter_of(const char *label, const char *statistic, struct jg_label value,
                            enum jg_hue hue)
{
    struct jg_meter meter = {.statistic = statistic,
                             .value = value,
                             .share = NAN,
                             .peak_share = NAN,
                             .hue = hue,
                             .metric = JG_METRIC_COUNT};
    jg_text_copy(meter.label, sizeof meter.label, label);
    return meter;
}

void jg_meter_set_limit(struct jg_meter *meter, double used, double limit,
                        struct jg_label (*format)(double value))
{
    if (!(limit > 0) || isnan(used))
        return;
    snprintf(meter->limit, sizeof meter->limit, "of %s", format(limit).text);
    meter->share = used / limit;
    meter->tone = meter->share >= BAD_SHARE        ? JG_BAD
                  : meter->share >= DOUBTFUL_SHARE ? JG_DOUBTFUL
                                                   : JG_PLAIN;
}

void jg_meter_add_detail(struct jg_meter *meter, const char *format, ...)
{
    char clause[sizeof meter->details];
    JG_FORMAT_INTO(clause, format);
    size_t used = strlen(meter->details);
    if (used + strlen(", ") + strlen(clause) < sizeof meter->details)
        memcpy(stpcpy(meter->details + used, used ? ", " : ""), clause, strlen(clause) + 1);
}

void jg_meters_add(struct jg_buffer *meters, const struct jg_meter *meter)
{
    jg_buffer_add(meters, meter, sizeof *meter);
}

struct jg_meter_text jg_meter_text(const struct jg_meter *meter, bool has_bar)
{
    struct jg_meter_text all;
    char percent[32] = "";
    bool has_limit = meter->limit[0] && (has_bar || !meter->limit_is_for_scale);
    if (meter->shows_percent && has_limit && !has_bar)
        snprintf(percent, sizeof percent, " (%.0f%%)", 100 * meter->share);
    snprintf(all.text, sizeof all.text, "%.24s%s%s%s%s%s%s", meter->statistic,
             *meter->statistic ? " " : "", meter->value.text, has_limit ? " " : "",
             has_limit ? meter->limit : "", percent,
             has_limit && meter->limit_is_for_scale ? " (machine)" : "");
    return all;
}
