/* Jobs whose true use is known. `shape NAME MIB` needs MIB mebibytes at its peak, and its
 * processes print lines of "cpu_us N" that add up to the CPU time of them all.
 *
 * With $SHAPE_IN_STEP it waits for its recorder wherever the right answer needs a sample. */
#ifndef SHAPE_H
#define SHAPE_H

#include <stddef.h>
#include <sys/types.h>

#define MIB ((size_t)1 << 20)

struct shape {
    const char *name;
    void (*run)(size_t bytes);
};
#define SHAPE(function)     \
    {                       \
#function, function \
    }
extern const struct shape private_shapes[], shared_shapes[], cpu_shapes[];

/* Ends the job with a message unless `condition` holds. */
void require(int condition, const char *what);
/* Maps anonymous memory; `take` also writes to every page. */
char *reserve(size_t bytes, int flags);
char *take(size_t bytes);
void give_back(char *memory, size_t bytes);
void write_pages(char *memory, size_t bytes);
void read_pages(const char *memory, size_t bytes);
void sleep_ms(int milliseconds);
/* Long enough for several samples. */
void linger(void);
/* A moment that a sampler which keeps up would see. Only a job in step waits there. */
void be_seen(void);
/* Uses this much CPU time in the calling thread. */
void burn_ms(int milliseconds);

/* Returns 0 in the child, as fork() does. */
pid_t split(void);
/* Forks `count` workers. Returns 0 in the parent and a number from 1 in each of them. */
int split_workers(int count);
/* Returns once the parent and all its workers have called it. */
void meet(void);
void wait_for_children(void);
/* Ends a process. One that nobody of the job waits for must tell its own CPU time. */
_Noreturn void leave(void);
_Noreturn void leave_and_tell(void);
/* Replaces this process with another shape, which does not tell its CPU time. */
_Noreturn void become(const char *name, size_t bytes);

#endif
