#include "collect/survey.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/gpu/poller.h"

static const struct jg_collector *const collectors[] = {&jg_host_collector, &jg_cgroup_collector,
                                                        &jg_headroom_collector, &jg_gpu_collector};

static void take_note(void *context, const char *topic, const char *text)
{
    (void)topic;
    struct jg_survey *survey = context;
    JG_EACH_STRING (note, &survey->notes) {
        if (strcmp(note, text) == 0)
            return;
    }
    jg_buffer_add_string(&survey->notes, "%s", text);
}

static void take_gpu(void *context, const struct jg_gpu_record *record)
{
    jg_gpu_records_keep(&((struct jg_survey *)context)->gpus, record);
}

struct jg_survey *jg_survey_new(pid_t pid, const struct jg_given_limits *given,
                                struct jg_gpu_options gpus)
{
    struct jg_survey *survey = calloc(1, sizeof *survey);
    if (!survey)
        return NULL;
    survey->started_us = jg_now_us();
    jg_resources_find(&survey->resources, pid, given);
    JG_EACH_STRING (complaint, &survey->resources.environment.complaints)
        take_note(survey, "environment", complaint);
    survey->target = (struct jg_target){.resources = &survey->resources,
                                        .keeps_totals = true,
                                        .gpus = gpus,
                                        .note = take_note,
                                        .warn = take_note,
                                        .describe_gpu = take_gpu,
                                        .context = survey};
    for (size_t i = 0; i < JG_COUNT(collectors); i++) {
        struct jg_error error;
        survey->states[i] = collectors[i]->open(&survey->target, &survey->frame, &error);
        if (!survey->states[i])
            take_note(survey, collectors[i]->name, error.text);
    }
    return survey;
}

void jg_survey_sample(struct jg_survey *survey, int64_t patience_us)
{
    survey->frame.patience_us = patience_us;
    survey->frame.time_us = jg_now_us() - survey->started_us;
    for (size_t i = 0; i < JG_COUNT(collectors); i++) {
        if (survey->states[i])
            collectors[i]->sample(survey->states[i], &survey->frame, true);
    }
}

double jg_survey_value(const struct jg_survey *survey, enum jg_metric metric, const char *device)
{
    return jg_frame_value(&survey->frame, jg_frame_find_on(&survey->frame, metric, device));
}

void jg_survey_free(struct jg_survey **survey)
{
    /* The polling thread reads the target, and may yet wake for a poll that was asked of it. */
    if (!*survey || jg_gpu_poller_is_needed())
        return;
    for (size_t i = 0; i < JG_COUNT(collectors); i++) {
        if ((*survey)->states[i])
            collectors[i]->close((*survey)->states[i]);
    }
    jg_resources_free(&(*survey)->resources);
    jg_buffer_free(&(*survey)->notes);
    jg_buffer_free(&(*survey)->gpus);
    free(*survey);
    *survey = NULL;
}

int jg_survey_leave_if_stuck(int exit_code)
{
    if (jg_gpu_poller_busy_us() > 0)
        _exit(exit_code);
    return exit_code;
}
