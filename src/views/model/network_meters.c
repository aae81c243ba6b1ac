#include "views/model/network_meters.h"

#include "views/model/meter.h"

/* Logins, monitoring and the scheduler's own messages come to less, on each host. */
#define USUAL_BYTES (32.0 * JG_MIB)

bool jg_is_notable_traffic(const struct jg_job *job, double bytes)
{
    return bytes >= USUAL_BYTES * (double)job->host_count;
}

static struct jg_meter meter_of_traffic(const char *label, double received, double sent)
{
    struct jg_meter meter = jg_meter_of(label, "received", jg_format_size(received), JG_HUE_OTHER);
    jg_meter_add_detail(&meter, "sent %s", jg_format_size(sent).text);
    meter.prominence = JG_METER_MINOR;
    return meter;
}

void jg_network_meters_make(struct jg_buffer *meters, const struct jg_job *job)
{
    const struct jg_network_use *use = &job->totals.network;
    const char *plural = job->host_count > 1 ? "s" : "";
    bool has_loopback = jg_is_notable_traffic(job, use->loopback_bytes);
    if (has_loopback || jg_is_notable_traffic(job, use->received_bytes + use->sent_bytes)) {
        bool is_kubernetes = strcmp(job->lead->allocation.scheduler, "kubernetes") == 0;
        struct jg_meter meter = meter_of_traffic("Network", use->received_bytes, use->sent_bytes);
        if (has_loopback)
            jg_meter_add_detail(&meter, "%s over loopback",
                                jg_format_size(use->loopback_bytes).text);
        jg_meter_add_detail(&meter, "by the whole %s%s",
                            use->is_of_node > 0 ? "node"
                            : is_kubernetes     ? "pod"
                                                : "container",
                            plural);
        jg_meters_add(meters, &meter);
    }
    if (jg_is_notable_traffic(job, use->infiniband_received_bytes + use->infiniband_sent_bytes)) {
        struct jg_meter meter =
            meter_of_traffic("RDMA", use->infiniband_received_bytes, use->infiniband_sent_bytes);
        jg_meter_add_detail(&meter, "over InfiniBand or RoCE, by the whole node%s", plural);
        jg_meters_add(meters, &meter);
    }
}
