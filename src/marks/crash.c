#include "marks/crash.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "base/files.h"
#include "marks/recorders.h"

enum {
    /* Other libraries' handlers run on it too. Wasmtime, which asks for most, wants this much. */
    SIGNAL_STACK_BYTES = 256 << 10,
    GUARD_BYTES = 64 << 10, /* a multiple of any page size */
    DUMPER_STACK_BYTES = 64 << 10,
    DUMP_BYTES = 24 << 10,
    LONGEST_DUMP_SECONDS = 5,
    PROCESS_NAME_BYTES = 16,
};

static struct caught {
    struct sigaction beneath; /* the action that follows ours */
    void (*left)(int);        /* the handler that was there once we had stepped aside */
    const int number;
    bool is_aside;
} signals[] = {{.number = SIGSEGV},
               {.number = SIGBUS},
               {.number = SIGILL},
               {.number = SIGFPE},
               {.number = SIGABRT}};
static const struct caught *const signals_end = signals + JG_COUNT(signals);

static struct sigaction ours;
static void (*dump_stack)(int);
static int dump_argument;
static char dumped[DUMP_BYTES];
static _Atomic pid_t first_thread; /* to crash */
static _Atomic bool is_reported;
static void *main_thread;
static pthread_key_t stack_key;

static void finish_dump(int signal)
{
    (void)signal;
    (void)!read(STDIN_FILENO, dumped, sizeof dumped - 1);
    _exit(0);
}

static int run_dumper(void *unused)
{
    (void)unused;
    sigset_t awaited;
    sigemptyset(&awaited);
    const struct sigaction finish = {.sa_handler = finish_dump};
    for (const int *signal = (const int[]){SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGALRM, 0}; *signal;
         signal++) {
        sigaction(*signal, &finish, NULL);
        sigaddset(&awaited, *signal);
    }
    close(STDIN_FILENO);
    close(JG_CRASH_DUMP_FD);
    int ends[2]; /* those two */
    if (pipe2(ends, O_NONBLOCK) < 0)
        _exit(0);
    alarm(LONGEST_DUMP_SECONDS);
    sigprocmask(SIG_UNBLOCK, &awaited, NULL);
    dump_stack(dump_argument);
    finish_dump(0);
    return 0;
}

/* Where the calling thread's variables are, as clone() takes that; or NULL. */
static void *thread_pointer(void)
{
#if defined(__x86_64__)
    return (void *)pthread_self(); /* NOLINT(performance-no-int-to-ptr) */
#elif defined(__aarch64__)
    return __builtin_thread_pointer();
#else
    return NULL;
#endif
}

/* The memory that holds the stack may be damaged, and a second fault in this process would change
 * its signal and its core dump. The child sends no SIGCHLD. It has the variables of `thread`, or
 * for NULL ours, and so passes for that thread. */
static void dump_in_child(void *thread)
{
    static _Alignas(16) char stack[DUMPER_STACK_BYTES];
    int flags = CLONE_VM | CLONE_VFORK | (thread ? CLONE_SETTLS : 0);
    pid_t child = clone(run_dumper, stack + sizeof stack, flags, NULL, NULL, thread, NULL);
    if (child > 0)
        waitpid(child, NULL, (int)__WCLONE);
}

static void read_process_name(char name[PROCESS_NAME_BYTES + 1])
{
    JG_AUTO_CLOSE fd = open("/proc/self/comm", O_RDONLY | O_CLOEXEC);
    ssize_t size = read(fd, name, PROCESS_NAME_BYTES);
    name[size > 0 ? size - 1 : 0] = '\0';
}

static void report(int signal)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    dump_in_child(NULL);
    /* A thread without Python, such as OpenMP's, works for a call of the main thread as a rule. */
    if (!dumped[0] && main_thread)
        dump_in_child(main_thread);
    char name[PROCESS_NAME_BYTES + 1];
    read_process_name(name);
    jg_recorders_send_in_handler(JG_MARK_CRASH, signal, (const char *[]){name, dumped, NULL});
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    is_reported = true;
}

