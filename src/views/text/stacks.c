#include "views/text/stacks.h"

#include "base/text.h"
#include "recording/blame_text.h"
#include "views/model/code.h"
#include "views/model/frames.h"
#include "views/model/sentences.h"
#include "views/model/stack_groups.h"
#include "views/model/stack_notes.h"

enum {
    COMMAND_CHARACTERS = 72,
    MOST_GROUPS = 12,
    MOST_NAMED_PIDS = 4,
    MOST_TOLD_DIFFERENCES = 3,
    /* Of the libraries' frames at the inner end of a stack. They say what it waits for. */
    INNERMOST_FRAMES = 3,
    INNERMOST_FRAMES_WITHOUT_USER = 8,
    LEAST_FOLDED_FRAMES = 2,
};

struct view {
    struct jg_buffer *out;
    const struct jg_style *style;
    const struct jg_job *job;
    const struct jg_stack_table *table;
    size_t user_folder_length;
    bool shows_all;
};

static const char *plural(int64_t count, const char *ending)
{
    return count == 1 ? "" : ending;
}

/* "Rank 17 on node3", or "Ranks 0-16, 18-63". Nothing for a job without ranks. */
static void describe_ranks(struct jg_buffer *text, const struct jg_job *job,
                           const struct jg_stack_group *group)
{
    JG_AUTO_BUFFER ranks = {0};
    jg_stack_group_list_ranks(&ranks, group);
    size_t count = JG_ITEM_COUNT(&ranks, int64_t);
    const struct jg_last_process *first =
        &JG_ITEMS(&group->members, struct jg_stack_member)->process;
    bool is_launched =
        count > group->rank_count || jg_last_process_rank(first) != first->rank->rank;
    if (job->rank_count == 1 && !(is_launched && count > 0))
        return;
    if (group->rank_count == 1 && !(is_launched && count > 0)) {
        jg_buffer_add_text(text, jg_rank_label(first->rank).text);
    } else if (count >= group->rank_count) {
        jg_buffer_add_text(text, count > 1 ? "Ranks " : "Rank ");
        jg_describe_ranks(text, JG_ITEMS(&ranks, int64_t), count, (int64_t)count);
    } else {
        jg_buffer_printf(text, "%zu recordings", group->rank_count);
    }
}

/* "python3 (pid 7)", or "9 python3 processes (pids 7, 8, 9, 10 and 5 more)". */
static void describe_processes(struct jg_buffer *text, const struct jg_stack_group *group)
{
    const struct jg_stack_member *members = JG_ITEMS(&group->members, struct jg_stack_member);
    size_t count = JG_ITEM_COUNT(&group->members, struct jg_stack_member);
    const char *name = members->process.stacks->row.name;
    for (size_t i = 0; i < count; i++)
        name = *name && strcmp(members[i].process.stacks->row.name, name) == 0 ? name : "";
    if (count == 1)
        jg_buffer_printf(text, "%s (pid ", *name ? name : "Python");
    else
        jg_buffer_printf(text, "%zu %s%sprocesses (pids ", count, name, *name ? " " : "");
    for (size_t i = 0; i < count && i < MOST_NAMED_PIDS; i++)
        jg_buffer_printf(text, "%s%lld", i ? ", " : "",
                         (long long)members[i].process.stacks->row.pid);
    if (count > MOST_NAMED_PIDS)
        jg_buffer_printf(text, " and %zu more", count - MOST_NAMED_PIDS);
    jg_buffer_add_byte(text, ')');
}

