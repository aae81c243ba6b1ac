/* Reads what a process's threads do, for the watch for stalls. Any call may block. */
#pragma once

#include "collect/waits/sockets.h"
#include "recorder/stacks/lending.h"
#include "recorder/stall/watched.h"

/* Zero it, and set the first five. */
struct jg_stall_reader {
    struct jg_watched_job *job;
    const struct jg_plan *plan;
    struct jg_stacks_shared *stacks; /* NULL if the job's memory must not be read */
    bool is_one_of_ranks;            /* the whole job, and the others have their own recorders */
    int64_t started_us;

    int yama_scope;
    bool has_watcher;
    bool reads_all; /* threads in full, as for a snapshot */
    int64_t now_us; /* of this look */
    struct jg_map rules, sockets;
    bool has_sockets; /* from the look before */
    struct jg_walk walk;
    struct jg_buffer text, addresses;
    struct jg_remote remote;
};

/* Whether a process has loaded a library in which it may spin. */
bool jg_stall_may_spin(struct jg_stall_reader *reader, struct jg_watched_process *process);
/* Reads its main thread. That reading stands if the whole process is read in the same look. */
void jg_stall_read_main_thread(struct jg_stall_reader *reader, struct jg_watched_process *process);
/* This costs nothing for one that has not run since it was read. */
void jg_stall_read_process(struct jg_stall_reader *reader, struct jg_watched_process *process);
/* Sets the traffic of every process that has run. */
void jg_stall_read_traffic(struct jg_stall_reader *reader);
/* The caller closes it. Negative if there is none. */
int jg_stall_open_memory(struct jg_stall_reader *reader, const struct jg_watched_process *process);
void jg_stall_reader_free(struct jg_stall_reader *reader);
