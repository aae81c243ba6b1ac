/* A loop that waits for its next batch, as its stacks show. */
#include "analysis/findings/rules.h"
#include "base/clock.h"
#include "base/text.h"

/* Of the loop's time. Any loop takes a while to load its own data, and a queue may well be one of
 * results, so those must wait longer. */
#define LEAST_SHARE 0.3
#define LEAST_DOUBTFUL_SHARE 0.6
/* A loop that does less than this beside waiting only collects what its workers make. */
#define LEAST_OWN_SHARE 0.03
#define LEAST_SHARE_OF_JOB 0.2
/* Of the workers' time, for their place to be named. */
#define LEAST_PLACE_SHARE 0.2

struct loop {
    uint64_t stack; /* up to the user's line that asks for a batch */
    int64_t pid;
    double waiting_seconds;
    double inline_seconds; /* of those, in which it loaded for itself */
    int64_t first_bucket, last_bucket;
    bool has_own_queue;
};

struct place {
    uint64_t place;
    struct jg_place longest;
    double longest_seconds, seconds, running_seconds;
};

static bool begins_worker(struct jg_code_frame frame)
{
    return jg_is_start_of_worker(frame.file, frame.function);
}

/* The outermost frame of a known loader in this process's own part of a stack, or 0. */
static jg_stack find_loader(const struct jg_stack_table *table, jg_stack stack)
{
    jg_stack loader = 0;
    for (; stack && !begins_worker(jg_stack_top(table, stack));
         stack = jg_stack_top(table, stack).caller) {
        if (jg_stack_wait(table, stack).kind == JG_WAIT_LOADER)
            loader = stack;
    }
    return loader;
}

static bool speaks_of_loading(const struct jg_stack_table *table, jg_stack stack)
{
    static const char *const words[] = {"load",    "batch",   "prefetch",
                                        "dataset", "getitem", "produce"};
    for (; stack && !begins_worker(jg_stack_top(table, stack));
         stack = jg_stack_top(table, stack).caller) {
        struct jg_code_frame frame = jg_stack_top(table, stack);
        for (size_t i = 0; i < JG_COUNT(words) && frame.kind >= JG_CODE_WITHOUT_FILE; i++) {
            if ((strcasestr(frame.function, words[i]) && !strcasestr(frame.function, "download")) ||
                strcasestr(basename(frame.file), "loader"))
                return true;
        }
    }
    return false;
}

static bool waits_for_item(const struct jg_stack_table *table, jg_stack stack)
{
    const char *name = jg_stack_wait(table, stack).name;
    return strcmp(name, "Queue.get") == 0 || strcmp(name, "Pool.imap") == 0 ||
           strcmp(name, "Future.result") == 0;
}

static bool has_function(const struct jg_stack_table *table, jg_stack stack, const char *function)
{
    while (stack && strcmp(jg_stack_top(table, stack).function, function) != 0)
        stack = jg_stack_top(table, stack).caller;
    return stack != 0;
}

/* A queue's reader may be a generator or an iterator, which the loop calls. */
static jg_stack find_loop(const struct jg_stack_table *table, jg_stack stack, jg_stack loader)
{
    jg_stack loop =
        jg_stack_cut_at_place(table, loader ? jg_stack_top(table, loader).caller : stack);
    struct jg_code_frame frame = jg_stack_top(table, loop);
    bool is_reader = strcmp(frame.function, "__next__") == 0 ||
                     strcmp(frame.function, "__iter__") == 0 ||
                     (!loader && speaks_of_loading(table, jg_stack_place(table, loop)));
    return is_reader && jg_stack_is_of_user(table, frame.caller)
               ? jg_stack_cut_at_place(table, frame.caller)
               : loop;
}

