/* Reads another process's memory through /proc/PID/mem, a page at a time. Any read may block.
 *
 * process_vm_readv() would need the right to trace at every call, and it pins pages, which makes
 * the kernel copy those that a fork shares. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JG_REMOTE_PAGE_BYTES = 4096,
    JG_REMOTE_PAGES = 32,
};

struct jg_remote {
    int fd;      /* borrowed */
    bool failed; /* some read did, and gave zeros. The caller checks once, and resets it */
    unsigned loaded, last;               /* pages since it forgot them, and the latest used */
    unsigned spare;                      /* one more than the index of a forgotten page; or 0 */
    uint16_t pause;                      /* the last one before a repeated read */
    uint64_t addresses[JG_REMOTE_PAGES]; /* 0 for a forgotten one */
    unsigned char pages[JG_REMOTE_PAGES][JG_REMOTE_PAGE_BYTES];
};

/* Forgets the pages that it has read, and any failure. */
void jg_remote_begin(struct jg_remote *remote, int fd);
/* Waits for up to a microsecond. Reads at an even pace may keep in step with a loop of the job, and
 * then find it at the same instruction every time. */
void jg_remote_stagger(struct jg_remote *remote);
/* Forgets the page with this address. */
void jg_remote_forget(struct jg_remote *remote, uint64_t address);
/* Reads bytes as they are now, and leaves its pages and `failed` alone. Zeros if it fails. */
bool jg_remote_peek(struct jg_remote *remote, uint64_t address, void *bytes, size_t size);
/* Returns how many bytes from this address on are at `*bytes`, which lasts until the next read. */
size_t jg_remote_view(struct jg_remote *remote, uint64_t address, const unsigned char **bytes);
void jg_remote_read(struct jg_remote *remote, uint64_t address, void *bytes, size_t size);
uint64_t jg_remote_u64(struct jg_remote *remote, uint64_t address);
int32_t jg_remote_i32(struct jg_remote *remote, uint64_t address);
uint8_t jg_remote_u8(struct jg_remote *remote, uint64_t address);
