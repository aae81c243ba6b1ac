/* The totals of each phase and function, with those that are open marked. */
#include "top/snapshot/parts.h"

static const struct jg_column columns[] = {
    {"Phase", JG_COLUMN_LONG_TEXT, 0}, {"Calls", JG_COLUMN_NUMBER, 1},
    {"Time", JG_COLUMN_NUMBER, 0},     {"", JG_COLUMN_BAR, 5},
    {"Longest", JG_COLUMN_NUMBER, 6},  {"CPU time", JG_COLUMN_NUMBER, 3},
    {"Peak", JG_COLUMN_NUMBER, 0},     {"GPU peak", JG_COLUMN_NUMBER, 4},
    {"Now", JG_COLUMN_TEXT, 2},        {NULL, JG_COLUMN_TEXT, 0},
};

static bool is_open(const struct jg_stage *stage, const char *name)
{
    JG_EACH_ITEM (span, &stage->job->summary.digest->marks.open, const struct jg_span_row) {
        if (span->end_ns < 0 && strcmp(span->name, name) == 0)
            return stage->snapshot->is_running;
    }
    return false;
}

void jg_stage_phases(const struct jg_stage *stage)
{
    const struct jg_summary *summary = &stage->job->summary;
    struct jg_sheet *sheet = &stage->snapshot->phases;
    sheet->columns = columns;
    sheet->remark = stage->count > 1 ? "Calls and times are sums over the ranks" : NULL;
    JG_AUTO_BUFFER list = {0};
    jg_mark_log_list(summary->marks, &list);
    JG_EACH_ITEM (phase, &list, const struct jg_listed_phase) {
        const struct jg_phase_row *row = phase->row;
        char guide[JG_GUIDE_LEVELS + 1] = "";
        memset(guide, ' ', (size_t)jg_clamp(phase->depth, 0, JG_GUIDE_LEVELS));
        double seconds = jg_real(row->wall_ns) / 1e9;
        bool open = is_open(stage, row->name);
        jg_sheet_row(sheet, row->index, open ? JG_GOOD : JG_PLAIN, guide);
        jg_sheet_text(sheet, row->name[0] ? row->name : "(others)");
        jg_sheet_cell(sheet, jg_real(row->count), "%lld", (long long)row->count);
        jg_sheet_duration(sheet, seconds);
        jg_sheet_bar(sheet, seconds / summary->wall_seconds / (double)stage->count);
        jg_sheet_duration(sheet, jg_real(row->longest_ns) / 1e9);
        jg_sheet_duration(sheet, jg_real(row->cpu_ns) / 1e9);
        jg_sheet_size(sheet, jg_phase_peak_bytes(row, summary));
        jg_sheet_size(sheet, row->gpu_peak_kib > 0 ? (double)row->gpu_peak_kib * JG_KIB : NAN);
        jg_sheet_text(sheet, open ? "open" : "");
    }
}
