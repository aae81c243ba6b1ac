/* Jobs whose processes have pages in common, or map files: the trap is to count a page twice, or
 * to miss its copy. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "shape.h"

/* Everyone holds what they have for a while; then the workers end. */
static void finish_together(int worker)
{
    meet();
    linger();
    if (worker)
        leave();
    wait_for_children();
}

static void arrays_and_forks(size_t bytes)
{
    char *arrays[16];
    for (int i = 0; i < 16; i++)
        arrays[i] = take(bytes / 16);
    int worker = split_workers(8);
    for (int i = 0; i < 16; i++)
        read_pages(arrays[i], bytes / 16);
    finish_together(worker);
}

static void forks_that_grow(size_t bytes)
{
    take(bytes / 2);
    int worker = split_workers(4);
    if (worker)
        take(bytes / 8);
    finish_together(worker);
}

static void spike_in_fork(size_t bytes)
{
    take(bytes / 2);
    linger();
    if (split() == 0) {
        take(bytes / 2);
        leave();
    }
    wait_for_children();
    linger();
}

static void copy_quarters(size_t bytes, int advice)
{
    char *memory = reserve(bytes / 2, MAP_PRIVATE);
    madvise(memory, bytes / 2, advice);
    write_pages(memory, bytes / 2);
    int worker = split_workers(4);
    if (worker)
        write_pages(memory + (size_t)(worker - 1) * bytes / 8, bytes / 8);
    finish_together(worker);
}

static void copy_on_write(size_t bytes)
{
    copy_quarters(bytes, MADV_NORMAL);
}

static void copy_huge_pages(size_t bytes)
{
    copy_quarters(bytes, MADV_HUGEPAGE);
}

static void everyone_copies(size_t bytes)
{
    char *memory = take(bytes / 4);
    int worker = split_workers(3);
    write_pages(memory, bytes / 4);
    finish_together(worker);
}

static void parent_rewrites(size_t bytes)
{
    char *memory = take(bytes / 2);
    int worker = split_workers(4);
    if (!worker)
        write_pages(memory, bytes / 2);
    finish_together(worker);
}

static void *finish_as_worker(void *unused)
{
    (void)unused;
    finish_together(1);
    return NULL;
}

static void parent_rewrites_beside_a_thread(size_t bytes)
{
    char *memory = take(bytes / 2);
    int worker = split_workers(1);
    linger();
    if (worker) {
        pthread_t thread;
        pthread_create(&thread, NULL, finish_as_worker, NULL);
        pthread_exit(NULL);
    }
    write_pages(memory, bytes / 2);
    finish_together(0);
}

static void parent_replaces(size_t bytes)
{
    char *memory = take(bytes / 2);
    int worker = split_workers(2);
    linger();
    if (!worker) {
        give_back(memory, bytes / 2);
        take(bytes / 2);
    }
    finish_together(worker);
}

static void fork_replaces(size_t bytes)
{
    char *memory = take(bytes / 2);
    int worker = split_workers(1);
    if (worker) {
        give_back(memory, bytes / 2);
        take(bytes / 2);
    }
    finish_together(worker);
}

/* Many page faults, and no copies. */
static void forks_that_churn(size_t bytes)
{
    take(bytes);
    int worker = split_workers(4);
    for (size_t done = 0; worker && done < bytes / 2; done += MIB)
        give_back(take(MIB), MIB);
    finish_together(worker);
}

static void generations(size_t bytes)
{
    int generation = 0;
    take(bytes / 4);
    while (generation < 3 && split() == 0) {
        generation++;
        take(bytes / 4);
    }
    if (generation == 3)
        linger();
    wait_for_children();
    if (generation > 0)
        leave();
}

/* As a data loader's workers do at every epoch. */
static void waves_of_forks(size_t bytes)
{
    char *memory = take(bytes);
    for (int wave = 0; wave < 6; wave++) {
        if (split_workers(4)) {
            read_pages(memory, bytes);
            sleep_ms(60);
            leave();
        }
        wait_for_children();
    }
}

static void spawns_from_a_large_parent(size_t bytes)
{
    take(bytes);
    for (int i = 0; i < 300; i++) {
        pid_t pid;
        require(posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){"true", NULL}, NULL) == 0,
                "posix_spawn");
        wait_for_children();
    }
}

static void shared_by_all(size_t bytes)
{
    char *memory = reserve(bytes, MAP_SHARED);
    int worker = split_workers(3);
    write_pages(memory, bytes);
    finish_together(worker);
}

static void shared_in_slices(size_t bytes)
{
    char *memory = reserve(bytes, MAP_SHARED);
    int worker = split_workers(3);
    write_pages(memory + (size_t)worker * bytes / 4, bytes / 4);
    finish_together(worker);
}

static char *map_file(int fd, size_t bytes)
{
    require(fd >= 0 && ftruncate(fd, (off_t)bytes) == 0, "ftruncate");
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    require(memory != MAP_FAILED, "mmap");
    close(fd);
    return memory;
}

static void a_segment_each(size_t bytes)
{
    int worker = split_workers(3);
    write_pages(map_file(memfd_create("segment", 0), bytes / 4), bytes / 4);
    finish_together(worker);
}

