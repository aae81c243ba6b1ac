#include "collect/gpu/choice.h"

#include <stdio.h>
#include <strings.h>

#include "base/gpu_variables.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/allocation/allocation.h"

static bool is_taken(const struct jg_gpu_inventory *inventory, const char *name)
{
    for (int i = 0; i < inventory->count; i++) {
        if (strcmp(inventory->gpus[i]->state.record.device, name) == 0)
            return true;
    }
    return false;
}

void jg_gpu_adopt(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu, int number)
{
    char name[sizeof gpu->state.record.device];
    if (jg_gpu_is_the_jobs(gpu))
        return;
    do
        snprintf(name, sizeof name, "gpu%d", number++);
    while (is_taken(inventory, name));
    jg_text_copy(gpu->state.record.device, sizeof name, name);
}

static bool next_entry(const char **cursor, char *entry, size_t capacity)
{
    if (!*cursor)
        return false;
    const char *at = *cursor + strspn(*cursor, " \t");
    snprintf(entry, capacity, "%.*s", (int)strcspn(at, ", \t\r\n"), at);
    at += strlen(entry);
    at += strspn(at, " \t\r\n");
    *cursor = *at ? at + (*at == ',') : NULL;
    return true;
}

static bool has_vendor(const struct jg_gpu *gpu, const char *vendor)
{
    return !vendor || strcmp(gpu->state.record.vendor, vendor) == 0;
}

static bool has_name(const struct jg_gpu *gpu, const char *entry)
{
    char old_form[160];
    snprintf(old_form, sizeof old_form, "MIG-%s/%d/%d", gpu->parent_uuid, gpu->instance,
             gpu->compute_instance);
    return (strlen(entry) > strlen("GPU-") &&
            strncasecmp(gpu->state.record.uuid, entry, strlen(entry)) == 0) ||
           (gpu->parent_uuid[0] && strcasecmp(old_form, entry) == 0);
}

/* By its number, or by a start of its UUID that no other has. A card that is split stands for its
 * first instance, as it does for CUDA. */
static struct jg_gpu *find_entry(const struct jg_gpu_inventory *inventory, const char *vendor,
                                 const char *entry)
{
    int64_t index = jg_parse_count(entry);
    struct jg_gpu *found = NULL;
    for (int i = 0; i < inventory->count; i++) {
        struct jg_gpu *gpu = inventory->gpus[i];
        if (!has_vendor(gpu, vendor))
            continue;
        if ((vendor ? gpu->ordinal : gpu->index) == index ||
            (gpu->parent_uuid[0] && strcasecmp(gpu->parent_uuid, entry) == 0))
            return gpu;
        if (has_name(gpu, entry) && found)
            return NULL;
        found = has_name(gpu, entry) ? gpu : found;
    }
    return found;
}

static void allocate(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu, int number)
{
    gpu->state.record.is_allocated = 1;
    jg_gpu_adopt(inventory, gpu, number);
}

static void allocate_all(struct jg_gpu_inventory *inventory, const char *vendor)
{
    for (int i = 0; i < inventory->count; i++) {
        if (has_vendor(inventory->gpus[i], vendor))
            allocate(inventory, inventory->gpus[i], inventory->gpus[i]->index);
    }
}

/* CUDA puts the fastest card first, unless it is told to go by the bus as NVML does. */
static bool numbers_may_differ(const struct jg_gpu_inventory *inventory)
{
    const char *order =
        jg_environment_text(&inventory->target->resources->environment, "CUDA_DEVICE_ORDER");
    bool mixed = false;
    for (int i = 1; i < inventory->count && has_vendor(inventory->gpus[i], "nvidia"); i++)
        mixed |= !inventory->gpus[i]->parent_uuid[0] &&
                 strcmp(inventory->gpus[i]->state.record.name,
                        inventory->gpus[0]->state.record.name) != 0;
    return mixed && !(order && strcmp(order, "PCI_BUS_ID") == 0);
}

