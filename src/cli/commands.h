/* The commands of `jobgauge`: each is a file in cli/commands, and is listed in main.c. */
#pragma once

#include "options/command.h"

extern const struct jg_command jg_run_command, jg_attach_command, jg_report_command,
    jg_stacks_command, jg_list_command, jg_export_command, jg_compare_command, jg_check_command,
    jg_info_command, jg_monitor_command, jg_mark_command, jg_record_command, jg_completion_command,
    jg_manual_command, jg_time_command, jg_log_command;
