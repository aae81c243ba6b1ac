#include "cli/commands.h"

#include "options/push.h"
#include "options/serve.h"
#include "options/top.h"

const struct jg_command *const jg_commands[] = {
    &jg_run_command,
    &jg_attach_command,
    &jg_monitor_command,
    &jg_info_command,
    &jg_report_command,
    &jg_list_command,
    &jg_compare_command,
    &jg_check_command,
    &jg_export_command,
    &jg_mark_command,
    &jg_top_command,
    &jg_serve_command,
    &jg_push_command,
    &jg_completion_command,
    /* Hidden */
    &jg_record_command,
    &jg_manual_command,
    NULL,
};
