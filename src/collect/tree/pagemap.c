#include "collect/tree/pagemap.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

#define PAGE_PRESENT (UINT64_C(1) << 63)
#define PAGE_OF_FILE (UINT64_C(1) << 61) /* or of shared memory */
#define PAGE_EXCLUSIVE (UINT64_C(1) << 56)

/* A mapping is cut into equal cells, and one run of pages is read in each. */
enum {
    RUN_PAGES = 16,
    RUNS_PER_LOOK = 1024,
    MOST_PAGES_PER_READ = 512
};

struct mapping {
    uint64_t first_page;
    uint64_t pages;
    uint64_t offset_pages;
    uint64_t object; /* a hash of the device and inode */
    size_t mapper;
};

struct maps_line {
    struct mapping mapping;
    bool accessible, writable, shared;
    dev_t device;
    uint64_t inode;
    const char *path;
};

/* The pages of one run of a file or segment that are resident in some process. */
struct resident_run {
    uint64_t key;
    unsigned pages;
};

static uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return value ^ value >> 32;
}

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static bool next_maps_line(char **cursor, struct maps_line *line)
{
    char *at = strsep(cursor, "\n");
    if (!at || strlen(at) < 20)
        return false;
    uint64_t page_bytes = (uint64_t)getpagesize();
    uint64_t first = strtoull(at, &at, 16) / page_bytes;
    uint64_t end = *at ? strtoull(at + 1, &at, 16) / page_bytes : 0;
    if (end <= first || strlen(at) < sizeof " rw-p 0 0:0")
        return false;
    *line = (struct maps_line){.mapping = {.first_page = first, .pages = end - first},
                               .accessible = at[1] == 'r' || at[2] == 'w',
                               .writable = at[2] == 'w',
                               .shared = at[4] == 's'};
    line->mapping.offset_pages = strtoull(at + 5, &at, 16) / page_bytes;
    unsigned device_major = (unsigned)strtoul(at, &at, 16);
    line->device = makedev(device_major, *at ? (unsigned)strtoul(at + 1, &at, 16) : 0);
    line->inode = strtoull(at, &at, 10);
    line->mapping.object = scramble(scramble(line->device) + line->inode);
    line->path = at + strspn(at, " ");
    return true;
}

static size_t read_entries(int fd, uint64_t first_page, uint64_t *entries, uint64_t count)
{
    ssize_t got =
        pread(fd, entries, count * sizeof *entries, (off_t)(first_page * sizeof *entries));
    return got < 0 ? 0 : (size_t)got / sizeof *entries;
}

static void tally_pages(int fd, uint64_t first_page, uint64_t pages, double weight,
                        struct jg_tally *tally)
{
    uint64_t entries[MOST_PAGES_PER_READ];
    for (uint64_t done = 0; done < pages; done += MOST_PAGES_PER_READ) {
        size_t count = read_entries(fd, first_page + done, entries,
                                    smaller(pages - done, MOST_PAGES_PER_READ));
        for (size_t i = 0; i < count; i++) {
            if ((entries[i] & (PAGE_PRESENT | PAGE_OF_FILE)) != PAGE_PRESENT)
                continue;
            tally->present += weight;
            tally->common += entries[i] & PAGE_EXCLUSIVE ? 0 : weight;
        }
    }
}

/* The run's place in its cell is fixed for a process, so that looking again adds no noise for the
 * peak to keep, and differs between processes, so that their errors cancel. */
static void tally_mapping(int fd, const struct mapping *mapping, uint64_t runs, uint64_t seed,
                          struct jg_tally *tally)
{
    if (mapping->pages <= 2 * runs * RUN_PAGES) {
        tally_pages(fd, mapping->first_page, mapping->pages, 1, tally);
        return;
    }
    uint64_t cell = mapping->pages / runs;
    for (uint64_t run = 0; run < runs; run++) {
        uint64_t first = mapping->first_page + run * mapping->pages / runs;
        first += scramble(first + seed) % (cell - RUN_PAGES + 1);
        tally_pages(fd, first, RUN_PAGES, (double)mapping->pages / (double)(runs * RUN_PAGES),
                    tally);
    }
}

