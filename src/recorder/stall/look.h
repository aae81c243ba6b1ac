/* One look at the job: has it made progress since the last? It runs on a thread that may hang. */
#pragma once

#include "recorder/stall/peers.h"
#include "recorder/stall/snapshot.h"

struct jg_look_request {
    struct jg_buffer processes; /* of struct jg_listed_process */
    int64_t threshold_us;
    int64_t since_us; /* the latest progress that the sampler knows of */
    bool has_watcher;
    bool only_answers; /* its peers, since the sampler has seen progress for itself */
    bool stays_quiet;  /* in that answer */
    bool follows_suspects;
    enum {
        JG_NO_SNAPSHOT,
        JG_SNAPSHOT_OF_RANKS, /* if any wait for others, which may time out before the alert */
        JG_SNAPSHOT,
    } snapshot;
};

struct jg_look_result {
    int64_t began_us, ended_us, cost_us;
    enum jg_look_finding {
        JG_FOUND_NO_PROGRESS,
        JG_FOUND_DOUBT, /* some process had no earlier reading to compare with */
        JG_FOUND_PROGRESS,
    } found;
    bool has_ranks;
    bool is_gpu_excused;    /* the job may keep a GPU busy just by waiting */
    bool has_suspect_moved; /* one that the latest snapshot may blame */
    bool has_lost_process;  /* that the job was waiting for then */
    bool has_snapshot;
    struct jg_buffer threads; /* as in snapshot.h */
    enum jg_peer_verdict peers;
};

/* Zero it, open `peers`, and set up `reader` for `job`. */
struct jg_looker {
    struct jg_watched_job job;
    struct jg_peers peers;
    struct jg_look_result result;
    struct jg_process_key witness; /* the process that was last found at work */
    size_t noted_processes;
    struct jg_stall_reader reader;
};

void jg_look(struct jg_looker *looker, const struct jg_look_request *request);
void jg_looker_free(struct jg_looker *looker);
