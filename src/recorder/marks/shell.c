#include "recorder/marks/shell.h"

#include "base/text.h"
#include "recorder/marks/pairing.h"
#include "recorder/marks/process.h"

/* The sample that comes this long after a mark no longer stands for it. */
#define LATE_NS INT64_C(500000000)

enum {
    MOST_MARKS = 1024,
    MOST_WAITING = 8 * MOST_MARKS, /* begins and ends between two samples */
};

struct mark {
    bool is_begin;
    struct jg_span_row span; /* whose thread is the shell's pid */
    struct jg_lineage lineage;
};

static int64_t lateness_ns(const struct jg_span_row *span, int64_t read_ns)
{
    int64_t delay_ns = read_ns - span->start_ns;
    return delay_ns > LATE_NS ? delay_ns : 0;
}

void jg_shell_take(struct jg_shell *shell, const struct jg_received_mark *received,
                   struct jg_phase_table *table)
{
    const struct jg_mark_message *message = received->message;
    struct mark mark = {.is_begin = message->type == JG_MARK_BEGIN,
                        .span = {.thread = message->number,
                                 .parent = -1,
                                 .start_ns = message->time_ns,
                                 .end_ns = -1},
                        .lineage = jg_lineage_of_shell(message->number)};
    int strings = 0;
    JG_EACH_STRING (text, &received->strings) {
        if (strings++ == 0)
            jg_marks_copy_name(mark.span.name, sizeof mark.span.name, text);
        else if (!jg_lineage_parse(&mark.lineage, text, received->pid))
            jg_text_copy(mark.span.metadata, sizeof mark.span.metadata, text);
    }
    if (JG_ITEM_COUNT(&shell->waiting, struct mark) < MOST_WAITING)
        jg_buffer_add(&shell->waiting, &mark, sizeof mark);
    else
        table->lost_phases += mark.is_begin;
}

static void forget_ended(struct jg_shell *shell)
{
    size_t kept = 0;
    JG_EACH_ITEM (call, &shell->calls, struct jg_call) {
        struct jg_call *place = &JG_ITEMS(&shell->calls, struct jg_call)[kept];
        if (call->span.end_ns >= 0) {
            jg_call_release(call);
            continue;
        }
        if (place != call)
            *place = *call;
        kept++;
    }
    shell->calls.size = kept * sizeof(struct jg_call);
}

static bool is_inside_its_name(const struct jg_shell *shell, const struct jg_call *call)
{
    for (const struct jg_call *outer = call;
         (outer = jg_calls_find_serial(&shell->calls, outer->outer_serial));) {
        if (outer->span.end_ns < 0 && strcmp(outer->span.name, call->span.name) == 0)
            return true;
    }
    return false;
}

static void begin(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                  const struct mark *mark)
{
    if (JG_ITEM_COUNT(&shell->calls, struct jg_call) == MOST_MARKS)
        forget_ended(shell);
    if (JG_ITEM_COUNT(&shell->calls, struct jg_call) == MOST_MARKS ||
        !jg_buffer_reserve(&shell->calls, sizeof(struct jg_call))) {
        table->lost_phases++;
        return;
    }
    struct jg_call call = {.span = mark->span,
                           .lineage = mark->lineage,
                           .read_ns = tick->to_ns,
                           .serial = ++shell->serial};
    const struct jg_call *outer = jg_calls_find_outer(&shell->calls, &call);
    call.outer_serial = outer ? outer->serial : 0;
    call.is_repeat = is_inside_its_name(shell, &call);
    call.index = jg_phase_table_find(table, call.span.name, outer ? outer->index : -1);
    call.span.depth = outer ? outer->span.depth + 1 : 0;
    jg_call_find_scopes(&call, &shell->scopes);
    jg_scopes_read(&shell->scopes, tick);
    jg_call_begin(&call);
    jg_calls_introduce(&shell->calls, &call);
    shell->begun_us = tick->to_ns / 1000;
    struct jg_phase *phase = jg_phase_table_change(table, call.index);
    if (call.span.metadata[0])
        memcpy(phase->row.metadata, call.span.metadata, sizeof phase->row.metadata);
    jg_buffer_add(&shell->calls, &call, sizeof call);
}

/* Returns bits of enum jg_unknown_figure. */
static unsigned unknown_in(const struct jg_call *call, const struct jg_call_figures *figures)
{
    return (jg_known(figures->cpu_ns) ? 0U : JG_UNKNOWN_CPU) |
           (jg_known(figures->added_kib) ? 0U : JG_UNKNOWN_MEMORY) |
           (figures->lacks_gpus ? JG_UNKNOWN_GPU : 0U) |
           (call->has_unsure_end ? JG_UNKNOWN_TIME : 0U);
}

