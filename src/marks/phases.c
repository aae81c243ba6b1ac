#include "marks/phases.h"

#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/number.h"
#include "marks/own_usage.h"
#include "marks/region.h"

/* The recorder's first probe comes later than this, and sees the phases that began meanwhile. */
#define REQUEST_PAUSE_NS INT64_C(1000000)
#define RARE_PHASE_NS INT64_C(2000000000)

enum {
    NEW_CALLS = 8
};

/* A thread's own state. It is never freed, but passed on with its slot to a later thread. */
struct jg_marker {
    struct jg_slot *slot;
    struct jg_marker *next_idle;
    int32_t thread;
    int64_t serial;
    struct jg_own_usage meter;
};

static __thread struct {
    struct jg_marker *marker;
    unsigned generation;
} current;

static struct {
    pthread_key_t key;
    bool has_key;
    struct jg_marker *first;
    unsigned generation;
} idle;

static struct jg_marker *own_marker(void)
{
    return current.generation == jg_region_generation ? current.marker : NULL;
}

static void retire(void *unused)
{
    (void)unused;
    struct jg_marker *marker = own_marker();
    current.generation = 0;
    /* A recorder reads a slot's CPU time in one way for good. */
    if (!marker || marker->meter.is_main)
        return;
    jg_marks_lock();
    marker->next_idle = idle.first;
    idle.first = marker;
    jg_marks_unlock();
}

static struct jg_marker *take_marker(bool is_main)
{
    jg_marks_lock();
    if (!idle.has_key)
        idle.has_key = pthread_key_create(&idle.key, retire) == 0;
    if (idle.generation != jg_region_generation)
        idle.first = NULL;
    idle.generation = jg_region_generation;
    struct jg_marker *marker = is_main ? NULL : idle.first;
    if (marker)
        idle.first = marker->next_idle;
    jg_marks_unlock();
    if (marker)
        return marker;
    marker = calloc(1, sizeof *marker);
    if (marker && (marker->slot = jg_region_add_slot()))
        return marker;
    free(marker);
    return NULL;
}

static void start_marking(void)
{
    int saved_errno = errno;
    pid_t thread = (pid_t)syscall(SYS_gettid);
    bool is_main = thread == getpid();
    struct jg_marker *marker = jg_region_get() ? take_marker(is_main) : NULL;
    current.marker = marker;
    current.generation = jg_region_generation;
    if (marker) {
        marker->thread = thread;
        marker->meter = (struct jg_own_usage){.is_main = is_main};
        jg_shared_set(&marker->slot->is_main, is_main);
        if (idle.has_key)
            pthread_setspecific(idle.key, marker);
    }
    errno = saved_errno;
}

static void add(jg_shared *word, int64_t more)
{
    jg_shared_set(word, jg_shared_get(word) + more);
}

static void read_meter(struct jg_marker *marker, int64_t now_ns, bool must)
{
    if (!jg_own_usage_update(&marker->meter, now_ns, must))
        return;
    jg_shared_set(&marker->slot->cpu_ns, marker->meter.cpu_ns);
    jg_shared_set(&marker->slot->reaped_ns, marker->meter.reaped_ns);
    jg_shared_set(&marker->slot->high_water_kib, marker->meter.high_water_kib);
    int saved_errno = errno;
    jg_region_offer();
    errno = saved_errno;
}

static bool is_recorded(const struct jg_call *call)
{
    return call && call->marker && call->generation == jg_region_generation;
}

static struct jg_span *start_writing(struct jg_shared_span *shared, const struct jg_call *call)
{
    jg_shared_set(&shared->serial, 0);
    atomic_thread_fence(memory_order_release);
    struct jg_span *span = &shared->span;
    span->start_ns = call->start_ns;
    span->thread = call->marker->thread;
    span->name = call->name;
    span->depth = call->depth;
    span->is_repeat = call->is_repeat;
    span->own_name[0] = span->metadata[0] = '\0';
    return span;
}

static void show(struct jg_call *call, const char *name, const char *metadata)
{
    struct jg_marker *marker = call->marker;
    uint64_t taken = (uint64_t)jg_shared_get(&marker->slot->open_places);
    call->place = (int16_t)(~taken ? __builtin_ctzll(~taken) : -1);
    if (call->place < 0)
        return;
    struct jg_shared_span *shared = &marker->slot->open[call->place];
    struct jg_span *span = start_writing(shared, call);
    span->cpu_ns = call->cpu_ns;
    span->reaped_ns = call->reaped_ns;
    span->parent =
        (int16_t)(call->parent && call->parent->marker == marker ? call->parent->place : -1);
    span->reach_kib = (uint32_t)jg_clamp(call->kib, 0, UINT32_MAX);
    if (call->name == JG_OTHER_PHASES)
        jg_marks_copy_name(span->own_name, sizeof span->own_name, name);
    if (metadata)
        jg_marks_copy_name(span->metadata, sizeof span->metadata, metadata);
    jg_shared_set(&shared->serial, ++marker->serial);
    jg_shared_set(&marker->slot->open_places, (int64_t)(taken | UINT64_C(1) << call->place));
    add(&marker->slot->changes, 1);
}

