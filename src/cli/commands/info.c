/* `jobgauge info`: prints the job's allocation, and what can be measured on this machine. */
#include <limits.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/limits.h"
#include "cli/reading.h"
#include "cli/stack_access.h"
#include "cli/system_limits.h"
#include "collect/allocation/squeue.h"
#include "collect/cgroup/memory.h"
#include "collect/survey.h"
#include "options/console.h"
#include "views/export/reference.h"
#include "views/json/parts.h"
#include "views/text/style.h"

enum {
    PATIENCE_MS = 5000
};

static const struct jg_option pid_option = {"pid", 'p', "PID",
                                            "Describe the job that this process is in"};
static const struct jg_option metrics_option = {"metrics", 0, NULL,
                                                "Only list the metrics that a recording may hold"};
static const struct jg_option *const options[] = {
    &jg_json_option, &pid_option, &jg_memory_limit_option, &jg_time_limit_option, &jg_gpus_option,
    &metrics_option, NULL};

struct gap {
    const char *name;
    const char *reason;
};

static void add_gap(struct jg_buffer *gaps, bool is_missing, const char *name, const char *reason)
{
    if (is_missing)
        jg_buffer_add(gaps, &(struct gap){name, reason}, sizeof(struct gap));
}

static bool lacks(const struct jg_survey *survey, enum jg_metric metric)
{
    return isnan(jg_survey_value(survey, metric, jg_scope_names[JG_CGROUP]));
}

static bool lacks_own_file(const char *name)
{
    JG_AUTO_CLOSE fd = jg_open("%s/proc/self/%s", jg_process_root(), name);
    return fd < 0;
}

static bool has_counters(const struct jg_survey *survey)
{
    JG_EACH_ITEM (gpu, &survey->gpus, const struct jg_gpu_record) {
        if (gpu->counters[0])
            return true;
    }
    return false;
}

static void find_gaps(struct jg_buffer *gaps, const struct jg_survey *survey,
                      const struct jg_stack_access *stacks, const char *time_failure)
{
    const struct jg_allocation *allocation = &survey->resources.allocation;
    const struct jg_cgroup_limits *cgroups = &survey->resources.cgroups;
    const char *no_group = cgroups->places.missing ? cgroups->places.missing
                           : !cgroups->job[JG_MEMORY_CONTROLLER].version
                               ? "the process is in no memory cgroup of its own"
                               : NULL;
    add_gap(gaps, !jg_known(allocation->memory_bytes), "memory limit",
            "no cgroup, scheduler or /proc/meminfo gives one; give --memory-limit");
    add_gap(gaps, !jg_known(allocation->centicores), "CPU limit",
            "no cgroup or scheduler sets one");
    add_gap(gaps, !jg_known(allocation->ends_unix_us), "time limit",
            time_failure ? time_failure : "no scheduler sets one; give --time-limit");
    add_gap(gaps, lacks(survey, JG_MEMORY), "cgroup memory and page cache",
            no_group ? no_group
                     : "its memory.stat is missing: the controller is off for this group");
    add_gap(gaps, lacks(survey, JG_CPU_TIME), "cgroup CPU time",
            "the process is in no CPU cgroup of its own");
    add_gap(gaps, lacks(survey, JG_CPU_PERIODS), "CPU throttling",
            cgroups->quota_group.version ? "the quota's cpu.stat is missing"
                                         : "there is no CPU quota");
    add_gap(gaps, lacks(survey, JG_MEMORY_PRESSURE), "pressure (PSI)",
            cgroups->job[JG_PRESSURE_CONTROLLER].version
                ? "the kernel has it switched off (boot with psi=1)"
                : "it needs a cgroup of version 2");
    add_gap(gaps, survey->gpus.size == 0, "GPUs", "no driver shows one that this job may use");
    add_gap(gaps, survey->gpus.size > 0 && !has_counters(survey), "SM occupancy",
            "it needs an NVIDIA card from Hopper on, or a running DCGM host engine");
    add_gap(gaps, lacks_own_file("io"), "I/O",
            "this kernel does not count the I/O of each process");
    add_gap(gaps, lacks_own_file("pagemap"), "copy-on-write", "this kernel shows no page tables");
    add_gap(gaps, !stacks->by_run, "Python stacks", jg_stack_access_lack(stacks));
}

/* The recorder's series, and the kernel's own totals, which other tools show. */
static void put_cgroup(struct jg_json *json, const struct jg_survey *survey)
{
    const struct jg_cgroup *group = &survey->resources.cgroups.job[JG_MEMORY_CONTROLLER];
    JG_AUTO_BUFFER text = {0};
    struct jg_cgroup_memory memory = jg_parse_memory_stat(
        jg_cgroup_text(group, "memory.stat", "memory.stat", &text), group->version);
    jg_json_open(json, "cgroup", '{');
    jg_json_integer(json, "version", group->version ? group->version : JG_UNKNOWN);
    jg_json_integer(json, "usage_bytes",
                    jg_cgroup_number(group, "memory.usage_in_bytes", "memory.current"));
    jg_json_integer(json, "peak_bytes",
                    jg_cgroup_number(group, "memory.max_usage_in_bytes", "memory.peak"));
    jg_json_integer(json, "anonymous_bytes", memory.anonymous);
    jg_json_integer(json, "file_bytes", memory.files);
    jg_json_integer(json, "mapped_bytes", memory.mapped);
    for (int i = 0; i < survey->frame.count; i++) {
        if (survey->frame.series[i].scope == JG_CGROUP)
            jg_json_number(json, survey->frame.series[i].name, jg_frame_value(&survey->frame, i));
    }
    jg_json_close(json, '}');
}