/* "Main thread, waiting", or "5 threads, 1 running, 4 waiting". */
static void describe_threads(struct jg_buffer *text, const struct jg_stack_group *group)
{
    const struct {
        int64_t count;
        const char *word;
    } states[] = {
        {group->by_state[JG_THREAD_RUNNING] + group->by_state[JG_THREAD_FAULTING], "running"},
        {group->by_state[JG_THREAD_BLOCKED], "blocked in the kernel"},
        {group->by_state[JG_THREAD_WAITING], "waiting"},
    };
    bool are_main = group->main_threads == group->threads;
    if (are_main && group->threads == 1)
        jg_buffer_add_text(text, "Main thread");
    else
        jg_buffer_printf(text, "%lld %sthread%s", (long long)group->threads,
                         are_main ? "main " : "", plural(group->threads, "s"));
    for (size_t i = 0; i < JG_COUNT(states); i++) {
        if (states[i].count > 0 && states[i].count < group->threads)
            jg_buffer_printf(text, ", %lld %s", (long long)states[i].count, states[i].word);
        else if (states[i].count > 0)
            jg_buffer_printf(text, ", %s", states[i].word);
    }
}

/* A stack is not dated more finely than this. */
#define LEAST_AGE_SECONDS 0.001

static struct jg_label format_age(double seconds)
{
    return jg_format_duration(seconds < LEAST_AGE_SECONDS ? 0 : seconds);
}

static void describe_age(struct jg_buffer *text, const struct jg_job *job,
                         const struct jg_stack_group *group)
{
    struct jg_label least = format_age(group->least_age_seconds),
                    most = format_age(group->most_age_seconds);
    const struct jg_last_process *first =
        &JG_ITEMS(&group->members, struct jg_stack_member)->process;
    const struct jg_rank *rank = first->rank;
    bool is_lost = !first->stacks->row.has_ended && rank->outcome.kind == JG_OUTCOME_UNKNOWN;
    jg_buffer_add_text(text, !group->key.has_ended || !job->is_running ? "; seen "
                             : is_lost ? "; no longer recorded, last seen "
                                       : "; ended, last seen ");
    bool is_running = rank->outcome.kind == JG_OUTCOME_RUNNING;
    if (group->most_age_seconds < LEAST_AGE_SECONDS) {
        jg_buffer_add_text(text, is_running ? "just now" : "at the end");
        return;
    }
    if (strcmp(least.text, most.text) != 0)
        jg_buffer_printf(text, "%s to ", least.text);
    jg_buffer_printf(text, "%s %s", most.text, is_running ? "ago" : "before the end");
}

static void add_line(const struct view *view, enum jg_tone tone, const struct jg_buffer *text)
{
    jg_style_tone(view->out, view->style, tone);
    jg_style_paragraph(view->out, view->style, jg_buffer_text(text));
    jg_style_tone(view->out, view->style, JG_PLAIN);
}

static void add_frame(const struct view *view, jg_stack stack, bool is_place)
{
    struct jg_code_frame frame = jg_stack_top(view->table, stack);
    struct jg_buffer *out = view->out;
    jg_style_tone(out, view->style,
                  is_place                             ? JG_BOLD
                  : frame.kind >= JG_CODE_WITHOUT_FILE ? JG_PLAIN
                                                       : JG_FAINT);
    jg_buffer_add_text(out, is_place ? "    > " : "      ");
    jg_text_add_printable(
        out, view->shows_all ? frame.file : jg_short_file(frame, view->user_folder_length),
        SIZE_MAX);
    if (frame.line > 0)
        jg_buffer_printf(out, ":%d", frame.line);
    jg_buffer_add_text(out, " in ");
    jg_text_add_printable(out, frame.function, SIZE_MAX);
    jg_style_tone(out, view->style, JG_PLAIN);
    jg_buffer_add_byte(out, '\n');
}

static bool is_same_frame(struct jg_code_frame one, struct jg_code_frame other)
{
    return one.file == other.file && one.function == other.function && one.line == other.line;
}

struct fold {
    int count;
    const char *what;
};

