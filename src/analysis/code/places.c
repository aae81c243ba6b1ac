#include "analysis/code/places.h"

#include "base/number.h"

struct stack_total {
    uint64_t stack;
    struct jg_profile_cell sum;
};

struct place_total {
    uint64_t place;
    struct jg_timed_place times;
    double longest_seconds;
};

bool jg_code_has_user_stacks(const struct jg_code *code)
{
    JG_EACH_ITEM (cell, &code->profile.cells.items, const struct jg_profile_cell) {
        if (jg_stack_is_of_user(&code->table, cell->key.doing.stack))
            return true;
    }
    return false;
}

bool jg_is_idle_thread(const struct jg_code *code, struct jg_activity_key doing,
                       bool has_user_stacks)
{
    return doing.state == JG_THREAD_WAITING && !jg_stack_is_of_user(&code->table, doing.stack) &&
           (has_user_stacks || !doing.is_main);
}

static void add(struct place_total *total, const struct stack_total *stack,
                const struct jg_profile_cell *cell, double share)
{
    struct jg_timed_place *times = &total->times;
    struct jg_activity_key doing = cell->key.doing;
    double seconds = share * cell->seconds;
    if (!times->place.stack)
        times->gpu_idle_seconds = NAN;
    if (!times->place.stack || stack->sum.seconds > total->longest_seconds) {
        total->longest_seconds = stack->sum.seconds;
        times->place = (struct jg_place){doing.stack, stack->sum.pid};
    }
    times->seconds += seconds;
    times->cpu_seconds += share * cell->cpu_seconds;
    times->gpu_idle_seconds = jg_sum(times->gpu_idle_seconds, share * cell->gpu_idle_seconds);
    times->by_state[doing.state] += seconds;
    times->active_seconds += doing.is_main || doing.state != JG_THREAD_WAITING ? seconds : 0;
    times->fork_faulting_seconds +=
        doing.is_fork && doing.state == JG_THREAD_FAULTING ? seconds : 0;
    times->fork_running_seconds += doing.is_fork && jg_thread_runs(doing.state) ? seconds : 0;
}

static int longest_first(const void *a, const void *b)
{
    const struct jg_timed_place *one = a, *other = b;
    int order = JG_COMPARE(other->seconds, one->seconds);
    return order ? order : JG_COMPARE(one->place.stack, other->place.stack);
}

void jg_code_list_places(struct jg_buffer *places, const struct jg_code *code, double from,
                         double to)
{
    JG_AUTO_MAP stacks = {0};
    JG_AUTO_MAP totals = {0};
    bool has_user_stacks = jg_code_has_user_stacks(code);
    JG_EACH_ITEM (cell, &code->profile.cells.items, const struct jg_profile_cell) {
        double share = jg_profile_overlap(&code->profile, cell, from, to);
        if (!(share > 0) || jg_is_idle_thread(code, cell->key.doing, has_user_stacks))
            continue;
        uint64_t stack = cell->key.doing.stack,
                 place = jg_stack_place(&code->table, (jg_stack)stack);
        struct stack_total *of_stack = JG_MAP_GET(&stacks, struct stack_total, &stack);
        struct place_total *of_place = JG_MAP_GET(&totals, struct place_total, &place);
        if (!of_stack || !of_place)
            break;
        jg_profile_cell_add(&of_stack->sum, cell, share);
        add(of_place, of_stack, cell, share);
    }
    jg_buffer_clear(places);
    JG_EACH_ITEM (total, &totals.items, struct place_total) {
        /* CPU time is counted at a sample, and time from half a gap before it. */
        total->times.cpu_seconds =
            jg_smaller(total->times.cpu_seconds, jg_running_seconds(&total->times));
        if (total->times.seconds > 0)
            jg_buffer_add(places, &total->times, sizeof total->times);
    }
    jg_buffer_sort(places, sizeof(struct jg_timed_place), longest_first);
}
