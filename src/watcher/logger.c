#include "watcher/logger.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/sockets.h"
#include "base/spawn.h"

/* Python can take many seconds to start from a busy shared filesystem. */
#define LONGEST_START_US (60 * JG_SECOND)
#define READY "ready "

static void read_line(int socket_fd, struct jg_buffer *line)
{
    int64_t deadline_us = jg_now_us() + LONGEST_START_US;
    char byte;
    while (poll(&(struct pollfd){socket_fd, POLLIN, 0}, 1,
                (int)(jg_max(deadline_us - jg_now_us(), 0) / JG_MILLISECOND)) > 0 &&
           read(socket_fd, &byte, 1) == 1 && byte != '\n')
        jg_buffer_add_byte(line, (uint8_t)byte);
}

static void list_words(struct jg_buffer *words, const char *python, const char *mode,
                       const struct jg_logging *logging)
{
    jg_buffer_add(words, &python, sizeof python);
    JG_EACH_STRING (word, &logging->words) {
        jg_buffer_add(words, &word, sizeof word);
        if (word == logging->words.data && mode)
            jg_buffer_add(words, &mode, sizeof mode);
    }
    jg_buffer_add(words, &(char *){NULL}, sizeof(char *));
}

/* Starts the logger with each interpreter in turn, until one says "ready BYTES SECONDS VARIABLE".
 * The others say what they lack. Returns that interpreter, or NULL. */
static const char *start(struct jg_logger *logger, const struct jg_logging *logging,
                         const char *mode, struct jg_buffer *greeting, struct jg_error *error)
{
    bool is_explained = false;
    jg_refuse(error, "logging to a tracker needs a python3 of 3.10 or newer on the PATH");
    JG_EACH_STRING (python, &logging->pythons) {
        JG_AUTO_BUFFER words = {0};
        list_words(&words, python, mode, logging);
        int far_end;
        if (words.failed || jg_socket_pair(SOCK_STREAM, &logger->socket_fd, &far_end) < 0)
            break;
        logger->pid = jg_spawn(JG_ITEMS(&words, const char *), &(struct jg_buffer){0}, far_end, -1);
        jg_close(&far_end);
        jg_buffer_clear(greeting);
        read_line(logger->socket_fd, greeting);
        if (strncmp(jg_buffer_text(greeting), READY, strlen(READY)) == 0)
            return python;
        if (greeting->size > 0 && !is_explained)
            jg_refuse(error, "%.500s", greeting->data);
        is_explained |= greeting->size > 0;
        jg_logger_kill(logger);
    }
    return NULL;
}

int jg_logger_start(struct jg_logger *logger, struct jg_plan *plan, struct jg_error *error)
{
    *logger = (struct jg_logger){.socket_fd = -1};
    if (!plan->settings->logging)
        return 0;
    JG_AUTO_BUFFER mode = {0};
    JG_AUTO_BUFFER greeting = {0};
    jg_buffer_printf(&mode, "--beside=%s:%s", plan->marks_address, jg_buffer_text(&plan->path));
    if (!start(logger, plan->settings->logging, jg_buffer_text(&mode), &greeting, error))
        return -error->code;
    const char *at = greeting.data + strlen(READY);
    plan->start.logger_bytes = jg_take_integer(&at);
    logger->patience_us = jg_clamp(jg_take_integer(&at), 0, INT32_MAX) * JG_SECOND;
    jg_buffer_add_text(&plan->logging_variable, at + strspn(at, " "));
    plan->target.logger_pid = logger->pid;
    plan->logger_fd = logger->socket_fd;
    return 0;
}

void jg_logger_become(const struct jg_logging *logging, struct jg_error *error)
{
    struct jg_logger trial = {.socket_fd = -1};
    JG_AUTO_BUFFER greeting = {0};
    JG_AUTO_BUFFER words = {0};
    const char *python = start(&trial, logging, "--check", &greeting, error);
    if (!python)
        return;
    jg_logger_kill(&trial);
    list_words(&words, python, NULL, logging);
    if (!words.failed)
        execvp(python, JG_ITEMS(&words, char *));
    jg_fail(error, errno, "cannot start %s", python);
}

void jg_logger_read_messages(struct jg_logger *logger, struct jg_buffer *text)
{
    char bytes[4096];
    ssize_t got = recv(logger->socket_fd, bytes, sizeof bytes, MSG_DONTWAIT);
    if (got > 0)
        jg_buffer_add(text, bytes, (size_t)got);
    else if (got == 0 || (errno != EAGAIN && errno != EINTR))
        jg_close(&logger->socket_fd);
}

void jg_logger_kill(struct jg_logger *logger)
{
    if (logger->pid > 0) {
        kill(logger->pid, SIGKILL);
        /* A child that ended later would pass for an orphan of the job. */
        waitpid(logger->pid, NULL, 0);
    }
    logger->pid = 0;
    jg_close(&logger->socket_fd);
}
