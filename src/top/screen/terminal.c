#include "top/screen/terminal.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <termios.h>
#include <unistd.h>

#include "top/screen/canvas.h"
#include "views/text/style.h"

/* Last, since it defines such words as `columns` and `lines`. */
#include <term.h>

#define INSTEAD "`jobgauge report` prints the same figures as text"

enum {
    ESCAPE_DELAY_MS = 50
};

static FILE *input;
static SCREEN *screen;
static sigset_t usual_mask;
static volatile sig_atomic_t goodbye, must_suspend, was_continued;

/* What a signal handler needs to give the terminal back without curses. */
static volatile sig_atomic_t is_taken;
static struct termios usual_modes;
static char farewell[512];
static size_t farewell_size;

static const char *capability(const char *name)
{
    const char *value = tigetstr(name);
    return value && (intptr_t)value != -1 ? value : NULL;
}

static bool is_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

int jg_terminal_check(struct jg_error *error)
{
    if (!isatty(STDOUT_FILENO))
        return jg_refuse(error, "top needs a terminal, and its output is not one (over SSH, use "
                                "`ssh -t`). " INSTEAD);
    const char *name = getenv("TERM");
    int found;
    if (!name || !*name)
        return jg_refuse(error, "top cannot draw, since TERM is not set: try TERM=xterm. " INSTEAD);
    if (setupterm(name, STDOUT_FILENO, &found) != OK)
        return jg_refuse(error,
                         "top cannot draw, since this machine has no description of TERM=%.60s: "
                         "try TERM=xterm. " INSTEAD,
                         name);
    bool can_move = capability("cup") != NULL;
    del_curterm(cur_term);
    if (!can_move)
        return jg_refuse(
            error, "top cannot draw, since TERM=%.60s cannot move its cursor. " INSTEAD, name);
    /* Under `xargs`, as after `pgrep`, the keyboard is not standard input. */
    input = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");
    if (!input)
        return jg_refuse(error, "top needs a keyboard, and its input is not a terminal. " INSTEAD);
    /* SSH hands on the name of a locale that the far machine may lack. */
    setlocale(LC_CTYPE, "");
    if (!is_utf8() && jg_style_for(STDOUT_FILENO).unicode)
        setlocale(LC_CTYPE, "C.UTF-8");
    return 0;
}

static int add_to_farewell(int byte)
{
    if (farewell_size < sizeof farewell)
        farewell[farewell_size++] = (char)byte;
    return byte;
}

static void prepare_farewell(void)
{
    static const char *const names[] = {"sgr0", "op", "cnorm", "rmkx", "rmcup"};
    for (size_t i = 0; i < JG_COUNT(names); i++) {
        if (capability(names[i]))
            tputs(capability(names[i]), 1, add_to_farewell);
    }
}

static void note_signal(int number)
{
    if (number == SIGCONT) {
        was_continued = true;
    } else if (number == SIGTSTP) {
        must_suspend = true;
    } else if (is_taken) {
        goodbye = number;
    } else {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void die(int signal)
{
    if (is_taken) {
        (void)!write(STDOUT_FILENO, farewell, farewell_size);
        tcsetattr(STDOUT_FILENO, TCSANOW, &usual_modes);
    }
    raise(signal);
}

static void handle(int signal, void (*handler)(int), int flags)
{
    struct sigaction before;
    if (sigaction(signal, NULL, &before) == 0 && before.sa_handler != SIG_IGN) /* nohup */
        sigaction(signal, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL);
}

/* Before curses starts, which then takes only SIGWINCH. Those that need an answer are
 * let in only while we wait, so that none is missed. */
static void handle_signals(void)
{
    static char spare_stack[64 << 10];
    sigaltstack(&(stack_t){.ss_sp = spare_stack, .ss_size = sizeof spare_stack}, NULL);
    static const int deadly[] = {SIGSEGV, SIGBUS,  SIGFPE,  SIGILL,  SIGTRAP, SIGABRT, SIGSYS,
                                 SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM, SIGPIPE, SIGXCPU, SIGXFSZ};
    for (size_t i = 0; i < JG_COUNT(deadly); i++)
        handle(deadly[i], die, (int)(SA_RESETHAND | SA_ONSTACK));
    static const int noted[] = {SIGINT, SIGTERM, SIGHUP, SIGCONT, SIGTSTP};
    for (size_t i = 0; i < JG_COUNT(noted); i++)
        handle(noted[i], note_signal, 0);
}

static void hold_signals(void)
{
    static const int held[] = {SIGINT, SIGTERM, SIGHUP, SIGCONT, SIGTSTP, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < JG_COUNT(held); i++)
        sigaddset(&set, held[i]);
    pthread_sigmask(SIG_BLOCK, &set, &usual_mask);
}

/* In the background the kernel stops us here, before anything is drawn over the shell. */
static void await_foreground(void)
{
    while (tcdrain(STDOUT_FILENO) < 0 && errno == EINTR)
        continue;
}

int jg_terminal_open(struct jg_error *error)
{
    await_foreground();
    tcgetattr(STDOUT_FILENO, &usual_modes);
    /* Curses would trust these above the terminal itself, and miss each resize. */
    unsetenv("LINES");
    unsetenv("COLUMNS");
    hold_signals();
    handle_signals();
    if (!(screen = newterm(NULL, stdout, input)))
        return jg_refuse(error, "top cannot start curses on this terminal. " INSTEAD);
    prepare_farewell();
    is_taken = true;
    cbreak();
    noecho();
    nonl();
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    /* The font of Linux's console lacks the partial blocks. */
    jg_canvas_begin(is_utf8(), is_utf8() && strcmp(termname(), "linux") != 0,
                    jg_style_for(STDOUT_FILENO).fancy);
    return 0;
}

/* Curses' own way takes the terminal again at once, also after `bg` or `kill %1`. */
static void suspend(void)
{
    endwin();
    is_taken = must_suspend = false;
    signal(SIGTSTP, SIG_DFL);
    pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
    raise(SIGTSTP);
    await_foreground();
    hold_signals();
    handle(SIGTSTP, note_signal, 0);
    is_taken = true;
    wrefresh(stdscr);
}

bool jg_terminal_wait(int fd)
{
    struct pollfd fds[] = {{fileno(input), POLLIN, 0}, {fd, POLLIN, 0}};
    ppoll(fds, JG_COUNT(fds), NULL, &usual_mask);
    if (must_suspend && !goodbye)
        suspend();
    /* SIGSTOP gives no warning, and a shell has had the terminal since. */
    if (was_continued && !goodbye) {
        was_continued = false;
        reset_prog_mode();
        clearok(curscr, true);
    }
    return !goodbye && !(fds[0].revents & (POLLHUP | POLLERR | POLLNVAL));
}

int jg_terminal_key(void)
{
    int key = wgetch(stdscr);
    return key == ERR ? JG_NO_KEY : key;
}

void jg_terminal_close(void)
{
    endwin();
    is_taken = false;
    signal(SIGTSTP, SIG_DFL);
    signal(SIGWINCH, SIG_DFL);
    delscreen(screen);
    pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
}

/* Ctrl-C is a way to quit, and no failure. */
void jg_terminal_pass_on_signal(void)
{
    if (!goodbye || goodbye == SIGINT)
        return;
    signal(goodbye, SIG_DFL);
    raise(goodbye);
}
