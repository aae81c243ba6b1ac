#include "recorder/marks/marking.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LARGEST_DIFFERENCE (INT64_C(1) << 56)
#define LARGEST_SUM (INT64_C(1) << 61)

bool jg_marking_open(struct jg_marking *marking, pid_t pid, int fd)
{
    struct stat file;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0 ||
        file.st_size < JG_HEAD_BYTES)
        return false;
    void *memory = mmap(NULL, JG_HEAD_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    *marking = (struct jg_marking){.pid = pid,
                                   .region = memory,
                                   .mapped_bytes = JG_HEAD_BYTES,
                                   .file_bytes = (size_t)file.st_size};
    return memory != MAP_FAILED;
}

int jg_marking_count_slots(struct jg_marking *marking)
{
    size_t wanted =
        JG_HEAD_BYTES +
        (size_t)jg_untrusted_count(&marking->region->slot_count, JG_MOST_SLOTS) * JG_SLOT_BYTES;
    void *memory =
        wanted > marking->mapped_bytes && wanted <= marking->file_bytes
            ? mremap((void *)marking->region, marking->mapped_bytes, wanted, MREMAP_MAYMOVE)
            : MAP_FAILED;
    if (memory != MAP_FAILED) {
        marking->region = memory;
        marking->mapped_bytes = wanted;
    }
    return (int)((marking->mapped_bytes - JG_HEAD_BYTES) / JG_SLOT_BYTES);
}

const struct jg_slot *jg_marking_slot(const struct jg_marking *marking, int index)
{
    const char *slots = (const char *)marking->region + JG_HEAD_BYTES;
    return (const struct jg_slot *)(const void *)(slots + (size_t)index * JG_SLOT_BYTES);
}

void jg_marking_look(struct jg_marking *marking, struct jg_tree *tree)
{
    marking->view_before = marking->view;
    if (tree && jg_tree_view(tree, marking->pid, &marking->view)) {
        marking->was_seen = true;
        marking->has_ended = !marking->view.is_alive;
        return;
    }
    marking->view.anonymous_kib = JG_UNKNOWN;
    marking->has_ended = marking->was_seen || (kill(marking->pid, 0) < 0 && errno == ESRCH);
}

void jg_marking_close(struct jg_marking *marking)
{
    munmap((void *)marking->region, marking->mapped_bytes);
    jg_buffer_free(&marking->slots);
    jg_buffer_free(&marking->indices);
    jg_buffer_free(&marking->gauges);
}

int jg_untrusted_count(const jg_shared *word, int most)
{
    return (int)jg_clamp(jg_shared_get(word), 0, most);
}

int64_t jg_untrusted_difference(int64_t now, int64_t before)
{
    return jg_clamp((int64_t)((uint64_t)now - (uint64_t)before), -LARGEST_DIFFERENCE,
                    LARGEST_DIFFERENCE);
}

int64_t jg_saturated_sum(int64_t total, int64_t more)
{
    return jg_clamp(total + more, -LARGEST_SUM, LARGEST_SUM);
}

int64_t jg_saturated_ns(int64_t microseconds)
{
    return 1000 * jg_clamp(microseconds, 0, LARGEST_SUM / 1000);
}

void jg_untrusted_copy(char *to, const char *from, size_t capacity)
{
    memcpy(to, from, capacity);
    to[capacity - 1] = '\0';
}
