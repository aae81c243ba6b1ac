#include "recorder/kills.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

#define READ_EVERY_US JG_SECOND

static int64_t read_count(struct jg_kills *kills, int fd)
{
    int status = (kills->is_machine ? jg_read_list : jg_read_piece)(fd, &kills->text);
    return status < 0 ? JG_UNKNOWN : jg_keyed_number(jg_buffer_text(&kills->text), "oom_kill ");
}

void jg_kills_open(struct jg_kills *kills, const struct jg_resources *resources,
                   struct jg_frame *frame)
{
    struct jg_cgroup own = resources->cgroups.places.of[JG_MEMORY_CONTROLLER];
    struct jg_cgroup wide = resources->cgroups.job[JG_MEMORY_CONTROLLER];
    *kills = (struct jg_kills){
        .own_fd = jg_cgroup_open_nearest(&own, "memory.oom_control", "memory.events"),
        .wide_fd = -1};
    if (wide.version == 2 && strlen(wide.folder) < strlen(own.folder))
        kills->wide_fd = jg_cgroup_open_nearest(&wide, NULL, "memory.events");
    kills->own_count = read_count(kills, kills->own_fd);
    kills->wide_count = read_count(kills, kills->wide_fd);
    if (!jg_known(kills->own_count)) {
        jg_close(&kills->own_fd);
        kills->is_machine = true;
        kills->own_fd = jg_open("%s/proc/vmstat", jg_sysroot());
        kills->own_count = read_count(kills, kills->own_fd);
    }
    kills->total = jg_known(kills->own_count) ? 0 : JG_UNKNOWN;
    kills->series = jg_frame_add(frame, JG_OOM_KILLS, kills->is_machine ? JG_HOST : JG_CGROUP);
    kills->used = jg_frame_find(frame, JG_MEMORY, JG_ALLOCATION);
    kills->limit = jg_frame_find(frame, JG_MEMORY_LIMIT, JG_ALLOCATION);
    kills->tree_used = jg_frame_find(frame, JG_MEMORY, JG_TREE);
    jg_frame_set(frame, kills->series, kills->total);
}

static int64_t take_rise(struct jg_kills *kills, int fd, int64_t *count)
{
    int64_t before = *count;
    *count = jg_max(read_count(kills, fd), before);
    return jg_known(before) ? *count - before : 0;
}

static struct jg_kill sizes_in(const struct jg_kills *kills, const struct jg_frame *frame)
{
    return (struct jg_kill){
        .used_kib = jg_frame_get(frame, kills->used),
        .limit_kib = jg_frame_get(frame, kills->limit),
        .held_kib = jg_or(jg_frame_get(frame, kills->tree_used), 0),
    };
}

static int64_t others_kib(const struct jg_kill *sizes)
{
    return jg_max(jg_or(sizes->used_kib, 0) - sizes->held_kib, 0);
}

/* The kernel counts a kill before it sends the signal. So if the count is read after every death,
 * a rise can belong only to a death of this very tick. */
bool jg_kills_check(struct jg_kills *kills, struct jg_tree *tree, struct jg_frame *frame,
                    bool thorough, struct jg_kill *kill)
{
    struct jg_kill now = sizes_in(kills, frame);
    *kill = kills->before;
    kills->before = now;
    bool half_full = jg_max(now.used_kib, kill->used_kib) >= jg_or(now.limit_kib, 0) / 2;
    bool due = thorough || (half_full && !kills->is_machine) || (tree && jg_tree_has_lost(tree)) ||
               (!frame->is_probe &&
                frame->time_us - kills->read_us >= jg_max(READ_EVERY_US, frame->rest_us));
    if (!due || !jg_known(kills->total))
        return false;
    kills->read_us = frame->time_us;
    int64_t own = take_rise(kills, kills->own_fd, &kills->own_count);
    int64_t wide = take_rise(kills, kills->wide_fd, &kills->wide_count);
    if (own == 0 && wide == 0)
        return false;

    kills->total += jg_max(own, wide);
    jg_frame_set(frame, kills->series, kills->total);
    kill->others_freed_kib = jg_max(others_kib(kill) - others_kib(&now), 0);
    if (now.used_kib > kill->used_kib)
        kill->used_kib = now.used_kib;
    kill->held_kib = jg_max(kill->held_kib, now.held_kib);
    kill->limit_kib = now.limit_kib;
    kill->time_us = frame->time_us;
    kill->count = jg_max(own, wide);
    jg_text_copy(kill->counted_by, sizeof kill->counted_by,
                 kills->is_machine ? "machine"
                 : own > 0         ? "cgroup"
                                   : "job");
    struct jg_death death = own > 0 && tree ? jg_tree_find_victim(tree) : (struct jg_death){0};
    kill->pid = death.pid ? death.pid : JG_UNKNOWN;
    kill->size_kib = death.size_kib > 0 ? death.size_kib : JG_UNKNOWN;
    kill->had_sigkill = death.had_sigkill;
    jg_text_copy(kill->name, sizeof kill->name, death.name);
    return true;
}

void jg_kills_close(struct jg_kills *kills)
{
    jg_close(&kills->own_fd);
    jg_close(&kills->wide_fd);
    jg_buffer_free(&kills->text);
}
