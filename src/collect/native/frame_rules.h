/* How to get from a function's frame to its caller's on x86-64, as a file's .eh_frame says. */
#pragma once

#include "collect/native/elf.h"

enum {
    JG_SAVED_REGISTERS = 6, /* that a function must give back as it got them */
    JG_SAVED_FRAME_POINTER = 0,
};

/* The frame's base is the stack pointer before the call, just above the return address. */
struct jg_frame_rule {
    enum {
        JG_BASE_UNKNOWN,
        JG_BASE_FROM_STACK_POINTER,
        JG_BASE_FROM_FRAME_POINTER,
        JG_NO_CALLER,
    } base;
    int64_t base_offset;
    int64_t saved_at[JG_SAVED_REGISTERS]; /* from the base; 0 for one that is not saved */
};

struct jg_frame_rule jg_frame_rule_find(const struct jg_elf *elf, uint64_t address);
