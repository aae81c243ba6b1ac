#include "collect/launchers/elsewhere.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/allocation/allocation.h"
#include "collect/launchers/clients.h"
#include "collect/launchers/mpirun.h"

/* Scripts use ssh and `docker exec` for small errands too, which are over by then. */
#define SHORTEST_WORK_US JG_SECOND

enum {
    /* Parents are from different readings, and with reused ids they could form a circle. */
    MOST_GENERATIONS = 64
};

#define RECORDS_ITSELF \
    "What %s started has recordings of its own, and the figures of this command leave it out."

/* Programs that use ssh to carry their data. */
static const char carriers[] =
    " git git-lfs git-annex rsync scp sftp sshfs svn hg unison borg restic "
    "rclone ";

struct suspect {
    pid_t pid;
    int64_t due_us;
};

void jg_elsewhere_check_command(const struct jg_target *target, const struct jg_buffer *command)
{
    JG_AUTO_WORDS words = {0};
    jg_words_copy(&words, command);
    jg_word_list program = jg_words_unwrap(&words);
    struct jg_client_call call = jg_client_judge(program);
    if (call.use == JG_STARTS_NOTHING)
        return;
    JG_AUTO_BUFFER text = {0};
    if (jg_words_start_jobgauge(program)) {
        jg_buffer_printf(&text, RECORDS_ITSELF, call.name);
        target->note(target->context, JG_TOPIC_ELSEWHERE, jg_buffer_text(&text));
        return;
    }
    jg_buffer_printf(
        &text,
        "%s is only a client of a daemon that runs the job, so these figures are not the job's: ",
        call.name);
    jg_client_advise(&text, &call, jg_words_first(&words));
    target->warn(target->context, JG_TOPIC_ELSEWHERE, jg_buffer_text(&text));
}

/* One call of jg_elsewhere_update. */
struct look {
    struct jg_elsewhere *elsewhere;
    struct jg_members *members;
    const struct jg_elsewhere_tick *tick;
};

static void tell(const struct look *look, bool is_recorded, bool is_quiet, const char *text)
{
    struct jg_elsewhere *elsewhere = look->elsewhere;
    bool *has_told = is_recorded ? &elsewhere->has_recorded_work : &elsewhere->has_unrecorded_work;
    if (*has_told)
        return;
    bool is_second = elsewhere->has_recorded_work || elsewhere->has_unrecorded_work;
    *has_told = true;
    const struct jg_target *target = look->members->target;
    (is_recorded || is_quiet ? target->note : target->warn)(
        target->context, is_second ? JG_TOPIC_PARTLY_RECORDED : JG_TOPIC_ELSEWHERE, text);
}

static void tell_of_recordings(const struct look *look, const char *name)
{
    JG_AUTO_BUFFER text = {0};
    jg_buffer_printf(&text, RECORDS_ITSELF, name);
    tell(look, true, true, jg_buffer_text(&text));
}

/* Then that one warns. */
static bool is_under_other_jobgauge(const struct look *look, const struct jg_member *member)
{
    for (int i = 0; member && i < MOST_GENERATIONS; i++) {
        if (member->is_ours)
            return true;
        member = jg_members_find(look->members, member->stat.parent);
    }
    return false;
}

/* As after `flux start` or `ray start` in the job. The work is then among its processes. */
static bool has_daemon(const struct look *look, const char *daemon)
{
    JG_EACH_MEMBER (member, look->members) {
        if (daemon && jg_text_starts(member->stat.name, daemon))
            return true;
    }
    return false;
}

static struct jg_mpirun *find_mpirun(const struct look *look, pid_t pid)
{
    JG_EACH_ITEM (mpirun, &look->elsewhere->mpiruns, struct jg_mpirun) {
        if (mpirun->pid == pid)
            return mpirun;
    }
    return NULL;
}

