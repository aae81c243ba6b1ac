#include "collect/gpu/fdinfo.h"

#include <stdio.h>

#include "base/files.h"
#include "base/text.h"

#define LARGEST_BYTES (INT64_C(1) << 46)

static struct jg_drm_engine *find_engine(struct jg_drm_client *client, const char *name)
{
    struct jg_drm_engine *engine = client->engines;
    while (engine < client->engines + JG_MOST_ENGINES - 1 && engine->name[0] &&
           strcmp(engine->name, name) != 0)
        engine++;
    if (!engine->name[0])
        *engine = (struct jg_drm_engine){.busy = JG_UNKNOWN, .elapsed = JG_UNKNOWN, .capacity = 1};
    jg_text_copy(engine->name, sizeof engine->name, name);
    return engine;
}

static const char *after(const char *key, const char *prefix)
{
    return jg_text_starts(key, prefix) ? key + strlen(prefix) : NULL;
}

enum {
    DEVICE,
    HOST
};

/* Resident memory has an old name and a new one, and a file may have both. */
struct sizes {
    int64_t resident[2], old[2], total[2];
};

static void add_size(int64_t *sums, const char *region, const char *value)
{
    int64_t bytes = jg_max(jg_take_integer(&value), 0);
    value += strspn(value, " \t");
    int64_t unit = jg_text_starts(value, "KiB")   ? JG_KIB
                   : jg_text_starts(value, "MiB") ? JG_MIB
                                                  : 1;
    bytes = jg_min(bytes, LARGEST_BYTES / unit) * unit;
    int64_t *sum =
        &sums[jg_text_starts(region, "vram") || jg_text_starts(region, "local") ? DEVICE : HOST];
    *sum = jg_or(*sum, 0) + bytes;
}

static void take_line(struct jg_drm_client *client, struct sizes *sizes, const char *key,
                      const char *value)
{
    const char *name;
    /* The longer prefixes first: a capacity is no engine, and cycles are no region of memory. */
    if (strcmp(key, "driver") == 0 || strcmp(key, "pdev") == 0)
        snprintf(key[0] == 'd' ? client->driver : client->bus, sizeof client->bus, "%.*s",
                 (int)strcspn(value, " \n"), value);
    else if (strcmp(key, "client-id") == 0)
        client->id = jg_take_integer(&value);
    else if ((name = after(key, "engine-capacity-")))
        find_engine(client, name)->capacity = jg_max(jg_take_integer(&value), 1);
    else if ((name = after(key, "total-cycles-")))
        find_engine(client, name)->elapsed = jg_take_integer(&value);
    else if ((name = after(key, "engine-")))
        find_engine(client, name)->busy = jg_take_integer(&value);
    else if ((name = after(key, "cycles-")))
        find_engine(client, name)->busy =
            jg_or(find_engine(client, name)->busy, jg_take_integer(&value));
    else if ((name = after(key, "resident-")))
        add_size(sizes->resident, name, value);
    else if ((name = after(key, "memory-")))
        add_size(sizes->old, name, value);
    else if ((name = after(key, "total-")))
        add_size(sizes->total, name, value);
}

bool jg_parse_fdinfo(const char *text, struct jg_drm_client *client)
{
    *client = (struct jg_drm_client){.id = JG_UNKNOWN, .busy_share = NAN};
    struct sizes sizes = {
        {JG_UNKNOWN, JG_UNKNOWN}, {JG_UNKNOWN, JG_UNKNOWN}, {JG_UNKNOWN, JG_UNKNOWN}};
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line == '\n') {
        const char *start = after(line, "drm-");
        size_t length = start ? strcspn(start, ":\n") : 0;
        char key[48];
        if (!start || start[length] != ':' || length >= sizeof key)
            continue;
        jg_text_copy(key, length + 1, start);
        take_line(client, &sizes, key, start + length + 1 + strspn(start + length + 1, " \t"));
    }
    client->device_bytes =
        jg_or(sizes.resident[DEVICE], jg_or(sizes.old[DEVICE], sizes.total[DEVICE]));
    client->host_bytes = jg_or(sizes.resident[HOST], jg_or(sizes.old[HOST], sizes.total[HOST]));
    return client->driver[0] != '\0';
}

static struct jg_drm_client *find_client(const struct jg_buffer *list,
                                         const struct jg_drm_client *client)
{
    JG_EACH_ITEM (other, list, struct jg_drm_client) {
        if (other->id == client->id && strcmp(other->bus, client->bus) == 0 &&
            (jg_known(client->id) || other->pid == client->pid))
            return other;
    }
    return NULL;
}

/* A count may step back for a moment, so the highest stands. */
static void measure(struct jg_drm_client *client, struct jg_drm_client *before, int64_t span_us)
{
    client->busy_share = 0;
    for (struct jg_drm_engine *engine = client->engines;
         engine < client->engines + JG_MOST_ENGINES && engine->name[0]; engine++) {
        const struct jg_drm_engine *was = find_engine(before, engine->name);
        engine->busy = jg_max(engine->busy, was->busy);
        double span = jg_known(engine->elapsed) ? jg_real(engine->elapsed) - jg_real(was->elapsed)
                                                : 1000 * (double)span_us;
        double share = (jg_real(engine->busy) - jg_real(jg_or(was->busy, 0))) / span /
                       (double)engine->capacity;
        if (span > 0)
            client->busy_share = jg_larger(client->busy_share, share > 1 ? 1 : share);
    }
}

struct scan {
    struct jg_buffer found, text;
};

static void take_descriptor(void *context, const struct jg_open_device *device)
{
    struct scan *scan = context;
    struct jg_drm_client client;
    if (jg_read_path(&scan->text, "%s", device->info_path) < 0 ||
        !jg_parse_fdinfo(scan->text.data, &client))
        return;
    client.pid = device->pid;
    if (!find_client(&scan->found, &client))
        jg_buffer_add(&scan->found, &client, sizeof client);
}

void jg_drm_clients_scan(struct jg_drm_clients *clients, const struct jg_gpu_inventory *inventory)
{
    struct scan scan = {0};
    jg_each_open_device(inventory, "/dev/dri/", take_descriptor, &scan);
    JG_EACH_ITEM (client, &scan.found, struct jg_drm_client) {
        struct jg_drm_client *before = find_client(&clients->list, client);
        if (before)
            measure(client, before, inventory->now_us - clients->scanned_us);
    }
    jg_buffer_free(&clients->list);
    jg_buffer_free(&scan.text);
    *clients = (struct jg_drm_clients){scan.found, inventory->now_us};
}
