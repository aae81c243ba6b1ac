/* Takes over the terminal, and gives it back as it was however the program ends. */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum {
    JG_NO_KEY = -1
};

/* Fails unless there is a terminal to draw on. Sets the locale, and leaves the terminal as it is.
 */
int jg_terminal_check(struct jg_error *error);
int jg_terminal_open(struct jg_error *error);
/* Waits for a key, a signal, or `fd` unless that is negative. False means that top must exit. */
bool jg_terminal_wait(int fd);
/* One of curses' codes, or JG_NO_KEY. */
int jg_terminal_key(void);
void jg_terminal_close(void);
/* Ends the program by the signal that asked it to exit, if one did. */
void jg_terminal_pass_on_signal(void);
