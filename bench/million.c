/* Takes a million samples of a real process, as fast as it can, through the recorder's sampler and
 * the digest behind its summary. Prints its resident KiB after each tenth of them. */
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "analysis/digest/digest.h"
#include "base/files.h"
#include "recorder/sampler.h"

enum {
    SAMPLES = 1000000
};

static long long resident_kib(void)
{
    JG_AUTO_BUFFER status = {0};
    jg_read_path(&status, "/proc/self/status");
    return jg_keyed_number(jg_buffer_text(&status), "VmRSS:");
}

int main(void)
{
    struct jg_plan plan;
    struct jg_settings settings = {.interval_us = JG_UNKNOWN, .limits = {JG_UNKNOWN, JG_UNKNOWN}};
    jg_alert_settings_init(&settings.alerts);
    jg_plan_init(&plan, &settings, "attach");
    plan.target.attached = true;
    plan.target.main_pid = fork();
    while (plan.target.main_pid == 0) {
        if (fork() == 0)
            _exit(0);
        wait(NULL);
        usleep(100);
    }
    struct jg_sampler *sampler = jg_sampler_start(&plan);
    jg_sampler_watch_shm(sampler);
    JG_AUTO_DIGEST digest = jg_digest_new();
    struct jg_error error;
    for (int i = 1; i <= SAMPLES; i++) {
        jg_sampler_tick(sampler);
        struct jg_buffer *bytes = jg_sampler_output(sampler);
        jg_reader_feed(&digest->reader, bytes->data, bytes->size, &error);
        jg_buffer_clear(bytes);
        if (i % (SAMPLES / 10) == 0)
            printf("%lld\n", resident_kib());
    }
    kill(plan.target.main_pid, SIGKILL);
    waitpid(plan.target.main_pid, NULL, 0);
    jg_sampler_free(sampler);
    jg_plan_free(&plan);
    return 0;
}
