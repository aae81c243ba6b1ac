#include "recording/identity.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "recording/reader.h"

struct head {
    struct jg_start start;
    struct jg_allocation allocation;
    bool is_whole;
};

void jg_job_key(struct jg_buffer *key, const struct jg_start *start,
                const struct jg_allocation *allocation)
{
    if (allocation->name[0])
        jg_buffer_printf(key, "%s", allocation->name);
    else if ((allocation->job_id[0] && allocation->rank == 0) || allocation->ranks > 1 ||
             allocation->rank > 0)
        jg_buffer_printf(key, "%s/%s/%lld", allocation->job_id, allocation->launch,
                         (long long)jg_or(allocation->ranks, 0));
    else
        jg_buffer_printf(key, "%s", start->id);
    if (!allocation->name[0] && allocation->restarts > 0)
        jg_buffer_printf(key, "/%lld", (long long)allocation->restarts);
    /* Launches on different hosts may all have torchrun's default port. */
    if (!allocation->name[0] && allocation->ranks > 1 &&
        allocation->local_ranks == allocation->ranks)
        jg_buffer_printf(key, "/%s", start->host);
}

void jg_identity_find(struct jg_identity *identity, const struct jg_start *start,
                      const struct jg_allocation *allocation)
{
    JG_AUTO_BUFFER key = {0};
    jg_job_key(&key, start, allocation);
    identity->started_us = start->unix_us < 0 ? JG_UNKNOWN : start->unix_us;
    identity->uid = start->uid;
    identity->rank = allocation->name[0] || allocation->rank < 0 ? JG_UNKNOWN : allocation->rank;
    jg_text_copy(identity->id, sizeof identity->id, start->id);
    jg_text_copy(identity->enclosing_id, sizeof identity->enclosing_id, start->enclosing_id);
    jg_text_copy(identity->host, sizeof identity->host, start->host);
    jg_text_copy(identity->cgroup, sizeof identity->cgroup, allocation->cgroup);
    jg_text_copy(identity->scheduler, sizeof identity->scheduler, allocation->scheduler);
    jg_text_copy(identity->job_id, sizeof identity->job_id, allocation->job_id);
    jg_text_copy(identity->array_id, sizeof identity->array_id, allocation->array_id);
    jg_text_copy(identity->name, sizeof identity->name, allocation->name);
    identity->array_index = allocation->array_index;
    identity->restarts = jg_max(allocation->restarts, 0);
    identity->job_unix_us = allocation->job_unix_us;
    identity->step_id = allocation->step_id;
    jg_text_copy(identity->key, sizeof identity->key, jg_buffer_text(&key));
}

static void take_record(void *context, const struct jg_reader *reader,
                        const struct jg_record *record)
{
    (void)reader;
    struct head *head = context;
    if (record->type == JG_RECORD_START)
        jg_fields_get(record->payload, jg_start_fields, &head->start);
    else if (record->type == JG_RECORD_ALLOCATION && !head->is_whole)
        jg_fields_get(record->payload, jg_allocation_fields, &head->allocation);
    head->is_whole |= record->type == JG_RECORD_ALLOCATION;
}

struct jg_start jg_identity_read(struct jg_identity *identity, const char *path)
{
    struct head head = {0};
    jg_fields_reset(jg_start_fields, &head.start);
    jg_fields_reset(jg_allocation_fields, &head.allocation);
    /* What is read from a pipe is gone. */
    struct stat file = {0};
    JG_AUTO_CLOSE fd = stat(path, &file) == 0 && S_ISREG(file.st_mode) ? jg_open("%s", path) : -1;
    struct jg_reader *reader = fd < 0 ? NULL : calloc(1, sizeof *reader);
    if (reader)
        reader->visitor = (struct jg_visitor){.context = &head, .record = take_record};
    char chunk[1024];
    struct jg_error ignored;
    for (size_t total = 0; reader && !head.is_whole && total < JG_LARGEST_PAYLOAD;
         total += sizeof chunk) {
        ssize_t got = read(fd, chunk, sizeof chunk);
        if (got <= 0 || jg_reader_feed(reader, chunk, (size_t)got, &ignored) < 0)
            break;
    }
    if (reader)
        jg_reader_free(reader);
    free(reader);
    jg_identity_find(identity, &head.start, &head.allocation);
    identity->file_bytes = file.st_size;
    identity->is_own_file = file.st_uid == geteuid();
    jg_buffer_free(&head.start.command);
    return head.start;
}

bool jg_identity_encloses(const struct jg_identity *outer, const struct jg_identity *inner)
{
    return inner->enclosing_id[0] && strcmp(outer->id, inner->enclosing_id) == 0 &&
           strcmp(outer->id, inner->id) != 0 && strcmp(outer->host, inner->host) == 0 &&
           strcmp(outer->cgroup, inner->cgroup) == 0 && outer->step_id == inner->step_id;
}

bool jg_identity_shares_submission(const struct jg_identity *a, const struct jg_identity *b)
{
    if (!a->scheduler[0] || !a->job_id[0] || strcmp(a->scheduler, b->scheduler) != 0 ||
        a->uid != b->uid || strcmp(a->array_id, b->array_id) != 0)
        return false;
    if (strcmp(a->job_id, b->job_id) != 0)
        return a->array_id[0];
    /* Clusters that share a home folder hand out the same ids. */
    return a->restarts != b->restarts || !jg_known(a->job_unix_us) || !jg_known(b->job_unix_us) ||
           a->job_unix_us == b->job_unix_us;
}

/* PBS appends its server's name, which people leave out. */
static bool is_id(const char *whole, const char *id)
{
    return whole[0] && jg_text_starts(whole, id) &&
           (!whole[strlen(id)] || whole[strlen(id)] == '.');
}

bool jg_identity_has_id(const struct jg_identity *identity, const char *id)
{
    char task[sizeof identity->array_id + 24] = "";
    if (identity->array_id[0] && jg_known(identity->array_index))
        snprintf(task, sizeof task, "%s_%lld", identity->array_id,
                 (long long)identity->array_index);
    return is_id(identity->job_id, id) || is_id(identity->array_id, id) || is_id(task, id) ||
           is_id(identity->name, id);
}
