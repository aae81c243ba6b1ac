/* What the model says of how something should look. Each view has its own colours for these. */
#pragma once

enum jg_tone {
    JG_PLAIN,
    JG_BOLD,
    JG_FAINT,
    JG_GOOD,
    JG_DOUBTFUL,
    JG_BAD,
    JG_INFO
};

/* The colour of a resource's bars and charts. */
enum jg_hue {
    JG_HUE_MEMORY,
    JG_HUE_CPU,
    JG_HUE_GPU,
    JG_HUE_OTHER
};

/* Which figures to show of a job that is running. */
enum jg_period {
    JG_WHOLE_RUN, /* means, peaks and totals */
    JG_NOW        /* those of the latest sample */
};
