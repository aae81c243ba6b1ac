/* Peaks that real jobs show only when a sample falls at the right moment, on scripted readings. */
#include "collect/tree/peaks.h"
#include "unit.h"

enum {
    WORKERS = 2
};

struct job {
    struct jg_member workers[WORKERS], *all[WORKERS];
    struct jg_members members;
    struct jg_target target;
    struct jg_peaks peaks;
};

static void start(struct job *job)
{
    *job = (struct job){.members = {.target = &job->target, .all = job->all, .count = WORKERS}};
    for (int i = 0; i < WORKERS; i++) {
        job->all[i] = &job->workers[i];
        job->workers[i].pid = 100 + i;
    }
}

static void sample_at(struct job *job, int64_t each_mib)
{
    int64_t kib = each_mib * JG_KIB;
    JG_EACH_MEMBER (worker, &job->members) {
        worker->memory_before = worker->memory;
        worker->memory = (struct jg_memory){.anonymous = kib, .high_water = kib};
        worker->charge_kib = kib;
    }
    jg_peaks_update(&job->peaks, &job->members, &(struct jg_peak_inputs){.total = WORKERS * kib});
}

static void end_after_touching(struct job *job, int64_t mib)
{
    JG_EACH_MEMBER (worker, &job->members) {
        worker->memory_before = worker->memory;
        worker->charge_kib = 0;
        worker->gone = true;
    }
    struct jg_peak_inputs inputs = {.hidden_faults = mib * JG_KIB / jg_page_kib()};
    jg_peaks_update(&job->peaks, &job->members, &inputs);
}

TEST(two_thirds_of_an_unseen_last_stretch_count)
{
    struct job job;
    start(&job);
    sample_at(&job, 80);
    sample_at(&job, 100);
    end_after_touching(&job, 30);
    assert_int_equal(job.peaks.peak, 220 * JG_KIB);
    assert_int_equal(job.peaks.possible_peak, 230 * JG_KIB);
}

TEST(page_faults_after_a_plateau_are_no_climb)
{
    struct job job;
    start(&job);
    sample_at(&job, 100);
    sample_at(&job, 100);
    end_after_touching(&job, 30);
    assert_int_equal(job.peaks.possible_peak, 200 * JG_KIB);
}

TEST(a_copier_of_a_mapped_file_goes_on_in_the_same_proportion)
{
    struct job job;
    start(&job);
    job.members.count = 1;
    struct jg_member *copier = &job.workers[0];
    copier->memory = (struct jg_memory){.anonymous = 300 * JG_KIB, .files = 300 * JG_KIB};
    copier->memory.high_water = 600 * JG_KIB;
    copier->file_share = 0.5;
    copier->touched = true;
    jg_peaks_update(&job.peaks, &job.members, &(struct jg_peak_inputs){.total = 300 * JG_KIB});
    end_after_touching(&job, 100);
    pid_t pid;
    jg_peaks_take_reaped(&job.peaks, 800 * JG_KIB, &pid);
    assert_int_equal(job.peaks.peak, 400 * JG_KIB);
}

RUN_TESTS(cmocka_unit_test(a_copier_of_a_mapped_file_goes_on_in_the_same_proportion),
          cmocka_unit_test(two_thirds_of_an_unseen_last_stretch_count),
          cmocka_unit_test(page_faults_after_a_plateau_are_no_climb))
