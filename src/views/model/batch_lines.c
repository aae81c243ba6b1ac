#include "views/model/batch_lines.h"

#include "base/text.h"
#include "views/model/request_sizes.h"

static bool has_style(const struct jg_request_shape *shape, const char *style)
{
    return strcmp(shape->allocation->request_style, style) == 0;
}

static struct jg_label clock_time(const struct jg_request_shape *shape)
{
    struct jg_label label;
    snprintf(label.text, sizeof label.text, "%02lld:%02lld:00", shape->seconds / 3600,
             shape->seconds / 60 % 60);
    return label;
}

/* Of all nodes, as much as a size can say. */
static double total_bytes(const struct jg_request_shape *shape)
{
    return jg_smaller(shape->bytes * (double)shape->nodes, 0x1p62);
}

/* Torque, LSF and Grid Engine have slots, which are both cores and tasks. */
struct slots {
    long long all, on_node;
};

static struct slots given_slots(const struct jg_request_shape *shape)
{
    const struct jg_allocation *allocation = shape->allocation;
    long long on_node =
        jg_count_or(jg_or(allocation->node_tasks, allocation->node_cpus), shape->cpus);
    long long nodes = jg_count_or(allocation->nodes, shape->nodes);
    long long all = jg_count_or(allocation->slots, on_node * nodes);
    if (shape->nodes < nodes) /* the others were not used */
        return (struct slots){on_node * shape->nodes, on_node};
    return (struct slots){all, jg_max(on_node, jg_divided_up(all, nodes))};
}

/* mpirun refuses to start more processes than there are slots, and by default starts as many. So
 * an MPI job keeps its slots, however idle they were. */
static bool needs_its_slots(const struct jg_request_shape *shape)
{
    return shape->nodes > 1 || shape->hints.ran_mpi || shape->allocation->ranks_are_tasks == 1;
}

static struct slots advised_slots(const struct jg_request_shape *shape)
{
    return needs_its_slots(shape) ? given_slots(shape) : (struct slots){shape->cpus, shape->cpus};
}

static void add_chunks(struct jg_buffer *out, const struct jg_request_shape *shape, long long count,
                       long long tasks, long long task_cpus)
{
    const struct jg_allocation *allocation = shape->allocation;
    double bytes =
        jg_smaller(shape->bytes * jg_larger((double)tasks / (double)shape->tasks, 1), 0x1p62);
    jg_buffer_printf(out, "%lld:ncpus=%lld", count, tasks * task_cpus);
    if (tasks > 1)
        jg_buffer_printf(out, ":mpiprocs=%lld", tasks);
    /* Without it, each process is told to start as many threads as the chunk has CPUs. */
    if (allocation->unit_cpus > 0 || (tasks > 1 && task_cpus > 1))
        jg_buffer_printf(
            out, ":ompthreads=%lld",
            (long long)jg_min(task_cpus, jg_count_or(allocation->unit_cpus, task_cpus)));
    jg_buffer_printf(out, ":mem=%s", jg_request_size(bytes, "mb", "gb").text);
    if (shape->gpus > 0)
        jg_buffer_printf(out, ":ngpus=%lld", shape->gpus);
    jg_request_add_extras(out, allocation, ':');
}

/* A chunk for each node. The job keeps its number of MPI processes, even if they do not divide. */
static void add_select(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    long long all = jg_count_or(shape->allocation->tasks, 0), nodes = shape->nodes;
    if (all < nodes || nodes != shape->allocation->nodes)
        all = shape->tasks * nodes;
    long long task_cpus =
        jg_divided_up(shape->cpus, jg_min(shape->tasks, jg_divided_up(all, nodes)));
    jg_buffer_add_text(out, "select=");
    if (all % nodes) {
        add_chunks(out, shape, all % nodes, all / nodes + 1, task_cpus);
        jg_buffer_add_byte(out, '+');
    }
    add_chunks(out, shape, nodes - all % nodes, all / nodes, task_cpus);
    /* PBS would put small chunks on one node. */
    if (nodes > 1 && shape->allocation->has_placement != 1)
        jg_buffer_add_text(out, " -l place=scatter");
}

