#include "collect/memory/sources/pagemap.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/number.h"
#include "collect/procfs.h"

size_t jg_pagemap_read(int fd, uint64_t first_page, uint64_t *entries, uint64_t count)
{
    ssize_t got =
        pread(fd, entries, count * sizeof *entries, (off_t)(first_page * sizeof *entries));
    return got < 0 ? 0 : (size_t)got / sizeof *entries;
}

uint64_t jg_pagemap_run_offset(uint64_t cell_id, uint64_t cell_pages)
{
    uint64_t hash = (cell_id ^ cell_id >> 31) * UINT64_C(0x9e3779b97f4a7c15);
    hash = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return (hash ^ hash >> 32) % (cell_pages / JG_RUN_PAGES) * JG_RUN_PAGES;
}

void jg_page_set_lay(struct jg_page_set *set, uint64_t first_page, uint64_t end_page,
                     uint64_t cells)
{
    uint64_t runs = (end_page - first_page + JG_RUN_PAGES - 1) / JG_RUN_PAGES;
    cells = MIN(cells, JG_MOST_CELLS);
    *set = (struct jg_page_set){.first_page = first_page,
                                .end_page = end_page,
                                .cell_pages = (runs + cells - 1) / cells * JG_RUN_PAGES};
}

static void add_pages(struct jg_page_set *set, int fd, const struct jg_mapping *mapping,
                      uint64_t from, uint64_t to)
{
    uint64_t entries[JG_MOST_PAGES_PER_READ];
    from = from > mapping->offset_pages ? from : mapping->offset_pages;
    to = MIN(to, mapping->offset_pages + mapping->pages);
    size_t count = from < to
                       ? jg_pagemap_read(fd, mapping->first_page + from - mapping->offset_pages,
                                         entries, to - from)
                       : 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t page = from + i - set->first_page;
        bool is_copy = !(entries[i] & JG_PAGE_OF_FILE);
        /* Other copies count as the process's anonymous memory. */
        if (!(entries[i] & JG_PAGE_PRESENT) ||
            (is_copy && mapping->backing != JG_BACKED_BY_HUGETLB))
            continue;
        if (is_copy && entries[i] & JG_PAGE_EXCLUSIVE)
            set->own_pages++;
        else
            set->cells[page / set->cell_pages] |= (uint16_t)(1U << page % JG_RUN_PAGES);
    }
}

void jg_page_set_add(struct jg_page_set *set, int pagemap_fd, const struct jg_mapping *mapping)
{
    uint64_t end = mapping->offset_pages + mapping->pages;
    if (mapping->offset_pages < set->first_page || end > set->end_page)
        return;
    uint64_t cell = (mapping->offset_pages - set->first_page) / set->cell_pages;
    bool is_whole = set->cell_pages == JG_RUN_PAGES;
    uint64_t length = is_whole ? JG_MOST_PAGES_PER_READ : JG_RUN_PAGES;
    for (; set->first_page + cell * set->cell_pages < end; cell += length / JG_RUN_PAGES) {
        uint64_t from =
            set->first_page + cell * set->cell_pages + jg_pagemap_run_offset(cell, set->cell_pages);
        if (is_whole || !mapping->is_shared || set->cells[cell] != UINT16_MAX)
            add_pages(set, pagemap_fd, mapping, from, from + length);
    }
}

int64_t jg_page_set_kib(const struct jg_page_set *set)
{
    int64_t pages = 0;
    for (uint64_t cell = 0; cell * set->cell_pages < set->end_page - set->first_page; cell++)
        pages += __builtin_popcount(set->cells[cell]);
    int64_t weight = (int64_t)(set->cell_pages / JG_RUN_PAGES);
    return (jg_min(pages * weight, (int64_t)(set->end_page - set->first_page)) +
            set->own_pages * weight) *
           jg_page_kib();
}

int64_t jg_page_set_error_kib(const struct jg_page_set *set)
{
    return (int64_t)(set->cell_pages - JG_RUN_PAGES) * jg_page_kib();
}
