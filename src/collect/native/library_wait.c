#include "collect/native/library_wait.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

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

/* The highest slots that have changed; or 0. */
struct change {
    uint64_t in_library; /* of a return address into one that waits */
    uint64_t any;
};

static struct change find_change(const struct jg_modules *modules, const struct copies *copies)
{
    const uint64_t *earlier = JG_ITEMS(&copies->earlier.bytes, uint64_t),
                   *later = JG_ITEMS(&copies->later.bytes, uint64_t);
    struct change change = {0};
    for (size_t i = JG_ITEM_COUNT(&copies->later.bytes, uint64_t); i-- > 0 && !change.in_library;) {
        if (earlier[i] == later[i])
            continue;
        uint64_t slot = copies->later.start + i * WORD;
        change.any = change.any ? change.any : slot;
        if (jg_modules_wait_at(modules, earlier[i]) || jg_modules_wait_at(modules, later[i]))
            change.in_library = slot;
    }
    return change;
}

/* Reads the piece in `earlier` again until it changes, or the process has run for a while. Below a
 * call that is known to be the library's, any change is the library's doing. */
static struct change await_change(const struct jg_unwinder *unwinder,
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
            return (struct change){0};
        struct change change = find_change(unwinder->modules, copies);
        bool has_run = glance >= quick_glances &&
                       (change.any || jg_clock_us(thread->clock) > cpu_us + CALM_CPU_US);
        if (change.in_library || (change.any && is_below_call) || has_run ||
            jg_now_us() - began_us > LONGEST_WATCH_US)
            return change;
    }
}

static const char *library_of(const struct jg_modules *modules, const struct jg_native_frame *frame)
{
    const struct jg_module *module = jg_module_at(modules, frame->address - 1);
    return module ? basename(jg_module_path(modules, module)) : "";
}

/* These compute nothing after the call, but return to Python, which changes the frames above. So
 * their calls need no other sign of life. */
static bool is_binding(const struct jg_modules *modules, const struct jg_native_frame *frame)
{
    static const char *const bindings[] = {"MPI.", "libffi", "_ctypes", "libtorch_", "libc10"};
    for (size_t i = 0; i < JG_COUNT(bindings); i++) {
        if (jg_text_starts(library_of(modules, frame), bindings[i]))
            return true;
    }
    return false;
}

/* Sets the wait from its frames. The outermost library says what it is: NCCL calls CUDA. */
static bool find_caller(struct jg_library_wait *wait, const struct jg_unwinder *unwinder)
{
    wait->kind = JG_WAIT_NONE;
    size_t caller = count_of(wait) - 1;
    while (caller > 0 &&
           !jg_modules_wait_at(unwinder->modules, frame_at(wait, caller - 1)->address - 1))
        caller--;
    if (caller == 0)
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

/* The frames of an ended call may lie just below a call of something else. So may those of a live
 * one, if that something has jumped on to the library. Then only the library's own changes tell. */
static bool is_under_way(struct jg_library_wait *wait, const struct jg_unwinder *unwinder,
                         struct change change)
{
    const struct jg_native_frame *caller = frame_at(wait, wait->caller);
    bool is_of_binding = is_binding(unwinder->modules, caller);
    uint64_t target;
    jg_follows_call(unwinder, caller->address, &target);
    wait->is_call_in_doubt =
        target ? !jg_modules_wait_at(unwinder->modules, target) : !is_of_binding;
    return change.in_library || (!wait->is_call_in_doubt && (change.any || is_of_binding));
}

static void find_spinner(struct jg_library_wait *wait, const struct jg_unwinder *unwinder,
                         const struct jg_native_thread *thread, struct copies *copies)
{
    if (!copy_whole_stack(&copies->earlier, unwinder, thread))
        return;
    const struct jg_stack_copy *copy = &copies->later;
    struct change change = await_change(unwinder, thread, copies, false);
    /* A thread that shares our core may be found in the same function of the library every time. */
    wait->highest_change = change.in_library     ? change.in_library
                           : change.any          ? change.any
                           : thread->runs_python ? copy->start
                                                 : 0;
    int candidates = 0;
    for (uint64_t slot = wait->highest_change;
         slot && slot < jg_stack_copy_end(copy) && candidates < MOST_CANDIDATES; slot += WORD) {
        struct jg_native_frame first = {jg_stack_copy_word(copy, slot), slot, {0}};
        uint64_t target;
        if (!jg_modules_wait_at(unwinder->modules, first.address) ||
            !jg_follows_call(unwinder, first.address, &target))
            continue;
        candidates++;
        if (jg_unwind(unwinder, copy, first, &wait->frames) && find_caller(wait, unwinder) &&
            is_under_way(wait, unwinder, change)) {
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
    if (!wait->is_call_in_doubt && is_binding(unwinder->modules, frame_at(wait, wait->caller)))
        return true;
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
    struct change change = {0};
    if (!lives && jg_stack_copy_read(&copies->earlier, unwinder->memory_fd, start, end))
        change = await_change(unwinder, thread, copies, !wait->is_call_in_doubt);
    if (change.in_library > wait->highest_change)
        wait->highest_change = change.in_library;
    lives |= (wait->is_call_in_doubt ? change.in_library : change.any) != 0;
    wait->calm_readings = (uint16_t)(wait->calm_readings << 1 | !lives);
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

bool jg_sleeps_in(const struct jg_library_wait *wait, const struct jg_modules *modules,
                  const char *library)
{
    JG_EACH_ITEM (frame, &wait->frames, const struct jg_native_frame) {
        const char *name = library_of(modules, frame);
        if (!jg_text_starts(name, "libc.") && !jg_text_starts(name, "libc-") &&
            !jg_text_starts(name, "libpthread") && !jg_text_starts(name, "libstdc++"))
            return jg_text_starts(name, library);
    }
    return false;
}

void jg_library_wait_forget(struct jg_library_wait *wait)
{
    jg_buffer_free(&wait->frames);
    *wait = (struct jg_library_wait){0};
}
