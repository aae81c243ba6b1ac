#include "options/top.h"

#include "options/part.h"

const struct jg_option jg_top_pid_option = {"pid", 'p', "PID",
                                            "Watch this process and its descendants, whether or\n"
                                            "not they are being recorded"};
const struct jg_option jg_top_refresh_option = {"interval", 'i', "SECONDS",
                                                "Time between updates, from 0.1. By default 1"};

static const struct jg_option *const options[] = {&jg_top_pid_option, &jg_top_refresh_option, NULL};

const struct jg_command jg_top_command = {
    .name = "top",
    .operands = "[PATH]",
    .summary = "Watch a job in the terminal, live or finished",
    .details = "PATH is a recording, or a folder, whose latest job is followed with all its\n"
               "ranks. By default it is $JOBGAUGE_DIR or ./jobgauge-runs. Press ? for the keys.\n",
    .options = options,
    .examples = "  jobgauge top\n"
                "  jobgauge top /scratch/me/runs\n"
                "  jobgauge top --pid \"$(pgrep -of train.py)\"\n",
    .packages = "libncurses-dev (ncurses-devel with dnf, ncurses with conda)",
    .run = jg_part_become,
};
