#include "views/model/code.h"

#include "analysis/code/places.h"
#include "base/text.h"

#define LEAST_TOLD_SHARE_OF_PEAK 0.1
#define LEAST_TOLD_UNPLACED_SHARE 0.3
/* A stack that is younger than this is told of without its age. */
#define LEAST_TOLD_AGE_SECONDS 0.5

enum {
    MOST_OTHER_BUILDERS = 2
};

void jg_describe_where(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_where *where = &job->outcome.where;
    if (!where->place.stack || where->source == JG_WHERE_RAISED ||
        where->source == JG_WHERE_STALLED)
        return;
    jg_text_add_printable(out, where->name[0] ? where->name : "Python", SIZE_MAX);
    jg_buffer_printf(out, " (pid %lld", (long long)where->place.pid);
    if (job->rank_count > 1 && jg_known(job->lead->rank))
        jg_buffer_printf(out, " of rank %lld", (long long)job->lead->rank);
    /* A process that crashes or kills itself does so in an instant, and so at a later line. */
    bool may_be_own_doing =
        job->outcome.kind == JG_OUTCOME_FAILURE || jg_signal_is_crash(job->outcome.signal) ||
        (job->outcome.kind == JG_OUTCOME_SIGNAL && !jg_known(job->outcome.stopped_us));
    bool is_loose = where->source == JG_WHERE_SAMPLED &&
                    (may_be_own_doing || where->age_seconds >= LEAST_TOLD_AGE_SECONDS);
    jg_buffer_add_byte(out, ')');
    if (where->threads > 1)
        jg_buffer_printf(out, " had %lld threads in your code. One", (long long)where->threads);
    jg_buffer_printf(out, " %s at %s",
                     where->source == JG_WHERE_CRASHED ? "crashed"
                     : is_loose                        ? "was last seen"
                                                       : "was",
                     jg_format_place(&job->code.table, where->place.stack).text);
    if (is_loose)
        jg_buffer_printf(out, ", %s before", jg_format_duration(where->age_seconds).text);
    if (where->grown_bytes > 0)
        jg_buffer_printf(out, ", and had grown by %s there",
                         jg_format_size(where->grown_bytes).text);
    jg_buffer_add_byte(out, '.');
}

static double bytes_of(const struct jg_growth_row *row)
{
    return (double)row->kib * JG_KIB;
}

void jg_describe_peak_lines(struct jg_buffer *out, const struct jg_job *job)
{
    const struct jg_code_peak *peak = &job->code.peak;
    const struct jg_stack_table *table = &job->code.table;
    const struct jg_rank *rank = &JG_ITEMS(&job->ranks, struct jg_rank)[peak->rank];
    JG_AUTO_BUFFER whose = {0};
    if (job->rank_count > 1)
        jg_text_add_printable(&whose, jg_rank_label(rank).text, SIZE_MAX);
    bool has_place = peak->place.stack && bytes_of(&peak->place) >= JG_LEAST_TOLD_BYTES;
    if (has_place) {
        jg_buffer_printf(out, "%s%speaked at %s, and grew by %s there", jg_buffer_text(&whose),
                         whose.size ? ", the largest, " : "Memory ",
                         jg_format_place(table, peak->place.stack).text,
                         jg_format_size(bytes_of(&peak->place)).text);
        if (peak->place.processes > 1)
            jg_buffer_printf(out, " in %lld processes", (long long)peak->place.processes);
        jg_buffer_add_byte(out, '.');
    }
    JG_AUTO_BUFFER others = {0};
    int told = 0;
    double told_bytes = 0;
    JG_EACH_ITEM (builder, &peak->builders, const struct jg_growth_row) {
        if (told == MOST_OTHER_BUILDERS || !builder->stack ||
            bytes_of(builder) <
                jg_larger(JG_LEAST_TOLD_BYTES, LEAST_TOLD_SHARE_OF_PEAK * peak->bytes) ||
            (has_place &&
             jg_stack_place(table, builder->stack) == jg_stack_place(table, peak->place.stack)))
            continue;
        jg_buffer_printf(&others, "%s by %s at %s", told++ ? ", and" : "",
                         jg_format_size(bytes_of(builder)).text,
                         jg_format_place(table, builder->stack).text);
        told_bytes += bytes_of(builder);
    }
    /* Alone, a small line would pass for the cause. */
    if (!has_place && !(told > 0 && told_bytes >= peak->bytes / 2))
        return;
    if (!has_place)
        jg_buffer_printf(out, "%s%s grew%s.", whose.size ? whose.data : "Memory",
                         whose.size ? ", the largest," : "", others.data);
    else if (told > 0)
        jg_buffer_printf(out, " It had grown%s.", others.data);
    double unplaced_bytes = peak->bytes;
    JG_EACH_ITEM (builder, &peak->builders, const struct jg_growth_row)
        unplaced_bytes -= bytes_of(builder);
    if (unplaced_bytes >= jg_larger(JG_LEAST_TOLD_BYTES, LEAST_TOLD_UNPLACED_SHARE * peak->bytes) ||
        !has_place)
        jg_buffer_printf(out, " The samples show no line for %s of the peak.",
                         jg_format_size(jg_larger(unplaced_bytes, 0)).text);
}

static int most_active_first(const void *a, const void *b)
{
    const struct jg_timed_place *const *one = a, *const *other = b;
    int order = JG_COMPARE((*other)->active_seconds, (*one)->active_seconds);
    return order ? order : JG_COMPARE(*one, *other);
}

struct jg_table jg_table_of_places(const struct jg_job *job, size_t most_rows, double least_share)
{
    static const struct jg_column columns[] = {
        JG_LONG_TEXT("Line", 0),
        JG_NUMBER("Time", 0, jg_format_duration),
        JG_NUMBER("Share", 1, jg_format_percent),
        JG_NUMBER("Waiting", 2, jg_format_percent),
        JG_NUMBER("CPU time", 3, jg_format_duration),
        JG_NUMBER("GPU idle", 0, jg_format_duration),
        {0},
    };
    struct jg_table table = {.columns = columns};
    JG_AUTO_BUFFER order = {0};
    double all = 0;
    JG_EACH_ITEM (place, &job->places, const struct jg_timed_place) {
        jg_buffer_add(&order, &place, sizeof(const struct jg_timed_place *));
        all += place->active_seconds;
    }
    jg_buffer_sort(&order, sizeof(const struct jg_timed_place *), most_active_first);
    JG_EACH_ITEM (item, &order, const struct jg_timed_place *) {
        const struct jg_timed_place *place = *item;
        if (jg_table_count(&table) == most_rows || !(place->active_seconds > least_share * all))
            break;
        double active = place->active_seconds;
        jg_table_add_row(&table, place - JG_ITEMS(&job->places, struct jg_timed_place), JG_PLAIN,
                         "");
        jg_table_add_text(&table, jg_format_place(&job->code.table, place->place.stack).text);
        JG_TABLE_ADD(&table, active, 100 * active / all,
                     (double)(int)(100.5 - 100 * jg_smaller(jg_running_seconds(place) / active, 1)),
                     place->cpu_seconds, place->gpu_idle_seconds * active / place->seconds);
    }
    return table;
}
