#include "collect/memory/sources/forks.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "collect/memory/readings.h"
#include "collect/memory/sources/pagemap.h"

/* A sample of page tables may differ this far from the kernel's count by chance. Beyond that, pages
 * were just unmapped, or are the kernel's page of zeros. */
#define LOWEST_SAMPLED_SHARE 0.9
#define HIGHEST_SAMPLED_SHARE 1.02

enum {
    /* A large family shares these out. The errors of its members partly cancel. */
    RUNS_PER_FAMILY = 8 * JG_MOST_CELLS,
    FEWEST_RUNS = JG_MOST_CELLS / 4,
    /* A count that moved by less than this part during the look stood still. */
    STEADY_PARTS = 200,
};

struct range {
    uint64_t first_page, pages;
};

struct run {
    struct range range;
    double weight; /* the pages that each of these stands for */
};

/* In pages. Those that were only read show the kernel's page of zeros, and seem common. */
struct tally {
    double present, common, overlap, pairs;
};

static int by_address(const void *a, const void *b)
{
    return JG_COMPARE(((const struct range *)a)->first_page, ((const struct range *)b)->first_page);
}

static void merge_overlapping(struct jg_buffer *list)
{
    struct range *ranges = JG_ITEMS(list, struct range);
    if (list->size == 0)
        return;
    jg_buffer_sort(list, sizeof *ranges, by_address);
    struct range *last = ranges;
    JG_EACH_ITEM (range, list, const struct range) {
        uint64_t end = range->first_page + range->pages;
        if (range->first_page >= last->first_page + last->pages)
            *++last = *range;
        else if (end > last->first_page + last->pages)
            last->pages = end - last->first_page;
    }
    list->size = (size_t)(last + 1 - ranges) * sizeof *ranges;
}

static void list_private_ranges(const struct jg_buffer *family, struct jg_buffer *ranges)
{
    JG_AUTO_MAPS maps = {0};
    JG_EACH_ITEM (member, family, struct jg_member *const) {
        jg_maps_open(&maps, (*member)->reading_pid);
        for (struct jg_mapping mapping; jg_maps_next(&maps, &mapping);) {
            if (!mapping.is_shared && mapping.backing != JG_BACKED_BY_HUGETLB &&
                (mapping.is_writable || mapping.backing == JG_BACKED_BY_NOTHING))
                jg_buffer_add(ranges, &(struct range){mapping.first_page, mapping.pages},
                              sizeof(struct range));
        }
        merge_overlapping(ranges);
    }
}

static void plan_range(struct range range, uint64_t count, struct jg_buffer *runs)
{
    uint64_t end = range.first_page + range.pages;
    bool is_whole = range.pages <= 2 * count * JG_RUN_PAGES;
    uint64_t length = is_whole ? JG_MOST_PAGES_PER_READ : JG_RUN_PAGES;
    count = is_whole ? (range.pages + length - 1) / length : count;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t first = range.first_page + (is_whole ? i * length : i * range.pages / count);
        first += is_whole ? 0 : jg_pagemap_run_offset(first, range.pages / count);
        struct run run = {{first, end - first < length ? end - first : length},
                          is_whole ? 1 : (double)range.pages / (double)(count * JG_RUN_PAGES)};
        jg_buffer_add(runs, &run, sizeof run);
    }
}

/* Returns the number of pages in the runs. */
static size_t plan_runs(const struct jg_buffer *family, struct jg_buffer *runs)
{
    JG_AUTO_BUFFER ranges = {0};
    list_private_ranges(family, &ranges);
    /* No mapping holds more than a whole process, however much address space it reserves. */
    int64_t resident = 1, span = 0;
    JG_EACH_ITEM (member, family, struct jg_member *const)
        resident = jg_max(resident, (*member)->memory.anonymous / jg_page_kib());
    JG_EACH_ITEM (range, &ranges, const struct range)
        span += jg_min((int64_t)range->pages, resident);
    int64_t size = (int64_t)JG_ITEM_COUNT(family, struct jg_member *);
    int64_t cell = span / jg_clamp(RUNS_PER_FAMILY / size, FEWEST_RUNS, JG_MOST_CELLS) + 1;
    JG_EACH_ITEM (range, &ranges, const struct range)
        plan_range(*range, (uint64_t)(jg_min((int64_t)range->pages, resident) / cell + 1), runs);
    size_t pages = 0;
    JG_EACH_ITEM (run, runs, const struct run)
        pages += run->range.pages;
    return pages;
}

