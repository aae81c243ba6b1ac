/* The programs and libraries whose code a process has mapped. */
#pragma once

#include <sys/types.h>

#include "collect/native/elf.h"
#include "recording/waits.h"

struct jg_module {
    uint64_t start, end, offset;
    uint64_t identity; /* of its file; 0 for code without one */
    size_t path;       /* in `paths` */
    /* What a thread does that is in this library: for MPI, NCCL and their transports a collective,
     * and for a GPU's driver a wait for that. */
    enum jg_wait_kind wait;
};

/* Zeroed, it is empty. */
struct jg_modules {
    pid_t pid;
    struct jg_buffer all; /* of struct jg_module, by address */
    struct jg_buffer paths;
    uint64_t stack_start, stack_end;     /* of the first thread */
    uint64_t waiting_start, waiting_end; /* around all that have a wait; both 0 if none has */
};

/* Takes the text of /proc/PID/maps, and changes it. */
void jg_modules_parse(struct jg_modules *modules, char *maps);
/* It may block. */
void jg_modules_read(struct jg_modules *modules, pid_t pid);
void jg_modules_free(struct jg_modules *modules);

/* NULL for an address that is not of code. */
const struct jg_module *jg_module_at(const struct jg_modules *modules, uint64_t address);
const char *jg_module_path(const struct jg_modules *modules, const struct jg_module *module);
enum jg_wait_kind jg_modules_wait_at(const struct jg_modules *modules, uint64_t address);
/* Returns a descriptor of its file, or a negative number. */
int jg_module_open(const struct jg_modules *modules, const struct jg_module *module);
/* An address of the process, as that file has it. */
uint64_t jg_module_address(const struct jg_module *module, const struct jg_elf *elf,
                           uint64_t address);
