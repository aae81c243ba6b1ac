/* AMD's GPUs as ROCm sees them: the nodes of the kernel's KFD topology. A card is one node, or one
 * for each of its partitions. */
#pragma once

#include "collect/gpu/inventory.h"

struct jg_kfd_node {
    int64_t id;       /* names it in the files of processes */
    int64_t domain;   /* of the PCI bus */
    int64_t location; /* bus, device and function; a partition's number is ORed into the last */
    int64_t render_minor;
    int64_t memory_bytes;
    uint64_t unique_id; /* 0 if it has none */
    bool is_readable;   /* if not, as under a device cgroup, nothing else is known of it */
    bool is_usable;     /* by this process. ROCm numbers only these */
};

/* Appends a struct jg_kfd_node for each GPU, in ROCm's order. */
void jg_kfd_list_nodes(struct jg_buffer *nodes);
/* Adds the processes that have memory on a node. Returns whether ROCm has it open in any. */
bool jg_kfd_add_processes(struct jg_gpu *gpu, int64_t id);
