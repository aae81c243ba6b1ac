/* `jobgauge monitor`: prints the current job's metrics as JSON lines, as milalib does. */
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "base/clock.h"
#include "base/files.h"
#include "cli/commands.h"
#include "cli/limits.h"
#include "cli/monitor/selection.h"
#include "options/console.h"
#include "views/export/lines.h"

#define DEFAULT_INTERVAL_US (5 * JG_SECOND)
/* The first lines cover this long. Less would be too few of the kernel's ticks. */
#define FIRST_SPAN_US (120 * JG_MILLISECOND)
/* For a GPU's driver, which can take seconds to start. */
#define FIRST_PATIENCE_US (3 * JG_SECOND)
#define PATIENCE_US JG_SECOND

static const struct jg_option interval = {"interval", 'i', "SECONDS",
                                          "Time between samples; the default is 5"};
static const struct jg_option sample = {"sample", 's', NULL, "Print one sample and exit"};
static const struct jg_option list = {"list", 'l', NULL, "List the metrics and devices, and exit"};
static const struct jg_option metrics = {"metrics", 'm', "METRIC",
                                         "Print this metric, or all; may be repeated"};
static const struct jg_option devices = {"devices", 'd', "REGEX",
                                         "Print these devices; may be repeated"};
#define IGNORED "Ignored; for command lines written for milalib"
static const struct jg_option ignored[] = {
    {"source", 0, "NAME", IGNORED},
    {"exporter-url", 0, "URL", IGNORED},
    {"slurm-exporter-url", 0, "URL", IGNORED},
    {"prometheus-url", 0, "URL", IGNORED},
};
static const struct jg_option *const options[] = {&interval,
                                                  &sample,
                                                  &list,
                                                  &metrics,
                                                  &devices,
                                                  &jg_memory_limit_option,
                                                  &jg_gpus_option,
                                                  &jg_no_counters_option,
                                                  &ignored[0],
                                                  &ignored[1],
                                                  &ignored[2],
                                                  &ignored[3],
                                                  NULL};

struct stream {
    const struct jg_selection *selection;
    double timestamp;
    struct jg_buffer *out;
    uint64_t seen; /* the gauges that have had a value */
};

static void add_line(void *context, const struct jg_gauge *gauge, const char *device, double value)
{
    struct stream *stream = context;
    if (!jg_selection_has_device(stream->selection, device))
        return;
    stream->seen |= UINT64_C(1) << (gauge - jg_gauges);
    jg_lines_add(stream->out, JG_JSON_LINES,
                 &(struct jg_line){stream->timestamp, device, gauge->name, "point", value,
                                   gauge->unit, NULL, false, NULL});
}

static void warn_of_silence(const struct stream *stream)
{
    uint64_t silent = stream->selection->named & ~stream->seen;
    JG_AUTO_BUFFER names = {0};
    for (int i = 0; jg_gauges[i].name; i++) {
        if (silent >> i & 1)
            jg_buffer_printf(&names, "%s%s", names.size ? ", " : "", jg_gauges[i].name);
    }
    if (names.size > 0 || stream->seen == 0)
        jg_complain("warning: no device here reports %s; `jobgauge info` tells why",
                    names.size ? names.data : "these figures");
}

/* Returns false if it is time to go: the reader has left, or we were told to. */
static bool wait_until(int64_t due_us, int output, int stop_fd)
{
    struct pollfd fds[] = {{output, 0, 0}, {stop_fd, POLLIN, 0}};
    struct timespec span = jg_timespec(jg_max(due_us - jg_now_us(), 0));
    return ppoll(fds, JG_COUNT(fds), &span, NULL) <= 0;
}

static int open_stop_fd(void)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGPIPE);
    int fd = jg_fd_above_stdio(signalfd(-1, &set, SFD_CLOEXEC));
    if (fd >= 0)
        sigprocmask(SIG_BLOCK, &set, NULL);
    return fd;
}