/* One that has outlived its mpirun proves nothing. */
static void give_to_mpirun(const struct look *look, const struct jg_member *client,
                           jg_word_list words)
{
    const struct jg_member *above = client;
    for (int i = 0;
         i < MOST_GENERATIONS && (above = jg_members_find(look->members, above->stat.parent));
         i++) {
        struct jg_mpirun *mpirun = find_mpirun(look, above->pid);
        if (mpirun) {
            jg_mpirun_take_client(mpirun, &above->stat, client->pid, words, look->tick->now_us);
            return;
        }
    }
}

static void judge_later(const struct look *look, pid_t pid, int64_t due_us)
{
    JG_EACH_ITEM (suspect, &look->elsewhere->suspects, struct suspect) {
        if (suspect->pid == pid) {
            suspect->due_us = due_us;
            return;
        }
    }
    jg_buffer_add(&look->elsewhere->suspects, &(struct suspect){pid, due_us},
                  sizeof(struct suspect));
}

static void judge_client(const struct look *look, const struct jg_member *member)
{
    const struct jg_member *parent = jg_members_find(look->members, member->stat.parent);
    if (parent && jg_is_listed(carriers, parent->stat.name))
        return;
    JG_AUTO_WORDS words = {0};
    jg_word_list line = jg_words_read(&words, member->pid);
    int64_t now_us = look->tick->now_us;
    int64_t lasts_us =
        jg_ticks_to_us(member->stat.start_ticks) - look->tick->boot_to_start_us + SHORTEST_WORK_US;
    if (!*line && now_us < lasts_us) /* it is in the middle of exec */
        judge_later(look, member->pid, now_us + 1);
    if (jg_starts_mpi_daemon(line)) {
        give_to_mpirun(look, member, line);
        return;
    }
    struct jg_client_call call = jg_client_judge_process(member->stat.name, &line);
    if (call.use < JG_WAITS || has_daemon(look, call.daemon))
        return;
    if (call.use == JG_WAITS && now_us < lasts_us) {
        judge_later(look, member->pid, lasts_us);
    } else if (jg_words_start_jobgauge(line)) {
        tell_of_recordings(look, call.name);
    } else {
        JG_AUTO_BUFFER text = {0};
        jg_buffer_printf(&text,
                         "The job ran %s, whose work a daemon runs, so these figures leave that "
                         "work out: ",
                         call.name);
        jg_client_advise(&text, &call, line);
        tell(look, false, is_under_other_jobgauge(look, member), jg_buffer_text(&text));
    }
}

static void add_mpirun(const struct look *look, const struct jg_member *member)
{
    JG_AUTO_WORDS words = {0};
    /* These can start ranks by a call of their library, with no client to be seen. */
    const struct jg_resources *resources = look->members->target->resources;
    bool needs_no_client = resources && jg_is_listed(" pbs lsf ", resources->allocation.scheduler);
    struct jg_mpirun mpirun = {.pid = member->pid,
                               .alone_since_us = needs_no_client ? look->tick->now_us : JG_UNKNOWN,
                               .starts_jobgauge =
                                   jg_words_start_jobgauge(jg_words_read(&words, member->pid)),
                               .children_faults = jg_minor_faults(&member->stat.children)};
    jg_text_copy(mpirun.name, sizeof mpirun.name, member->stat.name);
    struct jg_mpirun *known = find_mpirun(look, member->pid);
    if (known)
        known->starts_jobgauge |= mpirun.starts_jobgauge;
    else
        jg_buffer_add(&look->elsewhere->mpiruns, &mpirun, sizeof mpirun);
}

/* A launch agent may have any name, so only its words tell it from a rank. */
static void take_child(const struct look *look, struct jg_mpirun *mpirun,
                       const struct jg_member *child)
{
    JG_AUTO_WORDS words = {0};
    jg_word_list line = jg_words_read(&words, child->pid);
    if (jg_starts_mpi_daemon(line))
        give_to_mpirun(look, child, line);
    else if (*line && child->pid != mpirun->client_pid)
        jg_mpirun_take_child(mpirun, child->pid);
}

