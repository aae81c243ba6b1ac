#include "collect/stacks/remote.h"

#include <string.h>
#include <unistd.h>

/* No program's data lies at or above this. */
#define END_OF_ADDRESSES (UINT64_C(1) << 56)

/* In turns of an empty loop. Steps of the golden ratio spread the pauses evenly. */
enum {
    LONGEST_PAUSE = 1597,
    PAUSE_STEP = 987,
};

void jg_remote_begin(struct jg_remote *remote, int fd)
{
    remote->fd = fd;
    remote->failed = false;
    remote->loaded = remote->last = remote->spare = 0;
}

static const unsigned char *find_page(struct jg_remote *remote, uint64_t address)
{
    if (address == 0 || address >= END_OF_ADDRESSES)
        return NULL;
    if (remote->loaded > 0 && remote->addresses[remote->last] == address)
        return remote->pages[remote->last];
    for (unsigned i = 0; i < remote->loaded && i < JG_REMOTE_PAGES; i++) {
        if (remote->addresses[i] == address)
            return remote->pages[remote->last = i];
    }
    if (remote->failed)
        return NULL;
    unsigned slot = remote->spare ? remote->spare - 1 : remote->loaded % JG_REMOTE_PAGES;
    remote->addresses[slot] = 0;
    if (pread(remote->fd, remote->pages[slot], JG_REMOTE_PAGE_BYTES, (off_t)address) !=
        JG_REMOTE_PAGE_BYTES)
        return NULL;
    remote->loaded += !remote->spare;
    remote->spare = 0;
    remote->addresses[slot] = address;
    return remote->pages[remote->last = slot];
}

void jg_remote_stagger(struct jg_remote *remote)
{
    remote->pause = (uint16_t)((remote->pause + PAUSE_STEP) % LONGEST_PAUSE);
    for (volatile unsigned turns = remote->pause; turns > 0; turns--) {
    }
}

void jg_remote_forget(struct jg_remote *remote, uint64_t address)
{
    for (unsigned i = 0; i < remote->loaded && i < JG_REMOTE_PAGES; i++) {
        if (remote->addresses[i] == address - address % JG_REMOTE_PAGE_BYTES) {
            remote->addresses[i] = 0;
            /* So that reading one page over and over does not push the others out. */
            remote->spare = i + 1;
        }
    }
}

bool jg_remote_peek(struct jg_remote *remote, uint64_t address, void *bytes, size_t size)
{
    if (address >= JG_REMOTE_PAGE_BYTES && address < END_OF_ADDRESSES &&
        pread(remote->fd, bytes, size, (off_t)address) == (ssize_t)size)
        return true;
    memset(bytes, 0, size);
    return false;
}

size_t jg_remote_view(struct jg_remote *remote, uint64_t address, const unsigned char **bytes)
{
    size_t offset = address % JG_REMOTE_PAGE_BYTES;
    const unsigned char *page = find_page(remote, address - offset);
    remote->failed |= !page;
    *bytes = page ? page + offset : NULL;
    return page ? JG_REMOTE_PAGE_BYTES - offset : 0;
}

void jg_remote_read(struct jg_remote *remote, uint64_t address, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const unsigned char *from;
        size_t piece = jg_remote_view(remote, address + done, &from);
        if (piece == 0) {
            memset(bytes, 0, size);
            return;
        }
        piece = piece < size - done ? piece : size - done;
        memcpy((char *)bytes + done, from, piece);
        done += piece;
    }
}

uint64_t jg_remote_u64(struct jg_remote *remote, uint64_t address)
{
    uint64_t value;
    jg_remote_read(remote, address, &value, sizeof value);
    return value;
}

int32_t jg_remote_i32(struct jg_remote *remote, uint64_t address)
{
    int32_t value;
    jg_remote_read(remote, address, &value, sizeof value);
    return value;
}

uint8_t jg_remote_u8(struct jg_remote *remote, uint64_t address)
{
    uint8_t value;
    jg_remote_read(remote, address, &value, sizeof value);
    return value;
}
