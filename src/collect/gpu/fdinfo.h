/* Parses the DRM usage statistics in /proc/PID/fdinfo: each process's GPU time and memory. */
#pragma once

#include "collect/gpu/inventory.h"

enum {
    JG_MOST_ENGINES = 10
};

struct jg_drm_engine {
    char name[24];
    int64_t busy;     /* nanoseconds, or cycles */
    int64_t elapsed;  /* cycles; unknown for nanoseconds */
    int64_t capacity; /* how many there are of it */
};

struct jg_drm_client {
    pid_t pid;
    int64_t id;
    char driver[24];
    char bus[24]; /* such as 0000:03:00.0; may be empty */
    int64_t device_bytes, host_bytes;
    struct jg_drm_engine engines[JG_MOST_ENGINES];
    double busy_share; /* of its busiest engine since the scan before; NAN at first */
};

/* False if the text is not a DRM client's. */
bool jg_parse_fdinfo(const char *text, struct jg_drm_client *client);

/* Zeroed, it is empty. */
struct jg_drm_clients {
    struct jg_buffer list; /* of struct jg_drm_client, each once however many descriptors it has */
    int64_t scanned_us;
};
void jg_drm_clients_scan(struct jg_drm_clients *clients, const struct jg_gpu_inventory *inventory);
