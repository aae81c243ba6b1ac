/* One recording's id, path, target and descriptors, settled before the recorder is forked. */
#pragma once

#include "marks/wire.h"
#include "recorder/settings.h"

struct jg_plan {
    const struct jg_settings *settings;
    struct jg_start start;
    bool command_is_cut;
    struct jg_target target;
    struct jg_buffer path; /* empty if nothing is stored */
    char marks_address[JG_MARKS_ADDRESS_BYTES];
    int inbox_fd; /* its socket, or -1 for the recorder to open */
    int inbox_room;
    int pusher_fd, logger_fd; /* the pusher and the logger go on while these are open; or -1 */
    struct jg_buffer logging_variable; /* NAME=VALUE that the logger wants the job to have */
    void (*take_alert)(void *context, const struct jg_alert *alert); /* or NULL */
    void *alert_context;
    /* Has the watcher open the memory of each pid_t, or NULL. Thread-safe; it does not block. */
    void (*ask_for_memory)(void *context, const struct jg_buffer *pids);
    /* Likewise has it send a thread's system call to a socket. */
    void (*ask_for_call)(void *context, pid_t pid, pid_t thread, int socket_fd);
    void *peer_context;
    /* When the watcher last got SIGCONT, by jg_now_us(), in memory that it shares; or NULL. */
    const _Atomic int64_t *watcher_continued_us;

    /* The recorder fills these in. */
    struct jg_resources resources;
    struct jg_buffer gpus; /* of struct jg_gpu_record */
    int command_output_fd; /* for the commands of actions, or -1 */
    bool has_log;          /* the job's standard error is a file, */
    int64_t log_start;     /* which had this size at the start */
};

/* Names the recording. It makes no file. */
void jg_plan_init(struct jg_plan *plan, const struct jg_settings *settings, const char *mode);
/* Appends a word to the recorded command, of which the first 128 KiB are kept. Its secrets are
 * masked when it is written. */
void jg_plan_add_word(struct jg_plan *plan, const char *word);
/* Appends the variables that a job is given, as NAME=VALUE and a NUL each. */
void jg_plan_list_variables(const struct jg_plan *plan, struct jg_buffer *variables);
void jg_plan_free(struct jg_plan *plan);