static bool is_inside_itself(const struct jg_call *call)
{
    for (const struct jg_call *outer = call->parent; outer; outer = outer->parent) {
        if (outer->marker && outer->name == call->name)
            return true;
    }
    return false;
}

/* The usual probes meet a phase that comes often, so of its calls ever fewer ask for more. */
static void ask_for_probes(const struct jg_marker *marker, int name, int64_t now_ns)
{
    static _Atomic int64_t asked_ns;
    const jg_shared *totals = marker->slot->totals[name];
    int64_t count = jg_shared_get(&totals[JG_TOTAL_COUNT]);
    int64_t began_ns =
        jg_shared_get(&totals[JG_TOTAL_ENDED_NS]) - jg_shared_get(&totals[JG_TOTAL_LATEST_NS]);
    bool is_new = count < NEW_CALLS, is_power_of_two = (count & (count - 1)) == 0;
    if (!(is_new || is_power_of_two || now_ns - began_ns > RARE_PHASE_NS) ||
        now_ns - asked_ns < REQUEST_PAUSE_NS)
        return;
    asked_ns = now_ns;
    int saved_errno = errno;
    bool is_below = marker->meter.headroom_kib >= JG_LEAST_HIDDEN_KIB;
    jg_recorders_ask_for_probes((is_new ? JG_PROBE_NEW_PHASE : 0) |
                                (is_below ? JG_PROBE_BELOW_HIGH_WATER : 0));
    errno = saved_errno;
}

void jg_call_begin(struct jg_call *call, const struct jg_call *parent, const char *name,
                   const char *metadata)
{
    call->marker = NULL;
    call->parent = NULL;
    if (!jg_recorders_exist())
        return;
    if (current.generation != jg_region_generation)
        start_marking();
    struct jg_marker *marker = current.marker;
    if (!marker) {
        struct jg_region *region = jg_region_get();
        if (region)
            atomic_fetch_add(&region->lost_phases, 1);
        return;
    }
    parent = is_recorded(parent) ? parent : NULL;
    int place = jg_region_find_phase(name, parent ? parent->name : -1);
    int64_t now_ns = jg_marks_now_ns();
    read_meter(marker, now_ns, call->is_function);
    ask_for_probes(marker, place, now_ns);
    if (call->is_function) {
        jg_shared_set(&jg_region_get()->names[place].is_function, 1);
        now_ns = marker->meter.read_ns = jg_marks_now_ns(); /* the reading is no part of it */
    }
    const struct jg_own_usage *meter = &marker->meter;
    *call = (struct jg_call){
        .marker = marker,
        .generation = jg_region_generation,
        .name = (int16_t)place,
        .is_function = call->is_function,
        .depth = (int16_t)(parent ? jg_min(parent->depth + 1, INT16_MAX) : 0),
        .start_ns = now_ns,
        .cpu_ns = jg_own_usage_cpu_ns(meter, now_ns),
        .reaped_ns = meter->reaped_ns,
        .kib = meter->kib,
        .high_water_kib = meter->high_water_kib,
        .child_kib = meter->child_kib,
        .faulted_kib = meter->faulted_kib,
        .parent = parent,
    };
    call->is_repeat = is_inside_itself(call);
    show(call, name, metadata);
}

void jg_call_note(const struct jg_call *call, const char *key, const char *value)
{
    if (!is_recorded(call) || call->place < 0)
        return;
    struct jg_shared_span *shared = &call->marker->slot->open[call->place];
    jg_shared_set(&shared->serial, 0);
    atomic_thread_fence(memory_order_release);
    jg_marks_add_metadata(shared->span.metadata, key, value, false);
    jg_shared_set(&shared->serial, ++call->marker->serial);
}

static uint32_t reach_kib(const struct jg_call *call)
{
    const struct jg_own_usage *meter = &call->marker->meter;
    int64_t kib = call->kib + meter->faulted_kib - call->faulted_kib;
    bool is_notable = kib - jg_max(call->kib, meter->kib) > JG_LEAST_UNSEEN_SPIKE_KIB;
    return is_notable ? (uint32_t)jg_min(kib, UINT32_MAX) : 0;
}

