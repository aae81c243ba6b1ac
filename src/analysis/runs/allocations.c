#include "analysis/runs/allocations.h"

#include "analysis/job/submission.h"

#define HOUR_SECONDS 3600.0

struct member {
    struct jg_listed_run *run;
    const struct jg_identity *identity;
};

static int by_job(const void *a, const void *b)
{
    const struct member *left = a, *right = b;
    int order = strcmp(left->identity->scheduler, right->identity->scheduler);
    order = order ? order : JG_COMPARE(left->identity->uid, right->identity->uid);
    order = order ? order : strcmp(left->identity->array_id, right->identity->array_id);
    order = order ? order : strcmp(left->identity->job_id, right->identity->job_id);
    return order ? order : JG_COMPARE(left->run, right->run);
}

static bool is_same_job(const struct member *a, const struct member *b)
{
    return jg_identity_shares_submission(a->identity, b->identity) &&
           strcmp(a->identity->job_id, b->identity->job_id) == 0;
}

static double left_over(double reserved, double used)
{
    return isnan(reserved - used) ? NAN : jg_larger(reserved - used, 0) / HOUR_SECONDS;
}

/* Time in which runs overlap is reserved once. They share the waste by their lengths. */
static void share_out_waste(const struct member *members, size_t count)
{
    struct {
        double cores, gpus, bytes;
    } reserved = {0}, used = {0}; /* each times seconds */
    double end = NAN, all_seconds = 0;
    for (size_t i = 0; i < count; i++) {
        const struct jg_overview *run = &members[i].run->overview;
        double seconds = run->run_seconds;
        double alone = seconds - jg_at_most(jg_larger(end - run->started_at, 0), seconds);
        end = jg_larger(end, run->started_at + run->wall_seconds);
        all_seconds += seconds;
        reserved.cores += alone * run->reserved_cores;
        reserved.gpus += alone * run->reserved_gpus;
        reserved.bytes += alone * run->reserved_bytes;
        used.cores += run->cpu_seconds;
        used.gpus += seconds * run->gpus * run->gpu_percent / 100;
        used.bytes += seconds * run->peak_bytes;
    }
    for (size_t i = 0; i < count; i++) {
        double share = members[i].run->overview.run_seconds / all_seconds;
        members[i].run->waste =
            (struct jg_waste){share * left_over(reserved.cores, used.cores),
                              share * left_over(reserved.gpus, used.gpus),
                              share * left_over(reserved.bytes, used.bytes) / JG_GIB};
    }
}

static void take_job(struct jg_runs *runs, const struct member *members, size_t count)
{
    share_out_waste(members, count);
    if (count == 1)
        return;
    struct jg_shared_allocation allocation = {
        .first = JG_ITEM_COUNT(&runs->by_allocation, struct member), .count = count};
    jg_buffer_add(&runs->by_allocation, members, count * sizeof *members);
    if (runs->by_allocation.failed ||
        !jg_buffer_push(&runs->allocations, &allocation, sizeof allocation)) {
        runs->list.failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++)
        members[i].run->allocation = JG_ITEM_COUNT(&runs->allocations, struct jg_shared_allocation);
}

static void take_submission(struct jg_runs *runs, const struct member *members, size_t total)
{
    double tasks = 0;
    for (size_t first = 0, count; first < total; first += count, tasks++) {
        for (count = 1;
             first + count < total && is_same_job(&members[first], &members[first + count]);)
            count++;
        take_job(runs, members + first, count);
    }
    for (size_t i = 0; i < total; i++)
        members[i].run->lacks_array_tasks = tasks < members[i].run->array_tasks;
}

/* $JOBGAUGE_JOB_ID may have joined several of a scheduler's jobs into one run. */
static bool is_of_one_job(const struct jg_catalog_entry *entries, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        if (strcmp(entries[i].identity.job_id, entries->identity.job_id) != 0)
            return false;
    }
    return true;
}

void jg_allocations_find(struct jg_runs *runs)
{
    JG_AUTO_BUFFER order = {0};
    JG_EACH_ITEM (run, &runs->list, struct jg_listed_run) {
        const struct jg_catalog_entry *entries = jg_run_entries(runs, run);
        struct member member = {run, &entries->identity};
        if (run->is_nested)
            run->waste = (struct jg_waste){NAN, NAN, NAN};
        else if (jg_identity_shares_submission(member.identity, member.identity) &&
                 is_of_one_job(entries, run->entry_count))
            jg_buffer_add(&order, &member, sizeof member);
        else
            take_job(runs, &member, 1);
    }
    runs->list.failed |= order.failed;
    jg_buffer_sort(&order, sizeof(struct member), by_job);
    const struct member *members = JG_ITEMS(&order, struct member);
    size_t total = JG_ITEM_COUNT(&order, struct member);
    for (size_t first = 0, count; first < total; first += count) {
        for (count = 1; first + count < total &&
                        jg_identity_shares_submission(members[first + count - 1].identity,
                                                      members[first + count].identity);)
            count++;
        take_submission(runs, members + first, count);
    }
}

struct jg_shared_allocation *jg_allocation_of_run(const struct jg_runs *runs,
                                                  const struct jg_listed_run *run)
{
    return run->allocation
               ? &JG_ITEMS(&runs->allocations, struct jg_shared_allocation)[run->allocation - 1]
               : NULL;
}

const struct jg_listed_run *jg_allocation_run(const struct jg_runs *runs,
                                              const struct jg_shared_allocation *allocation,
                                              size_t index)
{
    return JG_ITEMS(&runs->by_allocation, struct member)[allocation->first + index].run;
}

const struct jg_advice *jg_allocation_advice(const struct jg_runs *runs,
                                             struct jg_shared_allocation *allocation)
{
    if (allocation->is_advised)
        return &allocation->advice;
    const struct member *members =
        JG_ITEMS(&runs->by_allocation, struct member) + allocation->first;
    struct jg_catalog own = {0}; /* with borrowed paths */
    for (size_t i = 0; i < allocation->count; i++)
        jg_buffer_add(&own.entries, jg_run_entries(runs, members[i].run),
                      members[i].run->entry_count * sizeof(struct jg_catalog_entry));
    JG_AUTO_SUBMISSION submission;
    bool is_read = jg_submission_read(&submission, &own, members->identity, NULL);
    allocation->advice = submission.advice;
    allocation->advice.is_lower_bound |= !is_read || submission.is_cut_short || own.entries.failed;
    allocation->is_advised = true;
    jg_buffer_free(&own.entries);
    return &allocation->advice;
}
