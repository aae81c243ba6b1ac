#include "analysis/outcome/refusal.h"

#include "analysis/outcome/causes.h"
#include "base/clock.h"
#include "base/text.h"

/* A launcher gives the other ranks a while to end, and a DataLoader is slow to miss a worker. */
#define LOST_PROCESS_SECONDS 35.0

void jg_limit_verdict_add(struct jg_limit_verdict *verdict, const char *format, ...)
{
    if (verdict->count == JG_LIMIT_SENTENCES)
        return;
    JG_FORMAT_INTO(verdict->sentences[verdict->count], format);
    verdict->count++;
}

bool jg_is_just_before_end(const struct jg_digest *digest, int64_t time_us)
{
    double seconds = jg_seconds(jg_digest_wall_us(digest)) - jg_seconds(time_us);
    JG_EACH_ITEM (failure, &digest->marks.failures, const struct jg_failure) {
        if (failure->is_fatal == 1 && seconds <= LOST_PROCESS_SECONDS &&
            fabs(jg_seconds(failure->time_us) - jg_seconds(time_us)) <= JG_FOLLOWING_SECONDS)
            return true;
    }
    return seconds <= JG_FOLLOWING_SECONDS;
}

struct jg_process_label jg_format_process(const char *name, int64_t pid)
{
    struct jg_process_label label = {"A process"};
    if (jg_known(pid))
        snprintf(label.text, sizeof label.text, "%s (pid %lld)", name[0] ? name : "A process",
                 (long long)pid);
    return label;
}
