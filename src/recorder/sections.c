#include "recorder/sections.h"

#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/units.h"
#include "marks/wire.h"

/* Below an earlier peak only readings show a spike, and a core fills 1 to 3 MiB in this time. */
#define SHORTEST_PERIOD_US JG_MILLISECOND
#define LONGEST_PERIOD_US (8 * JG_MILLISECOND)

enum {
    READINGS_PER_CALM = 16,
    /* A large tree takes milliseconds to read. */
    PERIOD_PER_COST = 4,
    COST_SMOOTHING = 8,
    TIME_SLICE_NS = 300000,
};

/* From Linux 6.12 a thread with a short time slice gets the core as it wakes, where it would wait
 * 3 ms for a test that runs there. Later threads inherit it. */
static void shorten_time_slice(void)
{
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0)
        return;
    attributes.runtime_ns = TIME_SLICE_NS;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

bool jg_sections_open(struct jg_sections *sections, const char *address)
{
    struct sockaddr_un name;
    socklen_t size = jg_marks_socket_name(&name, address, JG_SECTIONS_SUFFIX);
    shorten_time_slice();
    sections->address = address;
    sections->fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return sections->fd >= 0 && bind(sections->fd, (struct sockaddr *)&name, size) == 0;
}

bool jg_sections_receive(struct jg_sections *sections, struct jg_section_request *request)
{
    for (;;) {
        char text[256] = "", address[64] = "", pid[16] = "";
        *request = (struct jg_section_request){.sender_size = sizeof request->sender};
        if (recvfrom(sections->fd, text, sizeof text - 1, 0, (struct sockaddr *)&request->sender,
                     &request->sender_size) < 0)
            return false;
        sscanf(text, "%63s %15s %63s %15s", address, request->verb, request->variable, pid);
        request->fork_server = (pid_t)jg_clamp(jg_parse_count(pid), 0, INT32_MAX);
        /* Anyone can see the socket's name, which is only a part of the address. */
        if (strcmp(address, sections->address) != 0)
            continue;
        if (strcmp(request->verb, "disown") != 0)
            jg_section_prepare_reading(sections->tree);
        return true;
    }
}

static void put_figures(const struct jg_sections *sections, struct jg_buffer *out)
{
    const struct jg_section *section = &sections->section;
    const struct jg_section_lines *lines = &sections->lines;
    jg_buffer_printf(out,
                     "{\"start_bytes\": %lld, \"peak_bytes\": %lld, \"end_bytes\": %lld, "
                     "\"cpu_us\": %lld, \"lines\": %s, \"waiting\": %s}",
                     (long long)section->start_kib * JG_KIB, (long long)section->peak_kib * JG_KIB,
                     (long long)section->kib * JG_KIB, (long long)jg_max(section->cpu_us, 0),
                     lines->builders.size ? lines->builders.data : "[]",
                     lines->waiting.size ? lines->waiting.data : "null");
}

void jg_sections_answer(struct jg_sections *sections, const struct jg_section_request *request)
{
    if (request->variable[0])
        jg_section_disown(&sections->section, sections->tree, request->variable,
                          request->fork_server);
    sections->section.is_open = false;
    if (strcmp(request->verb, "begin") == 0) {
        jg_section_begin(&sections->section, sections->tree);
        jg_section_lines_begin(&sections->lines, sections->stacks, jg_tree_members(sections->tree));
    }
    sections->is_done |= strcmp(request->verb, "stop") == 0;
    JG_AUTO_BUFFER reply = {0};
    put_figures(sections, &reply);
    sendto(sections->fd, reply.data, reply.size, MSG_NOSIGNAL,
           (const struct sockaddr *)&request->sender, request->sender_size);
}

void jg_sections_read(struct jg_sections *sections, int64_t cost_us)
{
    /* One costly look says nothing of the next reading. */
    cost_us = jg_min(cost_us, 2 * sections->cost_us + 100);
    sections->cost_us += (cost_us - sections->cost_us) / COST_SMOOTHING;
    jg_section_read(&sections->section, sections->tree);
    if (sections->section.is_open)
        jg_section_lines_read(&sections->lines, sections->stacks, jg_tree_members(sections->tree),
                              &sections->section);
}

int64_t jg_sections_period_us(const struct jg_sections *sections, int64_t age_us)
{
    if (!sections->section.is_open)
        return INT64_MAX;
    int64_t calm_us = age_us - sections->section.moved_us;
    int64_t wanted_us = jg_max(jg_min(calm_us / READINGS_PER_CALM, LONGEST_PERIOD_US),
                               PERIOD_PER_COST * sections->cost_us);
    /* In steps, so that the timer is seldom set. */
    return jg_max(wanted_us / SHORTEST_PERIOD_US, 1) * SHORTEST_PERIOD_US;
}
