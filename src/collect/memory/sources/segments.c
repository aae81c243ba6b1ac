#include "collect/memory/sources/segments.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/number.h"

enum {
    FEWEST_CELLS = 64,
    /* Reading this many pages in a row costs less than a sample of them. */
    WHOLE_PAGES = 2048,
};

static int by_object(const struct jg_segment_use *use, const struct jg_segment *segment)
{
    int order = JG_COMPARE(use->mapping.device, segment->device);
    order = order ? order : JG_COMPARE(use->mapping.inode, segment->inode);
    return order ? order : use->is_system_v - segment->is_system_v;
}

static struct jg_segment segment_of(const struct jg_segment_use *use)
{
    return (struct jg_segment){.device = use->mapping.device,
                               .inode = use->mapping.inode,
                               .is_huge = use->mapping.backing == JG_BACKED_BY_HUGETLB,
                               .is_system_v = use->is_system_v,
                               .is_private = !use->mapping.is_shared,
                               .has_name = use->has_name,
                               .first_page = use->mapping.offset_pages};
}

static int by_object_and_process(const void *a, const void *b)
{
    const struct jg_segment_use *left = a, *right = b;
    struct jg_segment segment = segment_of(right);
    int order = by_object(left, &segment);
    order = order ? order : JG_COMPARE(left->pid, right->pid);
    return order ? order : JG_COMPARE(left->mapping.offset_pages, right->mapping.offset_pages);
}

static void sample(struct jg_segment *segment, const struct jg_segment_use *use,
                   const struct jg_segment_use *end, uint64_t all_pages)
{
    uint64_t pages = segment->end_page - segment->first_page;
    bool is_new = !segment->pages;
    struct jg_page_set *set = segment->pages = is_new ? malloc(sizeof *set) : segment->pages;
    if (!set)
        return;
    /* Private huge pages can be given back while their mapping stays. */
    segment->kib = segment->is_private ? 0 : segment->kib;
    if (is_new || segment->is_private || segment->first_page < set->first_page ||
        segment->end_page > set->end_page)
        jg_page_set_lay(set, segment->first_page, segment->end_page,
                        pages <= WHOLE_PAGES
                            ? JG_MOST_CELLS
                            : FEWEST_CELLS + (uint64_t)(2.0 * JG_MOST_CELLS * (double)pages /
                                                        (double)all_pages));
    for (; use < end; use++) {
        JG_AUTO_CLOSE fd = jg_open("%s/proc/%d/pagemap", jg_process_root(), use->pid);
        jg_page_set_add(set, fd, &use->mapping);
    }
    int64_t kib = jg_page_set_kib(set), error = jg_page_set_error_kib(set);
    segment->kib = jg_max(segment->kib, kib - error);
    segment->error_kib = jg_max(kib + error - segment->kib, 0);
}

static const struct jg_segment_use *end_of_object(const struct jg_segment_use *use,
                                                  const struct jg_segment_use *last,
                                                  struct jg_segment *segment, bool *is_aliased)
{
    uint64_t end_in_process = 0;
    for (const struct jg_segment_use *first = use; use < last && by_object(use, segment) == 0;
         use++) {
        uint64_t from = use->mapping.offset_pages, to = from + use->mapping.pages;
        end_in_process = use > first && use[-1].pid == use->pid ? end_in_process : 0;
        *is_aliased |= from < end_in_process;
        end_in_process = to > end_in_process ? to : end_in_process;
        segment->first_page = from < segment->first_page ? from : segment->first_page;
        segment->end_page = to > segment->end_page ? to : segment->end_page;
        segment->is_measured |= use->is_measured;
    }
    return use;
}

bool jg_segments_update(struct jg_buffer *segments, struct jg_buffer *uses)
{
    struct jg_buffer former = *segments;
    *segments = (struct jg_buffer){0};
    bool is_aliased = false;
    size_t count = JG_ITEM_COUNT(uses, struct jg_segment_use), kept = 0;
    struct jg_segment_use *all = JG_ITEMS(uses, struct jg_segment_use);
    uint64_t all_pages = 0;
    jg_buffer_sort(uses, sizeof *all, by_object_and_process);
    for (size_t i = 0; i < count; i++) {
        if (!all[i].is_measured && (i == 0 || all[i].mapping.inode != all[i - 1].mapping.inode))
            all_pages += all[i].mapping.pages;
    }
    for (const struct jg_segment_use *use = all, *end; count > 0 && use < all + count; use = end) {
        struct jg_segment segment = segment_of(use);
        end = end_of_object(use, all + count, &segment, &is_aliased);
        struct jg_segment *old = JG_ITEMS(&former, struct jg_segment);
        while (kept < JG_ITEM_COUNT(&former, struct jg_segment) && by_object(use, &old[kept]) > 0)
            kept++;
        if (kept < JG_ITEM_COUNT(&former, struct jg_segment) && by_object(use, &old[kept]) == 0) {
            segment.kib = old[kept].kib;
            segment.pages = old[kept].pages;
            old[kept].pages = NULL;
        }
        if (!segment.is_measured)
            sample(&segment, use, end, all_pages + 1);
        jg_buffer_add(segments, &segment, sizeof segment);
        if (segments->failed)
            free(segment.pages);
    }
    jg_segments_free(&former);
    return is_aliased;
}

void jg_segments_free(struct jg_buffer *segments)
{
    JG_EACH_ITEM (segment, segments, struct jg_segment)
        free(segment->pages);
    jg_buffer_free(segments);
}
