#include "collect/allocation/grid_engine.h"

#include "base/files.h"
#include "base/number.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/allocation/job_files.h"

/* All tasks of an array have its JOB_ID. Outside an array SGE_TASK_ID is the word "undefined". */
static void read_identity(struct jg_allocation *allocation, struct jg_environment *environment)
{
    JG_TAKE_TEXT(allocation->job_name, environment, "JOB_NAME");
    JG_TAKE_TEXT(allocation->partition, environment, "QUEUE");
    JG_TAKE_TEXT(allocation->account, environment, "SGE_ACCOUNT");
    /* qlogin and qrsh have a word there. */
    const char *script = jg_environment_text(environment, "JOB_SCRIPT");
    if (script && strchr(script, '/'))
        allocation->is_batch = 1;
    allocation->restarts = jg_min(jg_environment_count(environment, "RESTARTED"), 1);
    const char *task = jg_environment_text(environment, "SGE_TASK_ID");
    allocation->array_index = task ? jg_parse_count(task) : JG_UNKNOWN;
    if (!jg_known(allocation->array_index))
        return;
    jg_text_copy(allocation->array_id, sizeof allocation->array_id, allocation->job_id);
    snprintf(allocation->job_id, sizeof allocation->job_id, "%.39s.%lld", allocation->array_id,
             (long long)allocation->array_index);
}

/* NSLOTS counts the slots of all hosts. */
static void read_slots(struct jg_allocation *allocation, struct jg_environment *environment)
{
    JG_TAKE_TEXT(allocation->parallel_environment, environment, "PE");
    JG_AUTO_BUFFER hosts = {0};
    jg_job_file_read(&hosts, jg_environment_text(environment, "PE_HOSTFILE"), JG_HOST_LIST_BYTES);
    struct jg_host_shares shares = jg_host_shares_count(hosts.data, JG_HOST_AND_COUNT_LINES);
    const char *source = shares.hosts > 1 ? "PE_HOSTFILE" : "NSLOTS";
    if (!jg_known(shares.slots)) {
        shares.hosts = jg_environment_count(environment, "NHOSTS");
        shares.slots = jg_environment_count(environment, "NSLOTS");
        int64_t count = jg_max(shares.hosts, 1);
        shares.own_slots = shares.slots > 0 ? (shares.slots + count - 1) / count : JG_UNKNOWN;
    }
    if (shares.own_slots < 1)
        return;
    allocation->nodes = shares.hosts;
    allocation->slots = shares.slots;
    allocation->node_cpus = jg_min(shares.own_slots, INT32_MAX);
    allocation->centicores = 100 * allocation->node_cpus;
    jg_text_copy(allocation->cpus_source, sizeof allocation->cpus_source, source);
}

/* The shepherd's settings hold the limits on address space. They are no limit on what we count. */
static void read_settings(struct jg_allocation *allocation, struct jg_environment *environment)
{
    static const char *const limits[] = {"h_vmem", "s_vmem", "h_data", "s_data"};
    const char *folder = jg_environment_text(environment, "SGE_JOB_SPOOL_DIR");
    if (!folder)
        return;
    JG_AUTO_BUFFER path = {0};
    JG_AUTO_BUFFER settings = {0};
    jg_buffer_printf(&path, "%s/config", folder);
    allocation->job_unix_us = jg_job_file_read(&settings, path.data, JG_SETTINGS_BYTES);
    for (char *rest = settings.data, *line; (line = strsep(&rest, "\n"));) {
        for (size_t i = 0; i < JG_COUNT(limits); i++) {
            const char *value = jg_resource_value(line, limits[i]);
            int64_t bytes;
            struct jg_error ignored;
            if (value && jg_parse_size(value, &bytes, &ignored) == 0 && bytes > 0)
                allocation->slot_address_bytes =
                    jg_min(bytes, jg_or(allocation->slot_address_bytes, bytes));
        }
    }
}

/* Sites name their resources themselves, so the script tells which of them is memory here. */
static void read_script(struct jg_allocation *allocation, struct jg_environment *environment)
{
    static const char *const memories[] = {"mem_free", "m_mem_free", "virtual_free", "mem",
                                           "h_rss",    "mf",         "vf",           "ram_free"};
    JG_AUTO_BUFFER script = {0};
    JG_AUTO_BUFFER resources = {0};
    jg_job_file_read(&script, jg_environment_text(environment, "JOB_SCRIPT"), JG_SETTINGS_BYTES);
    jg_script_list_resources(&resources, script.data, "#$", false);
    JG_EACH_STRING (resource, &resources) {
        bool is_advised =
            jg_resource_value(resource, "h_rt") || jg_resource_value(resource, "s_rt");
        for (size_t i = 0; i < JG_COUNT(memories); i++) {
            if (!jg_resource_value(resource, memories[i]))
                continue;
            if (!allocation->request_style[0])
                jg_text_copy(allocation->request_style, sizeof allocation->request_style,
                             memories[i]);
            is_advised |= strcmp(allocation->request_style, memories[i]) == 0;
        }
        if (!is_advised)
            jg_extras_add(allocation->request_extras, sizeof allocation->request_extras, ',',
                          resource);
    }
}

void jg_grid_engine_read(struct jg_allocation *allocation, struct jg_environment *environment)
{
    read_identity(allocation, environment);
    read_slots(allocation, environment);
    read_settings(allocation, environment);
    if (allocation->is_batch == 1)
        read_script(allocation, environment);
    allocation->node_gpus = jg_environment_gpus(environment);
}
