#include "marks/own_usage.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sys/resource.h>

#include "base/clock.h"
#include "marks/kept.h"

#define PAUSE_NS INT64_C(1000000)

static struct jg_kept_fd statm;

static int open_statm(void)
{
    return open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
}

void jg_meters_open(void)
{
    jg_kept_fd_take(&statm, open_statm());
}

void jg_meters_forget(void)
{
    jg_kept_fd_close(&statm);
}

struct jg_own_memory jg_own_usage_read_memory(void)
{
    char text[128] = "";
    bool is_kept = jg_kept_fd_is_ours(&statm);
    JG_AUTO_CLOSE spare = is_kept ? -1 : open_statm();
    if (pread(is_kept ? statm.fd : spare, text, sizeof text - 1, 0) <= 0)
        return (struct jg_own_memory){0};
    const char *at = text;
    jg_take_integer(&at);
    int64_t resident = jg_or(jg_take_integer(&at), 0);
    int64_t other = jg_or(jg_take_integer(&at), 0);
    int64_t page_kib = getpagesize() / JG_KIB;
    return (struct jg_own_memory){(resident - other) * page_kib, other * page_kib};
}

static void read_all(struct jg_own_usage *meter)
{
    struct timespec cpu = {0};
    clock_gettime(meter->is_main ? CLOCK_PROCESS_CPUTIME_ID : CLOCK_THREAD_CPUTIME_ID, &cpu);
    meter->cpu_ns = cpu.tv_sec * INT64_C(1000000000) + cpu.tv_nsec;
    struct rusage usage = {0};
    int64_t faults = 0;
    if (meter->is_main && getrusage(RUSAGE_CHILDREN, &usage) == 0) {
        meter->reaped_ns = 1000 * (jg_timeval_us(usage.ru_utime) + jg_timeval_us(usage.ru_stime));
        meter->child_kib = usage.ru_maxrss;
        faults = usage.ru_minflt;
    }

    struct jg_own_memory memory = jg_own_usage_read_memory();
    meter->kib = memory.anonymous_kib;
    if (getrusage(meter->is_main ? RUSAGE_SELF : RUSAGE_THREAD, &usage) < 0)
        return;
    meter->faulted_kib = (faults + usage.ru_minflt) * (getpagesize() / JG_KIB);
    meter->headroom_kib = usage.ru_maxrss - memory.anonymous_kib - memory.other_kib;
    if (usage.ru_maxrss > meter->high_water_kib) {
        meter->high_water_kib = usage.ru_maxrss;
        meter->spike_kib = usage.ru_maxrss - memory.other_kib;
    }
}

bool jg_own_usage_update(struct jg_own_usage *meter, int64_t now_ns, bool must)
{
    if (!must && meter->read_ns != 0 && now_ns - meter->read_ns < PAUSE_NS)
        return false;
    int saved_errno = errno, cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    meter->read_ns = now_ns;
    read_all(meter);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return true;
}