/* Torque's mem= is for the whole job, and pmem= for each slot and also for each process. */
static void add_nodes(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    struct slots slots = advised_slots(shape);
    jg_buffer_printf(out, "nodes=%lld:ppn=%lld", shape->nodes, slots.on_node);
    if (shape->gpus > 0)
        jg_buffer_printf(out, ":gpus=%lld", shape->gpus);
    jg_request_add_extras(out, shape->allocation, ':');
    if (shape->allocation->memory_unit != JG_PER_CPU) {
        jg_buffer_printf(out, " -l mem=%s", jg_request_size(total_bytes(shape), "mb", "gb").text);
        return;
    }
    double processes = needs_its_slots(shape) ? (double)jg_min(shape->tasks, slots.on_node) : 1;
    jg_buffer_printf(out, " -l pmem=%s",
                     jg_request_size(shape->bytes / processes, "mb", "gb").text);
}

static void add_totals(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    long long cpus =
        needs_its_slots(shape) ? jg_max(given_slots(shape).on_node, shape->cpus) : shape->cpus;
    jg_buffer_printf(out, "ncpus=%lld,mem=%s", cpus * shape->nodes,
                     jg_request_size(total_bytes(shape), "mb", "gb").text);
    if (shape->gpus > 0)
        jg_buffer_printf(out, ",ngpus=%lld", shape->gpus * shape->nodes);
}

void jg_describe_pbs_line(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    jg_buffer_add_text(out, "#PBS -l ");
    if (has_style(shape, "nodes"))
        add_nodes(out, shape);
    else if (has_style(shape, "totals"))
        add_totals(out, shape);
    else
        add_select(out, shape);
    if (shape->seconds > 0)
        jg_buffer_printf(out, " -l walltime=%s", clock_time(shape).text);
}

/* Sites differ in whether rusage is for each slot or for each host, so the line says which. -M is
 * multiplied by the host's slots unless -hl is given. */
void jg_describe_lsf_line(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    const struct jg_allocation *allocation = shape->allocation;
    bool has_affinity = allocation->cpus_unit == JG_PER_TASK;
    struct slots slots = has_affinity ? given_slots(shape) : advised_slots(shape);
    jg_buffer_printf(out, "#BSUB -n %lld -R \"", slots.all);
    if (shape->nodes > 1)
        jg_buffer_printf(out, "span[ptile=%lld]", jg_divided_up(slots.all, shape->nodes));
    else
        jg_buffer_add_text(out, "span[hosts=1]");
    /* A host may get more slots than this one had. */
    double own_slots = (double)jg_count_or(allocation->node_tasks, slots.on_node);
    double bytes =
        jg_smaller(shape->bytes * jg_larger((double)slots.on_node / own_slots, 1), 0x1p62);
    if (allocation->memory_unit == JG_PER_TASK)
        jg_buffer_printf(
            out, " rusage[mem=%s/task]",
            jg_request_size(bytes / (double)jg_divided_up(slots.all, shape->nodes), "MB", "GB")
                .text);
    else
        jg_buffer_printf(out, " rusage[mem=%s%s]", jg_request_size(bytes, "MB", "GB").text,
                         slots.all > 1 ? "/host" : "");
    if (has_affinity)
        jg_buffer_printf(out, " affinity[core(%lld)]", shape->cpus / shape->tasks);
    jg_buffer_add_byte(out, '"');
    if (allocation->has_memory_option == 1 || allocation->memory_kind == JG_LIMIT_ENFORCED)
        jg_buffer_printf(out, " -M %s -hl", jg_request_size(bytes, "MB", "GB").text);
    if (shape->gpus > 0)
        jg_buffer_printf(out, " -gpu \"num=%lld\"", shape->gpus);
    if (shape->seconds > 0)
        jg_buffer_printf(out, " -W %lld:%02lld", shape->seconds / 3600, shape->seconds / 60 % 60);
}

/* Every -l is multiplied by the slots, so fewer slots would also mean fewer GPUs or less address
 * space. An environment such as mpi_16 gives slots in sixteens alone. */
static struct slots grid_engine_slots(const struct jg_request_shape *shape)
{
    const struct jg_allocation *allocation = shape->allocation;
    const char *environment = allocation->parallel_environment;
    struct slots given = given_slots(shape), advised = advised_slots(shape);
    if (!environment[0])
        return (struct slots){1, 1};
    if (!jg_request_text_is_plain(environment, "") || strpbrk(environment, "0123456789") ||
        shape->gpus > 0 || strcasestr(allocation->request_extras, "gpu"))
        return given;
    return allocation->slot_address_bytes > 0 && advised.all < given.all ? given : advised;
}

