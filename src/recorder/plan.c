#include "recorder/plan.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/secrets.h"
#include "base/text.h"
#include "recorder/marks/inbox.h"
#include "recorder/outfile.h"
#include "recording/place.h"

enum {
    LONGEST_COMMAND_BYTES = JG_LARGEST_PAYLOAD / 2
};

void jg_plan_init(struct jg_plan *plan, const struct jg_settings *settings, const char *mode)
{
    *plan = (struct jg_plan){.settings = settings,
                             .target = {.watcher_pid = getpid(), .reaped_fd = -1, .events_fd = -1},
                             .inbox_fd = -1,
                             .pusher_fd = -1,
                             .logger_fd = -1,
                             .inbox_room = jg_inbox_room(),
                             .command_output_fd = -1};
    struct jg_start *start = &plan->start;
    jg_fields_reset(jg_start_fields, start);
    start->unix_us = jg_clock_us(CLOCK_REALTIME);
    start->interval_us = settings->interval_us;
    start->without_stacks = settings->without_stacks ? 1 : JG_UNKNOWN;
    jg_text_copy(start->mode, sizeof start->mode, mode);
    jg_text_copy(start->version, sizeof start->version, JG_VERSION);

    unsigned long long random[2] = {(unsigned long long)start->unix_us << 22 ^
                                        (unsigned long long)getpid(),
                                    (unsigned long long)jg_now_us()};
    (void)!getrandom(random, sizeof random, GRND_NONBLOCK);
    snprintf(start->id, sizeof start->id, "%012llx", random[0] & 0xffffffffffffULL);
    /* A process that we attach to has no way to learn it. */
    if (strcmp(mode, "attach") != 0 && !settings->only_measures)
        snprintf(plan->marks_address, sizeof plan->marks_address, "%.12s.%016llx", start->id,
                 random[1]);
    const char *enclosing = getenv("JOBGAUGE_RUN_ID");
    jg_text_copy(start->enclosing_id, sizeof start->enclosing_id, enclosing ? enclosing : "");
    struct utsname system;
    if (uname(&system) == 0)
        jg_text_copy(start->host, sizeof start->host, system.nodename);

    if (settings->output)
        jg_buffer_add_text(&plan->path, settings->output);
    else if (!settings->stores_nothing)
        jg_new_recording_path(start, jg_folder_choose(), &plan->path);
}

void jg_plan_add_word(struct jg_plan *plan, const char *word)
{
    struct jg_buffer *command = &plan->start.command;
    if (plan->command_is_cut)
        return;
    jg_buffer_add(command, word, strlen(word) + 1);
    if (command->size <= LONGEST_COMMAND_BYTES)
        return;
    /* Before the cut, which could take away the part by which a secret is known. */
    jg_mask_buffer(command, 0);
    command->size = command->size > LONGEST_COMMAND_BYTES ? LONGEST_COMMAND_BYTES : command->size;
    jg_buffer_add(command, "...", sizeof "...");
    plan->command_is_cut = true;
}

void jg_plan_list_variables(const struct jg_plan *plan, struct jg_buffer *variables)
{
    char folder[PATH_MAX];
    bool relative = jg_buffer_text(&plan->path)[0] != '/' && getcwd(folder, sizeof folder);
    jg_buffer_add_string(variables, "JOBGAUGE_RECORDING=%s%s%s", relative ? folder : "",
                         relative ? "/" : "", jg_buffer_text(&plan->path));
    jg_buffer_add_string(variables, "JOBGAUGE_RUN_ID=%s", plan->start.id);
}

void jg_plan_free(struct jg_plan *plan)
{
    jg_buffer_free(&plan->start.command);
    jg_buffer_free(&plan->path);
    jg_buffer_free(&plan->logging_variable);
    jg_buffer_free(&plan->gpus);
}