/* How many frames to fold from `at` on, in a stack of `count` with the innermost first. */
static struct fold choose_fold(const struct view *view, const jg_stack *frames, int count, int at)
{
    struct jg_code_frame frame = jg_stack_top(view->table, frames[at]);
    jg_stack place = jg_stack_cut_at_place(view->table, frames[0]);
    if (view->shows_all || at == 0 || frames[at] == place)
        return (struct fold){0};
    if (jg_is_start_of_worker(frame.file, frame.function) && frames[at] < place)
        return (struct fold){count - at, "that started this worker"};
    int end = at;
    while (end < count && is_same_frame(jg_stack_top(view->table, frames[end]),
                                        jg_stack_top(view->table, frames[at - 1])))
        end++;
    if (end - at >= LEAST_FOLDED_FRAMES)
        return (struct fold){end - at, "at the same line"};
    bool is_inside = frames[at] > place;
    int innermost = jg_stack_is_of_user(view->table, frames[0]) ? INNERMOST_FRAMES
                                                                : INNERMOST_FRAMES_WITHOUT_USER;
    if (at < innermost && (is_inside || frames[0] == place) &&
        jg_stack_top(view->table, frames[0]).kind < JG_CODE_WITHOUT_FILE)
        return (struct fold){0};
    for (end = at; end < count && frames[end] != place; end++) {
        frame = jg_stack_top(view->table, frames[end]);
        if (frame.kind >= JG_CODE_WITHOUT_FILE || jg_is_start_of_worker(frame.file, frame.function))
            break;
    }
    /* The outermost of them stays, as the function that the place called. */
    return (struct fold){end - at - is_inside, "of libraries"};
}

static void add_frames(const struct view *view, jg_stack stack)
{
    jg_stack frames[JG_DEEPEST_STACK], place = jg_stack_cut_at_place(view->table, stack);
    int count = 0;
    for (; stack && count < JG_DEEPEST_STACK; stack = jg_stack_top(view->table, stack).caller)
        frames[count++] = stack;
    for (int at = 0; at < count;) {
        struct fold fold = choose_fold(view, frames, count, at);
        if (fold.count < LEAST_FOLDED_FRAMES) {
            add_frame(view, frames[at], frames[at] == place);
            at++;
            continue;
        }
        jg_style_tone(view->out, view->style, JG_FAINT);
        jg_buffer_printf(view->out, "      ... %d frames %s", fold.count, fold.what);
        jg_style_tone(view->out, view->style, JG_PLAIN);
        jg_buffer_add_byte(view->out, '\n');
        at += fold.count;
    }
}

static void add_group(const struct view *view, const struct jg_stack_group *group)
{
    JG_AUTO_BUFFER text = {0};
    describe_ranks(&text, view->job, group);
    jg_buffer_add_text(&text, text.size ? ": " : "");
    describe_processes(&text, group);
    jg_buffer_add_byte(view->out, '\n');
    add_line(view, group->differs ? JG_DOUBTFUL : JG_BOLD, &text);
    jg_buffer_clear(&text);
    describe_threads(&text, group);
    describe_age(&text, view->job, group);
    add_line(view, JG_PLAIN, &text);
    add_frames(view, group->key.stack);
}

static const char *state_of(const struct jg_stack_group *group, bool are_several)
{
    if (group->key.has_ended)
        return are_several ? "they were last seen" : "it was last seen";
    return are_several ? "they are" : "it is";
}

/* "Rank 17 on node3 differs: it is at train.py:40 in load, and 63 others at train.py:52." */
static void add_difference(const struct view *view, const struct jg_stack_groups *groups,
                           const struct jg_stack_group *group)
{
    JG_AUTO_BUFFER text = {0};
    describe_ranks(&text, view->job, group);
    bool are_several = text.size ? group->rank_count > 1
                                 : JG_ITEM_COUNT(&group->members, struct jg_stack_member) > 1;
    if (text.size == 0)
        describe_processes(&text, group);
    jg_buffer_printf(&text, " differ%s: ", are_several ? "" : "s");
    struct jg_place_label place = jg_format_place(view->table, group->key.stack),
                          usual = jg_format_place(view->table, groups->usual);
    if (!groups->usual)
        jg_buffer_printf(&text, "no other rank has %s stack at %s.", are_several ? "their" : "its",
                         place.text);
    else
        jg_buffer_printf(&text, "%s at %s, ", state_of(group, are_several), place.text);
    if (groups->usual && strcmp(place.text, usual.text) != 0)
        jg_buffer_printf(&text, "and %lld others at %s%s.", (long long)groups->usual_count,
                         groups->is_usual_loose ? "or near " : "", usual.text);
    else if (groups->usual)
        jg_buffer_printf(&text, "like %lld others, but %s.", (long long)groups->usual_count,
                         groups->usual != group->key.stack ? "with another stack"
                         : group->key.has_ended            ? "those go on"
                                                           : "those have ended");
    add_line(view, JG_DOUBTFUL, &text);
}

