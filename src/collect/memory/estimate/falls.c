#include "collect/memory/estimate/falls.h"

#include "base/clock.h"
#include "base/number.h"

/* A fall is over once the job has run on for this long. */
#define OVER_AFTER_US (500 * JG_MILLISECOND)

enum {
    /* A fall goes on while memory keeps dropping by this part of its top. */
    FURTHER_PARTS = 50,
    /* A process explains a fall of up to so many times its peak: a `sleep` that ends does not. */
    EXPLAINED_PEAKS = 4,
    /* A smaller fall changes no verdict on a leak. */
    NOTABLE_KIB = 8 << 10,
};

static int64_t unexplained(const struct jg_falls *falls)
{
    return falls->top - falls->level;
}

bool jg_falls_may_be_of(const struct jg_falls *falls, int64_t peak)
{
    return unexplained(falls) >= NOTABLE_KIB && EXPLAINED_PEAKS * peak >= unexplained(falls);
}

void jg_falls_take_exiting(struct jg_falls *falls)
{
    falls->by_exits += unexplained(falls);
    falls->top = falls->level;
    falls->is_exit = true;
}

void jg_falls_take(struct jg_falls *falls, int64_t now_us, int64_t level, int64_t ended)
{
    bool goes_on = level < falls->fell_to - falls->top / FURTHER_PARTS;
    if (now_us - falls->fell_us >= OVER_AFTER_US && !(falls->is_exit && goes_on)) {
        falls->top = falls->fell_to = falls->level;
        falls->is_exit = false;
        goes_on = level < falls->fell_to - falls->top / FURTHER_PARTS;
    }
    /* Judged before this gap's fall, which may be of files in memory that no process maps. */
    bool explains = ended > 0 && EXPLAINED_PEAKS * ended >= unexplained(falls) &&
                    (goes_on || ended >= NOTABLE_KIB);
    if (goes_on || explains) {
        falls->fell_us = now_us;
        falls->fell_to = level;
    }
    falls->level = level;
    falls->top = jg_max(falls->top, level);
    if (explains || falls->is_exit)
        jg_falls_take_exiting(falls);
}
