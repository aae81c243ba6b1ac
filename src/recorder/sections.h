/* Measures sections of the main process's work, such as tests, on its request. Not thread-safe.
 *
 * A request is a datagram of ADDRESS VERB, so the process need hold no descriptor in between. Each
 * gets a reading of its own, and JSON back. Only our own package speaks it.
 *
 *     disown VARIABLE PID    see jg_section_disown()
 *     begin [VARIABLE PID]   with those, it disowns first
 *     end
 *     stop                   the recorder */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "recorder/stacks/section_lines.h"

/* Zero it. */
struct jg_sections {
    struct jg_tree *tree;            /* the sampler sets these two */
    struct jg_stacks_shared *stacks; /* or NULL */
    int fd;
    const char *address;
    bool is_done;
    struct jg_section section;
    struct jg_section_lines lines;
    int64_t cost_us; /* of a reading, lately */
};

struct jg_section_request {
    char verb[16], variable[64];
    pid_t fork_server;
    struct sockaddr_un sender;
    socklen_t sender_size;
};

bool jg_sections_open(struct jg_sections *sections, const char *address);
/* Returns false if none waits. Else take a reading, and answer. */
bool jg_sections_receive(struct jg_sections *sections, struct jg_section_request *request);
void jg_sections_answer(struct jg_sections *sections, const struct jg_section_request *request);
/* Call after each reading of the tree, with the CPU time that it took. */
void jg_sections_read(struct jg_sections *sections, int64_t cost_us);
/* The time to the next reading; INT64_MAX for none. */
int64_t jg_sections_period_us(const struct jg_sections *sections, int64_t age_us);
