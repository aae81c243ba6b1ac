#include "collect/tree/segments.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/tree/pagemap.h"

#define NOTABLE_KIB (2 * JG_KIB)
#define SHORTEST_DELAY_US (50 * JG_MILLISECOND)
#define LONGEST_DELAY_US (10 * JG_SECOND)
#define LONGEST_DELAY_AFTER_WRITES_US JG_SECOND

enum {
    /* Measuring so many takes less than reading one process does. */
    FEW_FILES = 4,
    /* More than the doubling of the delay explains. */
    SURGE = 3,
    /* So many are taken whatever they cost, or a slow machine would have none after the first. */
    LOOKS_PER_AGE = 4,
};

struct closed_segment {
    uint64_t inode;
    int64_t kib;
};

struct look {
    struct jg_stored *stored;
    struct jg_buffer closed;
    bool has_news;
};

void jg_segments_open(struct jg_segments *segments, int64_t began_unix_us)
{
    *segments = (struct jg_segments){.stored = {.began_unix_us = began_unix_us},
                                     .finder = {.began_unix_us = began_unix_us},
                                     .budget = {.most = 100 * JG_MILLISECOND, .us_per_unit = 1000},
                                     .look_delay_us = SHORTEST_DELAY_US};
}

static bool add_found(struct jg_segments *segments)
{
    bool has_news = false;
    JG_EACH_ITEM (file, &segments->found, const struct jg_tmpfs_file)
        has_news |= jg_stored_add(&segments->stored, file);
    jg_buffer_clear(&segments->found);
    return has_news;
}

static void add_closed(struct jg_buffer *closed, const struct jg_shared_mapping *mapping)
{
    int64_t kib = (int64_t)((mapping->end - mapping->start) / JG_KIB);
    JG_EACH_ITEM (segment, closed, struct closed_segment) {
        if (segment->inode == mapping->inode) {
            segment->kib = jg_max(segment->kib, kib);
            return;
        }
    }
    jg_buffer_add(closed, &(struct closed_segment){mapping->inode, kib},
                  sizeof(struct closed_segment));
}

static void take_mapping(void *context, const struct jg_shared_mapping *mapping)
{
    struct look *look = context;
    struct jg_tmpfs_file *known = jg_stored_find(look->stored, mapping->device, mapping->inode);
    if (known)
        known->is_mapped = known->was_mapped = true;
    if (known || !mapping->writes_through)
        return;
    struct jg_tmpfs_file file = {
        .device = mapping->device, .inode = mapping->inode, .is_mapped = true, .was_mapped = true};
    jg_tmpfs_set_path(&file, mapping->path);
    snprintf(file.link, sizeof file.link, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapping->pid,
             mapping->start, mapping->end);
    if (jg_tmpfs_measure(&file, look->stored->began_unix_us, &(int){0})) {
        jg_tmpfs_find_maker(&file, mapping->pid);
        /* Only a fork shares a segment without a name, however much older that is. */
        bool is_own = file.is_own || (file.is_new && mapping->is_anonymous);
        look->has_news |= is_own && jg_stored_add(look->stored, &file);
    } else if (mapping->is_anonymous) {
        add_closed(&look->closed, mapping);
    }
}

/* A process that has not run has opened nothing. But it may hold a file that another let go of. */
static void list_open_files(struct jg_segments *segments, struct jg_members *members)
{
    JG_EACH_MEMBER (member, members) {
        bool has_run = member->clock_us != member->files_listed_at_us;
        if (!member->gone && !member->is_ours && (has_run || segments->has_lost_file))
            jg_tmpfs_list_open(&segments->finder, member->pid, &segments->found);
        member->files_listed_at_us = member->clock_us;
    }
    segments->has_lost_file = false;
}

/* Returns the KiB of the nameless files that are no longer where we saw them. */
static int64_t measure_files(struct jg_segments *segments)
{
    size_t size_before = segments->stored.files.size;
    int64_t lost_kib = jg_stored_measure(&segments->stored);
    segments->has_lost_file |= segments->stored.files.size < size_before;
    return lost_kib;
}

static void look(struct jg_segments *segments, struct jg_members *members, int64_t now_us)
{
    measure_files(segments);
    list_open_files(segments, members);
    struct look look = {.stored = &segments->stored, .has_news = add_found(segments)};
    JG_EACH_ITEM (file, &segments->stored.files, struct jg_tmpfs_file)
        file->is_mapped = false;
    if (segments->in_use)
        jg_pagemap_each_shared_mapping(members, take_mapping, &look);

    segments->closed_span = 0;
    JG_EACH_ITEM (segment, &look.closed, const struct closed_segment)
        segments->closed_span += segment->kib;
    jg_buffer_free(&look.closed);
    segments->left_by_forks = jg_min(segments->left_by_forks, segments->closed_span);
    segments->look_delay_us =
        look.has_news ? SHORTEST_DELAY_US : jg_min(2 * segments->look_delay_us, LONGEST_DELAY_US);
    segments->looked_us = now_us;
    segments->look_pending = false;
    segments->risen = 0;
}

