/* AMD, Intel and other GPUs, through sysfs and without any vendor's library. */
#include <dirent.h>
#include <errno.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "collect/gpu/fdinfo.h"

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
    int64_t kfd_id; /* ROCm's name for it */
    char *paths[JG_COUNT(sources)];
    bool has_paths;
    int64_t meter_mj, read_us;
    double energy_mj;
};

static struct jg_buffer text;

static const char *read_in(const char *folder, const char *name)
{
    return jg_read_path(&text, "%s/%s", folder, name) < 0 ? "" : jg_buffer_text(&text);
}

static void copy_line(char *to, size_t capacity, const char *lines, const char *key)
{
    const char *at = strstr(lines, key);
    at = at ? at + strlen(key) : "";
    at += strspn(at, " ");
    snprintf(to, capacity, "%.*s", (int)strcspn(at, "\n"), at);
}

static int64_t find_kfd_id(const char *bus)
{
    char folder[PATH_MAX];
    for (int node = 0; node < 2 * JG_MOST_GPUS; node++) {
        snprintf(folder, sizeof folder, "%s/sys/class/kfd/kfd/topology/nodes/%d", jg_sysroot(),
                 node);
        if (jg_read_path(&text, "%s/properties", folder) == -ENOENT)
            break;
        int64_t place = jg_or(jg_keyed_number(jg_buffer_text(&text), "location_id "), 0);
        char its_bus[32];
        snprintf(its_bus, sizeof its_bus, "%04x:%02x:%02x.%x",
                 (unsigned)jg_or(jg_keyed_number(jg_buffer_text(&text), "domain "), 0),
                 (unsigned)(place >> 8), (unsigned)(place >> 3 & 31), (unsigned)(place & 7));
        int64_t id = jg_parse_count(read_in(folder, "gpu_id"));
        if (id > 0 && strcmp(its_bus, bus) == 0)
            return id;
    }
    return JG_UNKNOWN;
}

static void name_card(struct jg_gpu_record *record, const struct card *card, const char *model)
{
    char id[40];
    copy_line(id, sizeof id, read_in(card->folder, "device/unique_id"), "");
    /* As ROCm spells it. A card without one is known by its place. */
    snprintf(record->uuid, sizeof record->uuid, "%s-%s", id[0] ? "GPU" : "PCI",
             id[0]          ? id
             : card->bus[0] ? card->bus
                            : card->driver);
    copy_line(record->name, sizeof record->name, read_in(card->folder, "device/product_name"), "");
    if (!record->name[0])
        snprintf(record->name, sizeof record->name, "%s%s%s", card->driver, *model ? " " : "",
                 model);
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

static void add_card(struct jg_gpu_board *board, const char *folder)
{
    struct card *card = calloc(1, sizeof *card);
    if (!card)
        return;
    char model[16];
    const char *event = read_in(folder, "device/uevent");
    copy_line(card->driver, sizeof card->driver, event, "DRIVER=");
    copy_line(card->bus, sizeof card->bus, event, "PCI_SLOT_NAME=");
    copy_line(model, sizeof model, event, "PCI_ID=");
    jg_text_copy(card->folder, sizeof card->folder, folder);
    bool is_amd = strcmp(card->driver, "amdgpu") == 0;
    const char *vendor = is_amd ? "amd" : jg_text_starts(model, "8086") ? "intel" : "other";
    struct jg_gpu *gpu = computes(card) ? jg_gpu_board_add(board, &jg_drm_backend, vendor) : NULL;
    if (!gpu) {
        free(card);
        return;
    }
    gpu->handle = card;
    card->kfd_id = is_amd ? find_kfd_id(card->bus) : JG_UNKNOWN;
    card->meter_mj = JG_UNKNOWN;
    name_card(&gpu->state.record, card, model);
}

static void open_drm(struct jg_gpu_board *board)
{
    char folder[PATH_MAX];
    int length = snprintf(folder, sizeof folder, "%s/sys/class/drm", jg_sysroot());
    DIR *cards = length < PATH_MAX / 2 ? opendir(folder) : NULL;
    int first = board->count;
    for (struct dirent *entry; cards && (entry = readdir(cards));) {
        snprintf(folder + length, sizeof folder - (size_t)length, "/%s", entry->d_name);
        if (jg_text_starts(entry->d_name, "card") &&
            jg_known(jg_parse_count(entry->d_name + strlen("card"))))
            add_card(board, folder);
    }
    if (cards)
        closedir(cards);
    for (int i = first; i < board->count; i++) {
        for (int other = first; other < board->count; other++) {
            const struct jg_gpu *a = board->gpus[other];
            struct jg_gpu *b = board->gpus[i];
            b->index +=
                strcmp(a->state.record.vendor, b->state.record.vendor) == 0 &&
                strcmp(((struct card *)a->handle)->bus, ((struct card *)b->handle)->bus) < 0;
        }
        board->gpus[i]->ordinal = board->gpus[i]->index;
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
        struct jg_gpu_process *process = is_here && (bytes > 0 || client->busy_share > 0)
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

/* ROCm's work does not show in fdinfo, and its memory may or may not: the larger figure counts. */
static void add_rocm_processes(struct jg_gpu *gpu)
{
    const struct card *card = gpu->handle;
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/sys/class/kfd/kfd/proc", jg_sysroot());
    DIR *processes = jg_known(card->kfd_id) ? opendir(folder) : NULL;
    for (struct dirent *entry; processes && (entry = readdir(processes));) {
        int64_t pid = jg_parse_count(entry->d_name);
        if (pid < 1 || pid > INT_MAX ||
            jg_read_path(&text, "%s/%s/vram_%lld", folder, entry->d_name, (long long)card->kfd_id) <
                0)
            continue;
        int64_t bytes = jg_parse_count(jg_buffer_text(&text));
        struct jg_gpu_process *process =
            bytes > 0 ? jg_gpu_add_process(gpu, (pid_t)pid, bytes) : NULL;
        if (process)
            process->busy = JG_UNKNOWN;
    }
    if (processes)
        closedir(processes);
}

static void survey_card(struct jg_gpu_board *board, struct jg_gpu *gpu)
{
    static struct jg_drm_clients clients;
    static struct jg_chore scan;
    if (board->tree.size > 0 && board->now_us - clients.scanned_us > 50 * JG_MILLISECOND &&
        jg_chore_begin(&scan, board)) {
        jg_drm_clients_scan(&clients, board);
        jg_chore_end(&scan, board, 200 * JG_MILLISECOND);
    }
    jg_buffer_clear(&gpu->processes);
    add_clients(gpu, &clients);
    add_rocm_processes(gpu);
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

static void read_card(struct jg_gpu_board *board, struct jg_gpu *gpu)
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
    figures[JG_MEMORY_LIMIT] = figures[JG_MEMORY_TOTAL];
    count_energy(card, figures, board->now_us);
}

const struct jg_gpu_backend jg_drm_backend = {open_drm, survey_card, read_card};