static void put_json(struct jg_buffer *out, const struct jg_survey *survey,
                     const struct jg_shown_limits *limits, const struct jg_stack_access *stacks,
                     const struct jg_buffer *gaps)
{
    struct jg_json json = {.out = out, .indented = true};
    jg_json_open(&json, NULL, '{');
    jg_json_name(&json, "job_id", survey->resources.allocation.job_id);
    jg_json_integer(&json, "rank", survey->resources.allocation.rank);
    jg_json_allocation(&json, &survey->resources.allocation, NULL);
    jg_shown_limits_put_json(&json, limits);
    put_cgroup(&json, survey);
    jg_json_open(&json, "gpus", '[');
    JG_EACH_ITEM (gpu, &survey->gpus, const struct jg_gpu_record) {
        jg_json_open(&json, NULL, '{');
        jg_json_gpu_identity(&json, gpu, jg_survey_value(survey, JG_MEMORY_TOTAL, gpu->device));
        jg_json_number(&json, "used_memory_bytes", jg_survey_value(survey, JG_MEMORY, gpu->device));
        jg_json_close(&json, '}');
    }
    jg_json_close(&json, ']');
    jg_stack_access_put_json(&json, stacks);
    jg_json_open(&json, "unavailable", '[');
    JG_EACH_ITEM (gap, gaps, const struct gap) {
        jg_json_open(&json, NULL, '{');
        jg_json_string(&json, "name", gap->name);
        jg_json_string(&json, "reason", gap->reason);
        jg_json_close(&json, '}');
    }
    jg_json_close(&json, ']');
    jg_json_open(&json, "notes", '[');
    JG_EACH_STRING (note, &survey->notes)
        jg_json_string(&json, NULL, note);
    jg_json_close(&json, ']');
    jg_json_close(&json, '}');
}

/* Each line is a string of `lines`, so that what came from the environment is made printable. */
static void describe_allocation(struct jg_buffer *lines, const struct jg_survey *survey)
{
    const struct jg_allocation *allocation = &survey->resources.allocation;
    if (allocation->scheduler[0] || allocation->job_id[0])
        jg_buffer_add_string(lines, "Job      %s%s%s", jg_scheduler_title(allocation->scheduler),
                             allocation->scheduler[0] && allocation->job_id[0] ? " " : "",
                             allocation->job_id);
    if (jg_known(allocation->rank) && jg_known(allocation->ranks))
        jg_buffer_add_string(lines, "Rank     %lld of %lld", (long long)allocation->rank,
                             (long long)allocation->ranks);
    else if (jg_known(allocation->rank))
        jg_buffer_add_string(lines, "Rank     %lld", (long long)allocation->rank);
    if (jg_known(allocation->memory_bytes))
        jg_buffer_add_string(
            lines, "Memory   %s (%s), %s in use",
            jg_format_size(jg_real(allocation->memory_bytes)).text, allocation->memory_source,
            jg_format_size(jg_survey_value(survey, JG_MEMORY, jg_scope_names[JG_ALLOCATION])).text);
    if (allocation->swap_bytes > 0)
        jg_buffer_add_string(lines, "Swap     %s",
                             jg_format_size(jg_real(allocation->swap_bytes)).text);
    if (jg_known(allocation->centicores))
        jg_buffer_add_string(lines, "CPU      %g cores (%s)", jg_real(allocation->centicores) / 100,
                             allocation->cpus_source);
    double left = jg_seconds(allocation->ends_unix_us) - jg_seconds(jg_clock_us(CLOCK_REALTIME));
    if (jg_known(allocation->ends_unix_us))
        jg_buffer_add_string(lines, "Time     %s (%s), %s left",
                             jg_format_duration(jg_seconds(allocation->time_us)).text,
                             allocation->time_source, jg_format_duration(jg_larger(left, 0)).text);
    JG_EACH_ITEM (gpu, &survey->gpus, const struct jg_gpu_record)
        jg_buffer_add_string(
            lines, "GPU %-4s %s, %s (%s), %s in use", gpu->device + strlen("gpu"), gpu->name,
            gpu->is_unified == 1
                ? "unified memory"
                : jg_format_size(jg_survey_value(survey, JG_MEMORY_TOTAL, gpu->device)).text,
            gpu->uuid, jg_format_size(jg_survey_value(survey, JG_MEMORY, gpu->device)).text);
    if (allocation->cgroup[0])
        jg_buffer_add_string(
            lines, "Cgroup   %s%s", allocation->cgroup,
            allocation->kills_whole_group == 1 ? ", which an OOM kill ends as a whole" : "");
}