static bool look_is_due(struct jg_segments *segments, int64_t now_us)
{
    return segments->look_pending && now_us >= segments->looked_us + segments->look_delay_us &&
           (jg_budget_left(&segments->budget, now_us) > 0 ||
            now_us - segments->looked_us >= now_us / LOOKS_PER_AGE);
}

static void look_soon(struct jg_segments *segments, int64_t delay_us)
{
    segments->look_pending = true;
    segments->look_delay_us = jg_min(segments->look_delay_us, delay_us);
}

bool jg_segments_have_news(struct jg_segments *segments, int64_t now_us)
{
    if (segments->watch)
        jg_shm_watch_take(segments->watch, &segments->found);
    bool has_news = add_found(segments);
    if (has_news)
        look_soon(segments, SHORTEST_DELAY_US);
    return has_news || look_is_due(segments, now_us);
}

static void take_clues(struct jg_segments *segments, const struct jg_members *members,
                       const struct jg_segment_clues *clues, int64_t now_us)
{
    int64_t left = clues->hidden_faults * jg_page_kib();
    JG_EACH_MEMBER (member, members) {
        if (member->stat.forked && (member->gone || jg_memory_resident(&member->memory) == 0))
            left += member->memory_before.shared + member->new_faults * jg_page_kib();
    }
    segments->left_by_forks += left;
    segments->risen += jg_max(clues->resident - segments->resident, 0);
    segments->resident = clues->resident;
    segments->look_pending |= clues->has_run;

    bool may_map = clues->resident >= NOTABLE_KIB || left >= NOTABLE_KIB;
    if (may_map && !segments->in_use)
        look_soon(segments, SHORTEST_DELAY_US);
    segments->in_use |= may_map;
    /* A job that always writes much is looked at no more often for it. */
    int64_t activity = clues->written - segments->written_at_look + segments->risen;
    if (activity >= NOTABLE_KIB + SURGE * segments->activity_before)
        look_soon(segments, jg_clamp(now_us / LOOKS_PER_AGE, SHORTEST_DELAY_US,
                                     LONGEST_DELAY_AFTER_WRITES_US));
}

static void measure(struct jg_segments *segments, struct jg_members *members,
                    const struct jg_segment_clues *clues, int64_t now_us)
{
    size_t count = JG_ITEM_COUNT(&segments->stored.files, struct jg_tmpfs_file);
    bool looks = look_is_due(segments, now_us);
    if (!looks && count == 0)
        return;
    /* Measuring in every tick leaves half of the budget to the looks. */
    bool measures = count <= FEW_FILES || clues->thorough ||
                    jg_budget_left(&segments->budget, now_us) > segments->budget.most / 2;
    int64_t started_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    if (looks) {
        segments->activity_before = clues->written - segments->written_at_look + segments->risen;
        segments->written_at_look = clues->written;
        look(segments, members, now_us);
    } else if (measures && measure_files(segments) >= NOTABLE_KIB) {
        look_soon(segments, SHORTEST_DELAY_US);
    }
    if (looks || count > FEW_FILES)
        segments->budget.spent += jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us;
    if ((looks || clues->thorough) && !jg_stored_walk_folders(&segments->stored, now_us))
        segments->look_pending = true;
}

void jg_segments_update(struct jg_segments *segments, struct jg_members *members,
                        const struct jg_segment_clues *clues, int64_t now_us)
{
    take_clues(segments, members, clues, now_us);
    measure(segments, members, clues, now_us);

    struct jg_stored_totals files = jg_stored_add_up(&segments->stored);
    int64_t all = files.certain_kib + jg_min(files.written_kib, clues->faulted + clues->written) +
                  jg_min(files.touched_kib, clues->faulted);
    segments->shared = jg_max(clues->resident, jg_min(files.mapped_kib, clues->faulted));
    /* What has been mapped since the last look may be of any of the files. */
    segments->unmapped =
        jg_max(all - jg_min(segments->shared, files.mapped_kib + segments->risen), 0);
    segments->likely_shared = jg_max(
        segments->shared, jg_min(clues->resident + segments->left_by_forks, segments->closed_span));
}

void jg_segments_close(struct jg_segments *segments)
{
    if (segments->watch)
        jg_shm_watch_stop(segments->watch);
    jg_tmpfs_finder_free(&segments->finder);
    jg_buffer_free(&segments->stored.files);
    jg_buffer_free(&segments->found);
}
