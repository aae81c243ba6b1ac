#include "collect/native/library_wait.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

#define GLANCE_GAP_US 150
#define SLOW_GLANCE_GAP_US 2500
/* A kernel's tick, after which the CPU time shows whether the process has run. */
#define CALM_CPU_US (10 * JG_MILLISECOND)
#define LONGEST_WATCH_US (100 * JG_MILLISECOND)

enum {
    WORD = sizeof(uint64_t),
    DEEPEST_MAIN_STACK = 4 << 20,
    /* Most of another thread's stack has never been touched. */
    DEEPEST_OTHER_STACK = 128 << 10,
    DEEPEST_LIBRARY = 32 << 10,
    QUICK_GLANCES = 8,
    GLANCES_BELOW_CALL = 24,
    MOST_CANDIDATES = 32,
    /* Of the last 16. A thread that shares our core may be found at one instruction for long. */
    MOST_CALM_READINGS = 12,
};

struct copies {
    struct jg_stack_copy whole;
    struct jg_stack_copy earlier, later; /* of the part in which changes are looked for */
};

static void free_copies(struct copies *copies)
{
    jg_buffer_free(&copies->whole.bytes);
    jg_buffer_free(&copies->earlier.bytes);
    jg_buffer_free(&copies->later.bytes);
}

static const struct jg_native_frame *frame_at(const struct jg_library_wait *wait, size_t index)
{
    return &JG_ITEMS(&wait->frames, struct jg_native_frame)[index];
}

static size_t count_of(const struct jg_library_wait *wait)
{
    return JG_ITEM_COUNT(&wait->frames, struct jg_native_frame);
}

static bool copy_whole_stack(struct jg_stack_copy *copy, const struct jg_unwinder *unwinder,
                             const struct jg_native_thread *thread)
{
    const struct jg_modules *modules = unwinder->modules;
    uint64_t end = modules->stack_end, size = end - modules->stack_start;
    if (thread->id != modules->pid ||
        (thread->stack_pointer && end - thread->stack_pointer > size)) {
        /* The C library keeps this list with the thread's other data, just above its stack. */
        size_t length;
        if (syscall(SYS_get_robust_list, thread->id, &end, &length) < 0)
            return false;
        size = DEEPEST_OTHER_STACK;
    }
    if (thread->stack_pointer)
        size = end - thread->stack_pointer;
    size = size < DEEPEST_MAIN_STACK ? size / WORD * WORD : DEEPEST_MAIN_STACK;
    return jg_stack_copy_read(copy, unwinder->memory_fd, end - size, end);
}

/* Returns the highest slot at which a return address into a library has changed; else the lowest
 * of the piece if anything else has, and if that counts; else 0. */
static uint64_t find_change(const struct jg_modules *modules, const struct copies *copies,
                            bool takes_any)
{
    const uint64_t *earlier = JG_ITEMS(&copies->earlier.bytes, uint64_t),
                   *later = JG_ITEMS(&copies->later.bytes, uint64_t);
    bool has_any = false;
    for (size_t i = JG_ITEM_COUNT(&copies->later.bytes, uint64_t); i-- > 0;) {
        if (earlier[i] == later[i])
            continue;
        if (jg_modules_wait_at(modules, earlier[i]) || jg_modules_wait_at(modules, later[i]))
            return copies->later.start + i * WORD;
        has_any = true;
    }
    return has_any && takes_any ? copies->later.start : 0;
}

/* Reads the piece in `earlier` again until it changes, or the process has run for a while. Below a
 * call that is known to be the library's, any change is the library's doing. */
static uint64_t await_change(const struct jg_unwinder *unwinder,
                             const struct jg_native_thread *thread, struct copies *copies,
                             bool is_below_call)
{
    int64_t began_us = jg_now_us(), cpu_us = jg_or(jg_clock_us(thread->clock), 0);
    int quick_glances = is_below_call ? GLANCES_BELOW_CALL : QUICK_GLANCES;
    for (int glance = 0;; glance++) {
        struct timespec pause =
            jg_timespec(glance < quick_glances ? GLANCE_GAP_US : SLOW_GLANCE_GAP_US);
        nanosleep(&pause, NULL);
        if (!jg_stack_copy_read(&copies->later, unwinder->memory_fd, copies->earlier.start,
                                jg_stack_copy_end(&copies->earlier)))
            return 0;
        uint64_t slot = find_change(unwinder->modules, copies, is_below_call);
        if (slot || jg_now_us() - began_us > LONGEST_WATCH_US ||
            (glance >= quick_glances && jg_clock_us(thread->clock) > cpu_us + CALM_CPU_US))
            return slot;
    }
}

/* Sets the wait from its frames. The outermost library says what it is: NCCL calls CUDA. */
static bool find_caller(struct jg_library_wait *wait, const struct jg_unwinder *unwinder)
{
    wait->kind = JG_WAIT_NONE;
    size_t caller = count_of(wait) - 1;
    while (caller > 0 &&
           !jg_modules_wait_at(unwinder->modules, frame_at(wait, caller - 1)->address - 1))
        caller--;
    uint64_t target;
    /* The frames of an ended call may lie just below a call of something else. */
    if (caller == 0 || !jg_follows_call(unwinder, frame_at(wait, caller)->address, &target) ||
        (target && !jg_modules_wait_at(unwinder->modules, target)))
        return false;
    wait->caller = caller;
    wait->kind = jg_modules_wait_at(unwinder->modules, frame_at(wait, caller - 1)->address - 1);
    return true;
}

