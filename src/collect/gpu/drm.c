/* AMD, Intel and other GPUs, through sysfs and without any vendor's library. */
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/gpu/fdinfo.h"
#include "collect/gpu/kfd.h"

/* ROCm opens every GPU that it may, used or not, which costs a few pages of memory on each. */
#define LEAST_ROCM_CLIENT_BYTES (16 * JG_MIB)

static const struct source {
    const char *pattern; /* under the card's folder; a later row stands in for an earlier one */
    int64_t multiplier, divisor;
    enum jg_metric metric;
} sources[] = {
    {"device/gpu_busy_percent", JG_PERCENT, 1, JG_GPU_UTIL},
    {"device/mem_busy_percent", JG_PERCENT, 1, JG_GPU_MEMORY_UTIL},
    {"device/mem_info_vram_used", 1, JG_KIB, JG_MEMORY},
    {"device/mem_info_vram_total", 1, JG_KIB, JG_MEMORY_TOTAL},
    {"device/hwmon/hwmon*/power1_average", 1, 1000, JG_GPU_POWER},
    {"device/hwmon/hwmon*/power1_input", 1, 1000, JG_GPU_POWER},
    {"device/hwmon/hwmon*/power1_cap", 1, 1000, JG_GPU_POWER_LIMIT},
    {"device/hwmon/hwmon*/energy[12]_input", 1, 1000, JG_GPU_ENERGY},
    {"device/hwmon/hwmon*/temp[12]_input", 1, 1000, JG_GPU_TEMPERATURE},
    {"device/hwmon/hwmon*/freq1_input", 1, 1000000, JG_GPU_SM_CLOCK},
    {"gt_act_freq_mhz", 1, 1, JG_GPU_SM_CLOCK},
    {"device/tile0/gt0/freq0/act_freq", 1, 1, JG_GPU_SM_CLOCK},
    {"device/hwmon/hwmon*/freq2_input", 1, 1000000, JG_GPU_MEMORY_CLOCK},
};

struct card {
    char folder[PATH_MAX];
    char bus[24];
    char driver[24];
    char model[16];
    struct jg_kfd_node node; /* not usable if ROCm does not know the card */
    bool is_partition;       /* and the card's files tell of all its partitions together */
    char *paths[JG_COUNT(sources)];
    bool has_paths;
    int64_t meter_mj, read_us;
    double energy_mj;
};

static struct jg_buffer text;

static void copy_line(char *to, size_t capacity, const char *lines, const char *key)
{
    const char *at = strstr(lines, key);
    at = at ? at + strlen(key) : "";
    at += strspn(at, " ");
    snprintf(to, capacity, "%.*s", (int)strcspn(at, "\n"), at);
}

static void name_card(struct jg_gpu_record *record, const struct card *card)
{
    char id[40];
    copy_line(id, sizeof id, jg_read_in(&text, card->folder, "device/unique_id"), "");
    if (card->node.unique_id)
        snprintf(id, sizeof id, "%016llx", (unsigned long long)card->node.unique_id);
    /* Most kernels give all the partitions of a card the same id. */
    char part[32] = "";
    if (card->is_partition)
        snprintf(part, sizeof part, ":renderD%lld", (long long)card->node.render_minor);
    /* As ROCm spells it. A card without one is known by its place. */
    snprintf(record->uuid, sizeof record->uuid, "%s-%s%s", id[0] ? "GPU" : "PCI",
             id[0]          ? id
             : card->bus[0] ? card->bus
                            : card->driver,
             part);
    copy_line(record->name, sizeof record->name,
              jg_read_in(&text, card->folder, "device/product_name"), "");
    if (!record->name[0])
        snprintf(record->name, sizeof record->name, "%s%s%s", card->driver,
                 card->model[0] ? " " : "", card->model);
    jg_text_copy(record->driver, sizeof record->driver, card->driver);
}

/* Not NVIDIA's own, nor those of displays alone, such as a server's console. */
static bool computes(const struct card *card)
{
    static const char *const drivers[] = {"amdgpu",   "i915",    "xe",  "msm",    "msm_dpu",
                                          "panfrost", "panthor", "v3d", "nouveau"};
    for (size_t i = 0; i < JG_COUNT(drivers); i++) {
        if (strcmp(card->driver, drivers[i]) == 0)
            return true;
    }
    return false;
}

static bool is_amd(const struct card *card)
{
    return strcmp(card->driver, "amdgpu") == 0;
}

static int by_bus(const void *a, const void *b)
{
    return strcmp(((const struct card *)a)->bus, ((const struct card *)b)->bus);
}

static void list_cards(struct jg_buffer *cards)
{
    JG_AUTO_FOLDER folder = jg_open_folder("%s/sys/class/drm", jg_sysroot());
    for (const char *name; (name = jg_next_name(folder));) {
        if (!jg_text_starts(name, "card") || !jg_known(jg_parse_count(name + strlen("card"))))
            continue;
        struct card card = {.meter_mj = JG_UNKNOWN};
        snprintf(card.folder, sizeof card.folder, "%s/sys/class/drm/%s", jg_sysroot(), name);
        const char *event = jg_read_in(&text, card.folder, "device/uevent");
        copy_line(card.driver, sizeof card.driver, event, "DRIVER=");
        copy_line(card.bus, sizeof card.bus, event, "PCI_SLOT_NAME=");
        copy_line(card.model, sizeof card.model, event, "PCI_ID=");
        if (computes(&card))
            jg_buffer_add(cards, &card, sizeof card);
    }
    jg_buffer_sort(cards, sizeof(struct card), by_bus);
}

