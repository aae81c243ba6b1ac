/* The traffic of the machine's InfiniBand and RoCE ports. Each counter is a question to a card's
 * firmware, so an errand reads them. */
#pragma once

#include "collect/errand.h"
#include "collect/network/interfaces.h"

enum {
    JG_MOST_PORTS = 64
};

struct jg_ports {
    int count;
    struct jg_port {
        char name[96];
        int64_t received_words, sent_words;
    } all[JG_MOST_PORTS];
};

/* Zeroed, it is ready. */
struct jg_infiniband {
    struct jg_traffic traffic; /* since the first answer, if that had ports */
    struct jg_ports ports;
    bool is_saturated; /* a counter of 32 bits has stopped at its highest value */
    struct jg_errand *errand;
};

/* These two do not block. */
bool jg_infiniband_is_present(void);
void jg_infiniband_ask(struct jg_infiniband *infiniband);
/* Returns whether an answer has come by the deadline. */
bool jg_infiniband_take_answer(struct jg_infiniband *infiniband, int64_t deadline_us);
