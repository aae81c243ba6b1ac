#include "collect/cores.h"

#include "base/files.h"
#include "base/number.h"

struct jg_core jg_parse_core(const char *numbers)
{
    enum {
        USER,
        NICE,
        SYSTEM,
        IDLE,
        IO_WAIT,
        IRQ,
        SOFT_IRQ,
        STOLEN,
        COLUMNS
    };
    struct jg_core core = {.busy_share = NAN};
    for (int column = USER; column < COLUMNS; column++) {
        int64_t ticks = jg_clamp(jg_take_integer(&numbers), 0, INT64_MAX / COLUMNS);
        core.all_ticks += ticks;
        core.busy_ticks += column == IDLE || column == IO_WAIT || column == STOLEN ? 0 : ticks;
    }
    return core;
}

void jg_cores_read(struct jg_buffer *cores, const struct jg_cpus *cpus)
{
    JG_AUTO_BUFFER text = {0};
    jg_read_path(&text, "%s/proc/stat", jg_sysroot());
    bool takes_all = CPU_COUNT_S(sizeof *cpus, cpus->sets) == 0;
    size_t index = 0;
    for (const char *at = jg_buffer_text(&text); (at = strstr(at, "\ncpu"));) {
        at += strlen("\ncpu");
        int64_t cpu = jg_take_integer(&at);
        if (cpu < 0 || cpu >= JG_MOST_CPUS || !(takes_all || jg_cpus_have(cpus, (int)cpu)))
            continue;
        struct jg_core now = jg_parse_core(at);
        if (index >= JG_ITEM_COUNT(cores, struct jg_core)) {
            jg_buffer_add(cores, &now, sizeof now);
        } else {
            struct jg_core *core = &JG_ITEMS(cores, struct jg_core)[index];
            int64_t ticks = jg_max(now.all_ticks - core->all_ticks, 1);
            now.busy_share =
                (double)jg_clamp(now.busy_ticks - core->busy_ticks, 0, ticks) / (double)ticks;
            *core = now;
        }
        index++;
    }
}