/* NULL if there is no room. */
static struct jg_gpu *add_gpu(struct jg_gpu_inventory *inventory, const struct card *model)
{
    const char *vendor = is_amd(model)                          ? "amd"
                         : jg_text_starts(model->model, "8086") ? "intel"
                                                                : "other";
    int index = 0;
    for (int i = 0; i < inventory->count; i++)
        index += strcmp(inventory->gpus[i]->state.record.vendor, vendor) == 0;
    struct card *card = malloc(sizeof *card);
    struct jg_gpu *gpu = card ? jg_gpu_inventory_add(inventory, &jg_drm_backend, vendor) : NULL;
    if (!gpu) {
        free(card);
        return NULL;
    }
    *card = *model;
    gpu->handle = card;
    gpu->index = gpu->ordinal = index;
    name_card(&gpu->state.record, card);
    return gpu;
}

static struct card *card_at(const struct jg_buffer *cards, int64_t domain, int64_t location)
{
    char bus[32];
    snprintf(bus, sizeof bus, "%04x:%02x:%02x.%x", (unsigned)domain,
             (unsigned)(location >> 8 & 255), (unsigned)(location >> 3 & 31),
             (unsigned)(location & 7));
    JG_EACH_ITEM (card, cards, struct card) {
        if (is_amd(card) && strcmp(card->bus, bus) == 0)
            return card;
    }
    return NULL;
}

/* Where no card has the node's function, that is the number of a partition. */
static struct card *card_of(const struct jg_buffer *cards, const struct jg_kfd_node *node)
{
    if (!node->is_readable)
        return NULL;
    struct card *card = card_at(cards, node->domain, node->location);
    return card ? card : card_at(cards, node->domain, node->location & ~7);
}

static bool is_partition(const struct jg_buffer *cards, const struct jg_buffer *nodes,
                         const struct jg_kfd_node *node)
{
    const struct card *card = card_of(cards, node);
    size_t siblings = 0, amd_cards = 0;
    JG_EACH_ITEM (other, nodes, const struct jg_kfd_node)
        siblings += card_of(cards, other) == card;
    if (siblings > 1 || !card_at(cards, node->domain, node->location))
        return true;
    /* It is the card's first node, and any others are hidden from us. */
    const char *mode = jg_read_in(&text, card->folder, "device/current_compute_partition");
    if (*mode)
        return !jg_text_starts(mode, "SPX") && strstr(mode, "PX");
    JG_EACH_ITEM (other, cards, const struct card)
        amd_cards += is_amd(other);
    size_t count = JG_ITEM_COUNT(nodes, struct jg_kfd_node);
    return count > amd_cards && node + 1 < JG_ITEMS(nodes, struct jg_kfd_node) + count &&
           !node[1].is_readable;
}

static void open_drm(struct jg_gpu_inventory *inventory)
{
    JG_AUTO_BUFFER cards = {0};
    JG_AUTO_BUFFER nodes = {0};
    list_cards(&cards);
    if (cards.size > 0)
        jg_kfd_list_nodes(&nodes);
    int ordinal = 0;
    JG_EACH_ITEM (node, &nodes, const struct jg_kfd_node) {
        inventory->is_denied_amd_gpus |= !node->is_usable;
        struct card *card = node->is_usable ? card_of(&cards, node) : NULL;
        if (card) {
            card->node = *node;
            card->is_partition = is_partition(&cards, &nodes, node);
        }
        struct jg_gpu *gpu = card ? add_gpu(inventory, card) : NULL;
        if (gpu)
            gpu->index = gpu->ordinal = ordinal;
        ordinal += node->is_usable;
    }
    JG_EACH_ITEM (card, &cards, const struct card) {
        if (card->node.is_usable || (is_amd(card) && inventory->is_denied_amd_gpus))
            continue;
        struct jg_gpu *gpu = add_gpu(inventory, card);
        if (gpu && is_amd(card) && nodes.size > 0)
            gpu->ordinal = -1;
        inventory->guesses_amd_order |= gpu && is_amd(card) && nodes.size == 0 && gpu->index > 0;
    }
}