void jg_describe_grid_engine_line(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    const struct jg_allocation *allocation = shape->allocation;
    struct slots slots = grid_engine_slots(shape);
    jg_buffer_add_text(out, "#$");
    if (jg_request_text_is_plain(allocation->parallel_environment, ""))
        jg_buffer_printf(out, " -pe %s %lld", allocation->parallel_environment, slots.all);
    double bytes = shape->bytes / (double)jg_min(jg_count_or(allocation->node_tasks, slots.on_node),
                                                 slots.on_node);
    struct jg_label memory = jg_request_size(bytes, "M", "G");
    bool has_own_name = jg_request_text_is_plain(allocation->request_style, "");
    jg_buffer_printf(out, " -l %s=%s", has_own_name ? allocation->request_style : "mem_free",
                     memory.text);
    if (shape->seconds > 0)
        jg_buffer_printf(out, ",h_rt=%s", clock_time(shape).text);
    jg_request_add_extras(out, allocation, ',');
    /* Address space is more than memory by an amount that we do not know, so it is only raised. */
    if (bytes > jg_real(allocation->slot_address_bytes))
        jg_buffer_printf(out, " -l h_vmem=%s", memory.text);
}

/* Flux schedules no memory, and counts whole cores. */
void jg_describe_flux_line(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    const struct jg_allocation *allocation = shape->allocation;
    long long threads = jg_count_or(allocation->threads_per_core, 1);
    /* A core for each busy thread, as far as the job has shown that the node has them. */
    long long given = jg_count_or(allocation->node_cpus, shape->cpus);
    long long cores =
        jg_max(jg_divided_up(shape->cpus, threads), jg_min(shape->cpus, given / threads));
    if (has_style(shape, "run")) {
        long long tasks = jg_count_or(allocation->tasks, shape->nodes);
        long long on_node = jg_divided_up(tasks, shape->nodes);
        jg_buffer_printf(out, "flux run --nodes=%lld --ntasks=%lld --cores-per-task=%lld",
                         shape->nodes, tasks, jg_divided_up(cores, on_node));
        if (shape->gpus > 0)
            jg_buffer_printf(out, " --gpus-per-task=%lld", jg_divided_up(shape->gpus, on_node));
    } else {
        const char *start = allocation->request_style;
        size_t marks = strspn(start, "#/%-;! ");
        bool is_directive =
            strcmp(start + marks, "flux:") == 0 || strcmp(start + marks, "FLUX:") == 0;
        /* The script's `flux run` commands ask for cores and GPUs themselves, and are refused if
         * they find fewer. More cores would not reach them. */
        bool has_steps = allocation->tasks > 0;
        cores = has_steps ? jg_divided_up(given, threads) : cores;
        long long gpus = jg_max(shape->gpus, has_steps ? jg_count_or(allocation->node_gpus, 0) : 0);
        jg_buffer_printf(out, "%s --nodes=%lld --nslots=%lld --cores-per-slot=%lld",
                         has_style(shape, "alloc") ? "flux alloc"
                         : is_directive            ? start
                                                   : "# flux:",
                         shape->nodes, shape->nodes, cores);
        if (gpus > 0)
            jg_buffer_printf(out, " --gpus-per-slot=%lld", gpus);
    }
    jg_buffer_printf(out, " --time-limit=%lldm", shape->seconds / 60);
}

/* A job that had no time limit gets none, since HTCondor would not start it sooner for one. */
void jg_describe_condor_lines(struct jg_buffer *out, const struct jg_request_shape *shape)
{
    jg_buffer_printf(out, "request_cpus = %lld\nrequest_memory = %s", shape->cpus,
                     jg_request_size(shape->bytes, "MB", "GB").text);
    if (shape->gpus > 0)
        jg_buffer_printf(out, "\nrequest_gpus = %lld", shape->gpus);
    if (has_style(shape, "allowed_execute_duration") || has_style(shape, "allowed_job_duration") ||
        has_style(shape, "+MaxRuntime"))
        jg_buffer_printf(out, "\n%s = %lld", shape->allocation->request_style, shape->seconds);
}
