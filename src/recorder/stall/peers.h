/* Asks the recorders of a job's other ranks whether those make progress, since a rank that waits
 * for another's checkpoint sees none of its own. Any call may block.
 *
 * They meet in a hidden folder beside their recordings. It is made by a rank that has been quiet
 * for half the threshold, and each recorder that finds it keeps an empty file there up to date. */
#pragma once

#include <pthread.h>

#include "recorder/plan.h"

enum jg_peer_verdict {
    JG_PEERS_UNSEEN, /* some have given no answer */
    JG_PEERS_BUSY,
    JG_PEERS_QUIET, /* or they have ended, or there are none */
};

/* Zeroed, it has none. */
struct jg_peers {
    char key[256];
    int64_t rank, ranks;
    struct jg_buffer recordings, folder;
    struct jg_buffer ended; /* a byte for each rank */
    int64_t searched_us;
    pthread_mutex_t lock; /* for our file, and for these two */
    bool has_answered, has_left;
};

struct jg_peer_question {
    int64_t age_us, threshold_us;
    bool asks;     /* we have been quiet for half the threshold */
    bool is_quiet; /* for all of it */
};

void jg_peers_open(struct jg_peers *peers, const struct jg_plan *plan);
/* Gives our answer, and if we are quiet returns theirs. */
enum jg_peer_verdict jg_peers_exchange(struct jg_peers *peers, struct jg_peer_question question);
/* Removes our file. Another thread may call this during an exchange, and then waits briefly. */
void jg_peers_leave(struct jg_peers *peers);
void jg_peers_free(struct jg_peers *peers);
