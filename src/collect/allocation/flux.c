#include "collect/allocation/flux.h"

#include <sched.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/allocation/job_files.h"

enum {
    CPU_SETS = 4 /* of 1,024 CPUs each */
};

/* Flux binds a job to its cores, with all their threads. */
static int64_t count_cpus(pid_t pid)
{
    cpu_set_t cpus[CPU_SETS];
    bool is_known = !*jg_sysroot() && sched_getaffinity(pid, sizeof cpus, cpus) == 0;
    return is_known ? CPU_COUNT_S(sizeof cpus, cpus) : JG_UNKNOWN;
}

static int64_t count_threads_per_core(void)
{
    JG_AUTO_BUFFER mask = {0};
    jg_read_path(&mask, "%s/sys/devices/system/cpu/cpu0/topology/thread_siblings", jg_sysroot());
    int64_t threads = 0;
    for (const char *at = jg_buffer_text(&mask); *at; at++) {
        static const char digits[] = "0123456789abcdef";
        if (strchr(digits, *at))
            threads += __builtin_popcount((unsigned)(strchr(digits, *at) - digits));
    }
    return threads > 0 ? threads : JG_UNKNOWN;
}

/* Flux refuses a script whose directives do not all start alike: "#FLUX:", "# flux:" or other. */
static void read_script(struct jg_allocation *allocation, const char *folder)
{
    JG_AUTO_BUFFER path = {0};
    JG_AUTO_BUFFER script = {0};
    jg_buffer_printf(&path, "%s/script", folder);
    allocation->job_unix_us = jg_job_file_read(&script, path.data, JG_SETTINGS_BYTES);
    if (jg_known(allocation->job_unix_us))
        allocation->is_batch = 1;
    else
        strcpy(allocation->request_style, "alloc");
    for (char *rest = script.data, *line; (line = strsep(&rest, "\n"));) {
        size_t length = strspn(line, "#/%-;! \t");
        if (jg_text_starts(line + length, "flux:") || jg_text_starts(line + length, "FLUX:")) {
            snprintf(allocation->request_style, sizeof allocation->request_style, "%.*s",
                     (int)(length + strlen("flux:")), line);
            return;
        }
    }
}

/* Flux keeps a batch job's variables from its script. Its broker, our ancestor, has them. */
static void read_batch_job(struct jg_allocation *allocation, struct jg_environment *environment)
{
    int broker = jg_environment_find_ancestor(environment, "flux-broker");
    char pid[16];
    snprintf(pid, sizeof pid, "%d", broker);
    struct jg_environment batch;
    jg_environment_open(&batch, pid);
    allocation->nodes = jg_environment_count(&batch, "FLUX_JOB_NNODES");
    if (jg_known(allocation->nodes)) {
        allocation->node_gpus = jg_environment_gpus(&batch);
        allocation->node_cpus = count_cpus(broker);
    }
    const char *folder = jg_environment_text(&batch, "FLUX_JOB_TMPDIR");
    if (folder)
        read_script(allocation, folder);
    jg_environment_close(&batch);
}

void jg_flux_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    allocation->threads_per_core = count_threads_per_core();
    if (jg_environment_text(environment, "FLUX_ENCLOSING_ID"))
        read_batch_job(allocation, environment);
    else
        strcpy(allocation->request_style, "run");

    int64_t nodes = jg_environment_count(environment, "FLUX_JOB_NNODES");
    int64_t tasks = jg_environment_count(environment, "FLUX_JOB_SIZE");
    int64_t gpus = jg_environment_gpus(environment);
    allocation->nodes = jg_or(allocation->nodes, nodes);
    allocation->node_gpus = jg_or(allocation->node_gpus, gpus);
    if (tasks < 1 || nodes < 1)
        return;
    allocation->tasks = tasks;
    allocation->node_tasks = (tasks + nodes - 1) / nodes;
    pid_t pid = environment->foreign ? (pid_t)jg_parse_count(environment->process) : 0;
    allocation->node_cpus = jg_or(allocation->node_cpus, count_cpus(pid));
}

void jg_flux_take_time_left(struct jg_allocation *allocation, const char *answer)
{
    int64_t seconds = jg_take_integer(&answer);
    int64_t now = jg_clock_us(CLOCK_REALTIME) / JG_SECOND;
    /* A step may have a limit of its own, so it is counted from our start. */
    int64_t start = allocation->tasks > 0 ? now : jg_divided(allocation->job_unix_us, JG_SECOND);
    if (seconds > 0 && seconds < INT32_MAX) /* a job without a limit is told 2^32 - 1 */
        jg_allocation_set_time(allocation, jg_or(start, now), now + seconds,
                               "Flux request, flux job timeleft");
}