struct jg_tally jg_pagemap_tally(struct jg_members *members, const struct jg_member *member)
{
    JG_AUTO_CLOSE fd = jg_open("%s/proc/%d/pagemap", jg_process_root(), member->pid);
    if (fd < 0 ||
        jg_read_path(&members->text, "%s/proc/%d/maps", jg_process_root(), member->pid) < 0)
        return (struct jg_tally){0};

    /* No mapping holds more than the whole process, however much address space it reserves. */
    uint64_t resident = (uint64_t)(member->memory.anonymous / jg_page_kib()) + 1;
    JG_AUTO_BUFFER list = {0};
    uint64_t span = 0;
    struct maps_line line;
    for (char *cursor = members->text.data; next_maps_line(&cursor, &line);) {
        if (line.shared || !line.accessible || (line.inode && !line.writable))
            continue;
        jg_buffer_add(&list, &line.mapping, sizeof line.mapping);
        span += smaller(line.mapping.pages, resident);
    }

    struct jg_tally tally = {0};
    uint64_t cell = span / RUNS_PER_LOOK + 1;
    uint64_t seed = scramble((uint64_t)member->pid);
    for (size_t i = 0; i < JG_ITEM_COUNT(&list, struct mapping); i++) {
        const struct mapping *mapping = &JG_ITEMS(&list, struct mapping)[i];
        tally_mapping(fd, mapping, smaller(mapping->pages, resident) / cell + 1, seed, &tally);
    }
    /* A process that ended halfway leaves a tally of half its pages. */
    uint64_t entry;
    return read_entries(fd, 0, &entry, 1) == 0 ? (struct jg_tally){0} : tally;
}

static bool is_anonymous_segment(const struct maps_line *line)
{
    return jg_text_starts(line->path, "/SYSV") || jg_text_starts(line->path, "/dev/zero") ||
           jg_text_starts(line->path, "[anon_shmem:");
}

static bool is_shared_memory(const struct maps_line *line, const char *mounts)
{
    if (major(line->device) != 0)
        return false;
    if (jg_text_starts(line->path, "/dev/shm/") || jg_text_starts(line->path, "/memfd:") ||
        is_anonymous_segment(line))
        return true;
    char device[32];
    snprintf(device, sizeof device, " 0:%u /", minor(line->device));
    const char *mount = strstr(mounts, device);
    const char *type = mount ? strstr(mount, " - ") : NULL;
    return type && jg_text_starts(type, " - tmpfs ");
}

/* Appends the mappings of this kind, and returns how many pages they span. */
static uint64_t list_mappings(struct jg_members *members, pid_t pid, size_t mapper,
                              enum jg_backing backing, const char *mounts, struct jg_buffer *list)
{
    uint64_t span = 0;
    struct maps_line line;
    if (jg_read_path(&members->text, "%s/proc/%d/maps", jg_process_root(), pid) < 0)
        return 0;
    for (char *cursor = members->text.data; next_maps_line(&cursor, &line);) {
        if (!line.accessible || line.device == 0 ||
            is_shared_memory(&line, mounts) != (backing == JG_SHARED_MEMORY))
            continue;
        line.mapping.mapper = mapper;
        jg_buffer_add(list, &line.mapping, sizeof line.mapping);
        span += line.mapping.pages;
    }
    return span;
}

/* Cells are laid over the object, not the address space, so every process reads the same runs. */
static void list_resident_runs(int fd, const struct mapping *mapping, uint64_t cell_runs,
                               struct jg_buffer *runs)
{
    uint64_t cell_pages = cell_runs * RUN_PAGES;
    uint64_t end = mapping->offset_pages + mapping->pages;
    for (uint64_t cell = mapping->offset_pages / cell_pages; cell * cell_pages < end; cell++) {
        struct resident_run run = {.key = scramble(mapping->object + cell)};
        uint64_t start = cell * cell_pages + run.key % cell_runs * RUN_PAGES;
        uint64_t first = start > mapping->offset_pages ? start : mapping->offset_pages;
        uint64_t last = smaller(start + RUN_PAGES, end);
        uint64_t entries[RUN_PAGES];
        size_t count = first < last
                           ? read_entries(fd, mapping->first_page + first - mapping->offset_pages,
                                          entries, last - first)
                           : 0;
        for (size_t i = 0; i < count; i++) {
            if (entries[i] & PAGE_PRESENT && entries[i] & PAGE_OF_FILE)
                run.pages |= 1U << (first - start + i);
        }
        if (run.pages)
            jg_buffer_add(runs, &run, sizeof run);
    }
}

