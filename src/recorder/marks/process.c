#include "recorder/marks/process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define LARGEST_DIFFERENCE (INT64_C(1) << 56)
#define LARGEST_SUM (INT64_C(1) << 61)

bool jg_marks_process_open(struct jg_marks_process *process, pid_t pid, int fd)
{
    struct stat file;
    int seals = fcntl(fd, F_GET_SEALS);
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) < 0 ||
        file.st_size < JG_HEAD_BYTES)
        return false;
    void *memory = mmap(NULL, JG_HEAD_BYTES, PROT_READ, MAP_SHARED, fd, 0);
    *process = (struct jg_marks_process){.pid = pid,
                                         .region = memory,
                                         .mapped_bytes = JG_HEAD_BYTES,
                                         .file_bytes = (size_t)file.st_size};
    return memory != MAP_FAILED;
}

int jg_marks_process_count_slots(struct jg_marks_process *process)
{
    size_t wanted =
        JG_HEAD_BYTES +
        (size_t)jg_untrusted_count(&process->region->slot_count, JG_MOST_SLOTS) * JG_SLOT_BYTES;
    void *memory =
        wanted > process->mapped_bytes && wanted <= process->file_bytes
            ? mremap((void *)process->region, process->mapped_bytes, wanted, MREMAP_MAYMOVE)
            : MAP_FAILED;
    if (memory != MAP_FAILED) {
        process->region = memory;
        process->mapped_bytes = wanted;
    }
    return (int)((process->mapped_bytes - JG_HEAD_BYTES) / JG_SLOT_BYTES);
}

const struct jg_slot *jg_marks_process_slot(const struct jg_marks_process *process, int index)
{
    const char *slots = (const char *)process->region + JG_HEAD_BYTES;
    return (const struct jg_slot *)(const void *)(slots + (size_t)index * JG_SLOT_BYTES);
}

void jg_marks_process_update(struct jg_marks_process *process, struct jg_tree *tree)
{
    process->view_before = process->view;
    if (tree && jg_tree_view(tree, process->pid, &process->view)) {
        process->was_seen = true;
        process->has_ended = !process->view.is_alive;
        return;
    }
    process->view.anonymous_kib = JG_UNKNOWN;
    process->has_ended = process->was_seen || jg_is_gone(process->pid);
}

void jg_marks_process_close(struct jg_marks_process *process)
{
    munmap((void *)process->region, process->mapped_bytes);
    JG_EACH_ITEM (slot, &process->slots, struct jg_known_slot)
        jg_buffer_free(&slot->totals);
    jg_buffer_free(&process->slots);
    jg_buffer_free(&process->indices);
    jg_buffer_free(&process->gauges);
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