/* The list ends at its first bad entry, and one that names a GPU twice names none. */
static void allocate_listed(struct jg_gpu_inventory *inventory, const char *vendor,
                            const char *list)
{
    struct jg_gpu *listed[JG_MOST_GPUS];
    int count = 0;
    char entry[160];
    bool by_number = jg_known(jg_parse_count((char[]){list[strspn(list, " ")], '\0'}));
    for (struct jg_gpu *gpu; next_entry(&list, entry, sizeof entry) &&
                             by_number == jg_known(jg_parse_count(entry)) &&
                             (gpu = find_entry(inventory, vendor, entry));) {
        for (int i = 0; i < count; i++) {
            if (listed[i] == gpu)
                return;
        }
        listed[count++] = gpu;
    }
    bool is_guess = by_number && count > 0 && count < inventory->count &&
                    strcmp(vendor, "nvidia") == 0 && numbers_may_differ(inventory);
    for (int i = 0; i < count; i++) {
        allocate(inventory, listed[i], i);
        listed[i]->state.record.is_guessed = is_guess ? 1 : JG_UNKNOWN;
    }
}

/* A scheduler or a container lets the job see only what it was given. On a shared workstation it
 * sees everything, and has only what it uses. sysfs shows all cards whatever was given. */
static bool sees_only_its_own(const struct jg_target *target)
{
    const struct jg_environment *environment = &target->resources->environment;
    const char *given = jg_environment_text(environment, "NVIDIA_VISIBLE_DEVICES");
    return (given && strcmp(given, "void") != 0 && strcmp(given, "none") != 0) ||
           jg_environment_text(environment, "SLURM_JOB_GPUS") ||
           jg_environment_text(environment, "SLURM_STEP_GPUS") ||
           strcmp(target->resources->allocation.scheduler, "kubernetes") == 0;
}

bool jg_gpus_may_be_given(const struct jg_target *target)
{
    bool is_named = target->gpus.list != NULL;
    for (const char *const *name = jg_gpu_variables; *name; name++)
        is_named |= jg_environment_text(&target->resources->environment, *name) != NULL;
    return is_named || sees_only_its_own(target);
}

static const char *value_of(const struct jg_gpu_inventory *inventory, const char *variable)
{
    return jg_environment_value(&inventory->target->resources->environment, variable);
}

static void choose_of_vendor(struct jg_gpu_inventory *inventory, const char *vendor,
                             const char *list)
{
    if (list)
        allocate_listed(inventory, vendor, list);
    else if (inventory->target->main_pid == 0 ||
             (strcmp(vendor, "nvidia") == 0 && sees_only_its_own(inventory->target)))
        allocate_all(inventory, vendor);
}

/* The GPUs that one layer of ROCm shows to the next, by their numbers there. */
struct layer {
    struct jg_gpu *gpus[JG_MOST_GPUS]; /* NULL for one that has no card in sysfs */
    int count;
};