static struct loop find_longest_wait(const struct jg_code *code)
{
    const struct jg_stack_table *table = &code->table;
    JG_AUTO_MAP loops = {0};
    struct loop longest = {0};
    JG_EACH_ITEM (cell, &code->profile.cells.items, const struct jg_profile_cell) {
        jg_stack stack = cell->key.doing.stack;
        jg_stack loader = cell->key.doing.is_main ? find_loader(table, stack) : 0;
        if (!loader && !(cell->key.doing.is_main && waits_for_item(table, stack) &&
                         jg_stack_is_of_user(table, stack)))
            continue;
        struct loop *loop =
            JG_MAP_GET(&loops, struct loop, &(uint64_t){find_loop(table, stack, loader)});
        if (!loop)
            continue;
        bool is_first = loop->pid == 0;
        loop->first_bucket =
            is_first ? cell->key.bucket : jg_min(loop->first_bucket, cell->key.bucket);
        loop->last_bucket =
            is_first ? cell->key.bucket : jg_max(loop->last_bucket, cell->key.bucket);
        loop->pid = cell->pid;
        loop->has_own_queue = !loader;
        loop->waiting_seconds += cell->seconds;
        loop->inline_seconds += has_function(table, stack, "fetch") ? cell->seconds : 0;
        longest = loop->waiting_seconds > longest.waiting_seconds ? *loop : longest;
    }
    return longest;
}

/* Whether a stack is of the same call of the loop's function, at whichever line. */
static bool is_in_loop(const struct jg_stack_table *table, jg_stack stack, jg_stack loop)
{
    struct jg_code_frame own = jg_stack_top(table, loop);
    for (; stack && !begins_worker(jg_stack_top(table, stack));
         stack = jg_stack_top(table, stack).caller) {
        struct jg_code_frame frame = jg_stack_top(table, stack);
        if (frame.caller == own.caller && frame.file == own.file && frame.function == own.function)
            return true;
    }
    return false;
}

static bool is_of_loading(const struct jg_stack_table *table, const struct loop *loop,
                          struct jg_activity_key doing, bool is_of_loop)
{
    enum jg_wait_kind wait = jg_stack_wait(table, doing.stack).kind;
    if (is_of_loop)
        return has_function(table, doing.stack, "fetch");
    if (wait == JG_WAIT_QUEUE || wait == JG_WAIT_POLL || wait == JG_WAIT_JOIN)
        return false;
    return loop->has_own_queue ? jg_stack_is_of_user(table, doing.stack)
                               : has_function(table, doing.stack, "_worker_loop");
}

static void add_to_place(struct jg_map *places, const struct jg_stack_table *table,
                         const struct jg_profile_cell *cell)
{
    jg_stack stack = cell->key.doing.stack;
    struct place *place =
        JG_MAP_GET(places, struct place, &(uint64_t){jg_stack_place(table, stack)});
    if (!place)
        return;
    if (cell->seconds > place->longest_seconds) {
        place->longest_seconds = cell->seconds;
        place->longest = (struct jg_place){stack, cell->pid};
    }
    place->seconds += cell->seconds;
    place->running_seconds += jg_thread_runs(cell->key.doing.state) ? cell->seconds : 0;
}

struct shares {
    double loop_seconds, loop_running_seconds, loading_seconds, running_seconds;
    struct place busiest;
};

static struct shares share_out(const struct jg_code *code, const struct loop *loop)
{
    struct shares shares = {0};
    JG_AUTO_MAP places = {0};
    JG_EACH_ITEM (cell, &code->profile.cells.items, const struct jg_profile_cell) {
        if (cell->key.bucket < loop->first_bucket || cell->key.bucket > loop->last_bucket)
            continue;
        struct jg_activity_key doing = cell->key.doing;
        bool is_of_loop =
            doing.is_main && is_in_loop(&code->table, doing.stack, (jg_stack)loop->stack);
        shares.loop_seconds += is_of_loop ? cell->seconds : 0;
        shares.loop_running_seconds +=
            is_of_loop && jg_thread_runs(doing.state) ? cell->seconds : 0;
        if (is_of_loading(&code->table, loop, doing, is_of_loop))
            add_to_place(&places, &code->table, cell);
    }
    JG_EACH_ITEM (place, &places.items, const struct place) {
        shares.loading_seconds += place->seconds;
        shares.running_seconds += place->running_seconds;
        shares.busiest = place->seconds > shares.busiest.seconds ? *place : shares.busiest;
    }
    return shares;
}

