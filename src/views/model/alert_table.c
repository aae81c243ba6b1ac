/* The table of a job's alerts. */
#include "base/clock.h"
#include "views/model/sentences.h"
#include "views/model/tables.h"

struct jg_table jg_table_of_alerts(const struct jg_job *job)
{
    static const struct jg_column columns[] = {
        JG_NUMBER("At", 0, jg_format_duration),
        JG_NUMBER("Rank", 0, jg_format_count),
        JG_TEXT("Level", 0),
        JG_TEXT("Alert", 0),
        JG_LONG_TEXT("Message", 0),
        {0},
    };
    struct jg_table table = {.columns = columns};
    JG_EACH_ITEM (alert, &job->alerts, const struct jg_alert) {
        JG_AUTO_BUFFER message = {0};
        jg_describe_alert(&message, alert);
        jg_table_add_row(&table, (int64_t)jg_table_count(&table), jg_alert_tone(alert), "");
        JG_TABLE_ADD(&table, jg_seconds(alert->time_us),
                     job->rank_count > 1 ? jg_real(alert->rank) : NAN);
        jg_table_add_text(&table, alert->level);
        jg_table_add_text(&table, alert->name);
        jg_table_add_text(&table, jg_buffer_text(&message));
    }
    return table;
}
