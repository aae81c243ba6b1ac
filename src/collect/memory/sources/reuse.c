#include "collect/memory/sources/reuse.h"

#include <unistd.h>

#include "base/files.h"
#include "base/number.h"
#include "collect/memory/sources/pagemap.h"
#include "collect/procfs.h"

enum {
    /* Four reads each, about a millisecond in all. */
    SAMPLED_PAGES = 128,
    SMALLEST_MAPPING_KIB = 4 << 10,
    COMPARED_WORDS = 64,
    /* A Python object has four words or more, of which the collector and the count change three
     * at most. */
    LEAST_EQUAL_WORDS = COMPARED_WORDS / 4,
};

struct reader {
    int pagemap, memory;
};

static void close_reader(struct reader *reader)
{
    jg_close(&reader->pagemap);
    jg_close(&reader->memory);
}
#define AUTO_READER __attribute__((cleanup(close_reader))) struct reader

static struct reader open_reader(pid_t pid)
{
    return (struct reader){jg_open("%s/proc/%d/pagemap", jg_process_root(), pid),
                           jg_open("%s/proc/%d/mem", jg_process_root(), pid)};
}

/* Only of a page that is present, so that reading changes nothing in the job. */
static bool read_words(struct reader reader, uint64_t page, uint64_t *words)
{
    const size_t size = COMPARED_WORDS * sizeof *words;
    uint64_t entry = 0;
    jg_pagemap_read(reader.pagemap, page, &entry, 1);
    return (entry & JG_PAGE_PRESENT) &&
           pread(reader.memory, words, size, (off_t)(page * (uint64_t)getpagesize())) ==
               (ssize_t)size;
}

static bool is_reused(struct reader fork, struct reader parent, uint64_t page)
{
    uint64_t own[COMPARED_WORDS], inherited[COMPARED_WORDS], entry = JG_PAGE_PRESENT;
    /* What the fork has unmapped has left the parent's page unshared too. */
    jg_pagemap_read(fork.pagemap, page, &entry, 1);
    if (!(entry & JG_PAGE_PRESENT))
        return read_words(parent, page, inherited);
    if (!(entry & JG_PAGE_EXCLUSIVE) || !read_words(fork, page, own) ||
        !read_words(parent, page, inherited))
        return false;
    int equal = 0;
    for (int i = 0; i < COMPARED_WORDS; i++)
        equal += own[i] == inherited[i];
    return equal < LEAST_EQUAL_WORDS;
}

struct range {
    uint64_t first_page, pages;
};

/* Outside the heap, a fork that has unmapped nothing can only have overwritten an array in place,
 * which is a copy however it looks. Returns the number of pages. */
static uint64_t list_ranges(const struct jg_member *fork, pid_t parent, struct jg_buffer *ranges)
{
    bool has_unmapped =
        fork->memory.virtual_peak - fork->memory.virtual_size >= SMALLEST_MAPPING_KIB;
    uint64_t pages = 0;
    JG_AUTO_MAPS maps = {0};
    jg_maps_open(&maps, parent);
    for (struct jg_mapping each; jg_maps_next(&maps, &each);) {
        if (each.backing != JG_BACKED_BY_NOTHING || !each.is_writable ||
            each.pages < (uint64_t)(SMALLEST_MAPPING_KIB / jg_page_kib()) ||
            (!has_unmapped && strcmp(each.path, "[heap]") != 0))
            continue;
        jg_buffer_add(ranges, &(struct range){each.first_page, each.pages}, sizeof(struct range));
        pages += each.pages;
    }
    return pages;
}

int64_t jg_reused_kib(const struct jg_member *fork, pid_t parent)
{
    AUTO_READER of_fork = open_reader(fork->reading_pid);
    AUTO_READER of_parent = open_reader(parent);
    JG_AUTO_BUFFER ranges = {0};
    if (of_fork.memory < 0 || of_parent.memory < 0)
        return 0;
    /* Odd, so that the samples do not keep to one place in blocks of a round size. */
    uint64_t step = list_ranges(fork, parent, &ranges) / SAMPLED_PAGES | 1;
    uint64_t reused = 0, at = step / 2;
    JG_EACH_ITEM (range, &ranges, const struct range) {
        for (; at < range->pages; at += step)
            reused += is_reused(of_fork, of_parent, range->first_page + at);
        at -= range->pages;
    }
    return jg_clamp((int64_t)(reused * step), 0, INT64_C(1) << 36) * jg_page_kib();
}
