#include "collect/network/collector.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "collect/network/infiniband.h"

#define ASK_INFINIBAND_EVERY_US JG_SECOND
#define LONGEST_INFINIBAND_WAIT_US (200 * JG_MILLISECOND)

enum {
    /* Less is written only at the end, so that a node's chatter does not enlarge every sample. */
    NOTABLE_KIB = 256,
    /* A node of a Kubernetes cluster may list hundreds of interfaces. */
    PAUSE_PER_COST = 2000,
    COST_SMOOTHING = 8,
};

struct source {
    int received, sent; /* series, or -1 */
    int64_t read_us;
    bool is_busy;
};

struct network {
    const struct jg_target *target;
    bool has_begun;
    struct jg_interfaces interfaces;
    struct source ethernet;
    int loopback;
    int64_t cost_us; /* of reading the interfaces, lately */

    struct jg_infiniband infiniband;
    struct source rdma;
    bool has_looked_for_infiniband, has_infiniband;
};

static int add_counter(struct jg_frame *frame, enum jg_metric metric, enum jg_scope scope)
{
    int series = jg_frame_add(frame, metric, scope);
    jg_frame_set(frame, series, 0);
    return series;
}

static void *open_network(const struct jg_target *target, struct jg_frame *frame,
                          struct jg_error *error)
{
    (void)frame;
    struct network *network = calloc(1, sizeof *network);
    if (!network) {
        jg_fail(error, ENOMEM, "cannot start");
        return NULL;
    }
    network->target = target;
    network->ethernet.received = network->rdma.received = -1;
    network->interfaces.fd = network->loopback = -1;
    return network;
}

/* Returns whether it has risen notably. */
static bool publish(struct jg_frame *frame, int series, int64_t bytes)
{
    bool is_notable = series >= 0 && bytes / JG_KIB - jg_frame_get(frame, series) >= NOTABLE_KIB;
    if (is_notable || frame->is_last)
        jg_frame_set(frame, series, bytes / JG_KIB);
    return is_notable;
}

static void publish_traffic(struct jg_frame *frame, struct source *source,
                            struct jg_traffic traffic)
{
    source->is_busy = publish(frame, source->received, traffic.received_bytes);
    source->is_busy |= publish(frame, source->sent, traffic.sent_bytes);
}

static bool is_due(const struct source *source, const struct jg_frame *frame, int64_t pause_us)
{
    return !frame->is_probe &&
           frame->time_us - source->read_us >=
               jg_pause_for_period(jg_max(pause_us, source->is_busy ? 0 : frame->rest_us));
}

/* A job without traffic has no series, which would enlarge its recording. */
static bool add_series_if_notable(struct network *network, struct jg_frame *frame)
{
    const struct jg_interfaces *interfaces = &network->interfaces;
    int64_t bytes = jg_max(interfaces->loopback_bytes, jg_max(interfaces->external.received_bytes,
                                                              interfaces->external.sent_bytes));
    if (bytes < NOTABLE_KIB * JG_KIB)
        return false;
    enum jg_scope scope = interfaces->is_of_pod ? JG_POD : JG_HOST;
    network->ethernet.received = add_counter(frame, JG_NETWORK_RECEIVED, scope);
    network->ethernet.sent = add_counter(frame, JG_NETWORK_SENT, scope);
    network->loopback = add_counter(frame, JG_NETWORK_LOOPBACK, scope);
    return true;
}

static void sample_interfaces(struct network *network, struct jg_frame *frame, bool thorough)
{
    if (!thorough && !is_due(&network->ethernet, frame, network->cost_us * PAUSE_PER_COST))
        return;
    int64_t began_us = jg_now_us();
    jg_interfaces_read(&network->interfaces);
    /* A reading that was preempted counts only in part. */
    int64_t cost_us = jg_min(jg_now_us() - began_us, 2 * network->cost_us + 100);
    network->cost_us += (cost_us - network->cost_us) / COST_SMOOTHING;
    network->ethernet.read_us = frame->time_us;
    if (network->ethernet.received < 0) {
        network->ethernet.is_busy = add_series_if_notable(network, frame);
        /* A rate needs one sample of 0 before the first rise. */
        if (!network->ethernet.is_busy || !frame->is_last)
            return;
    }
    publish_traffic(frame, &network->ethernet, network->interfaces.external);
    network->ethernet.is_busy |=
        publish(frame, network->loopback, network->interfaces.loopback_bytes);
}

static void take_infiniband(struct network *network, struct jg_frame *frame, int64_t deadline_us)
{
    const struct jg_infiniband *infiniband = &network->infiniband;
    if (!jg_infiniband_take_answer(&network->infiniband, deadline_us) ||
        infiniband->ports.count == 0)
        return;
    if (network->rdma.received < 0) {
        network->rdma.received = add_counter(frame, JG_INFINIBAND_RECEIVED, JG_HOST);
        network->rdma.sent = add_counter(frame, JG_INFINIBAND_SENT, JG_HOST);
    }
    publish_traffic(frame, &network->rdma, infiniband->traffic);
    if (infiniband->is_saturated)
        network->target->note(network->target->context, "infiniband",
                              "A counter of an InfiniBand port has stopped at its highest value, "
                              "so some traffic is missing.");
}

static void sample_infiniband(struct network *network, struct jg_frame *frame)
{
    struct jg_infiniband *infiniband = &network->infiniband;
    bool is_first = !network->has_looked_for_infiniband && !frame->is_last;
    network->has_looked_for_infiniband = true;
    network->has_infiniband |= is_first && jg_infiniband_is_present();
    if (!network->has_infiniband)
        return;
    /* A card that hangs is waited for only once. */
    take_infiniband(network, frame,
                    frame->is_last && infiniband->errand
                        ? jg_errand_started_us(infiniband->errand) + LONGEST_INFINIBAND_WAIT_US
                        : 0);
    if (infiniband->errand ||
        !(is_first || frame->is_last || is_due(&network->rdma, frame, ASK_INFINIBAND_EVERY_US)))
        return;
    network->rdma.read_us = frame->time_us;
    jg_infiniband_ask(infiniband);
    if (frame->is_last)
        take_infiniband(network, frame, jg_now_us() + LONGEST_INFINIBAND_WAIT_US);
}

static void sample_network(void *state, struct jg_frame *frame, bool thorough)
{
    struct network *network = state;
    if (!network->has_begun)
        return;
    if (network->interfaces.fd >= 0)
        sample_interfaces(network, frame, thorough);
    sample_infiniband(network, frame);
}

void jg_network_begin(void *state)
{
    struct network *network = state;
    const struct jg_target *target = network->target;
    jg_interfaces_open(&network->interfaces, target->attached ? target->main_pid : 0);
    network->has_begun = true;
}

static void close_network(void *state)
{
    struct network *network = state;
    jg_interfaces_close(&network->interfaces);
    jg_errand_drop(&network->infiniband.errand);
    free(network);
}

const struct jg_collector jg_network_collector = {"network", open_network, sample_network,
                                                  close_network};