static int by_key(const void *a, const void *b)
{
    uint64_t left = ((const struct resident_run *)a)->key;
    uint64_t right = ((const struct resident_run *)b)->key;
    return (left > right) - (left < right);
}

/* Folds runs with the same key into one, and returns how many pages are then listed. */
static int64_t merge_runs(struct jg_buffer *list)
{
    struct resident_run *runs = JG_ITEMS(list, struct resident_run);
    size_t count = JG_ITEM_COUNT(list, struct resident_run);
    if (count == 0)
        return 0;
    qsort(runs, count, sizeof *runs, by_key);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (kept > 0 && runs[kept - 1].key == runs[i].key)
            runs[kept - 1].pages |= runs[i].pages;
        else
            runs[kept++] = runs[i];
    }
    list->size = kept * sizeof *runs;
    int64_t pages = 0;
    for (size_t i = 0; i < kept; i++)
        pages += __builtin_popcount(runs[i].pages);
    return pages;
}

double jg_pagemap_distinct_kib(struct jg_members *members, struct jg_member *const *mappers,
                               size_t count, enum jg_backing backing)
{
    JG_AUTO_BUFFER mounts = {0};
    JG_AUTO_BUFFER list = {0};
    jg_read_path(&mounts, "%s/proc/self/mountinfo", jg_process_root());
    uint64_t widest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t span =
            list_mappings(members, mappers[i]->pid, i, backing, jg_buffer_text(&mounts), &list);
        widest = span > widest ? span : widest;
    }
    uint64_t cell_runs = widest / ((uint64_t)RUN_PAGES * RUNS_PER_LOOK / 2) + 1;

    JG_AUTO_BUFFER runs = {0};
    const struct mapping *mappings = JG_ITEMS(&list, struct mapping);
    size_t mapping_count = JG_ITEM_COUNT(&list, struct mapping);
    int64_t pages = 0;
    for (size_t i = 0; i < mapping_count;) {
        size_t mapper = mappings[i].mapper;
        JG_AUTO_CLOSE fd = jg_open("%s/proc/%d/pagemap", jg_process_root(), mappers[mapper]->pid);
        for (; i < mapping_count && mappings[i].mapper == mapper; i++)
            list_resident_runs(fd, &mappings[i], cell_runs, &runs);
        pages = merge_runs(&runs);
    }
    return pages > 0 ? (double)pages * (double)cell_runs * (double)jg_page_kib() : NAN;
}

void jg_pagemap_each_shared_mapping(struct jg_members *members,
                                    void (*take)(void *context, const struct jg_shared_mapping *),
                                    void *context)
{
    JG_AUTO_BUFFER mounts = {0};
    jg_read_path(&mounts, "%s/proc/self/mountinfo", jg_process_root());
    uint64_t page_bytes = (uint64_t)getpagesize();
    JG_EACH_MEMBER (member, members) {
        if (member->gone || member->is_ours ||
            jg_read_path(&members->text, "%s/proc/%d/maps", jg_process_root(), member->pid) < 0)
            continue;
        struct maps_line line;
        for (char *cursor = members->text.data; next_maps_line(&cursor, &line);) {
            if (!line.accessible || line.device == 0 ||
                !is_shared_memory(&line, jg_buffer_text(&mounts)))
                continue;
            struct jg_shared_mapping mapping = {
                .pid = member->pid,
                .start = line.mapping.first_page * page_bytes,
                .end = (line.mapping.first_page + line.mapping.pages) * page_bytes,
                .device = line.device,
                .inode = line.inode,
                .path = line.path,
                .writes_through = line.shared && line.writable,
                .is_anonymous = is_anonymous_segment(&line)};
            take(context, &mapping);
        }
    }
}
