/* libjobgauge: each thread has a stack of calls. */
#include "jobgauge.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

#include "marks/gauges.h"
#include "marks/phases.h"
#include "marks/recorders.h"
#include "marks/region.h"

enum {
    DEEPEST = 256
};

struct stack {
    unsigned generation;
    size_t depth; /* calls past the deepest are only counted */
    struct jg_call calls[DEEPEST];
};

static __thread struct stack *own_stack;
static pthread_key_t stack_key;
static bool has_key;

static struct stack *current_stack(void)
{
    struct stack *stack = own_stack;
    if (stack && stack->generation != jg_region_generation) {
        stack->generation = jg_region_generation;
        stack->depth = 0;
    }
    return stack;
}

static void close_stack(void *stack)
{
    while (current_stack()->depth > 0)
        jobgauge_phase_end();
    own_stack = NULL;
    free(stack);
}

static void make_key(void)
{
    has_key = pthread_key_create(&stack_key, close_stack) == 0;
}

static struct stack *make_stack(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    pthread_once(&once, make_key);
    own_stack = has_key ? malloc(sizeof *own_stack) : NULL;
    if (own_stack) {
        own_stack->generation = 0;
        pthread_setspecific(stack_key, own_stack);
    }
    errno = saved_errno;
    return current_stack();
}

void jobgauge_phase_begin(const char *name)
{
    struct stack *stack = current_stack();
    if (!stack && !(jg_recorders_exist() && (stack = make_stack())))
        return;
    size_t depth = stack->depth++;
    if (depth >= DEEPEST) {
        struct jg_region *region = jg_region_get();
        if (region)
            atomic_fetch_add(&region->lost_phases, 1);
        return;
    }
    stack->calls[depth].is_function = false;
    jg_call_begin(&stack->calls[depth], depth ? &stack->calls[depth - 1] : NULL,
                  name && *name ? name : "(unnamed)", NULL);
}

void jobgauge_phase_note(const char *key, const char *value)
{
    struct stack *stack = current_stack();
    if (stack && stack->depth > 0 && stack->depth <= DEEPEST && key && value)
        jg_call_note(&stack->calls[stack->depth - 1], key, value);
}

void jobgauge_phase_end(void)
{
    struct stack *stack = current_stack();
    if (stack && stack->depth > 0 && --stack->depth < DEEPEST)
        jg_call_end(&stack->calls[stack->depth]);
}

void jobgauge_gauge(const char *name, double value)
{
    if (name && *name)
        jg_gauge_publish(name, value);
}

int jobgauge_is_recorded(void)
{
    int saved_errno = errno;
    /* Making the region shows whether the recorders that the environment names are there. */
    bool is_recorded = jg_recorders_exist() && jg_region_get() && jg_recorders_exist();
    errno = saved_errno;
    return is_recorded;
}