static void segment_filled_by_leavers(size_t bytes)
{
    char *memory = reserve(bytes / 2, MAP_SHARED);
    for (size_t slice = 0; slice < 8; slice++) {
        if (split() == 0) {
            write_pages(memory + slice * bytes / 16, bytes / 16);
            leave();
        }
        wait_for_children();
    }
    take(bytes / 2);
    linger();
}

/* Too small to leave a high-water mark above its parent's. */
static void small_spike_in_child(size_t bytes)
{
    take(bytes / 8 * 7);
    linger();
    if (split() == 0) {
        be_seen();
        become("at_once", bytes / 8);
    }
    wait_for_children();
    linger();
}

/* The file is in the current folder, which must not be on tmpfs. */
static char *map_dataset(size_t bytes)
{
    char *memory = map_file(open("dataset", O_RDWR | O_CREAT, 0600), bytes);
    unlink("dataset");
    return memory;
}

static void maps_a_dataset(size_t bytes)
{
    take(bytes);
    char *dataset = map_dataset(bytes);
    int worker = split_workers(2);
    read_pages(dataset, bytes);
    finish_together(worker);
}

static void unmaps_a_dataset(size_t bytes)
{
    char *dataset = map_dataset(2 * bytes);
    read_pages(dataset, 2 * bytes);
    linger();
    give_back(dataset, 2 * bytes);
    take(bytes);
    linger();
}

static void copies_a_dataset(size_t bytes)
{
    char *dataset = map_dataset(bytes);
    char *copy = reserve(bytes, MAP_PRIVATE);
    for (size_t at = 0; at < bytes; at += MIB) {
        read_pages(dataset + at, MIB);
        write_pages(copy + at, MIB);
    }
    be_seen();
}

static int fill_memfd(size_t bytes)
{
    static char zeros[64 << 10];
    int fd = memfd_create("data", 0);
    for (size_t done = 0; done < bytes; done += sizeof zeros)
        require(write(fd, zeros, sizeof zeros) > 0, "write");
    return fd;
}

static void memfd_never_mapped(size_t bytes)
{
    int fd = fill_memfd(bytes);
    linger();
    close(fd);
}

/* As Java's ZGC does. */
static void heap_mapped_thrice(size_t bytes)
{
    int fd = memfd_create("heap", 0);
    for (int view = 0; view < 3; view++)
        write_pages(map_file(dup(fd), bytes), bytes);
    linger();
    close(fd);
}

/* A loader's batches wait, with no descriptor or mapping in any process. */
static void files_in_a_socket(size_t bytes)
{
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "socketpair");
    for (int batch = 0; batch < 8; batch++) {
        int fd = fill_memfd(bytes / 8);
        if (batch == 0)
            linger();
        union {
            struct cmsghdr header;
            char room[CMSG_SPACE(sizeof fd)];
        } rights = {.header = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
        memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
        struct msghdr message = {.msg_iov = &(struct iovec){"x", 1},
                                 .msg_iovlen = 1,
                                 .msg_control = &rights,
                                 .msg_controllen = sizeof rights};
        require(sendmsg(ends[0], &message, 0) == 1 && close(fd) == 0, "sendmsg");
    }
    linger();
    close(ends[1]);
}

/* Each is loaded at the same address, and dropped once two workers have it. */
static void a_shard_for_each_pair(size_t bytes)
{
    int done[2];
    require(pipe(done) == 0, "pipe");
    for (int shard = 0; shard < 3; shard++) {
        char *memory = take(bytes / 3);
        be_seen();
        for (int worker = 0; worker < 2; worker++) {
            char byte;
            if (split() == 0 && close(done[1]) == 0 && read(done[0], &byte, 1) == 0)
                leave();
        }
        be_seen();
        give_back(memory, bytes / 3);
        be_seen();
    }
    linger();
    close(done[1]);
    wait_for_children();
}

const struct shape shared_shapes[] = {
    SHAPE(arrays_and_forks),
    SHAPE(forks_that_grow),
    SHAPE(spike_in_fork),
    SHAPE(copy_on_write),
    SHAPE(copy_huge_pages),
    SHAPE(everyone_copies),
    SHAPE(parent_rewrites),
    SHAPE(parent_rewrites_beside_a_thread),
    SHAPE(parent_replaces),
    SHAPE(fork_replaces),
    SHAPE(forks_that_churn),
    SHAPE(generations),
    SHAPE(waves_of_forks),
    SHAPE(spawns_from_a_large_parent),
    SHAPE(shared_by_all),
    SHAPE(shared_in_slices),
    SHAPE(a_segment_each),
    SHAPE(maps_a_dataset),
    SHAPE(unmaps_a_dataset),
    SHAPE(copies_a_dataset),
    SHAPE(segment_filled_by_leavers),
    SHAPE(small_spike_in_child),
    SHAPE(memfd_never_mapped),
    SHAPE(heap_mapped_thrice),
    SHAPE(files_in_a_socket),
    SHAPE(a_shard_for_each_pair),
    {0},
};
