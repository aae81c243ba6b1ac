#include "collect/tree/segments.h"

#include "base/clock.h"
#include "base/files.h"
#include "collect/tree/pagemap.h"

#define NOTABLE_KIB (2 * JG_KIB)
#define SHORTEST_DELAY_US (50 * JG_MILLISECOND)
#define LONGEST_DELAY_US (10 * JG_SECOND)

static int64_t read_growth(struct jg_segments *segments, struct jg_members *members)
{
    if (jg_read_piece(segments->meminfo_fd, &members->text) < 0)
        return 0;
    int64_t kib = jg_or(jg_keyed_number(members->text.data, "Shmem:"), 0);
    segments->least_on_machine = jg_min(segments->least_on_machine, kib);
    return kib - segments->least_on_machine;
}

void jg_segments_open(struct jg_segments *segments, struct jg_members *members)
{
    *segments = (struct jg_segments){.meminfo_fd = jg_open("%s/proc/meminfo", jg_process_root()),
                                     .least_on_machine = INT64_MAX};
    read_growth(segments, members);
}

static void look(struct jg_segments *segments, struct jg_members *members, int64_t grown,
                 int64_t now_us)
{
    int64_t span = jg_pagemap_shared_span_kib(members);
    segments->look_delay_us =
        span != segments->span
            ? SHORTEST_DELAY_US
            : jg_clamp(2 * segments->look_delay_us, SHORTEST_DELAY_US, LONGEST_DELAY_US);
    segments->next_look_us = now_us + segments->look_delay_us;
    segments->span = span;
    segments->grown_at_look = grown;
}

int64_t jg_segments_update(struct jg_segments *segments, struct jg_members *members,
                           const struct jg_segment_clues *clues, struct jg_budget *budget,
                           int64_t now_us)
{
    segments->in_use |= clues->resident >= NOTABLE_KIB;
    if (!segments->in_use && clues->hidden_faults * jg_page_kib() < NOTABLE_KIB)
        return clues->resident;
    int64_t grown = jg_min(read_growth(segments, members), clues->touched);
    if (grown < clues->resident + jg_max(clues->resident / 50, NOTABLE_KIB))
        return clues->resident;

    /* Before the peak would take a span on trust, it is looked at again. */
    bool outgrown = jg_min(grown, segments->span) > segments->grown_at_look + segments->span / 8;
    if ((now_us >= segments->next_look_us || outgrown) && jg_budget_left(budget, now_us) > 0) {
        int64_t started_us = jg_clock_us(CLOCK_THREAD_CPUTIME_ID);
        look(segments, members, grown, now_us);
        budget->spent += jg_clock_us(CLOCK_THREAD_CPUTIME_ID) - started_us;
    }
    segments->in_use |= segments->span >= NOTABLE_KIB;
    return jg_max(clues->resident, jg_min(grown, segments->span));
}

void jg_segments_close(struct jg_segments *segments)
{
    jg_close(&segments->meminfo_fd);
}