static int stream_lines(struct jg_gauge_reader *reader, const struct jg_selection *selection,
                        int64_t interval_us, bool once, int output)
{
    JG_AUTO_CLOSE stop_fd = open_stop_fd();
    JG_AUTO_BUFFER out = {0};
    size_t printed_bytes = 0;
    jg_gauge_reader_sample(reader, FIRST_PATIENCE_US);
    int64_t due_us = jg_now_us() + FIRST_SPAN_US;
    for (bool first = true; (first || !once) && wait_until(due_us, output, stop_fd);
         first = false) {
        jg_gauge_reader_sample(reader, PATIENCE_US);
        const struct jg_buffer *notes = &reader->survey->notes;
        for (; printed_bytes < notes->size;
             printed_bytes += strlen(notes->data + printed_bytes) + 1)
            jg_complain("warning: %s", notes->data + printed_bytes);
        struct stream stream = {selection, jg_seconds(jg_clock_us(CLOCK_REALTIME)), &out, 0};
        for (const struct jg_gauge *gauge = jg_gauges; gauge->name; gauge++) {
            if (jg_selection_has_gauge(selection, gauge))
                jg_gauge_read(reader, gauge, add_line, &stream);
        }
        if (jg_print(&out) != 0)
            return JG_EXIT_FAILURE;
        jg_buffer_clear(&out);
        if (first)
            warn_of_silence(&stream);
        due_us = jg_max(due_us + interval_us, jg_now_us() + interval_us / 2);
    }
    return 0;
}

static int list_gauges(void)
{
    JG_AUTO_BUFFER out = {0};
    jg_buffer_add_text(&out, "Metrics:\n");
    for (const struct jg_gauge *gauge = jg_gauges; gauge->name; gauge++)
        jg_buffer_printf(&out, "  %-16s  %s (%s)\n", gauge->name,
                         gauge->help ? gauge->help : jg_metrics[gauge->metric].help, gauge->unit);
    jg_buffer_add_text(&out, "Devices:\n  system\n  job\n  cpu<N>\n  gpu<N>\n");
    return jg_print(&out);
}

static int read_selection(const struct jg_arguments *arguments, struct jg_selection *selection,
                          struct jg_error *error)
{
    if (arguments->operand_count > 0)
        return jg_refuse(error, "'%.60s' needs -m or -d before it, for a metric or a device",
                         arguments->operands[0]);
    int status = 0;
    JG_EACH_GIVEN (given, arguments) {
        if (strcmp(given->option->help, IGNORED) == 0)
            jg_complain("warning: --%s is ignored: jobgauge reads the driver itself",
                        given->option->name);
        if (status == 0 && given->option == &metrics)
            status = jg_selection_add_gauges(selection, given->value, error);
        else if (status == 0 && given->option == &devices)
            status = jg_selection_add_devices(selection, given->value, error);
    }
    return status;
}

static int monitor(const struct jg_arguments *arguments)
{
    __attribute__((cleanup(jg_selection_free))) struct jg_selection selection = {0};
    struct jg_given_limits given;
    struct jg_gpu_options gpus;
    int64_t interval_us = DEFAULT_INTERVAL_US;
    struct jg_error error;
    if (read_selection(arguments, &selection, &error) < 0 ||
        jg_read_given_limits(arguments, &given, &error) < 0 ||
        jg_read_gpu_options(arguments, &gpus, &error) < 0 ||
        jg_read_interval(arguments, &interval, &interval_us, &error) < 0)
        return jg_complain_of_usage(arguments->command, error.text);
    if (jg_arguments_get(arguments, &list))
        return list_gauges();

    /* A driver is not woken for the sake of figures that nobody asked for. */
    bool wants_gpus = false;
    for (const struct jg_gauge *gauge = jg_gauges; gauge->name; gauge++)
        wants_gpus |= gauge->scope == JG_GPU && jg_selection_has_gauge(&selection, gauge);
    gpus.list = wants_gpus ? gpus.list : "none";
    int output = jg_reserve_output();
    JG_AUTO_SURVEY survey = jg_survey_new(0, &given, gpus);
    if (!survey)
        return jg_complain("out of memory");

    struct jg_gauge_reader reader = {.survey = survey};
    int exit_code = stream_lines(&reader, &selection, interval_us,
                                 jg_arguments_get(arguments, &sample) != NULL, output);
    jg_buffer_free(&reader.cores);
    return jg_survey_leave_if_stuck(exit_code);
}

const struct jg_command jg_monitor_command = {
    .name = "monitor",
    .operands = "",
    .summary = "Stream the current job's metrics as JSON lines",
    .details = "It watches the job's cgroup if there is one, and else the machine. Flags, names\n"
               "and units are those of `milalib monitor`.\n",
    .options = options,
    .examples = "  jobgauge monitor -s\n"
                "  jobgauge monitor -i 1 -m ram_util > memory.jsonl &\n"
                "  srun --overlap --jobid 4242 jobgauge monitor -d 'cpu[0-3]'\n",
    .run = monitor,
};