static void add_to_timeline(const struct jg_call *call, int64_t now_ns)
{
    struct jg_slot *slot = call->marker->slot;
    struct jg_span_ring *ring = &slot->rings[now_ns - call->start_ns >= JG_LONG_SPAN_NS];
    int64_t count = jg_shared_get(&ring->count);
    struct jg_shared_span *shared = &ring->spans[count % JG_RING_SPANS];
    struct jg_span *span = start_writing(shared, call);
    span->end_ns = now_ns;
    span->reach_kib = reach_kib(call);
    const struct jg_span *open = call->place < 0 ? span : &slot->open[call->place].span;
    if (open->own_name[0])
        memcpy(span->own_name, open->own_name, sizeof span->own_name);
    if (open->metadata[0])
        memcpy(span->metadata, open->metadata, sizeof span->metadata);
    jg_shared_set(&shared->serial, count + 1);
    jg_shared_set(&ring->count, count + 1);
}

static void add_to_totals(const struct jg_call *call, int64_t now_ns, int64_t cpu_ns)
{
    const struct jg_own_usage *meter = &call->marker->meter;
    jg_shared *totals = call->marker->slot->totals[call->name];
    int64_t wall_ns = now_ns - call->start_ns;
    int64_t kib = jg_max(jg_max(call->kib, meter->kib),
                         meter->high_water_kib > call->high_water_kib ? meter->spike_kib : 0);
    /* A child may be too brief for any sample. Its high-water mark starts at its parent's. */
    if (meter->child_kib > jg_max(call->child_kib, meter->high_water_kib))
        kib = jg_max(kib, meter->child_kib);
    if (!call->is_repeat) {
        add(&totals[JG_TOTAL_WALL_NS], wall_ns);
        add(&totals[JG_TOTAL_CPU_NS], cpu_ns - call->cpu_ns);
        add(&totals[JG_TOTAL_REAPED_NS], meter->reaped_ns - call->reaped_ns);
        add(&totals[JG_TOTAL_ADDED_KIB], meter->kib - call->kib);
        add(&totals[JG_TOTAL_GPU_ADDED_KIB], call->gpu_added_kib);
    }
    jg_shared_set(&totals[JG_TOTAL_LONGEST_NS],
                  jg_max(jg_shared_get(&totals[JG_TOTAL_LONGEST_NS]), wall_ns));
    jg_shared_set(&totals[JG_TOTAL_LATEST_NS], wall_ns);
    jg_shared_set(&totals[JG_TOTAL_PEAK_KIB],
                  jg_max(jg_shared_get(&totals[JG_TOTAL_PEAK_KIB]), kib));
    jg_shared_set(&totals[JG_TOTAL_LATEST_KIB], kib);
    jg_shared_set(&totals[JG_TOTAL_GPU_PEAK_KIB],
                  jg_max(jg_shared_get(&totals[JG_TOTAL_GPU_PEAK_KIB]), call->gpu_peak_kib));
    jg_shared_set(&totals[JG_TOTAL_GPU_LATEST_KIB], call->gpu_peak_kib);
    jg_shared_set(&totals[JG_TOTAL_ENDED_NS], now_ns);
    add(&totals[JG_TOTAL_COUNT], 1);
}

void jg_call_end(struct jg_call *call)
{
    if (!is_recorded(call))
        return;
    struct jg_marker *marker = call->marker;
    int64_t now_ns = jg_marks_now_ns();
    /* Only a thread itself can read its clock, but any can read the process's. */
    bool can_read = marker == own_marker() || marker->meter.is_main;
    if (can_read)
        read_meter(marker, now_ns, call->is_function);
    /* A task may outlive the call that started it, and then its time is its own. */
    call->is_repeat = call->is_repeat && is_inside_itself(call);
    add_to_timeline(call, now_ns);
    /* First out of sight, so that a recorder never counts it both as open and as ended. */
    if (call->place >= 0) {
        jg_shared_set(&marker->slot->open[call->place].serial, 0);
        uint64_t taken = (uint64_t)jg_shared_get(&marker->slot->open_places);
        jg_shared_set(&marker->slot->open_places, (int64_t)(taken & ~(UINT64_C(1) << call->place)));
    }
    add_to_totals(call, now_ns,
                  can_read ? jg_own_usage_cpu_ns(&marker->meter, now_ns)
                           : jg_max(marker->meter.cpu_ns, call->cpu_ns));
    add(&marker->slot->changes, 1);
    call->marker = NULL;
    call->parent = NULL;
}