static bool end(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                const struct mark *closer)
{
    struct jg_call *call = jg_calls_find_ended(&shell->calls, closer->span.name, &closer->lineage);
    if (!call)
        return false;
    jg_call_end(call, &closer->lineage, closer->span.start_ns);
    struct jg_call_figures figures = jg_call_figures(call);
    int64_t wall_ns = call->span.end_ns - call->span.start_ns;
    struct jg_phase *phase = jg_phase_table_change(table, call->index);
    jg_phase_raise_peaks(phase, figures.peak_kib, figures.gpu_kib);
    phase->unknown |= unknown_in(call, &figures);
    shell->has_unattributed |= !jg_known(figures.cpu_ns) || !jg_known(figures.added_kib);
    struct jg_phase_row *row = &phase->row;
    row->count++;
    row->longest_ns = jg_max(row->longest_ns, wall_ns);
    if (!call->is_repeat) {
        int64_t late_ns = lateness_ns(&call->span, call->read_ns);
        row->wall_ns += wall_ns;
        row->cpu_ns = jg_saturated_sum(row->cpu_ns, jg_or(figures.cpu_ns, 0));
        row->added_kib += jg_or(figures.added_kib, 0);
        phase->unseen_ns += call->read_ns == tick->to_ns
                                ? jg_min(late_ns, wall_ns)
                                : late_ns + lateness_ns(&closer->span, tick->to_ns);
    }
    jg_phase_table_add_span(table, &call->span);
    return true;
}

static void list_open(struct jg_shell *shell, struct jg_phase_table *table,
                      const struct jg_tick *tick)
{
    JG_EACH_ITEM (call, &shell->calls, struct jg_call) {
        call->place = -1;
        if (call->span.end_ns >= 0)
            continue;
        jg_call_stay_open(call, tick->is_last);
        struct jg_call_figures figures = jg_call_figures(call);
        struct jg_phase *phase = jg_phase_table_change(table, call->index);
        phase->open_count++;
        phase->open_peak_kib = jg_max(phase->open_peak_kib, figures.peak_kib);
        phase->open_gpu_kib = jg_max(phase->open_gpu_kib, figures.gpu_kib);
        phase->open_unknown |= unknown_in(call, &figures);
        if (!call->is_repeat) {
            int64_t wall_ns = tick->to_ns - call->span.start_ns;
            phase->open_wall_ns += wall_ns;
            phase->open_cpu_ns = jg_saturated_sum(phase->open_cpu_ns, jg_or(figures.cpu_ns, 0));
            phase->open_unseen_ns += lateness_ns(&call->span, call->read_ns);
            phase->row.longest_ns = jg_max(phase->row.longest_ns, wall_ns);
        }
        const struct jg_call *outer = jg_calls_find_serial(&shell->calls, call->outer_serial);
        struct jg_span_row span = call->span;
        span.parent = outer ? outer->place : -1;
        call->place = jg_phase_table_add_open(table, &span);
    }
}

static bool apply_waiting(struct jg_shell *shell, struct jg_phase_table *table,
                          const struct jg_tick *tick)
{
    bool all_matched = true;
    JG_EACH_ITEM (mark, &shell->waiting, struct mark) {
        mark->span.start_ns =
            jg_clamp(jg_untrusted_difference(mark->span.start_ns, tick->origin_ns), 0, tick->to_ns);
        shell->was_late |= lateness_ns(&mark->span, tick->to_ns) > 0;
        if (mark->is_begin)
            begin(shell, table, tick, mark);
        else
            all_matched &= end(shell, table, tick, mark);
    }
    jg_buffer_clear(&shell->waiting);
    return all_matched;
}

/* A shell often ends with its last mark, and then no reading has its last command. */
static void report_usage(struct jg_shell *shell)
{
    JG_EACH_ITEM (mark, &shell->waiting, const struct mark) {
        for (int i = 0; i < mark->lineage.count; i++) {
            struct jg_marked_scope *scope =
                jg_scopes_look_up(&shell->scopes, mark->lineage.of[i].id);
            if (scope)
                jg_branch_report(&scope->branch, mark->lineage.of[i].usage);
        }
    }
}

static void follow_open(struct jg_shell *shell, const struct jg_tick *tick)
{
    JG_EACH_ITEM (call, &shell->calls, struct jg_call) {
        if (call->span.end_ns >= 0 || call->read_ns == tick->to_ns)
            continue;
        jg_call_follow(call, &shell->scopes, tick);
        if (!call->is_known_to_work && call->own.scope->branch.has_worked) {
            call->is_known_to_work = true;
            jg_calls_introduce(&shell->calls, call);
        }
    }
}

bool jg_shell_read(struct jg_shell *shell, struct jg_phase_table *table, const struct jg_tick *tick,
                   bool defers)
{
    forget_ended(shell);
    jg_scopes_sweep(&shell->scopes);
    report_usage(shell);
    jg_scopes_read(&shell->scopes, tick);
    JG_EACH_ITEM (call, &shell->calls, struct jg_call)
        jg_call_take_spikes(call);
    /* Deferred marks get no share of the peak that the job's end reveals: it is from any time. */
    bool all_matched = !shell->has_deferred || defers || apply_waiting(shell, table, tick);
    shell->has_deferred = defers;
    follow_open(shell, tick);
    all_matched &= defers || apply_waiting(shell, table, tick);
    list_open(shell, table, tick);
    return all_matched;
}

void jg_shell_free(struct jg_shell *shell)
{
    jg_buffer_free(&shell->waiting);
    jg_buffer_free(&shell->calls);
    jg_scopes_free(&shell->scopes);
}
