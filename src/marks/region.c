#include "marks/region.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/number.h"
#include "marks/kept.h"
#include "marks/own_usage.h"

enum {
    BUCKETS = 4 * JG_MOST_PHASE_NAMES
};

/* A hash table of the names in an array. It is read without the lock, and never full. */
struct index {
    _Atomic int16_t places[BUCKETS]; /* one more than the place in the array; 0 if empty */
};

static struct {
    struct jg_region *_Atomic head;
    unsigned tried_generation; /* a failure is final until the next fork */
    struct jg_kept_fd memory;  /* for later slots and recorders */
    int64_t size;
    struct jg_slot *slots[JG_MOST_SLOTS];
    struct index phases, gauges;
} own;

static void *map(int64_t offset, size_t size)
{
    if (offset + (int64_t)size > own.size || !jg_kept_fd_is_ours(&own.memory))
        return NULL;
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, own.memory.fd, offset);
    if (memory == MAP_FAILED)
        return NULL;
    madvise(memory, size, MADV_NOHUGEPAGE);
    return memory;
}

static void forget_after_fork(void)
{
    jg_kept_fd_close(&own.memory);
    jg_meters_forget();
    for (int i = 0; i < JG_MOST_SLOTS && own.slots[i]; i++)
        munmap(own.slots[i], JG_SLOT_BYTES);
    munmap(own.head, JG_HEAD_BYTES);
    memset(&own, 0, sizeof own);
}

static struct jg_region *make(void)
{
    /* Going past the limit on a file's size would kill the job with SIGXFSZ. */
    struct rlimit limit = {0};
    getrlimit(RLIMIT_FSIZE, &limit);
    rlim_t size = JG_HEAD_BYTES + (rlim_t)JG_MOST_SLOTS * JG_SLOT_BYTES;
    size = size < limit.rlim_cur ? size : limit.rlim_cur;
    own.size = (int64_t)size;
    /* The seal tells a recorder that reading it cannot end in SIGBUS. */
    bool is_made = jg_kept_fd_take(&own.memory, memfd_create("jobgauge-marks",
                                                             MFD_CLOEXEC | MFD_ALLOW_SEALING)) &&
                   ftruncate(own.memory.fd, own.size) == 0 &&
                   fcntl(own.memory.fd, F_ADD_SEALS, F_SEAL_SHRINK) == 0;
    struct jg_region *head = is_made ? map(0, JG_HEAD_BYTES) : NULL;
    if (!head) {
        jg_kept_fd_close(&own.memory);
        return NULL;
    }
    jg_recorders_note_region(forget_after_fork);
    jg_meters_open();
    head->names[JG_OTHER_PHASES].parent = -1;
    jg_shared_set(&head->name_count, JG_OTHER_PHASES + 1);
    if (jg_region_generation > 1)
        jg_shared_set(&head->inherited_kib, jg_own_usage_read_memory().anonymous_kib);
    return head;
}

void jg_region_offer(void)
{
    if (own.head && jg_recorders_want_region() && jg_kept_fd_is_ours(&own.memory))
        jg_recorders_offer(own.memory.fd);
}

struct jg_region *jg_region_get(void)
{
    if (own.head)
        return own.head;
    jg_marks_lock();
    if (own.tried_generation != jg_region_generation)
        own.head = make();
    own.tried_generation = jg_region_generation;
    jg_marks_unlock();
    jg_region_offer();
    return own.head;
}

struct jg_slot *jg_region_add_slot(void)
{
    jg_marks_lock();
    int64_t count = jg_shared_get(&own.head->slot_count);
    struct jg_slot *slot = map(JG_HEAD_BYTES + count * JG_SLOT_BYTES, JG_SLOT_BYTES);
    if (slot) {
        own.slots[count] = slot;
        jg_shared_set(&own.head->slot_count, count + 1);
    }
    jg_marks_unlock();
    return slot;
}

/* The bucket that has this name, or the empty one where it belongs. */
static _Atomic int16_t *bucket_of(struct index *index, const char *name, const char *first_name,
                                  size_t stride)
{
    uint32_t hash = 0;
    for (const char *at = name; *at; at++)
        hash = hash * 31 + (unsigned char)*at;
    for (hash = hash * 2654435761U >> 16;; hash++) {
        _Atomic int16_t *bucket = &index->places[hash % BUCKETS];
        int place = *bucket;
        if (place == 0 || strcmp(first_name + (size_t)(place - 1) * stride, name) == 0)
            return bucket;
    }
}

/* Returns the place of a name, or -1. `fill` completes a new item before it is counted. */
static int find(struct index *index, const char *name, char *first_name, size_t stride,
                jg_shared *count, int most, void (*fill)(int place, int detail), int detail)
{
    int place = *bucket_of(index, name, first_name, stride) - 1;
    /* Another name may have taken the empty bucket since it was found. */
    if (place >= 0 && strcmp(first_name + (size_t)place * stride, name) == 0)
        return place;
    if (place < 0 && jg_shared_get(count) == most)
        return -1;
    jg_marks_lock();
    _Atomic int16_t *bucket = bucket_of(index, name, first_name, stride);
    place = (int)jg_shared_get(count);
    if (*bucket == 0 && place < most) {
        memcpy(first_name + (size_t)place * stride, name, strlen(name) + 1);
        fill(place, detail);
        *bucket = (int16_t)(place + 1);
        jg_shared_set(count, place + 1);
    }
    place = *bucket - 1;
    jg_marks_unlock();
    return place;
}

static void fill_phase(int place, int parent)
{
    own.head->names[place].parent = parent;
}

int jg_region_find_phase(const char *name, int parent)
{
    struct jg_region *head = own.head;
    char cut[JG_PHASE_NAME_BYTES];
    jg_marks_copy_name(cut, sizeof cut, name);
    int place =
        find(&own.phases, cut, (char *)head->names + offsetof(struct jg_shared_name, text),
             sizeof *head->names, &head->name_count, JG_MOST_PHASE_NAMES, fill_phase, parent);
    return place < 0 ? JG_OTHER_PHASES : place;
}

static void fill_gauge(int place, int unused)
{
    (void)unused;
    jg_shared_set(&own.head->gauges[place].low, jg_bits_of(INFINITY));
    jg_shared_set(&own.head->gauges[place].high, jg_bits_of(-INFINITY));
}

struct jg_shared_gauge *jg_region_find_gauge(const char *name)
{
    struct jg_region *head = own.head;
    char cut[JG_GAUGE_NAME_BYTES];
    jg_marks_copy_name(cut, sizeof cut, name);
    int place =
        find(&own.gauges, cut, (char *)head->gauges + offsetof(struct jg_shared_gauge, name),
             sizeof *head->gauges, &head->gauge_count, JG_MOST_GAUGES, fill_gauge, 0);
    return place < 0 ? NULL : &head->gauges[place];
}

struct jg_shared_allocator *jg_region_find_allocator(const struct jg_allocator_identity *identity)
{
    struct jg_shared_allocator *allocators = own.head->allocators;
    jg_marks_lock();
    int64_t count = jg_shared_get(&own.head->allocator_count);
    int place = 0;
    while (place < count && memcmp(&allocators[place].identity, identity, sizeof *identity) != 0)
        place++;
    if (place == count && place < JG_MOST_ALLOCATORS) {
        allocators[place].identity = *identity;
        for (int i = 0; i < JG_FIGURES; i++)
            jg_shared_set(&allocators[place].figures[i], -1);
        jg_shared_set(&own.head->allocator_count, count + 1);
    }
    jg_marks_unlock();
    return place < JG_MOST_ALLOCATORS ? &allocators[place] : NULL;
}
