#include "collect/memory/sources/rereads.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collect/memory/sources/maps.h"

/* Listing takes 0.1% of a core in the long run. */
static const struct jg_budget full_budget = {.most = 200 * JG_MILLISECOND, .us_per_unit = 1000};

enum {
    LEAST_FAULTS_A_SECOND = 5,
    /* What the kernel reads around a fault at most, as disks are usually set. */
    READ_AROUND_KIB = 4 << 10,
    /* The files' size is taken to be one part in this many larger, for the filesystem's own reads.
     */
    MARGIN_PARTS = 4,
    MOST_FILES = 8192,
};

struct file {
    dev_t device;
    uint64_t inode, first_page, end_page;
};

static int by_identity(const void *a, const void *b)
{
    const struct file *one = a, *other = b;
    return one->device != other->device ? JG_COMPARE(one->device, other->device)
                                        : JG_COMPARE(one->inode, other->inode);
}

static void merge(struct jg_rereads *rereads)
{
    jg_buffer_sort(&rereads->files, sizeof(struct file), by_identity);
    struct file *files = JG_ITEMS(&rereads->files, struct file);
    size_t count = 0;
    JG_EACH_ITEM (file, &rereads->files, const struct file) {
        struct file *last = count > 0 ? &files[count - 1] : NULL;
        if (!last || by_identity(last, file) != 0) {
            files[count++] = *file;
            continue;
        }
        last->first_page =
            file->first_page < last->first_page ? file->first_page : last->first_page;
        last->end_page = file->end_page > last->end_page ? file->end_page : last->end_page;
    }
    rereads->files.size = count * sizeof *files;
    rereads->size_kib = 0;
    JG_EACH_ITEM (file, &rereads->files, const struct file)
        rereads->size_kib +=
            jg_clamp((int64_t)(file->end_page - file->first_page), 0, INT64_C(1) << 36) *
            jg_page_kib();
}

/* Returns false unless it knows the mappings of every process that has taken faults. */
static bool list_files(struct jg_rereads *rereads, const struct jg_members *members)
{
    JG_AUTO_MAPS maps = {0};
    JG_EACH_MEMBER (member, members) {
        if (!member->space.id || member->stat.own.of[JG_COUNT_MAJOR_FAULTS] < LEAST_FAULTS_A_SECOND)
            continue;
        if (JG_ITEM_COUNT(&rereads->files, struct file) > MOST_FILES ||
            !jg_maps_open(&maps, member->reading_pid))
            return false;
        for (struct jg_mapping each; jg_maps_next(&maps, &each);) {
            struct file file = {each.device, each.inode, each.offset_pages,
                                each.offset_pages + each.pages};
            if (each.backing == JG_BACKED_BY_DISK)
                jg_buffer_add(&rereads->files, &file, sizeof file);
        }
        merge(rereads);
    }
    return maps.pid != 0 && !rereads->files.failed;
}

/* At least. Processes that wait for the same page each count a fault, so bytes are better where
 * the filesystem counts them. */
static int64_t fetched_by_faults(const struct jg_usage *before, const struct jg_usage *now)
{
    int64_t rise[JG_COUNTS];
    for (int i = 0; i < JG_COUNTS; i++)
        rise[i] = jg_clamp(now->of[i] - before->of[i], 0, INT64_C(1) << 40);
    int64_t faults = rise[JG_COUNT_MAJOR_FAULTS], disk_kib = rise[JG_COUNT_DISK_READ] / JG_KIB;
    if (disk_kib == 0)
        return faults * jg_page_kib();
    return jg_clamp(disk_kib - rise[JG_COUNT_IO_READ] / JG_KIB,
                    jg_min(faults * jg_page_kib(), disk_kib), faults * READ_AROUND_KIB);
}

void jg_rereads_update(struct jg_rereads *rereads, const struct jg_members *members,
                       const struct jg_usage *used, int64_t now_us)
{
    int64_t span_us = now_us - rereads->from_us;
    if (rereads->budget.most == 0)
        rereads->budget = full_budget;
    if (span_us < JG_SECOND || jg_budget_left(&rereads->budget, now_us) <= 0)
        return;
    int64_t faults = used->of[JG_COUNT_MAJOR_FAULTS] - rereads->used.of[JG_COUNT_MAJOR_FAULTS];
    int64_t fetched_kib = fetched_by_faults(&rereads->used, used);
    bool was_faulting = rereads->was_faulting;
    rereads->was_faulting = faults >= LEAST_FAULTS_A_SECOND * (span_us / JG_SECOND);
    rereads->used = *used;
    rereads->from_us = now_us;
    /* A program that starts from a cold cache faults for a moment. */
    if (!rereads->was_faulting || !was_faulting)
        return;

    int64_t size_before_kib = rereads->size_kib, started_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
    bool is_whole = list_files(rereads, members);
    rereads->budget.spent += jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us;
    /* A job that moves on to new files has probably mapped others that no list saw. */
    if (!is_whole || rereads->size_kib != size_before_kib)
        return;
    rereads->fetched_kib += fetched_kib;
    rereads->proven_kib = jg_max(rereads->proven_kib, rereads->fetched_kib - rereads->size_kib -
                                                          rereads->size_kib / MARGIN_PARTS);
}