/* Both note what the callers have, on the stack and in registers, and return whether that is as it
 * was. */
static bool note_callers(struct jg_library_wait *wait, const struct jg_stack_copy *copy)
{
    uint64_t from = frame_at(wait, wait->caller)->slot,
             to = frame_at(wait, count_of(wait) - 1)->slot;
    if (from < copy->start || to > jg_stack_copy_end(copy))
        return false;
    uint64_t hash = jg_hash(copy->bytes.data + (from - copy->start), to - from) ^ from;
    bool is_same = hash == wait->callers_hash;
    wait->callers_hash = hash;
    return is_same;
}

/* The outermost frame that saves a register has the caller's. */
static bool note_registers(struct jg_library_wait *wait, const struct jg_stack_copy *copy)
{
    bool is_same = true;
    for (int saved = 0; saved < JG_SAVED_REGISTERS; saved++) {
        uint64_t slot = 0;
        for (size_t i = wait->caller; i-- > 0 && !slot;)
            slot = frame_at(wait, i)->saved_at[saved];
        uint64_t value = jg_stack_copy_word(copy, slot);
        is_same &= value == wait->registers[saved] || slot <= wait->highest_change;
        wait->registers[saved] = value;
    }
    return is_same;
}

static struct jg_native_frame frame_of_sleeper(const struct jg_native_thread *thread)
{
    return (struct jg_native_frame){thread->program_counter, thread->stack_pointer - WORD, {0}};
}

/* A library that polls between naps rewrites its inner frames, so no register of those is kept. */
static void find_sleeper(struct jg_library_wait *wait, const struct jg_unwinder *unwinder,
                         const struct jg_native_thread *thread, struct jg_stack_copy *copy)
{
    if (!copy_whole_stack(copy, unwinder, thread) ||
        !jg_unwind(unwinder, copy, frame_of_sleeper(thread), &wait->frames) ||
        !find_caller(wait, unwinder))
        return;
    wait->highest_change = frame_at(wait, wait->caller - 1)->slot;
    note_callers(wait, copy);
    note_registers(wait, copy);
}

static void find_spinner(struct jg_library_wait *wait, const struct jg_unwinder *unwinder,
                         const struct jg_native_thread *thread, struct copies *copies)
{
    if (!copy_whole_stack(&copies->earlier, unwinder, thread))
        return;
    const struct jg_stack_copy *copy = &copies->later;
    wait->highest_change = await_change(unwinder, thread, copies, false);
    int candidates = 0;
    for (uint64_t slot = wait->highest_change;
         slot && slot < jg_stack_copy_end(copy) && candidates < MOST_CANDIDATES; slot += WORD) {
        struct jg_native_frame first = {jg_stack_copy_word(copy, slot), slot, {0}};
        uint64_t target;
        if (!jg_modules_wait_at(unwinder->modules, first.address) ||
            !jg_follows_call(unwinder, first.address, &target))
            continue;
        candidates++;
        if (jg_unwind(unwinder, copy, first, &wait->frames) && find_caller(wait, unwinder)) {
            note_callers(wait, copy);
            note_registers(wait, copy);
            return;
        }
    }
    jg_library_wait_forget(wait);
}

static bool is_in_same_call(struct jg_library_wait *wait, const struct jg_unwinder *unwinder,
                            const struct jg_native_thread *thread, struct copies *copies)
{
    struct jg_native_thread anywhere = {.id = thread->id};
    struct jg_stack_copy *copy = &copies->whole;
    if (!copy_whole_stack(copy, unwinder, &anywhere) || !note_callers(wait, copy))
        return false;
    uint64_t end = frame_at(wait, wait->caller)->slot;
    uint64_t start = end - copy->start > DEEPEST_LIBRARY ? end - DEEPEST_LIBRARY : copy->start;
    bool lives = thread->naps;
    if (thread->stack_pointer && !lives) {
        /* The addresses from its system call outwards are all of calls that are under way. */
        JG_AUTO_BUFFER frames = {0};
        jg_unwind(unwinder, copy, frame_of_sleeper(thread), &frames);
        JG_EACH_ITEM (frame, &frames, const struct jg_native_frame)
            lives |= frame->slot == end;
    }
    uint64_t slot = !lives && jg_stack_copy_read(&copies->earlier, unwinder->memory_fd, start, end)
                        ? await_change(unwinder, thread, copies, true)
                        : 0;
    wait->highest_change = slot > wait->highest_change ? slot : wait->highest_change;
    wait->calm_readings = (uint16_t)(wait->calm_readings << 1 | (!lives && !slot));
    return note_registers(wait, copy) &&
           __builtin_popcount(wait->calm_readings) <= MOST_CALM_READINGS;
}

bool jg_library_wait_follow(struct jg_library_wait *wait, const struct jg_unwinder *unwinder,
                            const struct jg_native_thread *thread)
{
#ifdef __x86_64__
    const bool can_unwind = true;
#else
    const bool can_unwind = false;
#endif
    __attribute__((cleanup(free_copies))) struct copies copies = {0};
    if (!can_unwind)
        return false;
    if (wait->kind && is_in_same_call(wait, unwinder, thread, &copies))
        return true;
    jg_library_wait_forget(wait);
    if (thread->stack_pointer)
        find_sleeper(wait, unwinder, thread, &copies.whole);
    else if (unwinder->modules->waiting_end)
        find_spinner(wait, unwinder, thread, &copies);
    return false;
}

void jg_library_wait_forget(struct jg_library_wait *wait)
{
    jg_buffer_free(&wait->frames);
    *wait = (struct jg_library_wait){0};
}
