#include "views/text/sparkline.h"

#include "analysis/digest/digest.h"

enum {
    LEVELS = 8
};

void jg_sparkline_draw(struct jg_buffer *out, const struct jg_style *style,
                       const struct jg_job *job, enum jg_metric metric, int indent, int width)
{
    static const char *const blocks[LEVELS] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[LEVELS] = {"_", ".", ",", "-", "=", "+", "*", "#"};
    const struct jg_track *track = jg_digest_track(job->lead_digest, metric, JG_TREE);
    if (isnan(track->high))
        return;
    /* A job that hardly computes should not look busy. */
    double top = jg_larger(track->high, metric == JG_CPU_CORES ? 1 : 0);
    jg_buffer_printf(out, "%*s", indent, "");
    double highs[JG_TRACK_BUCKETS];
    jg_track_outline(track, track->last_us, highs, width);
    jg_style_tone(out, style, JG_INFO);
    for (int i = 0; i < width; i++) {
        double part = top > 0 ? jg_smaller(jg_larger(highs[i] / top, 0), 1) : 0;
        int level = (int)(part * (LEVELS - 1) + 0.5);
        jg_buffer_add_text(out, isnan(highs[i]) ? " " : (style->unicode ? blocks : letters)[level]);
    }
    jg_style_tone(out, style, JG_PLAIN);
}
