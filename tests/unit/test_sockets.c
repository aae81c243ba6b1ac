/* The kernel's false end of file cannot be had at will. An empty packet reads just like it. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/files.h"
#include "recorder/marks/inbox.h"
#include "recorder/messages.h"
#include "unit.h"

TEST(the_link_gives_a_summary_that_waits_behind_an_end_of_file)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends), 0);
    JG_AUTO_CLOSE link = ends[0];
    assert_int_equal(send(ends[1], "", 0, 0), 0);
    jg_message_send_text(ends[1], JG_MESSAGE_SUMMARY, "finished");
    close(ends[1]);

    struct jg_message message;
    assert_int_equal(jg_message_receive(link, &message), JG_RECEIVED_MESSAGE);
    assert_string_equal(message.text, "finished");
    assert_int_equal(jg_message_receive(link, &message), JG_RECEIVED_END);
}

static void keep_descriptor(void *kept, const struct jg_received_mark *received)
{
    *(int *)kept = dup(received->fd);
}

static struct jg_mark_message sent;

static struct jg_inbox new_inbox(void)
{
    snprintf(sent.address, sizeof sent.address, "test-%d.secret", getpid());
    return (struct jg_inbox){
        .address = sent.address, .fd = jg_inbox_listen(sent.address, 1), .events = -1};
}

static int call(const struct jg_inbox *inbox)
{
    struct sockaddr_un name;
    socklen_t length = jg_marks_socket_name(&name, inbox->address, "");
    int caller = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    assert_int_equal(connect(caller, (struct sockaddr *)&name, length), 0);
    return caller;
}

static void send_with_descriptor(int link, size_t size, int fd)
{
    union {
        struct cmsghdr head;
        char bytes[CMSG_SPACE(sizeof fd)];
    } control = {.head = {CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.head), &fd, sizeof fd);
    struct iovec body = {&sent, size};
    struct msghdr whole = {.msg_iov = &body,
                           .msg_iovlen = 1,
                           .msg_control = &control,
                           .msg_controllen = sizeof control};
    assert_int_equal(sendmsg(link, &whole, 0), size);
}

TEST(the_inbox_gives_a_region_that_waits_behind_an_end_of_file)
{
    struct jg_inbox inbox = new_inbox();
    JG_AUTO_CLOSE caller = call(&inbox);
    assert_int_equal(send(caller, "", 0, 0), 0);
    send_with_descriptor(caller, offsetof(struct jg_mark_message, strings), STDERR_FILENO);

    JG_AUTO_CLOSE region = -1;
    assert_false(jg_inbox_read(&inbox, keep_descriptor, &region));
    jg_inbox_close(&inbox);
    assert_true(region >= 0);
}

TEST(the_inbox_closes_a_descriptor_that_comes_in_an_empty_packet)
{
    struct jg_inbox inbox = new_inbox();
    JG_AUTO_CLOSE caller = call(&inbox);
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    JG_AUTO_CLOSE reader = ends[0];
    send_with_descriptor(caller, 0, ends[1]);
    close(ends[1]);

    int region = -1;
    jg_inbox_read(&inbox, keep_descriptor, &region);
    jg_inbox_close(&inbox);
    assert_int_equal(region, -1);
    assert_int_equal(read(reader, &(char){0}, 1), 0);
}

RUN_TESTS(cmocka_unit_test(the_link_gives_a_summary_that_waits_behind_an_end_of_file),
          cmocka_unit_test(the_inbox_closes_a_descriptor_that_comes_in_an_empty_packet),
          cmocka_unit_test(the_inbox_gives_a_region_that_waits_behind_an_end_of_file))
