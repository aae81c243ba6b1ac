/* The collector of the whole machine's CPU time, memory and swap. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "collect/collector.h"
#include "collect/cores.h"
#include "collect/procfs.h"

/* /proc/stat costs more than the rest of a sample, and far more with hundreds of CPUs. */
#define READ_EVERY_US (2 * JG_SECOND)

struct host {
    int stat_fd;
    int meminfo_fd;
    int64_t read_us, pause_us;
    int64_t first_busy_us;
    int cpu_time, memory, memory_total, swap;
    struct jg_buffer text;
};

static void close_host(void *state)
{
    struct host *host = state;
    jg_close(&host->stat_fd);
    jg_close(&host->meminfo_fd);
    jg_buffer_free(&host->text);
    free(host);
}

static void *open_host(const struct jg_target *target, struct jg_frame *frame,
                       struct jg_error *error)
{
    struct host *host = calloc(1, sizeof *host);
    if (!host) {
        jg_fail(error, ENOMEM, "cannot start");
        return NULL;
    }
    host->pause_us = target->wants_host_always ? 0 : READ_EVERY_US;
    host->stat_fd = jg_open("%s/proc/stat", jg_sysroot());
    host->meminfo_fd = jg_open("%s/proc/meminfo", jg_sysroot());
    if (host->stat_fd < 0 && host->meminfo_fd < 0) {
        jg_fail(error, -host->meminfo_fd, "cannot read /proc/meminfo");
        close_host(host);
        return NULL;
    }
    host->first_busy_us = JG_UNKNOWN;
    host->cpu_time = jg_frame_add(frame, JG_CPU_TIME, JG_HOST);
    host->memory = jg_frame_add(frame, JG_MEMORY, JG_HOST);
    host->memory_total = jg_frame_add(frame, JG_MEMORY_TOTAL, JG_HOST);
    host->swap = jg_frame_add(frame, JG_SWAP, JG_HOST);
    return host;
}

static int64_t busy_us(const char *text)
{
    return jg_text_starts(text, "cpu ")
               ? jg_ticks_to_us(jg_parse_core(text + strlen("cpu")).busy_ticks)
               : JG_UNKNOWN;
}

static int64_t used_kib(const char *text, const char *total_key, const char *free_key)
{
    int64_t total = jg_keyed_number(text, total_key);
    int64_t unused = jg_keyed_number(text, free_key);
    return jg_known(total) && jg_known(unused) ? jg_clamp(total - unused, 0, INT64_C(1) << 50)
                                               : JG_UNKNOWN;
}

static void sample_host(void *state, struct jg_frame *frame, bool thorough)
{
    struct host *host = state;
    int64_t pause_us = host->pause_us ? jg_max(host->pause_us, frame->rest_us) : 0;
    if (!thorough && (frame->is_probe || frame->time_us - host->read_us < pause_us))
        return;
    host->read_us = frame->time_us;

    jg_read_piece(host->stat_fd, &host->text);
    int64_t busy = busy_us(jg_buffer_text(&host->text));
    host->first_busy_us = jg_or(host->first_busy_us, busy);
    jg_frame_set(frame, host->cpu_time, jg_known(busy) ? busy - host->first_busy_us : JG_UNKNOWN);

    jg_read_piece(host->meminfo_fd, &host->text);
    const char *meminfo = jg_buffer_text(&host->text);
    jg_frame_set(frame, host->memory, used_kib(meminfo, "MemTotal:", "MemAvailable:"));
    jg_frame_set(frame, host->memory_total, jg_keyed_number(meminfo, "MemTotal:"));
    jg_frame_set(frame, host->swap, used_kib(meminfo, "SwapTotal:", "SwapFree:"));
}

const struct jg_collector jg_host_collector = {"host", open_host, sample_host, close_host};
