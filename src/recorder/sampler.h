/* Runs the collectors and turns their readings into the bytes of a recording. It does no output,
 * and waits only for GPUs, filesystems and Slurm: briefly, when catching up or finishing. Not
 * thread-safe. */
#pragma once

#include "collect/reaped.h"
#include "recorder/plan.h"

struct jg_sampler;
struct jg_sections;

/* Takes the first sample. Returns NULL without memory. The plan must outlive the sampler. */
struct jg_sampler *jg_sampler_start(struct jg_plan *plan);
/* Starts to count network traffic. The job need not wait for this. */
void jg_sampler_watch_network(struct jg_sampler *sampler);
/* Starts the thread that watches /dev/shm. The job need not wait for this. */
void jg_sampler_watch_shm(struct jg_sampler *sampler);
/* Takes a sample if one is due, else a probe. That reads the job's memory, for its peak, phases and
 * alerts, and writes only if there is trouble. */
void jg_sampler_tick(struct jg_sampler *sampler);
/* Takes a probe for a JG_PROBE_EVENT. */
void jg_sampler_wake(struct jg_sampler *sampler);
/* Takes one out of turn. With `writes`, all that is known goes into the recording. */
void jg_sampler_catch_up(struct jg_sampler *sampler, bool writes);
/* Readable when the job has sent a mark, and then call the next. Or -1. */
int jg_sampler_marks_fd(const struct jg_sampler *sampler);
/* May take a sample. */
void jg_sampler_receive_marks(struct jg_sampler *sampler);
/* Answers the requests that wait there, each with a probe. From then on it reads them too. */
void jg_sampler_serve_sections(struct jg_sampler *sampler, struct jg_sections *sections);
/* Call when a rule's threshold has changed. */
void jg_sampler_rearm(struct jg_sampler *sampler, enum jg_rule rule);
const struct jg_frame *jg_sampler_frame(const struct jg_sampler *sampler);
/* Records that the watcher got a signal, with a sample, since a SIGKILL often follows. */
void jg_sampler_take_signal(struct jg_sampler *sampler, int signal, bool is_from_job);
/* Records that the batch script which started the watcher has ended, so that SIGKILL is near. */
void jg_sampler_lose_script(struct jg_sampler *sampler);
/* Takes a copy of a /proc/PID/mem that the watcher has opened. */
void jg_sampler_take_memory(struct jg_sampler *sampler, pid_t pid, int fd);
/* Call when a wait has failed with EINTR. This alone is thread-safe. */
void jg_sampler_note_interruption(struct jg_sampler *sampler);
/* Goes on as if attached to the job, whose watcher has been killed. */
void jg_sampler_lose_watcher(struct jg_sampler *sampler);
/* The time from one sample to the next, which any sample can change. */
int64_t jg_sampler_period_us(const struct jg_sampler *sampler);
/* Takes the last sample. It completes `end`, if there is one, for the caller to write. */
void jg_sampler_finish(struct jg_sampler *sampler, struct jg_end *end,
                       const struct jg_reaped *reaped);
/* After that: whether Slurm has yet to say why it ended the job. The second waits for it, briefly.
 */
bool jg_sampler_is_asking(const struct jg_sampler *sampler);
void jg_sampler_await_answer(struct jg_sampler *sampler);
/* The bytes made since the caller last cleared this buffer. */
struct jg_buffer *jg_sampler_output(struct jg_sampler *sampler);
/* Likewise what to tell the user: strings, each followed by a NUL. */
struct jg_buffer *jg_sampler_warnings(struct jg_sampler *sampler);
void jg_sampler_free(struct jg_sampler *sampler);
