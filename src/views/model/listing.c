#include "views/model/listing.h"

#include <time.h>

#include "base/clock.h"
#include "views/model/sentences.h"

enum {
    COMMAND_CHARACTERS = 32
};

struct jg_table jg_listing_begin(void)
{
    static const struct jg_column columns[] = {
        JG_TEXT("Started", 0),       JG_TEXT("Outcome", 0),
        JG_NUMBER("Time", 0, NULL),  JG_NUMBER("Memory", 0, NULL),
        JG_NUMBER("Cores", 0, NULL), JG_TEXT("Command", 0),
        JG_TEXT("Recording", 0),     {0},
    };
    return (struct jg_table){.columns = columns};
}

static void add_start(struct jg_table *table, int64_t unix_us)
{
    time_t seconds = unix_us / JG_SECOND;
    struct tm local;
    char text[64] = "unknown";
    if (jg_known(unix_us) && localtime_r(&seconds, &local))
        strftime(text, sizeof text, "%Y-%m-%d %H:%M", &local);
    jg_table_add_text(table, text);
}

void jg_listing_add(struct jg_table *table, const struct jg_job *job)
{
    enum jg_outcome_kind kind = job->outcome.kind;
    bool has_status = kind == JG_OUTCOME_SIGNAL ||
                      (kind == JG_OUTCOME_FAILURE && jg_known(job->outcome.exit_code));
    jg_table_add_row(table, (int64_t)jg_table_count(table), JG_PLAIN, "");
    add_start(table, job->details.start->unix_us);
    /* The kinds go by their names in JSON, which are single words to grep for. */
    jg_table_add_cell(table, NAN, "%s%s",
                      has_status ? jg_format_outcome(&job->outcome).text : jg_outcome_names[kind],
                      job->damaged_count > 0 ? " (damaged)" : "");
    jg_table_add_text(table, jg_format_duration(job->totals.run_seconds).text);
    jg_table_add_text(table, jg_format_size(job->totals.tree.peak_bytes).text);
    jg_table_add_text(table, jg_format_cores(job->totals.tree.mean_cores).text);
    JG_AUTO_BUFFER text = {0};
    if (job->lead->allocation.job_id[0])
        jg_buffer_printf(&text, "[%.20s] ", job->lead->allocation.job_id);
    jg_describe_command(&text, job->details.start, COMMAND_CHARACTERS);
    jg_table_add_text(table, jg_buffer_text(&text));
    jg_buffer_clear(&text);
    jg_describe_recordings(&text, job);
    jg_table_add_text(table, jg_buffer_text(&text));
}