static void examine(const struct look *look, const struct jg_member *member)
{
    struct jg_mpirun *parent = find_mpirun(look, member->stat.parent);
    if (parent && !parent->is_settled && !member->stat.forked)
        take_child(look, parent, member);
    if (jg_names_client(member->stat.name))
        judge_client(look, member);
    else if (!member->stat.forked && jg_names_mpirun(member->stat.name))
        add_mpirun(look, member);
}

static const struct jg_member *find_alive(const struct look *look, pid_t pid)
{
    const struct jg_member *member = jg_members_find(look->members, pid);
    return member && jg_member_is_alive(member) ? member : NULL;
}

static void review_suspects(const struct look *look)
{
    struct jg_buffer *suspects = &look->elsewhere->suspects;
    for (size_t i = JG_ITEM_COUNT(suspects, struct suspect); i-- > 0;) {
        struct suspect *suspect = &JG_ITEMS(suspects, struct suspect)[i];
        const struct jg_member *member = find_alive(look, suspect->pid);
        if (member && look->tick->now_us < suspect->due_us)
            continue;
        jg_buffer_remove(suspects, suspect, sizeof *suspect);
        if (member)
            judge_client(look, member);
    }
}

static void tell_of_ranks(const struct look *look, const struct jg_mpirun *mpirun)
{
    if (mpirun->starts_jobgauge) {
        tell_of_recordings(look, mpirun->name);
        return;
    }
    JG_AUTO_BUFFER text = {0};
    /* Open MPI 5's mpirun turns into prterun. */
    const char *name = strcmp(mpirun->name, "prterun") == 0 ? "mpirun" : mpirun->name;
    jg_buffer_printf(
        &text,
        "%s %s, so these figures leave those ranks out: use `%s [OPTIONS] jobgauge run "
        "-- COMMAND`",
        name, mpirun->verdict, name);
    tell(look, false, is_under_other_jobgauge(look, find_alive(look, mpirun->pid)),
         jg_buffer_text(&text));
}

static void review_mpiruns(const struct look *look)
{
    struct jg_buffer *mpiruns = &look->elsewhere->mpiruns;
    for (size_t i = JG_ITEM_COUNT(mpiruns, struct jg_mpirun); i-- > 0;) {
        struct jg_mpirun *mpirun = &JG_ITEMS(mpiruns, struct jg_mpirun)[i];
        const struct jg_member *member = look->tick->is_last ? NULL : find_alive(look, mpirun->pid);
        jg_mpirun_update(mpirun, member ? &member->stat : NULL,
                         find_alive(look, mpirun->client_pid), look->tick->now_us);
        if (mpirun->verdict[0])
            tell_of_ranks(look, mpirun);
        mpirun->verdict[0] = '\0';
        if (!member)
            jg_buffer_remove(mpiruns, mpirun, sizeof *mpirun);
    }
}

/* A process that hides its stack's address, as one of root does, can exec without a sign. */
static bool may_be_renamed(const struct jg_member *member)
{
    return member->fresh || (member->touched && member->stat.stack_address == 0);
}

void jg_elsewhere_update(struct jg_elsewhere *elsewhere, struct jg_members *members,
                         const struct jg_elsewhere_tick *tick)
{
    struct look look = {elsewhere, members, tick};
    if (tick->has_changes) {
        JG_EACH_MEMBER (member, members) {
            if (may_be_renamed(member) && jg_member_is_alive(member))
                examine(&look, member);
        }
    }
    review_suspects(&look);
    review_mpiruns(&look);
}

void jg_elsewhere_free(struct jg_elsewhere *elsewhere)
{
    jg_buffer_free(&elsewhere->suspects);
    jg_buffer_free(&elsewhere->mpiruns);
}
