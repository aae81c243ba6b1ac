#include "recorder/messages.h"

#include <errno.h>

#include "base/sockets.h"
#include "base/text.h"

/* Returns the size to send. */
static size_t fill(struct jg_message *message, enum jg_message_type type, const char *text)
{
    memset(message, 0, offsetof(struct jg_message, text));
    message->type = type;
    jg_text_copy(message->text, sizeof message->text, text);
    return offsetof(struct jg_message, text) + strlen(message->text) + 1;
}

void jg_message_send_text(int socket_fd, enum jg_message_type type, const char *text)
{
    struct jg_message message;
    send(socket_fd, &message, fill(&message, type, text), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void jg_message_send_fd(int socket_fd, enum jg_message_type type, const char *text, int fd)
{
    struct jg_message message;
    jg_send_with_fd(socket_fd, &message, fill(&message, type, text), fd);
}

void jg_message_send_end(int socket_fd, const struct jg_end *end, const struct jg_reaped *reaped)
{
    struct jg_message message = {.type = JG_MESSAGE_END, .end = *end, .reaped = *reaped};
    send(socket_fd, &message, offsetof(struct jg_message, reaped) + sizeof *reaped,
         MSG_DONTWAIT | MSG_NOSIGNAL);
}

enum jg_receive_result jg_message_receive(int socket_fd, struct jg_message *message)
{
    int fd;
    ssize_t got = jg_receive_with_fd(socket_fd, message, sizeof *message, &fd);
    message->fd = fd;
    if (got > 0)
        return JG_RECEIVED_MESSAGE;
    return got == -EAGAIN || got == -EINTR ? JG_RECEIVED_NOTHING : JG_RECEIVED_END;
}
