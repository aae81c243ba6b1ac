/* The recorder's process: an event loop that samples the job and writes the recording. */
#pragma once

#include "recorder/messages.h"
#include "recorder/sampler.h"

struct jg_recorder;

/* Whoever started the recorder, and tells it when to end. */
struct jg_peer {
    void *context;
    int fds[2];          /* to wait for; the second may be -1 */
    bool waits_to_write; /* to the first */
    /* Any thread may call this, also during one of the others. It must not block. */
    void (*send_message)(void *context, enum jg_message_type type, const char *text);
    /* One of the descriptors is ready. */
    void (*on_readable)(void *context, struct jg_recorder *recorder);
    /* Follows each sample. May be NULL. */
    void (*on_sample)(void *context, struct jg_recorder *recorder);
    /* All samples so far are in the file, unless it refused them. May be NULL. */
    void (*on_stored)(void *context);
};

/* Call it in a new process. */
_Noreturn void jg_record(struct jg_plan *plan, const struct jg_peer *peer);

/* These are for `on_readable` and `on_sample`. */
struct jg_sampler *jg_recorder_sampler(struct jg_recorder *recorder);
/* Call after having the sampler take a sample. */
void jg_recorder_take_output(struct jg_recorder *recorder);
/* Kills the recorder after this time, in case a write or a driver hangs and no watcher is left. */
void jg_recorder_set_deadline(int64_t after_us);
/* Has `on_readable` called when this descriptor can be read, too. */
bool jg_recorder_listen(const struct jg_recorder *recorder, int fd, bool for_room_too);
/* Stores what there is, and sends the summary of a job that is about to be killed with us. */
void jg_recorder_sum_up_early(struct jg_recorder *recorder);
/* With no `end`, the recording is left unfinished. `reaped` may be NULL. */
void jg_recorder_finish(struct jg_recorder *recorder, const struct jg_end *end,
                        const struct jg_reaped *reaped);
