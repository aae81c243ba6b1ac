/* The actions of `play` on mappings, segments and files. Sizes and offsets are in pages. */
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#include "play.h"

#define PAGE ((size_t)4096)
#define HUGE_PAGE (512 * PAGE)
#define NAMES 256
#define THREADS 3

static struct {
    char *start;
    size_t bytes;
} mappings[NAMES];
static int files[NAMES];

static void map(size_t name, size_t pages, int flags, int file)
{
    mappings[name].bytes = pages * PAGE;
    mappings[name].start = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, flags, file, 0);
    require(mappings[name].start != MAP_FAILED, "mmap");
}

/* Aligned, and with the size of its pages chosen, so that the machine's settings do not matter. */
static void map_private(size_t name, size_t pages, int advice)
{
    map(name, pages + HUGE_PAGE / PAGE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
    size_t before = -(uintptr_t)mappings[name].start % HUGE_PAGE;
    munmap(mappings[name].start, before);
    mappings[name].start += before;
    mappings[name].bytes = pages * PAGE;
    munmap(mappings[name].start + pages * PAGE, HUGE_PAGE - before);
    madvise(mappings[name].start, pages * PAGE, advice);
}

static int segment(size_t name, size_t pages, int flags)
{
    int id = shmget((key_t)(tag + (long)name), pages * PAGE, flags);
    require(id >= 0, "shmget");
    return id;
}

static void keep_file(size_t name, int file, size_t pages)
{
    files[name] = file;
    require(file >= 0 && (pages == 0 || ftruncate(file, (off_t)(pages * PAGE)) == 0), "open");
}

static bool make_mapping(const struct action *action)
{
    size_t name = action->numbers[0], pages = action->numbers[1], object = action->numbers[2];
    if (is(action, "private") || is(action, "thp")) {
        map_private(name, pages, is(action, "thp") ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    } else if (is(action, "hugetlb")) {
        map(name, pages, MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1);
    } else if (is(action, "shared")) {
        map(name, pages, MAP_SHARED | MAP_ANONYMOUS, -1);
    } else if (is(action, "shared_hugetlb")) {
        map(name, pages, MAP_SHARED | MAP_ANONYMOUS | MAP_HUGETLB, -1);
    } else if (is(action, "map")) {
        map(name, pages, MAP_SHARED, files[object]);
    } else if (is(action, "attach")) {
        mappings[name].bytes = pages * PAGE;
        mappings[name].start = shmat(segment(object, 0, 0), NULL, 0);
        require(mappings[name].start != MAP_FAILED, "shmat");
    } else if (is(action, "dataset")) {
        /* A file of holes in the current folder, which must be on a disk. */
        keep_file(name, open("dataset", O_RDWR | O_CREAT | O_CLOEXEC, 0600), pages);
        map(name, pages, MAP_PRIVATE, files[name]);
    } else {
        return false;
    }
    return true;
}

static void *write_pages(void *argument)
{
    const size_t *numbers = argument;
    volatile char *start = mappings[numbers[0]].start + numbers[1] * PAGE;
    for (size_t page = 0; page < numbers[2]; page += numbers[3])
        start[page * PAGE] = 1;
    return NULL;
}

static void write_in_threads(size_t name, size_t first, size_t pages)
{
    pthread_t threads[THREADS];
    size_t parts[THREADS][4];
    for (size_t i = 0; i < THREADS; i++) {
        size_t from = pages * i / THREADS, to = pages * (i + 1) / THREADS;
        memcpy(parts[i], (size_t[]){name, first + from, to - from, 1}, sizeof parts[i]);
        threads[i] = start_thread(write_pages, parts[i]);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static bool use_mapping(const struct action *action)
{
    size_t name = action->numbers[0], first = action->numbers[1], pages = action->numbers[2];
    char *start = mappings[name].start;
    if (is(action, "write")) {
        write_pages((void *)action->numbers);
    } else if (is(action, "write_in_threads")) {
        write_in_threads(name, first, pages);
    } else if (is(action, "read")) {
        for (size_t page = first; page < first + pages; page++)
            (void)((volatile char *)start)[page * PAGE];
    } else if (is(action, "madv_dontneed") || is(action, "madv_free")) {
        int advice = is(action, "madv_free") ? MADV_FREE : MADV_DONTNEED;
        require(madvise(start + first * PAGE, pages * PAGE, advice) == 0, "madvise");
    } else if (is(action, "unmap")) {
        require(munmap(start, mappings[name].bytes) == 0, "munmap");
    } else {
        return false;
    }
    return true;
}

static bool name_object(const struct action *action)
{
    size_t name = action->numbers[0], pages = action->numbers[1];
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/play-%ld-%zu", tag, name);
    if (is(action, "segment"))
        segment(name, pages, IPC_CREAT | IPC_EXCL | 0600);
    else if (is(action, "remove"))
        require(shmctl(segment(name, 0, 0), IPC_RMID, NULL) == 0, "shmctl");
    else if (is(action, "memfd"))
        keep_file(name, memfd_create("play", MFD_CLOEXEC), pages);
    else if (is(action, "tmpfs"))
        keep_file(name, open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600), pages);
    else if (is(action, "open"))
        keep_file(name, open(path, O_RDWR | O_CLOEXEC), 0);
    else if (is(action, "unlink"))
        require(unlink(path) == 0, path);
    else
        return false;
    return true;
}

static bool use_file(const struct action *action)
{
    static char zeros[64 << 10]; /* never written, so it takes no memory */
    int file = files[action->numbers[0]];
    off_t offset = (off_t)(action->numbers[1] * PAGE), bytes = (off_t)(action->numbers[2] * PAGE);
    if (is(action, "pwrite")) {
        for (off_t done = 0; done < bytes; done += (off_t)sizeof zeros)
            require(pwrite(file, zeros, sizeof zeros, offset + done) == sizeof zeros, "pwrite");
    } else if (is(action, "fallocate") || is(action, "punch")) {
        int mode = is(action, "punch") ? FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE : 0;
        require(fallocate(file, mode, offset, bytes) == 0, "fallocate");
    } else if (is(action, "close")) {
        require(close(file) == 0, "close");
    } else {
        return false;
    }
    return true;
}

void perform_on_memory(const struct action *action)
{
    errno = EINVAL;
    require(action->numbers[0] < NAMES && (make_mapping(action) || use_mapping(action) ||
                                           name_object(action) || use_file(action)),
            action->verb);
}