static void add_clients(struct jg_gpu *gpu, const struct jg_drm_clients *clients)
{
    const struct card *card = gpu->handle;
    JG_EACH_ITEM (client, &clients->list, const struct jg_drm_client) {
        bool is_here = client->bus[0] ? strcmp(client->bus, card->bus) == 0
                                      : jg_text_starts(card->driver, client->driver);
        /* A GPU with no memory of its own uses the machine's. */
        bool is_unified = !jg_known(client->device_bytes) && jg_known(client->host_bytes);
        int64_t bytes = is_unified ? client->host_bytes : client->device_bytes;
        int64_t least = card->node.is_usable ? LEAST_ROCM_CLIENT_BYTES : 1;
        struct jg_gpu_process *process = is_here && (bytes >= least || client->busy_share > 0)
                                             ? jg_gpu_add_process(gpu, client->pid, JG_UNKNOWN)
                                             : NULL;
        if (!process)
            continue;
        if (is_unified)
            gpu->state.record.is_unified = 1;
        process->bytes = jg_known(bytes) ? jg_or(process->bytes, 0) + bytes : process->bytes;
        if (!isnan(client->busy_share))
            process->busy =
                jg_or(process->busy, 0) + (int64_t)(client->busy_share * 100 * JG_PERCENT);
    }
}

static void list_card_processes(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    static struct jg_drm_clients clients;
    static struct jg_periodic_task scan;
    if (inventory->tree.size > 0 && inventory->now_us - clients.scanned_us > 50 * JG_MILLISECOND &&
        jg_periodic_task_begin(&scan, inventory)) {
        jg_drm_clients_scan(&clients, inventory);
        jg_periodic_task_end(&scan, inventory, 200 * JG_MILLISECOND);
    }
    jg_buffer_clear(&gpu->processes);
    const struct card *card = gpu->handle;
    /* A client names its card, and not the partition. */
    if (!card->is_partition)
        add_clients(gpu, &clients);
    bool has_rocm = card->node.is_usable && jg_kfd_add_processes(gpu, card->node.id);
    /* ROCm's work does not show in fdinfo. */
    gpu->hides_work = has_rocm || card->is_partition;
    gpu->lists_processes = true;
}

static void find_paths(struct card *card)
{
    card->has_paths = true;
    for (size_t i = 0; i < JG_COUNT(sources); i++) {
        JG_AUTO_BUFFER pattern = {0};
        for (const char *at = card->folder; *at; at++)
            jg_buffer_printf(&pattern, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
        jg_buffer_printf(&pattern, "/%s", sources[i].pattern);
        glob_t found;
        if (glob(jg_buffer_text(&pattern), 0, NULL, &found) == 0)
            card->paths[i] = strdup(found.gl_pathv[0]);
        globfree(&found);
    }
}

/* AMD's cards tell their power and Intel's their energy; each gives the other. */
static void count_energy(struct card *card, int64_t *figures, int64_t now_us)
{
    double seconds = card->read_us ? jg_seconds(now_us - card->read_us) : 0;
    int64_t meter_mj = figures[JG_GPU_ENERGY];
    bool metered = jg_known(card->meter_mj) && meter_mj >= card->meter_mj;
    card->energy_mj += metered ? (double)(meter_mj - card->meter_mj)
                               : (double)jg_or(figures[JG_GPU_POWER], 0) * seconds;
    if (metered && seconds > 0)
        figures[JG_GPU_POWER] =
            jg_or(figures[JG_GPU_POWER], (int64_t)((double)(meter_mj - card->meter_mj) / seconds));
    if (jg_known(meter_mj) || jg_known(figures[JG_GPU_POWER]))
        figures[JG_GPU_ENERGY] = (int64_t)card->energy_mj;
    card->meter_mj = meter_mj;
    card->read_us = now_us;
}

/* Power, heat and clocks are the card's, as for a MIG instance. Its activity and memory are not. */
static void narrow_to_partition(struct jg_gpu *gpu)
{
    const struct card *card = gpu->handle;
    int64_t *figures = gpu->state.figures;
    figures[JG_GPU_UTIL] = figures[JG_GPU_MEMORY_UTIL] = JG_UNKNOWN;
    figures[JG_MEMORY_TOTAL] =
        card->node.memory_bytes > 0 ? card->node.memory_bytes / JG_KIB : JG_UNKNOWN;
    figures[JG_MEMORY] = 0;
    JG_EACH_ITEM (process, &gpu->processes, const struct jg_gpu_process)
        figures[JG_MEMORY] += process->bytes / JG_KIB;
}

static void read_card(struct jg_gpu_inventory *inventory, struct jg_gpu *gpu)
{
    struct card *card = gpu->handle;
    int64_t *figures = gpu->state.figures;
    if (!card->has_paths)
        find_paths(card);
    jg_gpu_forget_figures(gpu);
    for (size_t i = 0; i < JG_COUNT(sources); i++) {
        if (!card->paths[i] || jg_known(figures[sources[i].metric]) ||
            jg_read_path(&text, "%s", card->paths[i]) < 0)
            continue;
        int64_t value = jg_parse_count(jg_buffer_text(&text));
        if (jg_known(value) && (sources[i].multiplier == 1 || value <= 100))
            figures[sources[i].metric] = value * sources[i].multiplier / sources[i].divisor;
    }
    if (card->is_partition)
        narrow_to_partition(gpu);
    figures[JG_MEMORY_LIMIT] = figures[JG_MEMORY_TOTAL];
    count_energy(card, figures, inventory->now_us);
}

const struct jg_gpu_backend jg_drm_backend = {open_drm, list_card_processes, read_card};
