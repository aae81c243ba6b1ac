/* Where each version of CPython keeps what a stack is made of, on 64-bit Linux. */
#pragma once

#include "collect/stacks/remote.h"

enum {
    JG_OLDEST_PYTHON = 9, /* 3.9 */
    JG_NEWEST_PYTHON = 14,
    JG_LARGEST_FRAME_HEAD = 128, /* bytes before `frame_values` */
};

struct jg_python_version {
    int major, minor;
    bool is_prerelease; /* an alpha or a beta, after which layouts may still change */
    bool is_free_threaded;
};
/* From PY_VERSION_HEX. */
struct jg_python_version jg_python_version_of(uint64_t hex);

/* Offsets in bytes, by the structure that they are in. Those marked "or 0" may be absent. */
struct jg_python_layout {
    int minor;
    bool is_free_threaded;
    uint32_t runtime_interpreters;
    uint32_t interpreter_next, interpreter_threads;
    uint32_t gil_holder; /* in the runtime until 3.11, then in the interpreter */
    uint32_t thread_next, thread_interpreter, thread_pthread;
    uint32_t thread_native_id; /* or 0 */
    uint32_t thread_frame;     /* in 3.11 and 3.12 it leads to a cframe */
    uint32_t cframe_frame;
    uint32_t frame_caller, frame_code, frame_position;
    uint32_t frame_state;    /* one byte: whether it executes, or from 3.11 who owns it */
    uint32_t frame_bytecode; /* the index of its thread's own copy; or 0 */
    uint32_t frame_function; /* from 3.11 */
    uint32_t frame_values;   /* where its variables begin, or at least all the above end */
    uint32_t function_code;  /* until 3.10 */
    uint32_t code_first_line, code_file, code_name, code_line_table, code_bytecode;
    uint32_t code_bytecodes; /* the threads' copies; or 0 */
    uint32_t object_type, object_size, type_name;
    uint32_t bytes_data;
    uint32_t text_state, text_ascii_data, text_other_data;
    uint32_t text_kind_bit; /* the lowest of three; "compact" and "ASCII" follow them */
};

/* From 3.13 the runtime begins with its version and its own offsets. False if it does not. */
bool jg_python_read_version(struct jg_remote *remote, uint64_t runtime,
                            struct jg_python_version *version);
/* False for a version that we do not know. */
bool jg_python_layout_find(struct jg_python_layout *layout, struct jg_python_version version,
                           struct jg_remote *remote, uint64_t runtime);