static void put_section(struct jg_buffer *out, const char *title, const struct jg_buffer *lines)
{
    if (lines->size > 0)
        jg_buffer_printf(out, "%s%s\n", out->size ? "\n" : "", title);
    JG_EACH_STRING (line, lines)
        jg_style_paragraph(out, &(struct jg_style){0}, line);
}

static void put_text(struct jg_buffer *out, const struct jg_survey *survey,
                     const struct jg_shown_limits *limits, const struct jg_stack_access *stacks,
                     const struct jg_buffer *gaps)
{
    JG_AUTO_BUFFER lines = {0};
    describe_allocation(&lines, survey);
    put_section(out, "Allocation", &lines);

    jg_buffer_clear(&lines);
    jg_shown_limits_describe(&lines, limits);
    put_section(out, "Other limits", &lines);

    jg_buffer_clear(&lines);
    jg_buffer_add_string(&lines, "Memory, CPU time, faults and threads of the process tree");
    if (!lacks(survey, JG_MEMORY))
        jg_buffer_add_string(&lines, "The cgroup's memory, page cache and shared memory");
    if (!lacks(survey, JG_CPU_PERIODS))
        jg_buffer_add_string(&lines, "CPU throttling");
    if (!lacks(survey, JG_MEMORY_PRESSURE))
        jg_buffer_add_string(&lines, "Pressure on CPU, memory and storage");
    if (survey->gpus.size > 0)
        jg_buffer_add_string(&lines, "GPU memory, utilisation and power%s",
                             has_counters(survey) ? "; SM occupancy and the other precise metrics"
                                                  : "");
    put_section(out, "Measured here", &lines);

    jg_buffer_clear(&lines);
    jg_stack_access_describe(&lines, stacks);
    put_section(out, "Python stacks", &lines);

    jg_buffer_clear(&lines);
    JG_EACH_ITEM (gap, gaps, const struct gap)
        jg_buffer_add_string(&lines, "%s: %s", gap->name, gap->reason);
    put_section(out, "Unknown here", &lines);
    put_section(out, "Notes", &survey->notes);
}

static int list_metrics(const struct jg_arguments *arguments)
{
    JG_AUTO_BUFFER out = {0};
    if (jg_arguments_get(arguments, &jg_json_option))
        jg_view_metrics_json(&(struct jg_json){.out = &out, .indented = true});
    else
        jg_view_metrics_table(&out);
    return jg_print(&out);
}

static int info(const struct jg_arguments *arguments)
{
    if (jg_arguments_get(arguments, &metrics_option))
        return list_metrics(arguments);
    struct jg_given_limits given;
    struct jg_error error;
    struct jg_gpu_options gpus;
    if (jg_read_given_limits(arguments, &given, &error) < 0 ||
        jg_read_gpu_options(arguments, &gpus, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
    const char *pid_text = jg_arguments_get(arguments, &pid_option);
    int64_t pid = pid_text ? jg_parse_count(pid_text) : 0;
    if (arguments->operand_count > 0 || (pid_text && (pid < 1 || pid > INT_MAX)))
        return jg_complain_of_usage(arguments->command,
                                    "name a process by its id, as in --pid 4242");
    JG_AUTO_CLOSE process = pid ? jg_open("%s/proc/%d", jg_sysroot(), (int)pid) : -1;
    if (pid && process < 0)
        return jg_complain("there is no process %d that this user may see", (int)pid);

    jg_reserve_output();
    JG_AUTO_SURVEY survey = jg_survey_new((pid_t)pid, &given, gpus);
    if (!survey)
        return jg_complain("out of memory");
    struct jg_squeue squeue;
    jg_squeue_start(&squeue, &survey->resources, PATIENCE_MS * JG_MILLISECOND);
    jg_survey_sample(survey, PATIENCE_MS * JG_MILLISECOND);
    jg_squeue_poll(&squeue, &survey->resources.allocation, PATIENCE_MS);
    jg_squeue_stop(&squeue);

    struct jg_shown_limits limits;
    jg_shown_limits_find(&limits, (pid_t)pid,
                         &survey->resources.cgroups.places.of[JG_PIDS_CONTROLLER]);
    JG_AUTO_BUFFER gaps = {0};
    struct jg_stack_access stacks = jg_stack_access_find();
    find_gaps(&gaps, survey, &stacks, squeue.failure);
    JG_AUTO_BUFFER out = {0};
    (jg_arguments_get(arguments, &jg_json_option) ? put_json : put_text)(&out, survey, &limits,
                                                                         &stacks, &gaps);
    return jg_survey_leave_if_stuck(jg_print(&out));
}

const struct jg_command jg_info_command = {
    .name = "info",
    .operands = "",
    .summary = "Show the allocation, and what can be measured here",
    .details = "Run it inside the job. Each limit comes with its source, and each figure that\n"
               "is unknown with the reason.\n",
    .options = options,
    .examples = "  srun --mem=4G jobgauge info\n"
                "  jobgauge info --json | jq .allocation.memory_bytes\n",
    .run = info,
};