/* A second thread that crashes must not end the process before the first has reported. */
static void await_report(void)
{
    for (int ms = 0; !is_reported && ms < 1000 * LONGEST_DUMP_SECONDS; ms++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* Whether returning from the handler brings the signal again, from the same instruction. The kernel
 * gives SI_KERNEL also for a signal frame that it could not write. */
static bool will_recur(const siginfo_t *info, bool is_chained)
{
    if (info->si_code == SI_KERNEL)
        return is_chained;
    return info->si_code > 0 && !(info->si_signo == SIGBUS && info->si_code == BUS_MCEERR_AO);
}

/* A runtime that came later, such as a JVM, keeps the faults that it expects and calls us for the
 * others. The first time we leave its handler in place: a JVM honours SA_RESETHAND, finds no
 * handler of ours when the fault recurs, and writes its own report. */
static void on_signal(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    struct sigaction current;
    sigaction(number, NULL, &current);
    bool is_chained = current.sa_handler != SIG_DFL && current.sa_sigaction != on_signal;
    if (!is_chained)
        sigaction(number, &ours, NULL); /* for other threads */
    const struct caught *signal = signals;
    while (signal->number != number && signal + 1 < signals_end)
        signal++;

    pid_t thread = (pid_t)syscall(SYS_gettid), first = 0;
    if (atomic_compare_exchange_strong(&first_thread, &first, thread))
        report(number);
    else if (first != thread)
        await_report();

    if (first == thread)
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    else if (first || !is_chained)
        sigaction(number, &signal->beneath, NULL);
    /* With its own details, so that the core dump names the sender. */
    if (!info || (!will_recur(info, is_chained) &&
                  syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, number, info) < 0))
        raise(number);
    errno = saved_errno;
}

static void start_anew(void)
{
    main_thread = thread_pointer();
    first_thread = 0;
    is_reported = false;
    if (dumped[0]) /* A write would cost each fork a page. */
        memset(dumped, 0, sizeof dumped);
}

static void free_stack(void *mapping)
{
    stack_t current;
    if (sigaltstack(NULL, &current) == 0 && current.ss_sp == (char *)mapping + GUARD_BYTES &&
        sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, NULL) < 0)
        return;
    munmap(mapping, GUARD_BYTES + SIGNAL_STACK_BYTES);
}

void jg_crash_prepare_thread(void)
{
    stack_t current;
    if (!dump_stack || pthread_getspecific(stack_key) || sigaltstack(NULL, &current) < 0 ||
        !(current.ss_flags & SS_DISABLE))
        return;
    char *mapping = mmap(NULL, GUARD_BYTES + SIGNAL_STACK_BYTES, PROT_NONE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return;
    const stack_t stack = {.ss_sp = mapping + GUARD_BYTES, .ss_size = SIGNAL_STACK_BYTES};
    if (mprotect(stack.ss_sp, stack.ss_size, PROT_READ | PROT_WRITE) < 0 ||
        sigaltstack(&stack, NULL) < 0 || pthread_setspecific(stack_key, mapping) != 0)
        free_stack(mapping);
}

static struct sigaction action_of(const struct caught *signal)
{
    struct sigaction action = {.sa_handler = SIG_IGN};
    sigaction(signal->number, NULL, &action);
    return action;
}

static void cover(struct caught *signal)
{
    struct sigaction action = action_of(signal);
    if (action.sa_handler == SIG_IGN || action.sa_sigaction == on_signal)
        return;
    signal->beneath = action;
    sigaction(signal->number, &ours, NULL);
}

void jg_crash_catch(void (*dump)(int), int argument, bool covers_handlers)
{
    if (dump_stack || !jg_recorders_exist() || pthread_key_create(&stack_key, free_stack) != 0)
        return;
    dump_stack = dump;
    dump_argument = argument;
    ours = (struct sigaction){.sa_sigaction = on_signal,
                              .sa_flags = (int)(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND)};
    /* Any other thread may end, and its variables with it. */
    main_thread = syscall(SYS_gettid) == getpid() ? thread_pointer() : NULL;
    pthread_atfork(NULL, NULL, start_anew);
    jg_crash_prepare_thread();
    for (struct caught *signal = signals; signal < signals_end; signal++) {
        if (covers_handlers || action_of(signal).sa_handler == SIG_DFL)
            cover(signal);
    }
}

void jg_crash_step_aside(void)
{
    for (struct caught *signal = signals; signal < signals_end; signal++) {
        signal->is_aside = action_of(signal).sa_sigaction == on_signal;
        if (signal->is_aside)
            sigaction(signal->number, &signal->beneath, NULL);
        signal->left = action_of(signal).sa_handler;
    }
}

void jg_crash_step_in(void)
{
    for (struct caught *signal = signals; signal < signals_end; signal++) {
        if (dump_stack && (signal->is_aside || action_of(signal).sa_handler != signal->left))
            cover(signal);
    }
}
