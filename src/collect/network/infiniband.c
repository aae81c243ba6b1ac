#include "collect/network/infiniband.h"

#include <stdio.h>

#include "base/files.h"
#include "base/number.h"

#define CLASS "%s/sys/class/infiniband"
#define MOST_WORDS (INT64_C(1) << 56)

enum {
    /* port_rcv_data and port_xmit_data are "octets, divided by 4", whatever the link's width: see
     * the kernel's Documentation/ABI/stable/sysfs-class-infiniband. */
    BYTES_PER_WORD = 4
};

bool jg_infiniband_is_present(void)
{
    JG_AUTO_FOLDER cards = jg_open_folder(CLASS, jg_sysroot());
    return jg_next_name(cards) != NULL;
}

/* A port without counters says "N/A (no PMA)". */
static int64_t read_counter(const struct jg_port *port, const char *name)
{
    JG_AUTO_CLOSE fd = jg_open(CLASS "/%s/counters/%s", jg_sysroot(), port->name, name);
    JG_AUTO_BUFFER text = {0};
    jg_read_piece(fd, &text);
    const char *at = jg_buffer_text(&text);
    return jg_take_integer(&at);
}

static void read_ports(void *data)
{
    struct jg_ports *ports = data;
    JG_AUTO_FOLDER cards = jg_open_folder(CLASS, jg_sysroot());
    for (const char *card; (card = jg_next_name(cards));) {
        JG_AUTO_FOLDER numbers = jg_open_folder(CLASS "/%s/ports", jg_sysroot(), card);
        for (const char *number;
             ports->count < JG_MOST_PORTS && (number = jg_next_name(numbers));) {
            struct jg_port *port = &ports->all[ports->count];
            snprintf(port->name, sizeof port->name, "%.64s/ports/%.8s", card, number);
            port->received_words = read_counter(port, "port_rcv_data");
            port->sent_words = read_counter(port, "port_xmit_data");
            ports->count += jg_known(port->received_words) && jg_known(port->sent_words);
        }
    }
}

void jg_infiniband_ask(struct jg_infiniband *infiniband)
{
    if (!infiniband->errand)
        infiniband->errand =
            jg_errand_start(read_ports, &(struct jg_ports){0}, sizeof(struct jg_ports));
}

/* These counters never wrap, but an administrator may reset them. */
static void add_rise(int64_t *bytes, int64_t before, int64_t now)
{
    int64_t words = jg_min(now >= before ? now - before : now, MOST_WORDS);
    *bytes = jg_min(*bytes + words * BYTES_PER_WORD, MOST_WORDS * BYTES_PER_WORD);
}

/* A port that gives no answer for a while keeps its last reading. */
static void take_port(struct jg_infiniband *infiniband, const struct jg_port *now)
{
    struct jg_ports *known = &infiniband->ports;
    infiniband->is_saturated |= now->received_words == UINT32_MAX || now->sent_words == UINT32_MAX;
    for (struct jg_port *port = known->all; port < known->all + known->count; port++) {
        if (strcmp(port->name, now->name) != 0)
            continue;
        add_rise(&infiniband->traffic.received_bytes, port->received_words, now->received_words);
        add_rise(&infiniband->traffic.sent_bytes, port->sent_words, now->sent_words);
        *port = *now;
        return;
    }
    if (known->count < JG_MOST_PORTS)
        known->all[known->count++] = *now;
}

bool jg_infiniband_take_answer(struct jg_infiniband *infiniband, int64_t deadline_us)
{
    const struct jg_ports *ports = jg_errand_await(infiniband->errand, deadline_us);
    if (!ports)
        return false;
    for (int i = 0; i < ports->count; i++)
        take_port(infiniband, &ports->all[i]);
    jg_errand_drop(&infiniband->errand);
    return true;
}
