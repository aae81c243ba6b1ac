/* Samples of page tables, through /proc/PID/pagemap.
 *
 * The kernel's own answer, PSS, walks every page and holds up the process's mmap calls for 10 ms
 * per GiB. A sample costs about a millisecond whatever the size, and takes that lock for
 * microseconds at a time. */
#pragma once

#include "collect/memory/sources/maps.h"

#define JG_PAGE_PRESENT (UINT64_C(1) << 63)
#define JG_PAGE_OF_FILE (UINT64_C(1) << 61) /* or of shared memory */
#define JG_PAGE_EXCLUSIVE (UINT64_C(1) << 56)

/* A range is cut into equal cells, and one run of pages is read in each. */
enum {
    JG_RUN_PAGES = 16,
    JG_MOST_CELLS = 1024,
    JG_MOST_PAGES_PER_READ = 512
};

/* Returns how many entries it read: none once the process has ended. */
size_t jg_pagemap_read(int fd, uint64_t first_page, uint64_t *entries, uint64_t count);
/* Where the run lies in a cell. Always at the same place, so that looking again adds no noise. */
uint64_t jg_pagemap_run_offset(uint64_t cell_id, uint64_t cell_pages);

/* The sampled pages of one file or segment that some process has had resident. Cells are laid over
 * the object, not the address space, so that every process is asked about the same pages. */
struct jg_page_set {
    uint64_t first_page, end_page, cell_pages;
    uint16_t cells[JG_MOST_CELLS]; /* a bit for each page of the run */
    int64_t own_pages;             /* sampled ones that a private mapping holds alone */
};

/* Empties the set, and lays about `cells` cells over a range of the object. */
void jg_page_set_lay(struct jg_page_set *set, uint64_t first_page, uint64_t end_page,
                     uint64_t cells);
void jg_page_set_add(struct jg_page_set *set, int pagemap_fd, const struct jg_mapping *mapping);
int64_t jg_page_set_kib(const struct jg_page_set *set);
/* How far that may be off where the resident pages lie together. */
int64_t jg_page_set_error_kib(const struct jg_page_set *set);
