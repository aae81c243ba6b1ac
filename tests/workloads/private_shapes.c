/* Jobs whose processes have no memory in common: the trap is to miss some, or to add up peaks that
 * never coincided. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shape.h"

static void steady(size_t bytes)
{
    take(bytes);
    linger();
}

static void at_once(size_t bytes)
{
    take(bytes);
}

static void spike(size_t bytes)
{
    give_back(take(bytes), bytes);
    linger();
}

static void spike_in_child(size_t bytes)
{
    linger();
    if (split() == 0)
        become("at_once", bytes);
    wait_for_children();
    linger();
}

/* Huge pages make it so quick that it can fall between two samples. */
static void flash_alone(size_t bytes)
{
    char *memory = reserve(bytes, MAP_PRIVATE);
    madvise(memory, bytes, MADV_HUGEPAGE);
    write_pages(memory, bytes);
    give_back(memory, bytes);
}

/* A job cannot tell the CPU time of its own exit, which would be 2% of a flash alone. */
static void flash(size_t bytes)
{
    burn_ms(200);
    flash_alone(bytes);
}

static void flash_in_child(size_t bytes)
{
    burn_ms(200);
    linger();
    if (split() == 0)
        become("_flash_alone", bytes);
    wait_for_children();
    linger();
}

static void spike_beside_a_sibling(size_t bytes)
{
    int worker = split_workers(1);
    if (worker) {
        take(bytes / 2);
        meet();
        meet();
        leave();
    }
    meet();
    linger();
    pid_t child = split();
    if (child == 0)
        become("at_once", bytes / 2);
    require(waitpid(child, NULL, 0) == child, "waitpid");
    linger();
    meet();
    wait_for_children();
}

static void run_workers(size_t bytes, void (*then)(void))
{
    int worker = split_workers(8);
    size_t last_stretch = bytes / 8 / 32;
    if (worker)
        take(bytes / 8 - last_stretch);
    be_seen();
    if (worker)
        take(last_stretch);
    meet();
    if (then)
        then();
    if (worker)
        leave();
    wait_for_children();
}

static void private_workers(size_t bytes)
{
    run_workers(bytes, linger);
}

static void hasty_workers(size_t bytes)
{
    run_workers(bytes, NULL);
}

static void one_after_another(size_t bytes)
{
    for (int i = 0; i < 4; i++) {
        if (split() == 0)
            become("at_once", bytes);
        wait_for_children();
    }
}

static void taking_turns(size_t bytes)
{
    int worker = split_workers(3);
    for (int turn = 0; turn < 4; turn++) {
        if (turn == worker)
            give_back(take(bytes), bytes);
        meet();
    }
    linger();
    if (worker)
        leave();
    wait_for_children();
}

static void daemonised_grandchild(size_t bytes)
{
    int done[2];
    require(pipe(done) == 0, "pipe");
    if (split() == 0) {
        setsid();
        if (split() > 0)
            leave();
        steady(bytes);
        burn_ms(300);
        leave_and_tell();
    }
    close(done[1]);
    wait_for_children();
    char byte;
    require(read(done[0], &byte, 1) == 0, "read");
    sleep_ms(50);
}

static void exec_after_the_peak(size_t bytes)
{
    if (split() == 0) {
        take(bytes);
        become("steady", MIB);
    }
    wait_for_children();
}

static void *fork_from_thread(void *bytes)
{
    if (split() == 0)
        become("steady", *(size_t *)bytes);
    wait_for_children();
    return NULL;
}

static void child_of_a_thread(size_t bytes)
{
    pthread_t thread;
    take(bytes / 2);
    pthread_create(&thread, NULL, fork_from_thread, &(size_t){bytes / 2});
    pthread_join(thread, NULL);
}

static void *outlive_first_thread(void *bytes)
{
    sleep_ms(150);
    steady(*(size_t *)bytes);
    leave();
}

static void first_thread_exits(size_t bytes)
{
    static size_t half;
    half = bytes / 2;
    if (split() == 0) {
        pthread_t thread;
        pthread_create(&thread, NULL, outlive_first_thread, &half);
        pthread_exit(NULL);
    }
    take(half);
    wait_for_children();
}

static void undumpable_workers(size_t bytes)
{
    prctl(PR_SET_DUMPABLE, 0);
    private_workers(bytes);
}

static void untouched_reserve(size_t bytes)
{
    read_pages(reserve(8 * bytes, MAP_PRIVATE), bytes / 2);
    steady(bytes);
}

const struct shape private_shapes[] = {
    SHAPE(steady),
    SHAPE(at_once),
    SHAPE(spike),
    SHAPE(spike_in_child),
    {"_flash_alone", flash_alone},
    SHAPE(flash),
    SHAPE(flash_in_child),
    SHAPE(spike_beside_a_sibling),
    SHAPE(private_workers),
    SHAPE(hasty_workers),
    SHAPE(one_after_another),
    SHAPE(taking_turns),
    SHAPE(daemonised_grandchild),
    SHAPE(exec_after_the_peak),
    SHAPE(child_of_a_thread),
    SHAPE(first_thread_exits),
    SHAPE(undumpable_workers),
    SHAPE(untouched_reserve),
    {0},
};