/* `holders` has, for each page of the runs, how many elders have a common page there. */
static struct tally tally_runs(pid_t pid, const struct jg_buffer *runs, uint16_t *holders)
{
    JG_AUTO_CLOSE fd = jg_open("%s/proc/%d/pagemap", jg_process_root(), pid);
    struct tally tally = {0};
    uint64_t entries[JG_MOST_PAGES_PER_READ];
    JG_EACH_ITEM (run, runs, const struct run) {
        size_t count = jg_pagemap_read(fd, run->range.first_page, entries, run->range.pages);
        for (size_t i = 0; i < count; i++) {
            if ((entries[i] & (JG_PAGE_PRESENT | JG_PAGE_OF_FILE)) != JG_PAGE_PRESENT)
                continue;
            tally.present += run->weight;
            if (entries[i] & JG_PAGE_EXCLUSIVE)
                continue;
            holders[i]++;
            tally.common += run->weight;
            tally.overlap += holders[i] > 1 ? run->weight : 0;
            tally.pairs += holders[i] > 2 && holders[i] % 2 == 0 ? run->weight : 0;
        }
        holders += run->range.pages;
    }
    /* A process that ended halfway leaves a tally of half its pages. */
    return jg_pagemap_read(fd, 0, entries, 1) == 0 ? (struct tally){0} : tally;
}

/* A share of the kernel's exact count is more precise than the tally alone, but only while that
 * count stands still. */
static struct jg_fork_reading scale(struct tally tally, int64_t before_kib, int64_t after_kib,
                                    bool is_running)
{
    struct jg_fork_reading reading = {.anonymous = after_kib, .common = JG_UNKNOWN};
    if (tally.present == 0)
        return reading;
    double kib = (double)jg_page_kib();
    /* A mapping leaves the page tables at once, and the counters only as its pages are freed. */
    if (is_running && tally.present * kib < LOWEST_SAMPLED_SHARE * (double)after_kib)
        reading.anonymous = after_kib = (int64_t)(tally.present * kib);
    double resident = (double)jg_max(before_kib, after_kib) / kib;
    double zeros = tally.present > HIGHEST_SAMPLED_SHARE * resident
                       ? jg_smaller(tally.present - resident, tally.common)
                       : 0;
    if (jg_distance(before_kib, after_kib) <= after_kib / STEADY_PARTS && tally.present > zeros)
        kib = (double)after_kib / (tally.present - zeros);
    reading.common = (int64_t)((tally.common - zeros) * kib);
    reading.overlap = jg_min((int64_t)(tally.overlap * kib), reading.common);
    reading.pairs = jg_min((int64_t)(tally.pairs * kib), reading.overlap);
    return reading;
}

void jg_forks_look(struct jg_members *members, const struct jg_buffer *family,
                   struct jg_buffer *readings)
{
    JG_AUTO_BUFFER runs = {0};
    JG_AUTO_BUFFER tallies = {0};
    uint16_t *holders = calloc(plan_runs(family, &runs) + 1, sizeof *holders);
    JG_EACH_ITEM (member, family, struct jg_member *const) {
        struct tally tally =
            holders ? tally_runs((*member)->reading_pid, &runs, holders) : (struct tally){0};
        jg_buffer_add(&tallies, &tally, sizeof tally);
    }
    free(holders);
    /* After all the tallies, since a page that one lets go of meanwhile shows as another's own. */
    struct jg_member *const *member = JG_ITEMS(family, struct jg_member *);
    JG_EACH_ITEM (tally, &tallies, const struct tally) {
        struct jg_fork_reading reading = {.common = JG_UNKNOWN};
        struct jg_stat stat;
        int64_t after_kib = jg_member_read_memory(members, *member).anonymous;
        /* After exec it has another address space. */
        if (jg_read_stat((*member)->pid, &stat, &members->text) == 0 &&
            stat.forked == (*member)->stat.forked &&
            (!stat.stack_address || stat.stack_address == (*member)->stat.stack_address))
            reading =
                scale(*tally, (*member)->memory.anonymous, after_kib,
                      jg_clock_us((*member)->clock) != (*member)->clock_us || stat.state != 'S');
        reading.id = (*member)->space.id;
        jg_buffer_add(readings, &reading, sizeof reading);
        member++;
    }
}