/* By its number, or by a start of its UUID that no other has. -1 if there is none. */
static int find_in_layer(const struct layer *layer, const char *entry)
{
    int64_t number = jg_parse_count(entry);
    if (jg_known(number))
        return number < layer->count ? (int)number : -1;
    int found = -1;
    for (int i = 0; i < layer->count; i++) {
        if (!layer->gpus[i] || !has_name(layer->gpus[i], entry))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

/* A list ends at its first bad entry. ROCr takes a repeated one for bad, and HIP passes over it. */
static struct layer narrow(const struct layer *layer, const char *list, bool ends_at_repeat)
{
    if (!list)
        return *layer;
    struct layer narrowed = {0};
    bool is_listed[JG_MOST_GPUS] = {0};
    char entry[160];
    for (int place; next_entry(&list, entry, sizeof entry) &&
                    (place = find_in_layer(layer, entry)) >= 0 &&
                    !(is_listed[place] && ends_at_repeat);) {
        if (!is_listed[place])
            narrowed.gpus[narrowed.count++] = layer->gpus[place];
        is_listed[place] = true;
    }
    return narrowed;
}

/* ROCr picks among the nodes that the process may open, and HIP or OpenCL among ROCr's. */
static void choose_of_amd(struct jg_gpu_inventory *inventory)
{
    const char *rocr = value_of(inventory, "ROCR_VISIBLE_DEVICES");
    const char *hip = value_of(inventory, "HIP_VISIBLE_DEVICES");
    /* HIP obeys CUDA's variable too, but beside an NVIDIA card that is not what it means. */
    if (!hip && !has_vendor(inventory->gpus[0], "nvidia"))
        hip = value_of(inventory, "CUDA_VISIBLE_DEVICES");
    const char *opencl = hip ? NULL : value_of(inventory, "GPU_DEVICE_ORDINAL");
    if (!rocr && !hip && !opencl) {
        if (inventory->target->main_pid == 0 ||
            (inventory->is_denied_amd_gpus && sees_only_its_own(inventory->target)))
            allocate_all(inventory, "amd");
        return;
    }
    struct layer all = {0};
    for (int i = 0; i < inventory->count; i++) {
        struct jg_gpu *gpu = inventory->gpus[i];
        if (has_vendor(gpu, "amd") && gpu->ordinal >= 0 && gpu->ordinal < JG_MOST_GPUS) {
            all.gpus[gpu->ordinal] = gpu;
            all.count = (int)jg_max(all.count, gpu->ordinal + 1);
        }
    }
    struct layer given = narrow(&all, rocr, true);
    struct layer shown = narrow(&given, hip ? hip : opencl, false);
    /* HIP ignores OpenCL's variable, and we cannot tell which of them the job uses. */
    bool is_guess = inventory->guesses_amd_order || (opencl && shown.count < given.count);
    /* Slurm puts the same numbers into every variable, which need not add up without
     * ConstrainDevices. Such a job unsets some of them, or finds fewer GPUs than it was given. */
    if (rocr && shown.count < given.count && strcmp(rocr, hip ? hip : opencl ? opencl : "") == 0) {
        shown = given;
        is_guess = true;
    }
    for (int i = 0; i < shown.count; i++) {
        if (!shown.gpus[i])
            continue;
        allocate(inventory, shown.gpus[i], i);
        shown.gpus[i]->state.record.is_guessed = is_guess ? 1 : JG_UNKNOWN;
    }
}

void jg_gpus_choose(struct jg_gpu_inventory *inventory)
{
    const char *list = inventory->target->gpus.list;
    char entry[160];
    if (!list && inventory->count > 0) {
        choose_of_vendor(inventory, "nvidia", value_of(inventory, "CUDA_VISIBLE_DEVICES"));
        choose_of_amd(inventory);
        choose_of_vendor(inventory, "intel", value_of(inventory, "ZE_AFFINITY_MASK"));
        choose_of_vendor(inventory, "other", NULL);
    }
    while (next_entry(&list, entry, sizeof entry)) {
        struct jg_gpu *gpu = find_entry(inventory, NULL, entry);
        if (gpu)
            allocate(inventory, gpu, gpu->index);
        else if (strcasecmp(entry, "all") == 0)
            allocate_all(inventory, NULL);
        else if (entry[0])
            jg_gpu_warn(inventory, "gpus",
                        "--gpus names '%.100s', which is not one of the %d GPUs here.", entry,
                        inventory->count);
    }
}

int jg_gpus_check_list(const char *list, struct jg_error *error)
{
    char entry[160];
    for (const char *cursor = list; next_entry(&cursor, entry, sizeof entry);) {
        bool is_name = strncasecmp(entry, "GPU-", 4) == 0 || strncasecmp(entry, "MIG-", 4) == 0 ||
                       strncasecmp(entry, "PCI-", 4) == 0;
        if (!is_name && !jg_known(jg_parse_count(entry)) && strcasecmp(entry, "all") != 0)
            return jg_refuse(
                error,
                "--gpus takes all, none, or numbers and UUIDs such as 0,1 or GPU-8f6e; not '%.60s'",
                entry);
    }
    return 0;
}