static void add_headline(const struct view *view, const struct jg_stack_groups *groups)
{
    struct jg_buffer *out = view->out;
    jg_style_tone(out, view->style, JG_BOLD);
    jg_describe_subject(out, view->job, COMMAND_CHARACTERS);
    jg_buffer_add_byte(out, ' ');
    jg_style_tone(out, view->style, jg_outcome_tone(view->job->outcome.kind));
    jg_describe_verdict(out, view->job);
    jg_style_tone(out, view->style, JG_PLAIN);
    jg_buffer_add_byte(out, '\n');
    JG_AUTO_BUFFER where = {0};
    jg_describe_where(&where, view->job);
    jg_style_paragraph(out, view->style, jg_buffer_text(&where));
    const struct jg_finding *stall = jg_findings_named(&view->job->findings, "stalled");
    if (groups->is_of_stall && stall) {
        jg_style_tone(out, view->style, JG_DOUBTFUL);
        jg_style_paragraph(out, view->style, stall->message);
        jg_style_tone(out, view->style, JG_PLAIN);
        return;
    }
    int told = 0;
    JG_EACH_ITEM (group, &groups->all, const struct jg_stack_group) {
        if (group->differs && told++ < MOST_TOLD_DIFFERENCES)
            add_difference(view, groups, group);
    }
}

static void add_omission(struct jg_buffer *text, int64_t count, const char *one,
                         const char *several)
{
    if (count > 0)
        jg_buffer_printf(text, "%s%lld %s",
                         text->size ? ", " : "Not shown without --all: ", (long long)count,
                         count == 1 ? one : several);
}

void jg_view_stacks_text(struct jg_buffer *out, const struct jg_style *style,
                         const struct jg_job *job, bool shows_all)
{
    const struct jg_stack_table *table = &job->code.table;
    struct view view = {out, style, job, table, jg_user_folder_length(table), shows_all};
    JG_AUTO_STACK_GROUPS groups = jg_stack_groups_find(job, shows_all);
    add_headline(&view, &groups);
    int64_t shown = 0, more = 0, idle = 0;
    JG_EACH_ITEM (group, &groups.all, const struct jg_stack_group) {
        if (!shows_all && group->key.is_idle && shown > 0) {
            idle += group->threads;
        } else if (!shows_all && shown >= MOST_GROUPS && group->key.stack != groups.usual) {
            more++;
        } else {
            add_group(&view, group);
            shown++;
        }
    }
    JG_AUTO_BUFFER notes = {0};
    add_omission(&notes, more, "more stack", "more stacks");
    add_omission(&notes, idle, "idle thread of a library", "idle threads of libraries");
    add_omission(&notes, (int64_t)groups.left_out, "process that ended earlier",
                 "processes that ended earlier");
    if (notes.size > 0)
        jg_buffer_add_string(&notes, ".");
    jg_list_stack_notes(&notes, job);
    if (shown == 0 && notes.size == 0)
        jg_buffer_add_string(&notes, "The recording has no process's last stacks.");
    if (shown > 0 && notes.size > 0)
        jg_buffer_add_byte(out, '\n');
    JG_EACH_STRING (note, &notes)
        jg_style_paragraph(out, style, note);
}