static const char *suggest(const struct shares *shares, bool is_inline)
{
    if (is_inline)
        return "Load in workers, as with DataLoader(num_workers=4), so that loading and the loop "
               "overlap.";
    if (shares->loading_seconds > 0 &&
        !jg_is_most_of(shares->running_seconds, shares->loading_seconds))
        return "The workers mostly wait themselves, so more of them need no more cores. If they "
               "wait "
               "for storage, copy the data to a local disk.";
    return "Make that work cheaper or do it once in advance; or use more workers, with a core for "
           "each.";
}

bool jg_find_data_wait(const struct jg_rule_input *input, struct jg_finding *finding)
{
    const struct jg_code *code = &input->digest->code;
    struct loop loop = find_longest_wait(code);
    if (!loop.stack)
        return false;
    struct shares shares = share_out(code, &loop);
    bool is_inline = jg_is_most_of(loop.inline_seconds, loop.waiting_seconds);
    double share = jg_at_most(loop.waiting_seconds / shares.loop_seconds, 1),
           width = jg_seconds(code->profile.bucket_us);
    finding->start_seconds = (double)loop.first_bucket * width;
    finding->end_seconds =
        jg_smaller((double)(loop.last_bucket + 1) * width, input->summary->totals.wall_seconds);
    double seconds =
        jg_smaller(share * (finding->end_seconds - finding->start_seconds), loop.waiting_seconds);
    if (!(share >= (is_inline || loop.has_own_queue ? LEAST_DOUBTFUL_SHARE : LEAST_SHARE)) ||
        seconds < jg_larger(JG_SHORTEST_FINDING_SECONDS, LEAST_SHARE_OF_JOB * input->seconds))
        return false;
    /* Workers that keep the cores busy are where a job's work should be, unless it is loading. */
    bool is_loading = speaks_of_loading(&code->table, shares.busiest.longest.stack) ||
                      (shares.loading_seconds > 0 &&
                       !jg_is_most_of(shares.running_seconds, shares.loading_seconds) &&
                       shares.loop_running_seconds >= LEAST_OWN_SHARE * shares.loop_seconds);
    if (loop.has_own_queue && (share > 1 - LEAST_OWN_SHARE || !is_loading))
        return false;
    finding->cost_percent = 100 * seconds / input->seconds;
    bool has_place = shares.busiest.seconds >= LEAST_PLACE_SHARE * shares.loading_seconds &&
                     shares.busiest.place;
    finding->place =
        has_place ? shares.busiest.longest : (struct jg_place){(jg_stack)loop.stack, loop.pid};
    jg_finding_set_message(
        finding, "The loop at %s spent %s of its time waiting for its loader%s%s.",
        jg_format_line(&code->table, (jg_stack)loop.stack).text,
        jg_format_percent(100 * share).text,
        !has_place  ? ""
        : is_inline ? ", which was at "
                    : ", whose workers were at ",
        has_place ? jg_format_place(&code->table, finding->place.stack).text : "");
    jg_finding_add_evidence(finding, "That is %s of the job's %s.",
                            jg_format_duration(seconds).text,
                            jg_format_duration(input->seconds).text);
    if (has_place)
        jg_finding_add_evidence(
            finding, "%s of the loading was at that line, and it ran on a core for %s of its time.",
            jg_format_percent(100 * shares.busiest.seconds / shares.loading_seconds).text,
            jg_format_percent(100 * shares.busiest.running_seconds / shares.busiest.seconds).text);
    finding->suggestion = suggest(&shares, is_inline);
    return true;
}
