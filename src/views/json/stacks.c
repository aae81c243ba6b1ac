#include "views/json/stacks.h"

#include "views/json/code.h"
#include "views/model/stack_groups.h"
#include "views/model/stack_notes.h"

static void put_member(struct jg_json *json, const struct jg_stack_member *member)
{
    const struct jg_last_process *process = &member->process;
    jg_json_open(json, NULL, '{');
    jg_json_integer(json, "pid", process->stacks->row.pid);
    jg_json_name(json, "name", process->stacks->row.name);
    jg_json_integer(json, "rank", jg_last_process_rank(process));
    jg_json_name(json, "host", process->rank->host);
    jg_json_integer(json, "threads", member->threads);
    jg_json_number(json, "age_seconds", process->age_seconds);
    jg_json_close(json, '}');
}

static void put_group(struct jg_json *json, const struct jg_job *job,
                      const struct jg_stack_group *group)
{
    int64_t pid = JG_ITEMS(&group->members, struct jg_stack_member)->process.stacks->row.pid;
    jg_json_open(json, NULL, '{');
    jg_json_place_members(json, &job->code, (struct jg_place){group->key.stack, pid});
    jg_json_integer(json, "threads", group->threads);
    jg_json_integer(json, "main_threads", group->main_threads);
    jg_json_integer(json, "running_threads",
                    group->by_state[JG_THREAD_RUNNING] + group->by_state[JG_THREAD_FAULTING]);
    jg_json_integer(json, "blocked_threads", group->by_state[JG_THREAD_BLOCKED]);
    jg_json_number(json, "age_seconds", group->most_age_seconds);
    jg_json_bool(json, "differs", group->differs);
    jg_json_bool(json, "idle", group->key.is_idle);
    jg_json_bool(json, "ended", group->key.has_ended);
    JG_AUTO_BUFFER ranks = {0};
    jg_stack_group_list_ranks(&ranks, group);
    jg_json_open(json, "ranks", '[');
    JG_EACH_ITEM (rank, &ranks, const int64_t)
        jg_json_integer(json, NULL, *rank);
    jg_json_close(json, ']');
    jg_json_open(json, "processes", '[');
    JG_EACH_ITEM (member, &group->members, const struct jg_stack_member)
        put_member(json, member);
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}

void jg_view_stacks_json(struct jg_json *json, const struct jg_job *job, bool shows_all)
{
    JG_AUTO_STACK_GROUPS groups = jg_stack_groups_find(job, shows_all);
    JG_AUTO_BUFFER notes = {0};
    jg_list_stack_notes(&notes, job);
    jg_json_open(json, NULL, '{');
    jg_json_string(json, "path", job->lead->path);
    jg_json_string(json, "outcome", jg_outcome_names[job->outcome.kind]);
    jg_json_open(json, "stacks", '[');
    JG_EACH_ITEM (group, &groups.all, const struct jg_stack_group)
        put_group(json, job, group);
    jg_json_close(json, ']');
    jg_json_integer(json, "earlier_processes", (int64_t)groups.left_out);
    jg_json_open(json, "notes", '[');
    JG_EACH_STRING (note, &notes)
        jg_json_string(json, NULL, note);
    jg_json_close(json, ']');
    jg_json_close(json, '}');
}
