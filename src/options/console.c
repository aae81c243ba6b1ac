#include "options/console.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/files.h"
#include "base/secrets.h"
#include "base/text.h"
#include "options/help.h"

void jg_show_status(const char *text)
{
    static bool is_shown;
    /* A job in the background would write across its shell's prompt. */
    pid_t owner = *text ? tcgetpgrp(STDERR_FILENO) : -1;
    if (*text ? owner < 0 || owner == getpgrp() : is_shown)
        dprintf(STDERR_FILENO, "\r%s\033[K", text);
    is_shown = *text && (owner < 0 || owner == getpgrp());
}

/* A word at a time, since "needs a token: set it" is no secret. */
static void add_masked(struct jg_buffer *out, const char *message)
{
    while (*message) {
        size_t start = out->size, length = strcspn(message, " ");
        jg_buffer_add(out, message, length);
        jg_mask_buffer(out, start);
        size_t blanks = strspn(message + length, " ");
        jg_buffer_add(out, message + length, blanks);
        message += length + blanks;
    }
}

int jg_complain(const char *format, ...)
{
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    JG_AUTO_BUFFER masked = {0};
    add_masked(&masked, message);
    JG_AUTO_BUFFER line = {0};
    jg_buffer_add_text(&line, "jobgauge: ");
    jg_text_add_printable(&line, jg_buffer_text(&masked), sizeof message);
    jg_buffer_add_byte(&line, '\n');
    jg_show_status("");
    jg_write_all(STDERR_FILENO, line.data, line.size);
    return JG_EXIT_FAILURE;
}

int jg_complain_of_usage(const struct jg_command *command, const char *message)
{
    jg_complain("%s", message);
    JG_AUTO_BUFFER usage = {0};
    jg_help_usage(&usage, command);
    jg_buffer_printf(&usage, "`jobgauge %s --help` tells more.\n", command->name);
    jg_write_all(STDERR_FILENO, usage.data, usage.size);
    return command->wraps ? JG_EXIT_WRAPPER : JG_EXIT_USAGE;
}

static int output_fd = STDOUT_FILENO;

int jg_reserve_output(void)
{
    JG_AUTO_CLOSE null = jg_fd_above_stdio(open("/dev/null", O_WRONLY | O_CLOEXEC));
    int fd = null < 0 ? -1 : fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd >= 0 && dup2(null, STDOUT_FILENO) >= 0)
        output_fd = fd;
    return output_fd;
}

int jg_print(const struct jg_buffer *text)
{
    jg_show_status("");
    int status = text->failed ? -ENOMEM : jg_write_all(output_fd, text->data, text->size);
    if (status == 0 || status == -EPIPE)
        return 0;
    return jg_complain("cannot write the output: %s", strerror(-status));
}

int jg_print_help(const struct jg_command *command)
{
    JG_AUTO_BUFFER help = {0};
    jg_help_command(&help, command);
    return jg_print(&help);
}

int jg_command_main(const struct jg_command *command, const struct jg_command *const *all_commands,
                    int count, char **words, int (*run)(const struct jg_arguments *arguments))
{
    __attribute__((cleanup(jg_arguments_free))) struct jg_arguments arguments;
    struct jg_error error;
    if (jg_arguments_parse(&arguments, command, count, words, &error) < 0)
        return jg_complain_of_usage(command, error.text);
    arguments.all_commands = all_commands;
    return arguments.wants_help ? jg_print_help(command) : run(&arguments);
}
